"""Each method's own part, against its formula."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from torch import nn
from torch.nn.functional import cross_entropy

from notebooks.lab.adaptation import METHODS
from wass.shift import otda
from wass.shift.methods import Batch, Dann, Jan, Reweighted, Snapshot, Wasserstein

CODES = torch.tensor([0, 0, 0, 1, 1, 2])


@pytest.fixture
def step():
    torch.manual_seed(0)
    source, target = (torch.randn(6, 2, requires_grad=True) for _ in range(2))
    return Batch(source, CODES, target), torch.randn(6, 3), torch.randn(6, 3)


def linear(slope):
    critic = nn.Linear(2, 1, bias=False)
    critic.weight.data = torch.tensor([[slope, 0.0]])
    return critic


def reweighted(shares, name="mars-c", weighted_loss=True):
    estimator = METHODS["WaSS-WD"]["method"] if name == "wass" else name
    method = Reweighted(linear(1.0), 0.5, estimator, CODES.numpy(), weighted_loss)
    method.shares = torch.tensor(shares)
    return method


def test_dann_trains_the_discriminator_and_reverses_the_encoders_gradient(step):
    batch, discriminator = step[0], nn.Linear(2, 2)
    plain = cross_entropy(discriminator(batch.source), torch.zeros(6, dtype=int))
    plain += cross_entropy(discriminator(batch.target), torch.ones(6, dtype=int))
    leaves = batch.source, batch.target, discriminator.weight
    found = torch.autograd.grad(Dann(discriminator, 0.3).loss(*step), leaves)
    expected = torch.autograd.grad(plain, leaves)
    for ours, theirs, factor in zip(found, expected, (-0.3, -0.3, 1), strict=True):
        torch.testing.assert_close(ours, factor * theirs)


def test_jan_multiplies_the_kernels_of_embeddings_and_predictions(step):
    batch, logits, target_logits = step
    kernel = 1
    for rows in (torch.cat([batch.source, batch.target]), torch.cat(step[1:]).softmax(1)):
        squares = cdist(rows.detach(), rows.detach(), "sqeuclidean")
        kernel = kernel * np.exp(-squares / (2 * np.quantile(squares, 0.5, method="lower")))
    discrepancy = kernel[:6, :6].mean() + kernel[6:, 6:].mean() - 2 * kernel[:6, 6:].mean()
    extra = Jan(2.0).loss(*step) - cross_entropy(logits, CODES)
    assert extra.item() == pytest.approx(2 * discrepancy, rel=1e-4)


@pytest.mark.parametrize("beta", range(5))
def test_wd_counts_the_target_one_plus_beta_times_and_penalises_the_slope(step, beta):
    batch, method = step[0], Wasserstein(linear(3.0), 0.5, beta)
    gap = 3 * (batch.source[:, 0].mean() - (1 + beta) * batch.target[:, 0].mean())
    torch.testing.assert_close(method.loss(*step), cross_entropy(step[1], CODES) + 0.5 * gap)
    detached = Batch(*(part.detach() for part in batch))
    torch.testing.assert_close(method.critic_loss(detached), 10 * (3 - 1) ** 2 - gap)


def test_the_slope_is_also_penalised_between_the_domains():
    # |x| has slope 1 at both ends, so only points between them can be penalised.
    def notched(points):
        return points.abs().clamp(min=0.5)

    torch.manual_seed(0)
    batch = Batch(-torch.ones(3000, 1), torch.zeros(3000), torch.ones(3000, 1))
    assert Wasserstein(notched, 1).critic_loss(batch).item() == pytest.approx(10 / 6, abs=0.1)


@pytest.mark.parametrize("weighted_loss", [True, False])
def test_reweighting_enters_the_distance_and_if_asked_the_loss(step, weighted_loss):
    batch, shares = step[0], [0.1, 0.2, 0.7]
    means = [batch.source[code == CODES, 0].mean() for code in range(3)]
    gap = torch.stack(means) @ torch.tensor(shares) - batch.target[:, 0].mean()
    weights = torch.tensor([0.1 / 3, 0.2 / 2, 0.7]) if weighted_loss else None
    loss = reweighted(shares, weighted_loss=weighted_loss).loss(*step)
    torch.testing.assert_close(loss, cross_entropy(step[1], CODES, weights) + 0.5 * gap)


def test_weights_sum_to_one_in_a_batch_that_lacks_a_class():
    weights = reweighted([0.1, 0.6, 0.3]).source_weights(torch.tensor([0, 2, 2]))
    torch.testing.assert_close(weights, torch.tensor([0.25, 0.375, 0.375]))


def snapshot(sizes, predicted):
    """Three far clumps of the given sizes, and predictions that say something else."""
    rng, codes = np.random.default_rng(0), CODES.numpy()
    source, target = (rng.normal(20 * np.eye(3)[c]) for c in (codes, np.repeat(range(3), sizes)))
    return Snapshot(source, codes, target, np.eye(3)[codes], np.array([predicted]))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mars-c", [0.2, 0.2, 0.6]),  # the latest
        ("mars-g", [0.4, 0.2, 0.4]),  # the mean
        ("wass", [0.4, 0.2, 0.4]),
        ("iw-wd", [0.1, 0.7, 0.2]),  # the mean, from the predictions
    ],
)
def test_what_each_estimator_reads_and_remembers(name, expected):
    method, rng = reweighted([1 / 3] * 3, name), np.random.default_rng(0)
    method.refresh(snapshot([60, 20, 20], [0.0, 0.8, 0.2]), rng)
    method.refresh(snapshot([20, 20, 60], [0.2, 0.6, 0.2]), rng)
    np.testing.assert_allclose(method.shares, expected, atol=1e-3)


def test_an_empty_group_keeps_the_last_estimate_but_wass_gives_an_absent_class_nothing():
    rng, two_rows = np.random.default_rng(0), snapshot([1, 0, 1], [1, 0, 0])
    for name, expected in (("mars-g", [0.1, 0.2, 0.7]), ("wass", [0.5, 0, 0.5])):
        method = reweighted([0.1, 0.2, 0.7], name)
        method.refresh(two_rows, rng)
        np.testing.assert_allclose(method.shares, expected, atol=1e-3)


def test_otda_moves_the_source_onto_the_target_and_its_lasso_keeps_a_class_together(monkeypatch):
    rng, codes = np.random.default_rng(0), np.repeat([0, 1], 20)
    source = rng.normal(np.eye(2)[codes])
    target = rng.normal(np.eye(2)[codes]) + [2, 0]
    moved = otda.transported(source, codes, target)
    np.testing.assert_allclose(moved.mean(axis=0), target.mean(axis=0), atol=1e-3)
    monkeypatch.setattr(otda, "GROUP_LASSO", 0)
    plain = otda.transported(source, codes, target)
    assert moved[:20].var(axis=0).sum() < 0.99 * plain[:20].var(axis=0).sum()


@pytest.mark.filterwarnings("ignore")
def test_otda_refuses_a_plan_that_misses_its_marginals(monkeypatch):
    monkeypatch.setattr(otda, "ENTROPY", 1e-5)
    source, target = np.random.default_rng(0).normal(size=(2, 20, 2))
    with pytest.raises(ValueError, match="did not converge"):
        otda.transported(source, np.arange(20) % 2, target + 3)

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from notebooks.lab import positives as protocol
from wass.partial import predict_positive
from wass.partial.predict import METHODS


@pytest.fixture(scope="module")
def trousers(sample):
    pixels = np.array(sample.pictures)[:, ::4, ::4].reshape(len(sample.labels), -1) / 255
    domain = pixels, sample.labels == 1
    return protocol.draw(domain, domain, (40, 60), 0.25, True, np.random.default_rng(0))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_real_trousers(method, trousers):
    mask = predict_positive(*trousers[:2], 0.25, method)
    assert mask.dtype == bool and mask.shape == (60,)
    assert mask[trousers.truth].mean() > 0.6 and mask[~trousers.truth].mean() < 0.15
    assert method == "pu" or mask.sum() == 15


def test_only_gromov_sees_through_a_change_of_space(trousers):
    positives, unlabelled, truth = protocol.coloured(trousers, 0, 1, np.random.default_rng(0))
    assert predict_positive(positives, unlabelled, 0.25)[truth].mean() < 0.5
    assert predict_positive(trousers.positives, unlabelled, 0.25, "gromov")[truth].mean() > 0.6


def test_the_starts_find_a_shape_that_the_wasserstein_start_misses():
    rng = np.random.default_rng(0)
    circle = np.column_stack([f(np.linspace(0, 2 * np.pi, 10, False)) for f in (np.sin, np.cos)])
    decoys = [rng.normal(size=(10, 2)) * 0.2 + [30 * k, 0] for k in range(9)]
    mask = predict_positive(circle, np.vstack([*decoys, circle + [0, 50]]), 0.1, "gromov")
    assert np.flatnonzero(mask).tolist() == list(range(90, 100))


def test_pu_abstains_where_pusb_must_still_fill_its_share():
    positives, unlabelled = np.random.default_rng(0).normal(size=(2, 40, 2))
    assert predict_positive(positives, unlabelled, 0.1, "pu").sum() == 0
    assert predict_positive(positives, unlabelled, 0.1, "pusb").sum() == 4


def test_ties_do_not_follow_the_order_of_the_rows():
    masks = [predict_positive([[0]], np.ones((100, 1)), 0.29, random_state=s) for s in range(20)]
    assert {mask.sum() for mask in masks} == {29}
    assert np.mean(masks, axis=0).reshape(4, 25).mean(axis=1) == pytest.approx(0.29, abs=0.08)


@pytest.mark.parametrize("seed", range(5))
def test_the_group_constraint_settles_ties_by_where_the_stragglers_go(seed):
    # The first three rows are half filled, and the last two's positives lie near two of them.
    positives, unlabelled = np.c_[[0, 0, 10, 10, 20, 20, 13, 24]], np.c_[[0, 10, 20, 13, 24]]
    mask = predict_positive(positives, unlabelled, 0.4, random_state=seed)
    assert np.flatnonzero(mask).tolist() == [1, 2]


def test_the_published_reduction_is_pca_with_images_as_the_variables():
    features = np.random.default_rng(0).random((30, 12))
    components = PCA(3, svd_solver="full").fit(scale(features).T).components_
    ours = protocol.reduced(features, 3, standardise=True)
    np.testing.assert_allclose(np.abs(np.corrcoef(ours.T, components).diagonal(3)), 1)
    np.testing.assert_allclose([ours.min(axis=0), ours.max(axis=0)], [[0] * 3, [1] * 3], atol=1e-12)


def test_labelled_images_are_never_among_the_unlabelled():
    domain = np.arange(40)[:, None], np.arange(40) < 15
    positives, unlabelled, truth = protocol.draw(
        domain, domain, (10, 20), 0.25, True, np.random.default_rng(0)
    )
    assert sorted([*positives[:, 0], *unlabelled[truth, 0]]) == list(range(15))


def test_only_the_oracle_depends_on_the_truth(trousers, monkeypatch):
    def masks(truth):
        monkeypatch.setattr(protocol, "judged", lambda mask, _: {"mask": mask.tolist()})
        rows = protocol.score_methods(trousers._replace(truth=truth), 0.25, 0)
        return {row["method"]: row["mask"] for row in rows}

    honest, lied_to = masks(trousers.truth), masks(~trousers.truth)
    assert [name for name in honest if honest[name] != lied_to[name]] == ["P-GW oracle"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        *(({"prior": bad}, "prior must be a share") for bad in (0, 1, 10, np.nan, "0.5", None)),
        ({"prior": 0.1}, "no positive among 4"),
        ({"positives": np.empty((0, 4))}, "positives has no rows"),
        ({"positives": np.eye(3)}, "positives has 3 features.*unlabelled has 4"),
        ({"method": "gw"}, "one of wasserstein.*'gw'"),
        ({"method": "gromov", "positives": [[1.0]]}, "needs two or more"),
        (
            {"method": "pusb", "positives": 255 * np.eye(6), "unlabelled": 255 * np.eye(6)},
            "361 apart",
        ),
        ({"method": "pu"}, "need 5 positive"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        predict_positive(
            **{"positives": np.eye(4), "unlabelled": np.eye(4), "prior": 0.5} | changes
        )

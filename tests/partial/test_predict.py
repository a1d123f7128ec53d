import numpy as np
import ot
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from notebooks.lab import positives as protocol
from wass.partial import predict_positive, wasserstein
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
    assert mask.sum() == 15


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
            {"method": "gromov", "positives": np.ones((400, 1)), "unlabelled": np.ones((4000, 1))},
            "at most 1,000,000 pairs.* 400 by 4,000",
        ),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        predict_positive(
            **{"positives": np.eye(4), "unlabelled": np.eye(4), "prior": 0.5} | changes
        )


@pytest.fixture
def ring():
    """Ten positives among thirty rows; the others are a wider cloud, some way off."""
    rng = np.random.default_rng(0)
    positives = rng.normal(size=(10, 2))
    return positives, np.vstack([positives + 0.01, 8 + 4 * rng.normal(size=(20, 2))])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("side", "name"), [(0, "positives"), (1, "unlabelled")])
@pytest.mark.parametrize("value", [1e12, 9.97e36, -1e308])
def test_a_fill_value_is_refused_by_its_row(ring, method, side, name, value):
    ring[side][7, 1] = value
    with pytest.raises(ValueError, match=f"{name} row 7 holds"):
        predict_positive(*ring, 1 / 3, method)


@pytest.mark.parametrize(("method", "value"), [("wasserstein", 5e6), ("gromov", 5e3)])
def test_a_remote_negative_changes_nothing(ring, method, value):
    ring[1][20, 1] = value
    assert np.flatnonzero(predict_positive(*ring, 1 / 3, method)).tolist() == list(range(10))


@pytest.mark.parametrize("method", ["wasserstein", "gromov"])
@pytest.mark.parametrize(("scale", "constant"), [(1e-200, 0), (1e200, 0), (1, 9.97e36)])
def test_units_and_constant_columns_change_nothing(ring, method, scale, constant):
    sets = [np.c_[scale * rows, np.full(len(rows), constant)] for rows in ring]
    assert np.flatnonzero(predict_positive(*sets, 1 / 3, method)).tolist() == list(range(10))


@pytest.mark.filterwarnings("ignore:numItermax")
def test_the_simplex_cap_is_an_error(ring, monkeypatch):
    monkeypatch.setattr(wasserstein, "SIMPLEX_STEPS", 3)
    with pytest.raises(ValueError, match="not solved in 3 simplex steps"):
        wasserstein.transport(np.ones(30), np.ones(30), np.random.default_rng(0).random((30, 30)))
    with pytest.raises(ValueError, match="EMD"):
        predict_positive(*ring, 1 / 3)


@pytest.mark.parametrize("scalar", [torch.tensor, np.array])
@pytest.mark.parametrize("method", METHODS)
def test_scalars_of_numpy_and_torch_are_options(ring, method, scalar):
    mask = predict_positive(*ring, scalar(0.25), method, random_state=scalar(3))
    np.testing.assert_array_equal(mask, predict_positive(*ring, 0.25, method, random_state=3))


def test_a_large_pool_needs_no_simplex_and_each_kind_of_positive_gets_its_share(monkeypatch):
    # The loose kind is further from its positives than the tight kind's spare rows are from theirs.
    rng = np.random.default_rng(0)

    def draw(*sizes):
        kinds = np.repeat(range(3), sizes)
        return rng.normal(30 * np.eye(3)[kinds], np.array([0.1, 1, 1])[kinds, None]), kinds

    positives, (pool, kinds) = draw(50, 50, 0)[0], draw(6000, 2000, 22_000)
    monkeypatch.delattr(wasserstein, "grouped_plan")
    marked = np.bincount(kinds[predict_positive(positives, pool, 0.1)], minlength=3)
    assert marked.sum() == 3000 and marked[2] == 0 and 1400 < marked[1] < 1600


@pytest.mark.parametrize("prior", [0.1, 0.3, 0.9])
def test_blurred_transport_marks_rows_as_cheap_to_reach_as_exact_does(prior, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(460, 8))
    rows[160:] += 1.5
    positives, pool = rows[:60], rows[60:]

    def cost():
        marked = pool[predict_positive(positives, pool, prior)]
        return ot.emd2([], [], ot.dist(positives, marked, "euclidean"))

    exact = cost()
    monkeypatch.setattr(wasserstein, "EXACT_PAIRS", 0)
    assert cost() == pytest.approx(exact, rel=0.03)
    assert predict_positive(np.ones((3, 2)), np.ones((10, 2)), prior).sum() == round(10 * prior)

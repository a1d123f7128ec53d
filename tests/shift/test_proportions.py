import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from notebooks.lab.data.shifted import draw_shifted, shifted_toy
from wass.shift import estimate_proportions
from wass.shift.proportions import METHODS, by_confusion, by_likelihood


def clumps(centres, sizes, spread=1.0, seed=0):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(np.array(centres, float)[codes], spread), codes


@pytest.mark.parametrize("method", METHODS)
def test_shares_come_in_the_order_of_the_sorted_labels(method):
    centres = [[0, 0], [20, 0], [0, 20]]
    (source, codes), (target, _) = (
        clumps(centres, [60, 40, 50]),
        clumps(centres, [10, 60, 30], 1, 1),
    )
    shares = estimate_proportions(source, np.array(["z", "b", "m"])[codes], target, method)
    np.testing.assert_allclose(shares, [0.6, 0.3, 0.1], atol=0.02)
    assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
def test_real_images(method, sample):
    pixels = np.reshape(sample.pictures, (len(sample.labels), -1))[:, ::7] / 255
    rng, classes = np.random.default_rng(0), [1, 7, 8]  # trousers, sneakers and bags
    source, target = (
        draw_shifted((pixels[half::2], sample.labels[half::2]), classes, shares, 200, rng)
        for half, shares in ((0, [1 / 3] * 3), (1, [0.6, 0.25, 0.15]))
    )
    shares = estimate_proportions(*source, target[0], method)
    np.testing.assert_allclose(shares, [0.6, 0.25, 0.15], atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_mars_survives_the_translation_that_misleads_a_classifier(seed):
    source, (target, codes) = shifted_toy(0.66, 600, seed)
    errors = {
        method: np.abs(estimate_proportions(*source, target, method) - np.bincount(codes) / 600)
        for method in ("mars-c", "mars-g", "bbse")
    }
    assert (
        max(errors["mars-c"].sum(), errors["mars-g"].sum()) / 2 <= 0.02 < errors["bbse"].sum() / 2
    )


def test_a_mixture_separates_a_tight_class_inside_a_wide_one_where_ward_cannot():
    def sample(sizes, seed):
        points, codes = clumps([[0, 0], [0, 0]], sizes, 1, seed)
        return points * np.where(codes, 0.02, 1)[:, None] + codes[:, None] * [0.7, 0], codes

    problem = *sample([200, 200], 0), sample([280, 120], 1)[0]
    assert estimate_proportions(*problem, "mars-g")[0] == pytest.approx(0.7, abs=0.01)
    assert abs(estimate_proportions(*problem, "mars-c")[0] - 0.7) > 0.1


def test_mars_matches_groups_one_to_one_and_not_each_to_its_nearest_class():
    source, target = clumps([[0], [10]], [20, 20], 0.1), clumps([[8], [18]], [30, 10], 0.1)[0]
    assert estimate_proportions(*source, target, "mars-c").tolist() == [0.75, 0.25]


@pytest.mark.parametrize("method", ["bbse", "em"])
def test_overlapping_classes_are_corrected_for_where_counting_is_not(method):
    source, (target, _) = (
        clumps([[0], [1.5]], [3000, 1500]),
        clumps([[0], [1.5]], [400, 3600], 1, 1),
    )
    assert np.mean(target < 0.75) > 0.25
    assert estimate_proportions(*source, target, method)[0] == pytest.approx(0.1, abs=0.03)


def test_bbse_is_not_misled_by_an_overfitted_classifier_or_a_rare_class():
    centres = np.vstack([np.zeros(80), np.full(80, 0.25)])
    target = clumps(centres, [100, 900], 1, 99)[0]
    shares = [
        estimate_proportions(*clumps(centres, [60, 60], 1, s), target, "bbse")[0] for s in range(20)
    ]
    assert np.mean(shares) == pytest.approx(0.1, abs=0.04)
    problem = *clumps([[0], [20]], [30, 2]), clumps([[0], [20]], [50, 50], 1, 1)[0]
    assert estimate_proportions(*problem, "bbse")[0] == pytest.approx(0.5, abs=0.05)


@given(seed=st.integers(0, 2**32))
def test_the_confusion_and_likelihood_estimates_are_their_problems_optima(seed):
    rng = np.random.default_rng(seed)
    on_source, on_target = rng.dirichlet([1, 1], 2), rng.dirichlet([1, 1], 30)

    def check(shares, cost):
        best = minimize_scalar(lambda s: cost(np.array([s, 1 - s])), bounds=(0, 1))
        assert shares.min() >= 0 and cost(shares) <= best.fun + 1e-6

    mean, prior = on_target.mean(axis=0), np.array([0.3, 0.7])
    shares = by_confusion(on_source, np.arange(2), on_target)
    check(shares, lambda s: np.square(s @ on_source - mean).sum())
    check(by_likelihood(on_target, prior), lambda s: -np.log(on_target @ (s / prior)).mean())


def test_wass_alone_can_give_an_absent_class_nothing():
    centres = [[0, 0], [20, 0], [0, 20]]
    problem = *clumps(centres, [20, 20, 20]), clumps(centres, [30, 0, 10], 1, 1)[0]
    np.testing.assert_allclose(estimate_proportions(*problem, "wass"), [0.75, 0, 0.25], atol=1e-12)
    assert estimate_proportions(*problem, "mars-c")[1] > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "mars"}, "one of auto, mars-c.*'mars'"),
        ({"target": np.ones((4, 3))}, "source has 2 features.*target has 3"),
        ({"target": np.ones((4, 2)), "method": "mars-c"}, "1 distinct rows, too few for 2 classes"),
        ({"target": np.full((4, 2), np.nan)}, "target has NaN"),
        (
            {"source": pd.DataFrame(np.eye(4)), "target": pd.DataFrame(np.eye(4))[[1, 0, 2, 3]]},
            "different orders",
        ),
        ({"labels": list("aaaa")}, "at least two classes"),
        ({"labels": pd.Categorical(list("aabb"), list("abc"))}, "class c .* has no rows"),
        ({"labels": list("aaab"), "method": "bbse"}, "b has one"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    rows = np.arange(8.0).reshape(4, 2)
    with pytest.raises(ValueError, match=message):
        estimate_proportions(**{"source": rows, "labels": list("aabb"), "target": rows} | changes)


@pytest.fixture
def separated():
    centres = [[0, 0], [20, 0], [0, 20]]
    return *clumps(centres, [20, 20, 20]), clumps(centres, [10, 25, 15], 1, 1)[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("side", "name"), [(0, "source"), (2, "target")])
def test_a_fill_value_is_refused_by_its_row(separated, method, side, name):
    separated[side][7, 1] = 1e38 if method == "wass" else 1e5
    with pytest.raises(ValueError, match=f"{name} row 7 holds"):
        estimate_proportions(*separated, method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "constant"), [(1e-200, 0), (1e200, 0), (1, 9.97e36)])
def test_units_and_constant_columns_change_nothing(separated, method, scale, constant):
    source, target = (np.c_[scale * x, np.full(len(x), constant)] for x in separated[::2])
    shares = estimate_proportions(
        source, separated[1], target, method, random_state=torch.tensor(1)
    )
    np.testing.assert_allclose(shares, [0.2, 0.5, 0.3], atol=0.02)


def test_the_mixture_takes_wide_features():
    centres = np.random.default_rng(1).normal(size=(3, 2048))
    problem = *clumps(centres, [200, 150, 150]), clumps(centres, [80, 200, 120], 1, 1)[0]
    assert estimate_proportions(*problem, "mars-g").tolist() == [0.2, 0.5, 0.3]


def test_a_warning_names_the_class_by_its_label():
    source, codes = clumps([[0], [9]], [40, 2])
    with pytest.warns(UserWarning, match="class rare"):
        estimate_proportions(source, np.array(["common", "rare"])[codes], source, "wass")

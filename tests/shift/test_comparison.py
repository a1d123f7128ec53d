"""What the commands print, from Python."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import wass
from wass.partial import estimate_prior, rank_positive
from wass.shift import (
    ShiftClassifier,
    compare_adaptation,
    compare_proportions,
    estimate_proportions,
)

RNG, CODES, TRUTH = np.random.default_rng(0), np.arange(60) % 2, np.repeat([0, 1], [30, 10])
SOURCE, TARGET = (RNG.normal(10 * np.eye(2)[codes]) for codes in (CODES, TRUTH))


def test_estimates_are_judged_by_a_targets_labels_if_it_has_any():
    def all_second(source, codes, target):
        return [0, 1]

    found = compare_proportions(SOURCE, CODES, wass.Features(TARGET, TRUTH), ["wass", all_second])
    assert found.errors == pytest.approx({"wass": 0, "all_second": 0.75, "equal shares": 0.25})
    assert found.intervals is None
    found = compare_proportions(SOURCE, CODES, TARGET)
    assert found.proportions["auto"].tolist() == [0.75, 0.25] and found.errors is None


def test_the_model_is_fitted_and_set_against_no_adaptation():
    model = ShiftClassifier(random_state=0)
    found = compare_adaptation(model, SOURCE, CODES, wass.Features(TARGET, TRUTH))
    assert found == (0, {"auto": 1, "source": 1}) and model.proportions_.tolist() == [0.75, 0.25]


def overlapping(sizes, seed, move=0.0, width=100):
    centres, codes = np.random.default_rng(0).normal(size=(4, width)), np.repeat(range(4), sizes)
    rows = np.random.default_rng(seed).normal(centres[codes] + move * centres[0] ** 2, 3)
    return wass.Features(rows, codes)


def test_the_default_method_is_the_commands():
    source, target = overlapping([50] * 4, 1), overlapping([80, 60, 40, 20], 2)
    problem = source, source.labels, target
    (printed,) = compare_proportions(*problem).proportions.values()
    np.testing.assert_array_equal(estimate_proportions(*problem), printed)
    model = ShiftClassifier(random_state=0).fit(*problem)
    np.testing.assert_allclose(model.proportions_, printed, atol=0.01)


@pytest.mark.filterwarnings("ignore:the shares", "ignore:the method")
@pytest.mark.parametrize("width", [20, 100])  # the narrow probe draws its landmarks at random
@pytest.mark.parametrize("sizes", [[100] * 4, [10, 30, 200, 200]])
def test_with_no_shift_adapting_gains_nothing(sizes, width, monkeypatch):
    monkeypatch.setattr("wass.shift.auto.shift_size", lambda *_: 0.0)
    source, target = overlapping(sizes, 1, width=width), overlapping([60] * 4, 2, width=width)
    model = ShiftClassifier(epochs=1)
    changed, accuracies = compare_adaptation(model, source, source.labels, target)
    assert changed == 0 and accuracies["auto"] == accuracies["source"] < 1
    assert model.random_state is None


@pytest.mark.filterwarnings("ignore:the shares")
def test_with_a_shift_the_rival_is_the_method_probe():
    source, target = overlapping([50] * 4, 1), overlapping([50] * 4, 2, move=3)
    problem = source, source.labels, target
    accuracies = compare_adaptation(ShiftClassifier(random_state=0), *problem).accuracies
    probe = ShiftClassifier("probe", random_state=0).fit(*problem)
    assert accuracies["auto"] > accuracies["source"] == probe.score(target)


@pytest.mark.filterwarnings("ignore:even without")
def test_a_network_that_does_not_adapt_agrees_with_its_rival_whatever_the_seed():
    model = ShiftClassifier("jan", strength=0, epochs=2, warmup=0, learning_rate=0)
    source, target = overlapping([20] * 4, 1), overlapping([50] * 4, 2)
    assert compare_adaptation(model, source, source.labels, target).changed == 0


def test_otda_is_set_against_the_nearest_source_row():
    source, target = overlapping([10] * 4, 1), overlapping([10] * 4, 2)
    model = ShiftClassifier("otda", epochs=1, random_state=0)
    accuracies = compare_adaptation(model, source, source.labels, target).accuracies
    nearest = cdist(model.transform(target), model.transform(source)).argmin(axis=1)
    assert accuracies["source"] == np.mean(source.labels[nearest] == target.labels)


@pytest.mark.filterwarnings("ignore:the shares")
def test_the_sources_own_rows_keep_their_labels_and_flatter_no_accuracy(tmp_path):
    source, new = overlapping([50] * 4, 1, width=20), overlapping([20] * 4, 2, width=20)
    labels = np.r_[source.labels, new.labels]
    target = wass.Features(np.r_[source.features, new.features], labels)
    model = ShiftClassifier(random_state=0)
    with pytest.warns(UserWarning, match="200 of the target's 280 are also in the source"):
        accuracies = compare_adaptation(model, source, source.labels, target).accuracies
    assert accuracies["auto"] == np.mean(model.predict(new) == new.labels) < 0.9
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(wass.load(tmp_path / "model.npz").predict(source), source.labels)
    with pytest.warns(UserWarning, match="200 of the target's 200"):
        assert compare_adaptation(model, source, source.labels, source) == (0, None)


def test_one_method_needs_no_list():
    assert list(compare_proportions(SOURCE, CODES, TARGET, "em").proportions) == ["em"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "em"}, "unknown argument 'method'; did you mean 'methods'"),
        ({"methods": ["wass"], "max_wieght": 0.6}, "did you mean 'max_weight'"),
        ({"max_weight": 0.6}, "max_weight is for the method wass"),
        ({"methods": []}, "one or more"),
        ({"methods": [lambda *_: [1, 0], lambda *_: [0, 1]]}, "different names"),
    ],
)
def test_no_argument_is_passed_over(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare_proportions(SOURCE, CODES, TARGET, **arguments)


def test_a_ranking_keeps_the_estimate_that_it_rests_on():
    sets = SOURCE[CODES == 1], SOURCE
    assert rank_positive(*sets, "auto").estimate == estimate_prior(*sets)
    assert rank_positive(*sets, 0.5).estimate is None

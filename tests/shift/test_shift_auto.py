import warnings

import numpy as np
import pytest
from sklearn.base import clone
from torch import nn

import wass
from wass.shift import ShiftClassifier, auto, estimate_proportions

CENTRES = np.random.default_rng(0).normal(size=(4, 100))


def draw(sizes, seed, move=0.0, noise=1.0):
    codes = np.repeat(np.arange(4), sizes)
    return np.random.default_rng(seed).normal(CENTRES[codes] + move, noise), codes


SOURCE = draw([50] * 4, 1)
# Another look, which also makes every row resemble the first class.
MOVE = 1.5 * CENTRES[0] + 1.5 * np.random.default_rng(2).normal(size=100)


@pytest.mark.parametrize("sizes", [[100, 0, 0, 0], [90, 10, 0, 0], [40, 30, 20, 10]])
def test_a_change_of_shares_alone_is_no_shift_and_is_counted_exactly(sizes):
    target, _ = draw(sizes, 3)
    assert auto.shift_size(*SOURCE, target) < 0.02
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert estimate_proportions(*SOURCE, target, "auto").tolist() == [n / 100 for n in sizes]


def test_the_shift_is_the_part_of_the_move_that_leaves_the_classes_plane():
    source = np.array([[-1.0, 0], [1, 0]])
    size = auto.shift_size(source, np.arange(2), np.full((50, 2), [0.7, 3]))
    assert size == pytest.approx(9, rel=0.01)


def test_a_look_that_misleads_a_classifier_is_corrected_for_new_rows_too(tmp_path):
    (target, _), new = (draw([20, 60, 70, 50], seed, MOVE) for seed in (3, 4))
    assert estimate_proportions(*SOURCE, target, "em")[0] > 0.5
    model = ShiftClassifier("auto").fit(*SOURCE, target)
    truth = np.array([0.1, 0.3, 0.35, 0.25])
    assert model.score(*new) > 0.95
    assert (model.intervals_[:, 0] < truth).all() and (truth < model.intervals_[:, 1]).all()
    shares, intervals = estimate_proportions(*SOURCE, target, "auto", return_intervals=True)
    np.testing.assert_allclose(np.c_[shares, intervals], np.c_[truth, model.intervals_], atol=0.03)
    model.save(tmp_path / "model.npz")
    for copy in wass.load(tmp_path / "model.npz"), clone(model).fit(*SOURCE, target):
        np.testing.assert_allclose(copy.predict_proba(new[0][:1]), model.predict_proba(new[0][:1]))


def test_a_target_without_the_classes_structure_gets_a_warning_and_wider_intervals():
    def width(noise):
        target, _ = draw([50] * 4, 3, noise=noise)
        return np.diff(ShiftClassifier("auto").fit(*SOURCE, target).intervals_).mean()

    with pytest.warns(UserWarning, match="cannot be trusted"):
        assert width(30) > 3 * width(1)


def test_a_large_target_is_sampled_but_counted_whole(monkeypatch):
    monkeypatch.setattr(auto, "GRAPH_ROWS", 61)
    shares = estimate_proportions(*SOURCE, draw([40, 30, 20, 10], 3)[0], "auto")
    assert shares.tolist() == [0.4, 0.3, 0.2, 0.1]


def test_a_class_between_two_others_in_one_column_is_found():
    def line(sizes):
        codes = np.repeat(np.arange(3), sizes)
        return np.random.default_rng(sizes).normal(10 * codes)[:, None], codes

    shares = estimate_proportions(*line([40] * 3), line([10, 70, 20])[0], "auto")
    assert shares.tolist() == [0.1, 0.7, 0.2]


def test_a_refit_by_another_method_forgets_the_probe():
    model = ShiftClassifier("auto", epochs=1, device="cpu").fit(*SOURCE, SOURCE[0])
    model.set_params(method="source").fit(*SOURCE)
    assert model.intervals_ is None and model._probe is None


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="over 5 unlabelled rows, got 2"):
        estimate_proportions(*SOURCE, SOURCE[0][:2], "auto")
    with pytest.raises(ValueError, match="gives intervals, not 'em'"):
        estimate_proportions(*SOURCE, SOURCE[0], "em", return_intervals=True)
    with pytest.raises(ValueError, match="trains no encoder"):
        ShiftClassifier("auto", encoder=nn.Identity()).fit(*SOURCE, SOURCE[0])


@pytest.mark.parametrize("sizes", [[2, 2, 20, 20], [5, 5, 200, 200]])
@pytest.mark.filterwarnings("ignore:the shares and predictions")
def test_small_classes_of_the_source_get_their_share(sizes):
    target, _ = draw([50] * 4, 9, noise=2.5)
    sources = [draw(sizes, seed, noise=2.5) for seed in range(4)]
    shares = np.mean([estimate_proportions(*source, target, "auto") for source in sources], axis=0)
    assert shares[:2].sum() == pytest.approx(0.5, abs=0.06)

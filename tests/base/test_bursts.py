"""Copies and near copies of an image are one piece of evidence."""

import numpy as np
import pytest

from wass.base.bursts import effective_rows, first_of_burst
from wass.partial import estimate_prior
from wass.shift import ShiftClassifier, estimate_proportions

CENTRES = np.random.default_rng(0).normal(size=(4, 100))


def draw(sizes, seed, noise=1.0):
    codes = np.repeat(np.arange(4), sizes)
    return np.random.default_rng(seed).normal(CENTRES[codes], noise), codes


def in_bursts(rows, jitter):
    return np.random.default_rng(9).normal(np.repeat(rows, 6, axis=0), jitter)


SOURCE = draw([30] * 4, 1)


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_shares_and_intervals_are_those_of_the_distinct_images(jitter):
    target, _ = draw([20, 15, 10, 5], 2)
    once, often = (
        np.column_stack(estimate_proportions(*SOURCE, rows, "auto", return_intervals=True))
        for rows in (target, in_bursts(target, jitter))
    )
    np.testing.assert_allclose(often, once, atol=0.01)


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_copies_do_not_silence_the_warning(jitter):
    target, _ = draw([15] * 4, 2, noise=30)
    with pytest.warns(UserWarning, match="cannot be trusted"):
        once = ShiftClassifier("auto").fit(*SOURCE, target)
    with pytest.warns(UserWarning, match="cannot be trusted"):
        often = ShiftClassifier("auto").fit(*SOURCE, in_bursts(target, jitter))
    assert often.doubt_ == pytest.approx(once.doubt_, abs=0.05)


def test_one_long_burst_counts_in_the_shares_and_widens_the_intervals():
    target, _ = draw([10] * 4, 2)
    rows = np.vstack([target, target[[0] * 40]])
    shares, wide = estimate_proportions(*SOURCE, rows, "auto", return_intervals=True)
    _, narrow = estimate_proportions(*SOURCE, target, "auto", return_intervals=True)
    assert shares.tolist() == [0.625, 0.125, 0.125, 0.125]
    assert np.diff(wide[0]) > 3 * np.diff(narrow[0])
    assert effective_rows(np.array([0, 0, 0, 3])) == 16 / 10


def test_too_few_distinct_images_are_refused():
    with pytest.raises(ValueError, match="over 5 unlabelled rows, got 4 distinct"):
        estimate_proportions(*SOURCE, in_bursts(CENTRES, 0), "auto")


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_the_priors_interval_is_that_of_the_distinct_images(jitter):
    sets = draw([60, 0, 0, 0], 3)[0], draw([40] * 4, 4)[0]
    once = estimate_prior(*sets)
    often = estimate_prior(*(in_bursts(rows, jitter) for rows in sets))
    assert often.low < 0.25 < often.high
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.25)


def test_positives_picked_from_a_pool_of_bursts_are_not_recognised():
    pool = in_bursts(draw([40] * 4, 4)[0], 0.2)
    assert estimate_prior(pool[3:240:6], pool).share == pytest.approx(0.25, abs=0.03)


def test_bursts_are_found_in_a_shuffled_target_of_several_slices():
    order = np.random.default_rng(0).permutation(4800)
    firsts = first_of_burst(in_bursts(draw([200] * 4, 2)[0], 0.1)[order], *SOURCE)
    assert (order[firsts] // 6 == order // 6).all()
    assert effective_rows(firsts) == pytest.approx(800, rel=0.1)  # a cut parts a few


def test_what_is_no_burst_is_left_alone(sample):
    pixels, rng = np.reshape(sample.pictures, (len(sample.labels), -1)), np.random.default_rng(0)
    ordinary, _ = draw([25] * 4, 2)
    coarse = rng.integers(4, size=(200, 3))
    cases = {
        "real images": (pixels[::2], pixels[1::2], sample.labels[1::2]),
        "a few copies": (ordinary[[*range(100), 0, 1, 2]], *SOURCE),
        "a uniform class": (np.vstack([ordinary, draw([100, 0, 0, 0], 3, 0.01)[0]]), *SOURCE),
        "tight classes": (draw([5] * 4, 2, 0.01)[0], *draw([5] * 4, 3, 0.01)),
        "coarse measurements": (coarse, coarse, np.arange(200) % 2),
    }
    for name, (rows, *labelled) in cases.items():
        assert effective_rows(first_of_burst(rows, *labelled)) == len(rows), name

"""The arithmetic of counts, against simulations and known answers."""

from math import comb

import numpy as np
import pytest

from wass.pile.counts import estimate_counts, exact_limits


def estimate(guesses, rows, labels, classes):
    return estimate_counts(guesses, np.zeros(len(guesses), bool), rows, labels, classes)


def test_limits_are_the_quantiles_of_two_simulated_strata():
    rng, size = np.random.default_rng(0), 200_000
    inside = rng.binomial(300 - 10, rng.beta(8 + 1 / 3, 2 + 1 / 3, size))
    outside = rng.binomial(700 - 20, rng.beta(1 + 1 / 3, 19 + 1 / 3, size))
    labels = np.repeat([0, 1, 0, 1], [8, 2, 1, 19])
    found = estimate(np.repeat([0, 1], [300, 700]), range(290, 320), labels, 2).intervals[0]
    assert found == pytest.approx(np.quantile(9 + inside + outside, [0.05, 0.95]), abs=2)


@pytest.mark.parametrize("found", [0, 1, 7, 12])
def test_exact_limits_keep_every_total_that_the_check_does_not_reject(found):
    def chance(total, outcomes):
        return sum(comb(total, k) * comb(90 - total, 12 - k) for k in outcomes) / comb(90, 12)

    tails = range(found + 1), range(found, 13)
    kept = [total for total in range(91) if all(chance(total, tail) > 0.05 for tail in tails)]
    assert exact_limits(90, 12, found) == (min(kept), max(kept))


def test_a_rare_class_that_the_check_missed_keeps_its_count():
    guesses = np.repeat([0, 1, 2], [15_000, 14_970, 30])
    labels = np.repeat([1, 0, 1, 0], [4, 21, 22, 3])
    assert estimate(guesses, range(14_975, 15_025), labels, 3).counts[2] == 30


def test_a_class_that_the_check_missed_may_be_as_large_as_the_exact_limit():
    found = estimate(np.zeros(5000, int), range(50), [0] * 50, classes=2)
    assert found.unmet_limit == found.intervals[1, 1] == 289
    assert found.accuracy_interval == (1 - 289 / 5000, 1)


def test_given_labels_are_counted_exactly_and_are_no_evidence():
    guesses, labels = np.tile([0, 1], 100), np.tile([0, 1, 1, 1], 5)
    alone = estimate(guesses, range(20), labels, 2)
    both, given = np.r_[guesses, [0] * 70], np.arange(270) >= 200
    found = estimate_counts(both, given, [*range(20), *range(200, 230)], [*labels, *[0] * 30], 2)
    assert (found.counts - alone.counts).tolist() == [70, 0]
    assert (found.intervals - alone.intervals).tolist() == [[70, 70], [0, 0]]
    assert found[2:] == alone[2:] and found.accuracy == 0.75
    with pytest.raises(ValueError, match="fitted on every image of the check"):
        estimate_counts(both, given, range(200, 230), [0] * 30, 2)


MISTAKES = {
    "any class": lambda truth, rng: rng.integers(80, size=len(truth)),
    "the next class": lambda truth, rng: (truth + 1) % 80,
    "the largest class": lambda truth, rng: 0 * truth,
}


@pytest.mark.parametrize("size", [50, 100])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_intervals_hold_with_a_long_tail_and_a_good_model(mistake, size):
    rng, shares = np.random.default_rng(size), 1 / np.arange(1, 81)
    held, accuracy_held = [], []
    for _ in range(12):
        truth = rng.choice(80, 1500, p=shares / shares.sum())
        given = rng.random(1500) < 0.1
        guesses = np.where(given | (rng.random(1500) < 0.95), truth, MISTAKES[mistake](truth, rng))
        rows = rng.permutation(1500)[:size]
        found = estimate_counts(guesses, given, rows, truth[rows], 80)
        (low, high), counts = found.intervals.T, np.bincount(truth, minlength=80)
        assert found.counts.sum() == 1500 and (low <= found.counts).all()
        held.append((low <= counts) & (counts <= high))
        low, high = found.accuracy_interval
        accuracy_held.append(low <= np.mean(guesses[~given] == truth[~given]) <= high)
    held = np.array(held)
    assert held.mean() >= 0.85 and held[:, :10].mean() >= 0.85 and np.mean(accuracy_held) >= 0.8

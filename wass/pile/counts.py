"""How many images of a pile are of each class, from a model's guesses and a random check."""

from typing import NamedTuple

import numpy as np
from scipy import signal, stats

_LIMITS = (0.05, 0.95)
_NEUTRAL = 1 / 3  # Kerman's beta prior, whose posterior median is about the observed share
_PRIOR_IMAGES = 2  # so that one checked image cannot move a whole predicted class


class Estimate(NamedTuple):
    counts: np.ndarray
    intervals: np.ndarray
    unmet_limit: int
    checked: int
    agreed: int


def estimate_counts(
    guesses: np.ndarray, rows: np.ndarray, labels: np.ndarray, classes: int
) -> Estimate:
    predicted = np.bincount(guesses, minlength=classes)
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (guesses[rows], labels), 1)
    counts = corrected(predicted, confusion)
    *intervals, unmet = limits(np.pad(predicted, (0, 1)), np.pad(confusion, (0, 1)))
    low, high = np.transpose(intervals)
    widened = np.c_[np.minimum(low, counts), np.maximum(high, counts)]
    return Estimate(np.array(counts), widened, unmet[1], len(rows), int(confusion.trace()))


def corrected(predicted: np.ndarray, confusion: np.ndarray) -> list[int]:
    """Share out each predicted class's unchecked images as its checked ones turned out.

    `confusion` counts the checked images, with a row for each prediction and a column for each
    label. Each row is shrunk towards the accuracy of the whole check.
    """
    accuracy = (confusion.trace() + 0.5) / (confusion.sum() + 1)
    prior = np.where(np.eye(len(predicted)), accuracy, (1 - accuracy) / (len(predicted) - 1))
    checked = confusion.sum(axis=1)
    shares = (confusion + _PRIOR_IMAGES * prior) / (checked + _PRIOR_IMAGES)[:, None]
    expected = (predicted - checked) @ shares
    whole = np.floor(expected).astype(int)
    largest_remainders = np.argsort(whole - expected, kind="stable")
    whole[largest_remainders[: round(expected.sum()) - whole.sum()]] += 1
    return (confusion.sum(axis=0) + whole).tolist()


def limits(predicted: np.ndarray, confusion: np.ndarray) -> list[list[int]]:
    """A class's images are those predicted as it, or as anything else: two strata of the pile."""

    def chances(size: int, checked: int, found: int) -> np.ndarray:
        """Of each number of the class's images among a stratum's unchecked ones."""
        shape = found + _NEUTRAL, checked - found + _NEUTRAL
        return stats.betabinom.pmf(np.arange(size - checked + 1), size - checked, *shape)

    found = []
    for code, size in enumerate(predicted):
        checked, seen, right = (
            confusion[code].sum(),
            confusion[:, code].sum(),
            confusion[code, code],
        )
        inside = chances(size, checked, right)
        outside = chances(predicted.sum() - size, confusion.sum() - checked, seen - right)
        at_most = signal.fftconvolve(inside, outside).cumsum()
        found.append((seen + np.searchsorted(at_most, _LIMITS)).tolist())
    return found

"""How many images of a pile are of each class, from a model's guesses and a random check."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal, stats

_TAIL = 0.05  # on each side of a 90% interval
_NEUTRAL = 1 / 3  # Kerman's beta prior, whose posterior median is about the observed share
_PRIOR_IMAGES = 2  # so that one checked image cannot move a whole predicted class


class Estimate(NamedTuple):
    """Counts of the whole pile, and the accuracy on the images that the model was not given."""

    counts: np.ndarray  # (classes,), whole numbers that add up to the pile's size
    intervals: np.ndarray  # (classes, 2): lower and upper 90% limits
    unmet_limit: int  # the upper limit for a class that nothing has named
    checked: int  # the check's images that the model was not given
    agreed: int  # on how many of those it was right
    accuracy: float
    accuracy_interval: tuple[float, float]


def estimate_counts(
    guesses: ArrayLike, given: ArrayLike, rows: ArrayLike, labels: ArrayLike, classes: int
) -> Estimate:
    """count[k] = known[k] + Σ_j unchecked[j] · P(label k | guess j), with P from the check.

    `known` counts the images whose label was given or checked, and `unchecked` the others, by
    their guess. A model is always right on what it was given, so those images are no evidence.

    Args:
        guesses: (images,) each image's class, from 0. Where a label was given, that label.
        given: (images,) whether the model was given the image's label.
        rows: (checked,) a simple random sample of the images, or of those not given.
        labels: (checked,) their true classes.
        classes: How many classes there are, with any that only the check has met.

    A model calls half of 100 images class 0. A check finds that some of those are of class 1:

    >>> guesses, given = np.repeat([0, 1], 50), np.zeros(100, bool)
    >>> rows, labels = np.arange(0, 100, 5), np.repeat([0, 1], [6, 14])
    >>> found = estimate_counts(guesses, given, rows, labels, classes=2)
    >>> found.counts.tolist(), found.intervals.tolist(), found.accuracy
    ([33, 67], [[19, 42], [58, 81]], 0.8)

    Correcting predictions by a labelled sample is prediction-powered inference: Angelopoulos,
    Bates, Fannjiang, Jordan and Zrnic (2023), Science 382. Their intervals are normal ones, which
    need more checked images a class than a long tail leaves, so these are beta-binomial.
    """
    guesses, given = np.asarray(guesses), np.asarray(given, bool)
    rows, labels = np.asarray(rows, int), np.asarray(labels, int)
    is_evidence = ~given[rows]
    if not is_evidence.any():
        raise ValueError(
            "the model was fitted on every image of the check, so they cannot measure it; "
            "fit without them, or draw a new check with another seed"
        )
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (guesses[rows[is_evidence]], labels[is_evidence]), 1)
    predicted = np.bincount(guesses[~given], minlength=classes)
    known = np.bincount(guesses[given], minlength=classes) + confusion.sum(axis=0)
    size, checked, agreed = int(predicted.sum()), int(confusion.sum()), int(confusion.trace())

    rest = _rounded(_expected(predicted, confusion))
    low, high = np.transpose([_limits(predicted, confusion, code) for code in range(classes)])
    # The check could miss as many images of a class that has a name as of one that has none.
    _, unmet = exact_limits(size, checked, 0)
    intervals = np.c_[np.minimum(low, rest), np.maximum(high, np.maximum(rest, unmet))]
    fewest, most = exact_limits(size, checked, agreed)
    return Estimate(
        counts=known + rest,
        intervals=known[:, None] + intervals,
        unmet_limit=unmet,
        checked=checked,
        agreed=agreed,
        accuracy=agreed / checked,
        accuracy_interval=(fewest / size, most / size),
    )


def exact_limits(size: int, checked: int, found: int) -> tuple[int, int]:
    """90% limits on how many of `size` images are of a kind, if a random check `found` so many.

    >>> exact_limits(5000, checked=50, found=0)
    (0, 289)
    """

    def is_enough(total: int) -> bool:
        return stats.hypergeom.sf(found - 1, size, total, checked) > _TAIL

    def is_too_many(total: int) -> bool:
        return stats.hypergeom.cdf(found, size, total, checked) <= _TAIL

    totals = range(size + 1)
    return bisect_left(totals, True, key=is_enough), bisect_left(totals, True, key=is_too_many) - 1


def _expected(predicted: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """Share out each guess's unchecked images as its checked ones turned out.

    `confusion` has a row for each guess and a column for each label. Each row gets imaginary
    images too, whose guess is right. Without evidence, a count then stays as it was predicted.
    """
    checked = confusion.sum(axis=1)
    evidence = confusion + _PRIOR_IMAGES * np.eye(len(predicted))
    return (predicted - checked) @ (evidence / evidence.sum(axis=1, keepdims=True))


def _rounded(expected: np.ndarray) -> np.ndarray:
    """Whole numbers with the same sum."""
    whole = np.floor(expected).astype(int)
    largest_remainders = np.argsort(whole - expected, kind="stable")
    whole[largest_remainders[: round(expected.sum()) - whole.sum()]] += 1
    return whole


def _limits(predicted: np.ndarray, confusion: np.ndarray, code: int) -> np.ndarray:
    """On a class's unchecked images, which lie in two strata: guessed as it, and as another."""
    size, checked, right = predicted[code], confusion[code].sum(), confusion[code, code]
    inside = _chances(size, checked, right)
    outside = _chances(
        predicted.sum() - size, confusion.sum() - checked, confusion[:, code].sum() - right
    )
    return np.searchsorted(signal.fftconvolve(inside, outside).cumsum(), [_TAIL, 1 - _TAIL])


def _chances(size: int, checked: int, found: int) -> np.ndarray:
    """Of each number of the class's images among a stratum's unchecked ones."""
    shape = found + _NEUTRAL, checked - found + _NEUTRAL
    return stats.betabinom.pmf(np.arange(size - checked + 1), size - checked, *shape)

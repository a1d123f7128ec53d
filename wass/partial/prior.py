"""`estimate_prior`: the share of positives in an unlabelled set."""

import warnings
from bisect import bisect
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import betabinom, mannwhitneyu
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import euclidean_distances

from wass.base.bursts import effective_rows, first_of_burst
from wass.base.checks import as_finite_matrix, check_widths, plain, shared_space
from wass.selection.ranges import check_range, rescaled

_FEWEST, _FOLDS, _TRAINED_ON, _BLOCK = 10, 5, 1000, 4096


class Prior(NamedTuple):
    """An estimated share, the ends of its 95% interval, and any reason to distrust it."""

    share: float
    low: float
    high: float
    doubt: str | None


def estimate_prior(positives: Any, unlabelled: Any, *, random_state: int | None = 0) -> Prior:
    r"""Estimate the share of positives in an unlabelled set, and warn if it cannot be trusted.

    .. math:: \text{prior} \approx
        \frac{\text{share of unlabelled rows that pass}}{\text{share of positives that pass}}

    A classifier scores every row, and a cut is set that half of the known positives pass. Half of
    the hidden ones should pass too, so the share is twice that of the unlabelled rows that do.

    The interval allows for chance alone, and counts a burst of copies or near copies as one row.
    Its upper end assumes that the known positives are a random sample of their kind; if they are
    from another domain or are the clearest cases, the estimate is too low. Its lower end assumes
    that no negative passes the cut; if some look just like positives, the estimate is too high.
    The warning catches only some such failures.

    Args:
        positives: Features of shape (n, d), with ten rows or more.
        unlabelled: Features of shape (m, d), likewise.
        random_state: Seeds the classifier's folds.

    Returns:
        A named tuple. ``share`` is the estimate, and ``low`` and ``high`` are the ends of its 95%
        interval. ``doubt`` says why the estimate cannot be trusted, or is None.

    Example:
        >>> rows = np.random.default_rng(0).normal(size=(600, 2))
        >>> rows[300:] += 6
        >>> prior = estimate_prior(rows[:200], rows[200:])
        >>> prior.low < 0.25 < prior.high
        True
    """
    shared_space(positives=positives, unlabelled=unlabelled)
    positives = as_finite_matrix(positives, "positives").astype(float)
    unlabelled = as_finite_matrix(unlabelled, "unlabelled").astype(float)
    check_widths(positives=positives, unlabelled=unlabelled)
    check_range(positives=positives, unlabelled=unlabelled)
    check_enough(len(positives), len(unlabelled))
    rng = np.random.default_rng(plain(random_state))
    positives, unlabelled = rescaled(positives, unlabelled)
    one_class = np.zeros(len(positives), int)
    bursts = [first_of_burst(rows, positives, one_class) for rows in (positives, unlabelled)]
    scores = held_out_scores(positives, unlabelled, bursts, rng)
    prior = from_scores(*map(_thinned, scores, bursts))
    if prior.doubt:
        warnings.warn(f"the estimated prior cannot be trusted: {prior.doubt}", stacklevel=2)
    return prior


def check_enough(positives: int, unlabelled: int) -> None:
    if min(positives, unlabelled) < _FEWEST:
        raise ValueError(
            f"estimating the prior takes {_FEWEST} positives and {_FEWEST} unlabelled rows; got "
            f"{positives:,} and {unlabelled:,}. Give the prior yourself"
        )


def held_out_scores(
    positives: np.ndarray,
    unlabelled: np.ndarray,
    bursts: list[np.ndarray],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """How much each row looks labelled, to a Gaussian kernel model that was not trained on it."""
    rows = np.vstack([positives, unlabelled])
    rows -= np.median(positives, axis=0)
    labelled = np.arange(len(rows)) < len(positives)
    places = np.concatenate([rng.permutation(len(positives)), rng.permutation(len(unlabelled))])
    sample = places < _TRAINED_ON
    # Positives are often picked from the pool. A copy shares its fold, or it would be recognised.
    folds = places[_originals(rows, np.r_[bursts[0], len(positives) + bursts[1]])] % _FOLDS
    squares = euclidean_distances(rows[sample], squared=True)
    width = np.median(squares) or squares.max() or 1
    kernel, weights = np.exp(-squares / width), np.zeros((len(squares), _FOLDS))
    for fold in range(_FOLDS):
        seen = folds[sample] != fold
        if not seen.any():  # every row is the same
            continue
        targets = labelled[sample][seen]
        model = KernelRidge(alpha=seen.sum() / 40, kernel="precomputed")
        weights[seen, fold] = model.fit(kernel[seen][:, seen], targets - targets.mean()).dual_coef_
    scores, centres = np.empty(len(rows)), rows[sample]
    for block in np.array_split(np.arange(len(rows)), 1 + len(rows) // _BLOCK):
        by_fold = np.exp(-euclidean_distances(rows[block], centres, squared=True) / width) @ weights
        scores[block] = by_fold[np.arange(len(block)), folds[block]]
    # Copies of a row tie, and the count below needs a strict order.
    scores += 1e-9 * rng.random(len(rows))
    return scores[labelled], scores[~labelled]


def _originals(rows: np.ndarray, bursts: np.ndarray) -> np.ndarray:
    """For each row, the first that is linked to it through equal rows and through bursts."""
    first: dict[int, int] = {}
    equals = [first.setdefault(hash(row.tobytes()), i) for i, row in enumerate(rows)]
    ends = np.tile(np.arange(len(rows)), 2), np.r_[equals, bursts]
    links = coo_array((np.ones(2 * len(rows)), ends), shape=(len(rows), len(rows)))
    groups = connected_components(links, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def _thinned(scores: np.ndarray, bursts: np.ndarray) -> np.ndarray:
    """Evenly spaced ranks of the scores, as many as these bursts are worth in independent rows."""
    count = round(effective_rows(bursts))
    return np.sort(scores)[((np.arange(count) + 0.5) * len(scores) / count).astype(int)]


def from_scores(positives: np.ndarray, unlabelled: np.ndarray) -> Prior:
    def passing(part: float) -> tuple[np.ndarray, np.ndarray]:
        """That part of the positives' scores which is highest, and the others that pass it."""
        best = np.sort(positives)[-ceil(part * len(positives)) :]
        return best, unlabelled[unlabelled > best[0]]

    n, m = len(positives), len(unlabelled)
    rank, count = map(len, passing(1 / 2))
    low, high = _hidden_counts(rank, count, n, m)
    # Negatives that pass a cut raise its lower end, and fewer of them pass a stricter one.
    strict_rank, strict_count = map(len, passing(1 / 4))
    low = min(low, _hidden_counts(strict_rank, strict_count, n, m)[0], m)
    best, passed = passing(3 / 4)
    reason = None
    if count < 5:
        reason = (
            f"only {count} of the {m:,} unlabelled rows look like a typical positive. Either "
            "positives are very rare there, or they differ from the known ones"
        )
    elif high == m:
        reason = (
            "the unlabelled rows are hard to tell from the positives. Either most are positive, "
            "or these features do not show the difference"
        )
    elif mannwhitneyu(passed, best[1:], alternative="less").pvalue < 0.01:
        reason = (
            "even the likeliest unlabelled rows score below the known positives. Either negatives "
            "are among them, or the hidden positives differ from the known ones"
        )
    return Prior(min(1.0, count / m * (n + 1) / rank), low / m, high / m, reason)


def _hidden_counts(rank: int, count: int, n: int, m: int) -> tuple[int, int]:
    """A 95% interval for k, if `count` of k positives beat the `rank`-th best of n like them.

    That count is beta-binomial, whatever the distribution of the scores.
    """
    shape, hidden = (rank, n + 1 - rank), range(m + 1)

    def at_most(passed: int, k: int) -> float:
        return betabinom.cdf(passed, k, *shape) if 0 <= passed < k else float(passed >= k)

    low = bisect(hidden, False, key=lambda k: at_most(count - 1, k) <= 0.975)
    return low, bisect(hidden, False, key=lambda k: at_most(count, k) < 0.025) - 1

"""`predict_positive` and `rank_positive`."""

from collections import namedtuple
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import rankdata

from wass.base.checks import as_finite_matrix, check_choice, check_widths, plain, shared_space
from wass.partial.gromov import check_sizes, descents, distortions, lowest
from wass.partial.prior import Prior, check_enough, estimate_prior
from wass.partial.wasserstein import fullest, transported_rows
from wass.selection.ranges import LONE, check_range, rescaled

METHODS = ("wasserstein", "gromov")


class Ranking(namedtuple("Ranking", "scores mask")):
    """A score for each unlabelled row, and the mask of those that are called positive."""

    estimate: Prior | None = None  # no field, so that the result unpacks as a pair


def predict_positive(
    positives: Any,
    unlabelled: Any,
    prior: float | str,
    method: str = "wasserstein",
    *,
    random_state: int | None = 0,
) -> np.ndarray:
    r"""Find the positives in an unlabelled set, given examples of them and their share.

    .. math:: \min_{T \ge 0} \sum_{ij} T_{ij} \lVert p_i - u_j \rVert, \qquad
        \sum_j T_{ij} = \frac{\text{prior}}{n}, \quad \sum_i T_{ij} \in \Big\{0, \frac1m\Big\}

    By default the positives p are transported to part of the unlabelled rows u, which are marked.

    Args:
        positives: Features of shape (n, d): NumPy, torch or pandas.
        unlabelled: Features of shape (m, d). With ``"gromov"`` they may be other features, of any
            width, provided that distances in the two spaces are on the same scale.
        prior: The share of positives among the unlabelled rows, between 0 and 1. With
            ``"auto"`` it is that of :func:`estimate_prior`, which needs the same features on both
            sides; at least one row is then marked, and at least one is not.
        method: ``"wasserstein"`` and ``"gromov"`` transport the positives to part of the unlabelled
            set. The first is exact up to 1,000,000 pairs (n·m) and 5,000 rows of either set;
            past that it is entropic, and takes time in proportion to m.
            The second matches their shape and not their place, so it cannot tell apart
            clusters of one shape; it keeps the lowest objective of up to twelve starts, and
            refuses sets past those sizes.
        random_state: Seeds the starts and the breaking of ties.

    Returns:
        A boolean mask of the unlabelled rows. Exactly ⌊prior·m⌋ are true.

    Example:
        >>> predict_positive([[0.0], [1.0]], [[9.0], [0.4], [7.0], [0.9]], prior=0.5).tolist()
        [False, True, False, True]

    References:
        Chapel, Alaya and Gasso (2020), Partial optimal transport with applications on
        positive-unlabeled learning.
    """
    return rank_positive(positives, unlabelled, prior, method, random_state=random_state).mask


def rank_positive(
    positives: Any,
    unlabelled: Any,
    prior: float | str,
    method: str = "wasserstein",
    *,
    random_state: int | None = 0,
) -> Ranking:
    """As :func:`predict_positive`, with a score for each unlabelled row beside the same mask.

    A score is the row's rank divided by m, so the best is 1; tied rows share their mean rank. It is
    no probability. Every row of the mask outranks every other. On each side of that cut,
    ``"wasserstein"`` orders the rows by their distance to the nearest positive, and ``"gromov"`` by
    how little the best pairing with a positive would distort its plan.

    Returns:
        A named tuple of ``scores`` and ``mask``. With ``prior="auto"``, its attribute ``estimate``
        is what :func:`estimate_prior` returned.

    Example:
        >>> scores, mask = rank_positive([[0.0], [1.0]], [[9.0], [0.4], [7.0], [0.9]], prior=0.5)
        >>> scores.tolist()
        [0.25, 0.75, 0.5, 1.0]
    """
    prior = plain(prior)
    if method != "gromov" or _is_auto(prior):
        shared_space(positives=positives, unlabelled=unlabelled)
    positives = as_finite_matrix(positives, "positives").astype(float)
    unlabelled = as_finite_matrix(unlabelled, "unlabelled").astype(float)
    check_problem(len(positives), len(unlabelled), prior, method)
    estimate = None
    if _is_auto(prior):
        estimate = estimate_prior(positives, unlabelled, random_state=random_state)
        prior = within_reach(estimate.share, len(unlabelled))
    if method == "wasserstein":
        check_widths(positives=positives, unlabelled=unlabelled)
        check_range(positives=positives, unlabelled=unlabelled)
    else:
        check_range(positives=positives, lone=LONE)
        check_range(unlabelled=unlabelled, lone=LONE)
    positives, unlabelled = rescaled(positives, unlabelled)
    count = positive_count(prior, len(unlabelled))

    # Shuffled, so that ties do not follow the order of the rows, which may follow their labels.
    rng = np.random.default_rng(plain(random_state))
    order = rng.permutation(len(unlabelled))
    unlabelled = unlabelled[order]
    if method == "wasserstein":
        nearest, mask = transported_rows(positives, unlabelled, count, rng)
        scores = -nearest
    else:
        plan = lowest(descents(positives, unlabelled, count, rng))
        scores, mask = -distortions(positives, unlabelled, plan).min(axis=0), fullest(plan, count)
    lead = np.where(mask, len(mask), 0)  # puts every marked row above every other
    ranks, restored = rankdata(rankdata(scores) + lead), order.argsort()
    ranking = Ranking(ranks[restored] / len(mask), mask[restored])
    ranking.estimate = estimate
    return ranking


def check_problem(positives: int, unlabelled: int, prior: float | str, method: str) -> None:
    """Refuse what the numbers of rows alone rule out, as can be done before images are embedded."""
    check_choice("method", method, METHODS)
    if _is_auto(prior):
        check_enough(positives, unlabelled)
    else:
        positive_count(prior, unlabelled)
    if method == "gromov":
        check_sizes((positives, unlabelled))


def _is_auto(prior: Any) -> bool:
    return isinstance(prior, str) and prior == "auto"


def within_reach(share: float, rows: int) -> float:
    """An estimate may be 0 or 1, but the methods need a row on each side of the cut."""
    return min(max(share, 1 / rows), 1 - 1 / rows)


def positive_count(prior: Any, rows: int) -> int:
    if not (isinstance(prior, Real) and 0 < float(prior) < 1):
        raise ValueError(f"prior must be a share strictly between 0 and 1, got {prior!r}")
    count = int(float(prior) * rows * (1 + 1e-7))  # 0.29 × 100 falls just short of 29
    if count == 0:
        raise ValueError(f"prior={prior} leaves no positive among {rows} unlabelled rows")
    return count

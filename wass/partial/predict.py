"""`predict_positive`."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from wass.inputs import as_finite_matrix, check_choice, check_widths, shared_space
from wass.partial.gromov import descents, lowest
from wass.partial.kernels import kernel_scores
from wass.partial.wasserstein import fullest, grouped_plan, highest
from wass.selection.options import plain
from wass.selection.ranges import LONE, check_range, rescaled

METHODS = ("wasserstein", "gromov", "pu", "pusb")


def predict_positive(
    positives: Any,
    unlabelled: Any,
    prior: float,
    method: str = "wasserstein",
    *,
    random_state: int | None = 0,
) -> np.ndarray:
    """Find the positives in an unlabelled set, given examples of them and their share.

    Args:
        positives: Features of shape (n, d): NumPy, torch or pandas.
        unlabelled: Features of shape (m, d). With ``"gromov"`` they may be other features, of any
            width, provided that distances in the two spaces are on the same scale.
        prior: The share of positives among the unlabelled rows, between 0 and 1.
        method: ``"wasserstein"`` and ``"gromov"`` transport the positives to part of the unlabelled
            set. The second matches their shape and not their place, so it cannot tell apart
            clusters of one shape; it keeps the lowest objective of up to twelve starts, and
            takes at most 1,000,000 pairs (n·m) and 5,000 rows of either set. ``"pu"`` and
            ``"pusb"`` fit Gaussian kernels of widths from 0.01 to 20, and refuse features on a
            scale that none of them suits.
        random_state: Seeds the starts, the kernels' centres and the breaking of ties.

    Returns:
        A boolean mask of the unlabelled rows. Exactly ⌊prior·m⌋ are true, except with ``"pu"``.

    Example:
        >>> predict_positive([[0.0], [1.0]], [[9.0], [0.4], [7.0], [0.9]], prior=0.5).tolist()
        [False, True, False, True]
    """
    check_choice("method", method, METHODS)
    if method != "gromov":
        shared_space(positives=positives, unlabelled=unlabelled)
    positives = as_finite_matrix(positives, "positives").astype(float)
    unlabelled = as_finite_matrix(unlabelled, "unlabelled").astype(float)
    if method != "gromov":
        check_widths(positives=positives, unlabelled=unlabelled)
        check_range(positives=positives, unlabelled=unlabelled)
    elif len(positives) < 2:
        raise ValueError("gromov compares distances among the positives, so it needs two or more")
    else:
        check_range(positives=positives, lone=LONE)
        check_range(unlabelled=unlabelled, lone=LONE)
    if method in ("wasserstein", "gromov"):
        positives, unlabelled = rescaled(positives, unlabelled)
    prior = plain(prior)
    count = positive_count(prior, len(unlabelled))

    # Shuffled, so that ties do not follow the order of the rows, which may follow their labels.
    rng = np.random.default_rng(plain(random_state))
    order = rng.permutation(len(unlabelled))
    unlabelled = unlabelled[order]
    if method == "wasserstein":
        mask = fullest(grouped_plan(cdist(positives, unlabelled), count), count)
    elif method == "gromov":
        mask = fullest(lowest(descents(positives, unlabelled, count, rng)), count)
    else:
        scores = kernel_scores(positives, unlabelled, prior, rng)
        mask = scores > 0 if method == "pu" else highest(scores, count)
    return mask[order.argsort()]


def positive_count(prior: Any, rows: int) -> int:
    if not (isinstance(prior, Real) and 0 < float(prior) < 1):
        raise ValueError(f"prior must be a share strictly between 0 and 1, got {prior!r}")
    count = int(float(prior) * rows * (1 + 1e-7))  # 0.29 × 100 falls just short of 29
    if count == 0:
        raise ValueError(f"prior={prior} leaves no positive among {rows} unlabelled rows")
    return count

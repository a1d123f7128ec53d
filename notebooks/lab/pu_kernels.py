"""The score of the rivals PU and PUSB: a kernel model under an unbiased risk (Kato et al. 2019).

PU marks the rows whose score is above 0. PUSB marks the highest, as many as the prior says.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit

from wass.base.progress import progress_bar

WIDTHS = (0.01, 0.05, 0.1, 0.5, 1, 2, 5, 10, 20)
PENALTIES = (5, 1, 0.5, 0.1, 0.05, 0.01, 0.005, 0.001)
_CENTRES, _FOLDS = 300, 5


def kernel_scores(
    positives: np.ndarray, unlabelled: np.ndarray, prior: float, rng: np.random.Generator
) -> np.ndarray:
    """The unlabelled rows' logits, with the width and the penalty that cross-validate best."""
    if min(len(positives), len(unlabelled)) < _FOLDS:
        raise ValueError(f"pu and pusb need {_FOLDS} positive and {_FOLDS} unlabelled rows")
    centres = rng.permutation(np.vstack([positives, unlabelled]))[:_CENTRES]
    squares = [cdist(rng.permutation(positives), centres, "sqeuclidean")]
    squares.append(cdist(unlabelled, centres, "sqeuclidean"))
    typical = np.sqrt(np.median(squares[1]))
    if not WIDTHS[0] <= typical <= 5 * WIDTHS[-1]:
        raise ValueError(
            f"rows are typically {typical:.3g} apart, but the kernels' widths run from "
            f"{WIDTHS[0]} to {WIDTHS[-1]}; scale the features, for instance to [0, 1]"
        )
    folds = [np.arange(len(part)) % _FOLDS for part in squares]

    held_out = np.zeros((len(WIDTHS), len(PENALTIES)))
    for row, width in enumerate(progress_bar(WIDTHS, "Kernel widths", leave=False, delay=3)):
        positive, pool = (_design(part, width) for part in squares)
        for fold in range(_FOLDS):
            seen = prior * positive[folds[0] != fold].mean(axis=0), pool[folds[1] != fold]
            unseen = prior * positive[folds[0] == fold].mean(axis=0), pool[folds[1] == fold]
            theta = np.zeros(positive.shape[1])
            for column, penalty in enumerate(PENALTIES):
                theta = fit(theta, *seen, penalty)
                held_out[row, column] += risk(theta, *unseen, 0)[0]
    best = np.unravel_index(held_out.argmin(), held_out.shape)
    positive, pool = (_design(part, WIDTHS[best[0]]) for part in squares)
    start = np.zeros(pool.shape[1])
    return pool @ fit(start, prior * positive.mean(axis=0), pool, PENALTIES[best[1]])


def risk(
    theta: np.ndarray, pull: np.ndarray, pool: np.ndarray, penalty: float
) -> tuple[float, np.ndarray]:
    """The risk and its gradient. `pull` is the prior times the positives' mean kernel values."""
    logits = pool @ theta
    value = np.logaddexp(0, logits).mean() - pull @ theta + penalty * theta @ theta
    return value, expit(logits) @ pool / len(pool) - pull + 2 * penalty * theta


def fit(start: np.ndarray, pull: np.ndarray, pool: np.ndarray, penalty: float) -> np.ndarray:
    return minimize(risk, start, (pull, pool, penalty), "L-BFGS-B", jac=True).x


def _design(squares: np.ndarray, width: float) -> np.ndarray:
    exponents = (squares / (2 * width**2)).clip(max=50)  # denormals are slow
    return np.column_stack([np.exp(-exponents), np.ones(len(squares))])

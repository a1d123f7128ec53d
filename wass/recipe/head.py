"""The head: ridge regression on the labels, fair to small classes, and calibrated."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn import config_context
from sklearn.linear_model import RidgeCV

# Chosen on the mixed archive's development tasks: how much of a class's shortfall is made good in
# its bias, and how much of the rise in it when a row is left out.
_GIVEN_BACK, _LEFT_OUT_SHARE = 0.25, 0.85
_FIRMNESS = 2  # of the prior on the inverse temperature: a standard deviation of ½ in its log


@dataclass(frozen=True, kw_only=True)
class HeadNumbers:
    penalty: float = 0.5
    inverse_temperature: float = 16.0


class Head(NamedTuple):
    """Logits are `inverse_temperature · (x @ weight + bias + offset)`.

    `held_out` has each row's scores by leave-one-out; they mean nothing for a class's only row.
    """

    weight: np.ndarray
    bias: np.ndarray
    inverse_temperature: float = 1.0
    held_out: np.ndarray | None = None


def fit_ridge(
    features: np.ndarray, codes: np.ndarray, offset: np.ndarray | float, recipe: HeadNumbers
) -> Head:
    """Regress the one-hot labels, less what `offset` says of them. Every class weighs the same."""
    features, sizes = features.astype(float), np.bincount(codes)
    one_hot, row_weights = np.eye(len(sizes))[codes], sizes.mean() / sizes[codes]
    centre = np.average(features, axis=0, weights=row_weights)
    variance = np.average(np.square(features - centre).sum(axis=1), weights=row_weights)
    penalty = recipe.penalty * variance + 1e-9
    ridge = RidgeCV(
        alphas=[penalty],
        scoring="neg_mean_squared_error",
        store_cv_results=True,
        gcv_mode="eigen" if len(features) <= features.shape[1] else "svd",
    )
    with config_context(enable_metadata_routing=False):  # it would ask to route the weights
        ridge.fit(features, one_hot - offset, row_weights)
    usual = recipe.inverse_temperature * class_factor(len(sizes))
    if sizes.max() == 1:
        return Head(ridge.coef_.T, ridge.intercept_, usual)

    # The mean of a few rows is partly noise. Ridge fits that noise, and new images lack it.
    means = one_hot.T @ features / sizes[:, None]
    noise = np.square(features - means[codes]).sum() / (len(codes) - len(sizes))
    signal, penalties = max(variance - noise, 0), penalty * sizes / sizes.mean()

    def shortfall(rows: np.ndarray) -> np.ndarray:
        """How much lower a class scores on its new images than on the rows that it learnt from."""
        return noise / (rows * signal + noise + penalties)

    # A small class pulls the centre towards its noise, which moves every score by this much.
    residuals = one_hot - offset - ridge.predict(features)
    correction = noise / penalty * (row_weights**2 @ residuals) / len(codes)
    # Between two classes that is all. Among more, a small one still loses by its shortfall.
    correction += _GIVEN_BACK * (1 - 2 / len(sizes)) * (shortfall(sizes) - shortfall(sizes).mean())

    held_out = ridge.cv_results_[:, :, 0] + offset + correction
    # Leaving a row out makes its class smaller, which would pass for doubt.
    fair = held_out + one_hot * _LEFT_OUT_SHARE * (shortfall(sizes - 1) - shortfall(sizes))
    rows, counts = spare_rows(codes)
    scale = calibrate(fair[rows], codes[rows], usual, counts)
    return Head(ridge.coef_.T, ridge.intercept_ + correction, scale, held_out)


def class_factor(classes: int) -> float:
    """More classes leave ridge smaller scores. This makes up for it, and is 1 for ten classes."""
    return (classes / 10) ** 0.2


def spare_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose class has another, and weights of mean 1 that count those classes alike."""
    sizes = np.bincount(codes)[codes]
    rows = np.flatnonzero(sizes > 1)
    return rows, 1 / sizes[rows] / np.mean(1 / sizes[rows])


def losses(scores: np.ndarray, codes: np.ndarray, inverse_temperature: float) -> np.ndarray:
    return -log_softmax(inverse_temperature * scores, axis=1)[np.arange(len(codes)), codes]


def calibrate(
    scores: np.ndarray, codes: np.ndarray, usual: float, counts: np.ndarray | float = 1.0
) -> float:
    """The likeliest inverse temperature. A prior near `usual` keeps a few rows from certainty."""

    def cost(log_ratio: float) -> float:
        loss = np.sum(counts * losses(scores, codes, usual * np.exp(log_ratio)))
        return loss + _FIRMNESS * log_ratio**2

    return float(usual * np.exp(minimize_scalar(cost, bounds=(-5, 2), method="bounded").x))

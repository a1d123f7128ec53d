"""The head: the cosine to each class's mean, after whitening by what varies within classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

# Chosen on shapes of CIFAR and PACS, and on the mixed archive's development tasks.
_TRUSTED_ROWS = 8  # a class of so many rows counts half in the centre
_GENTLENESS = 0.14  # how much rare classes weaken the whitening, which the others alone teach
_GIVEN_BACK = 0.25  # the part of a small class's shortfall that its bias makes good
_LEAST_SIGNAL = 0.05  # of the noise
_OWN_SCORE = 2 / 3  # a mean's score for its class: the scale that the rehearsal's ridge has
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


def fit_means(
    features: np.ndarray, codes: np.ndarray, offset: np.ndarray | float, recipe: HeadNumbers
) -> Head:
    """scoreₖ(x) = ⟨x - c, mₖ - c⟩ / ‖mₖ - c‖, in the metric (S + λI)⁻¹.

    mₖ is a class's mean, c the centre, and S the scatter within classes. A class acts through its
    direction alone, so neither a large class nor a small one can take the others' images. It is
    Fisher's discriminant (1936), with cosines in place of distances.

    `features` is (rows, d), `codes` (rows,), and `offset` (rows, classes) or 0.

    >>> rows = np.array([[0.0, 1], [0, 3], [0, 5], [2, 3]])
    >>> head = fit_means(rows, np.array([0, 0, 0, 1]), 0, HeadNumbers())
    >>> (np.array([[0, 9], [2, 9]]) @ head.weight + head.bias).argmax(axis=1).tolist()
    [0, 1]
    """
    features, sizes = features.astype(float), np.bincount(codes)
    means = class_means(features, codes)
    # A mean of few rows is noisy, so it says less about where the centre is.
    trust = sizes / (sizes + _TRUSTED_ROWS)
    trust /= trust.sum()
    centre = trust @ means
    directions, deviations = means - centre, features - means[codes]

    spare = len(codes) - len(sizes)
    if not spare:  # with one row a class, only the rows' own spread says what varies
        deviations = directions
    noise = np.square(deviations).sum() / (spare or len(codes))
    typical_size = np.exp(np.log(sizes).mean())  # one more rare class hardly moves this mean
    penalty = recipe.penalty * noise * (1 + _GENTLENESS * spare / typical_size) + 1e-9
    whitened = _whiten(directions, deviations, penalty)
    lengths = np.sqrt(np.einsum("kd,kd->k", whitened, directions).clip(min=1e-12))
    scale = _OWN_SCORE * (1 - 1 / len(sizes)) / lengths.mean()
    weight = scale * whitened.T / lengths
    usual = recipe.inverse_temperature * class_factor(len(sizes))
    handicap = -trust @ class_means(offset + np.zeros((len(codes), len(sizes))), codes)
    if not spare:
        return Head(weight, handicap - centre @ weight, usual)

    # A noisy mean points partly the wrong way, so its class's new images score less.
    signal = np.square(means - means.mean(axis=0)).sum() / (len(sizes) - 1)
    signal = max(signal - noise * np.mean(1 / sizes), _LEAST_SIGNAL * noise) + 1e-12
    aim = np.sqrt(signal / (signal + noise / sizes))
    handicap += _GIVEN_BACK * scale * np.mean(lengths * aim) * (aim.mean() - aim)

    left_out = _left_out(directions, whitened, deviations, codes, trust, penalty)
    held_out = scale * left_out + handicap + offset
    rows, counts = spare_rows(codes)
    sharpness = calibrate(held_out[rows], codes[rows], usual, counts)
    return Head(weight, handicap - centre @ weight, sharpness, held_out)


def class_means(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    return members @ rows / np.bincount(codes)[:, None]


def _whiten(rows: np.ndarray, deviations: np.ndarray, penalty: float) -> np.ndarray:
    """The rows times (I + S / λ)⁻¹, from whichever of the two systems is smaller."""
    count, width = deviations.shape
    if count < width:
        gram = deviations @ deviations.T + penalty * np.eye(count)
        return rows - cho_solve(cho_factor(gram), deviations @ rows.T).T @ deviations
    scatter = deviations.T @ deviations + penalty * np.eye(width)
    return penalty * cho_solve(cho_factor(scatter), rows.T).T


def _left_out(
    directions: np.ndarray,
    whitened: np.ndarray,
    deviations: np.ndarray,
    codes: np.ndarray,
    trust: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """Each row's scores if it were in no mean and in no scatter, without fitting again.

    Leaving a row out moves the means and the centre along its deviation d, and takes a multiple of
    ddᵀ from the scatter. So the inner products follow from those with d (Sherman and Morrison).
    """
    between, d_mean = whitened @ directions.T, deviations @ whitened.T
    d_d = np.einsum("id,id->i", _whiten(deviations, deviations, penalty), deviations)[:, None]
    d_own = np.take_along_axis(d_mean, codes[:, None], axis=1)
    others = np.maximum(np.bincount(codes)[codes] - 1, 1)[:, None]
    # As multiples of d: how each direction moves, and where the row lies from its own direction.
    moved = (trust[codes, None] - np.eye(len(trust))[codes]) / others
    reach = 1 + trust[codes, None] / others

    d_moved, d_row = d_mean + moved * d_d, d_own + reach * d_d
    products = between[codes] + moved * d_own + reach * d_moved
    squares = np.diag(between) + moved * (d_mean + d_moved)
    restored = 1 / (penalty * others / (others + 1) - d_d)
    lengths = np.sqrt((squares + restored * d_moved**2).clip(min=1e-12))
    return (products + restored * d_row * d_moved) / lengths


def class_factor(classes: int) -> float:
    """More classes leave smaller scores. This makes up for it, and is 1 for ten classes."""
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

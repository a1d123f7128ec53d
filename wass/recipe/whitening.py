"""What the source teaches `recipe="auto"`: which directions to ignore, and what things resemble."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from wass.base.arrays import Rows, namespace, softmax, unit_rows


class Whitening(NamedTuple):
    """z ∝ (I + Σₖ (sₖ / λ) vₖvₖᵀ)^(−½) (x − c), scaled to unit length.

    It shrinks the `directions` vₖ, (k, d), in which images of one source class differ. The
    `shares` sₖ are their parts of the within-class variance. A direction whose share equals the
    `shrinkage` λ has its variance halved, so a smaller number whitens more strongly. This is
    within-class covariance normalisation (Hatch et al. 2006), of low rank and regularised.

    >>> along_x = Whitening(np.zeros(2), np.eye(1, 2), shares=np.array([0.3]), shrinkage=0.1)
    >>> along_x.whiten(np.array([[6.0, 4.0]])).round(2).tolist()
    [[0.6, 0.8]]
    """

    centre: np.ndarray
    directions: np.ndarray
    shares: np.ndarray
    shrinkage: float

    def whiten(self, rows: Rows) -> Rows:
        """From normalised features to rows of unit length."""
        centred = rows - self.centre
        removed = 1 - (1 + self.shares / self.shrinkage) ** -0.5
        return unit_rows(centred - (centred @ self.directions.T * removed) @ self.directions)


class Posteriors(NamedTuple):
    """The probability of each chosen source class, which gives the head further features.

    `prototypes` are the classes' means, whitened with this `shrinkage` and scaled so that a typical
    member's affinity is 1. The features' squared length is `weight`, beside the backbone's 1.
    """

    prototypes: np.ndarray
    shrinkage: float
    inverse_temperature: float
    weight: float

    def affinities(self, rows: Rows, whitening: Whitening) -> Rows:
        return whitening._replace(shrinkage=self.shrinkage).whiten(rows) @ self.prototypes.T

    def probabilities(self, rows: Rows, whitening: Whitening) -> Rows:
        return softmax(self.inverse_temperature * self.affinities(rows, whitening))

    def append_to(self, whitened: Rows, probabilities: Rows) -> Rows:
        xp = namespace(whitened)
        return xp.concatenate([whitened, xp.sqrt(self.weight * probabilities)], axis=1)


def principal_directions(
    deviations: np.ndarray, recipe: "WhiteningNumbers", seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The directions in which the rows vary most, and each one's share of their variance."""
    if not recipe.directions:
        return deviations[:0], np.zeros(0, deviations.dtype)
    # Shrinking every direction of a narrow feature space would amplify nothing but noise.
    rank = max(1, min(recipe.directions, min(deviations.shape) // 2))
    _, spreads, directions = randomized_svd(deviations, rank, n_iter=2, random_state=seed)
    return directions, spreads**2 / (np.square(deviations).sum() + np.float32(1e-12))


@dataclass(frozen=True, kw_only=True)
class WhiteningNumbers:
    whiten: Callable[..., Any] = principal_directions
    directions: int = 128
    shrinkage: float = 0.002
    last_shrinkage: float = 0.01
    posterior_weight: float = 0.15
    posterior_inverse_temperature: float = 7.0

"""Several layers seen through their lenses, and mixed into one set of features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from wass.transfer.lens import STRONG_DAMPING, Lens, learn_lens


class Mix(NamedTuple):
    """Each layer's weight, the last layer's first, and how much the span counts beyond the rest."""

    layers: tuple[float, ...]
    span: float


class View(NamedTuple):
    """One layer's lens, and the span of the chosen classes' means as that lens shows them.

    The span holds the directions in which those classes differ from each other.
    """

    lens: Lens
    span: np.ndarray
    is_last: bool

    def look(self, rows: np.ndarray) -> np.ndarray:
        """Normalised features through the lens."""
        return self.lens.view(rows)[0] if self.is_last else self.lens.damp(rows, STRONG_DAMPING)

    def stretch(self, seen: np.ndarray, weight: float, span: float) -> np.ndarray:
        """A symmetric linear map, so a probe's weights can take it over from the features."""
        along = seen @ self.span.T @ self.span
        return weight**0.5 * (seen + ((1 + span) ** 0.5 - 1) * along)


def learn_views(
    layers: Sequence[np.ndarray], codes: np.ndarray, weights: np.ndarray, seed: int
) -> list[View]:
    """A view for each of the source's layers, of which the last comes first."""
    views = []
    for depth, layer in enumerate(layers):
        lens = learn_lens(layer, codes, weights, seed)
        span = orth(lens.prototypes.T, rcond=1e-4).T
        # The last layer's view ends in class posteriors, which are outside the span.
        span = np.pad(span, [(0, 0), (0, len(lens.prototypes) * (depth == 0))])
        views.append(View(lens, span, depth == 0))
    return views


def mixed(views: Sequence[View], seen: Sequence[np.ndarray], mix: Mix) -> list[np.ndarray]:
    parts = zip(views, seen, mix.layers, strict=True)
    return [view.stretch(rows, weight, mix.span) for view, rows, weight in parts]

"""A fitted recipe as plain numbers, and its forward pass for both NumPy and the ONNX export.

A predictor reads no constant of the package, so a saved model outlives any change to the recipe.
"""

from typing import NamedTuple

import numpy as np

from wass.base.arrays import Rows, cast, normalise, softmax
from wass.recipe.whitening import Posteriors, Whitening


class Layer(NamedTuple):
    """What one layer of the backbone adds to the classes' scores.

    `weight` has a row for each feature, and then one for each class of the `posteriors`, which
    need a `whitening`. The `shared_label_prior`, (source classes, target classes), adds a source
    class's posterior to the score of the target class that has its label.
    """

    weight: np.ndarray
    whitening: Whitening | None = None
    posteriors: Posteriors | None = None
    shared_label_prior: np.ndarray | None = None

    def scores(self, features: Rows) -> Rows:
        rows = normalise(features)
        if self.whitening is None:
            return rows @ self.weight
        if self.posteriors is None:
            return self.whitening.whiten(rows) @ self.weight
        rows = cast(rows, float)
        probabilities = self.posteriors.probabilities(rows, self.whitening)
        scores = self.posteriors.append_to(self.whitening.whiten(rows), probabilities) @ self.weight
        if self.shared_label_prior is None:
            return scores
        return scores + probabilities @ self.shared_label_prior


class LinearPredictor(NamedTuple):
    """One linear head on the last layer, or on the last, the middle and the first."""

    layers: tuple[Layer, ...]
    bias: np.ndarray
    inverse_temperature: float

    def scores(self, *features: Rows) -> Rows:
        last, *early = (part.scores(rows) for part, rows in zip(self.layers, features, strict=True))
        return last + self.bias + sum(early)

    def probabilities(self, *features: Rows) -> Rows:
        return softmax(self.inverse_temperature * self.scores(*features))

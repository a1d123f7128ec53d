"""A fitted model as one torch module.

The predictors compute in NumPy, so that features need no torch, and NumPy cannot be traced. This
file repeats their forward passes; the tests compare the two for every recipe.
"""

from copy import deepcopy
from functools import singledispatch
from typing import Any

import torch
from torch import Tensor, nn

from wass.embedding.layers import forward_with_layers
from wass.transfer import lens
from wass.transfer.predictors import (
    EarlyLayer,
    LayeredPredictor,
    LensPredictor,
    NetworkPredictor,
    ProbePredictor,
)


class Graph(nn.Module):
    """From 8-bit pixels, or from features if there is no backbone, to probabilities.

    Familiarity is a second output, if the model has it.
    """

    def __init__(self, model: Any, backbone: Any) -> None:
        super().__init__()
        self.predictor = model.layered_ or model.predictor_
        self.familiar = model._familiar[-1] if model._familiar else None
        # Copied first: finding the layers leaves inference tensors, which cannot be traced.
        self.network = backbone and deepcopy(backbone.network).requires_grad_(False)
        self.preprocessing = backbone and backbone.spec.preprocessing
        self.places = list(backbone.layers) if model.layers_used_ else []

    def forward(self, given: Tensor) -> tuple[Tensor, ...]:
        layers = [given] if self.network is None else self._embed(given)
        probabilities = _logits(self.predictor, *layers).softmax(dim=-1).mean(dim=0)
        if self.familiar is None:
            return (probabilities,)
        rows = torch.cat([_normalise(layer) for layer in layers], dim=1) / len(layers) ** 0.5
        cosines = rows @ _constant(self.familiar.means.T)
        return probabilities, cosines.amax(dim=1) - float(self.familiar.bar)

    def _embed(self, pixels: Tensor) -> list[Tensor]:
        mean, deviation = (_constant(self.preprocessing[name]) for name in ("mean", "std"))
        batch = ((pixels.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)
        if not self.places:
            return [self.network(batch)]
        last, *early = forward_with_layers(self.network, batch, self.places)
        return [last, *(layer.float() for layer in reversed(early))]


@singledispatch
def _logits(predictor: Any, features: Tensor) -> Tensor:
    """As (members, rows, classes). Only the paper's recipe has several members, its folds."""
    return float(predictor.sharpness) * _scores(predictor, _normalise(features))[None]


@_logits.register
def _(predictor: LayeredPredictor, features: Tensor, *layers: Tensor) -> Tensor:
    parts = zip([predictor.last, *predictor.early], [features, *layers], strict=True)
    scores = torch.stack([_scores(part, _normalise(layer)) for part, layer in parts])
    return float(predictor.last.sharpness) * scores.sum(dim=0, keepdim=True)


@_logits.register
def _(predictor: NetworkPredictor, features: Tensor) -> Tensor:
    weight1, bias1, weight2, bias2, weight3, bias3 = map(_constant, predictor)
    return ((features @ weight1 + bias1).relu() @ weight2 + bias2).relu() @ weight3 + bias3


def _scores(part: ProbePredictor | LensPredictor | EarlyLayer, rows: Tensor) -> Tensor:
    if isinstance(part, EarlyLayer):
        return _damp(part, rows, lens.STRONG_DAMPING) @ _constant(part.weight)
    offset = _constant(part.bias)
    if isinstance(part, LensPredictor):
        affinities = _damp(part, rows, lens.STRONG_DAMPING) @ _constant(part.prototypes.T)
        posteriors = (lens._CONFIDENCE * affinities).softmax(dim=1)
        learned = (lens._RESEMBLANCE_WEIGHT * posteriors).sqrt()
        rows = torch.cat([_damp(part, rows, lens._DAMPING), learned], dim=1)
        offset = offset + posteriors @ _constant(part.loans)
    return rows @ _constant(part.weight) + offset


def _damp(part: Any, rows: Tensor, damping: float) -> Tensor:
    centred = rows - _constant(part.centre)
    if len(part.shares):
        removed = _constant(1 - (1 + part.shares / damping) ** -0.5)
        directions = _constant(part.directions)
        centred = centred - (centred @ directions.T * removed) @ directions
    return nn.functional.normalize(centred, eps=1e-30)


def _normalise(features: Tensor) -> Tensor:
    return nn.functional.normalize(features.sign() * features.abs().sqrt(), eps=1e-30)


def _constant(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)

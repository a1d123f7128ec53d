"""The published recipe: pre-train on the weighted source, then train a new last layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from wass.transfer.draws import draw
from wass.transfer.network import Layers, hidden_features, initial_layers, side_by_side
from wass.transfer.training import Trained, make_folds, train

# Each use of randomness has its own stream, so that selectors that share a seed are paired.
_DRAW, _BODY, _PRETRAIN, _FINETUNE = range(4)


def untrained_body(widths: Sequence[int], members: int, seed: int) -> Layers:
    rngs = _streams(seed, _BODY, members)
    return side_by_side([initial_layers(widths, rng) for rng in rngs])


def pretrain(
    body: Layers,
    source: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    budget: int,
    max_epochs: int,
    seed: int,
    device: torch.device,
) -> Trained | None:
    """Train f_θ on `budget` rows drawn by weight; None if they are all of one class."""
    members = len(body[0])
    (rng,) = _streams(seed, _DRAW, 1)
    rows = draw(codes, weights, budget, rng)
    present, labels = np.unique(codes[rows], return_inverse=True)
    if len(present) == 1:
        return None
    training, validation = make_folds(labels, rows, members, rng)
    rngs = _streams(seed, _PRETRAIN, members)
    widths = [body[-1].shape[-1], len(present)]
    layers = body + side_by_side([initial_layers(widths, rng) for rng in rngs])
    features = source[rows][None]
    # On a CPU these products already fill the cores, and a finished fold would only waste them.
    together = members if device.type == "cuda" else 1
    runs = []
    for start in range(0, members, together):
        part = slice(start, start + together)
        own, folds = [layer[part] for layer in layers], (training[part], validation[part])
        runs.append(train(own, features, labels, folds, max_epochs, rngs[part], device))
    return Trained(
        side_by_side([run.layers[:-2] for run in runs]),
        np.concatenate([run.epochs for run in runs]),
        np.concatenate([run.stopped_early for run in runs]),
    )


def finetune(
    body: Layers, target: np.ndarray, codes: np.ndarray, max_epochs: int, seed: int, device: Any
) -> Trained:
    """Train a new last layer on the frozen f_θ, all folds together."""
    members = len(body[0])
    splitter, *rngs = _streams(seed, _FINETUNE, members + 1)
    folds = make_folds(codes, np.arange(len(codes)), members, splitter)
    widths = [body[-1].shape[-1], codes.max() + 1]
    head = side_by_side([initial_layers(widths, rng) for rng in rngs])
    return train(head, hidden_features(body, target), codes, folds, max_epochs, rngs, device)


def _streams(seed: int, purpose: int, count: int) -> list[np.random.Generator]:
    return [np.random.default_rng([seed, purpose, member]) for member in range(count)]

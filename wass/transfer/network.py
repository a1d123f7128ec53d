"""Fully connected networks, several side by side so that one product serves them all."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

# For each layer a weight (members, inputs, outputs) and then a bias (members, 1, outputs).
Layers = list[np.ndarray]


def initial_layers(widths: Sequence[int], rng: np.random.Generator) -> Layers:
    """One member with PyTorch's default initialisation, drawn here to be alike on every device."""
    return [
        (2 * rng.random((1, rows, outputs), np.float32) - 1) / np.float32(inputs**0.5)
        for inputs, outputs in pairwise(widths)
        for rows in (inputs, 1)
    ]


def side_by_side(members: Sequence[Layers]) -> Layers:
    return [np.concatenate(layer) for layer in zip(*members, strict=True)]


def hidden_features(body: Layers, features: np.ndarray) -> np.ndarray:
    """f_θ of each member, as (members, rows, width)."""
    hidden = features.astype(np.float32)[None]
    for weight, bias in zip(body[::2], body[1::2], strict=True):
        hidden = np.maximum(hidden @ weight + bias, 0)
    return hidden

"""Small operations on rows of features that every method uses.

Those on `Rows` take NumPy's arrays, and also the torch tensors that trace a model for export.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

Rows: TypeAlias = Any  # np.ndarray | torch.Tensor, without importing torch
_BLOCK_ROWS = 4096  # bounds the memory that a forward pass takes


def namespace(rows: Rows) -> Any:
    """The module that computes on such rows: NumPy or torch."""
    return np if isinstance(rows, np.ndarray) else sys.modules["torch"]


def cast(rows: Rows, dtype: Any) -> Rows:
    """Tensors are left as they are, since an exported graph computes in float32 throughout."""
    return np.asarray(rows, dtype) if isinstance(rows, np.ndarray) else rows


def blocks(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def in_blocks(function: Callable[..., np.ndarray], layers: Sequence[np.ndarray]) -> np.ndarray:
    parts = ([layer[part] for layer in layers] for part in blocks(len(layers[0]), _BLOCK_ROWS))
    return np.concatenate([function(*part) for part in parts])


def softmax(logits: Rows) -> Rows:
    """Along the last axis."""
    xp = namespace(logits)
    odds = xp.exp(logits - xp.amax(logits, axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def unit_rows(rows: Rows) -> Rows:
    xp = namespace(rows)
    lengths = xp.sqrt(xp.einsum("ij,ij->i", rows, rows))[:, None]
    return rows / xp.where(lengths > 0, lengths, 1)


def normalise(features: Rows) -> Rows:
    """Signed square roots tame a backbone's few large activations; unit length, its norms."""
    xp = namespace(features)
    if xp is np:
        features = cast(features, np.result_type(features.dtype, np.float32))
    roots = xp.sqrt(abs(features))
    roots *= xp.sign(features)
    return cast(unit_rows(roots), np.float32)


def side_by_side(layers: Sequence[Rows]) -> Rows:
    """Several layers as one row of unit length, in which each counts alike."""
    rows = [normalise(layer) for layer in layers]
    return namespace(rows[0]).concatenate(rows, axis=1) / len(rows) ** 0.5


def closeness(rows: Rows, points: Rows) -> Rows:
    """Minus the squared distance from each row to each point, up to a constant for each row."""
    centre = points.mean(axis=0)  # or a large offset would cancel all the digits
    points = points - centre
    return 2 * (rows - centre) @ points.T - (points * points).sum(axis=1)


def some_rows(codes: np.ndarray, classes: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """Up to `limit` rows of each given class, chosen without regard to any other class."""
    return np.concatenate(
        [
            np.random.default_rng([seed, code]).permutation(np.flatnonzero(codes == code))[:limit]
            for code in classes
        ]
    )

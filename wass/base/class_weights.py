"""Drawing source rows in proportion to class weights."""

from typing import Any

import numpy as np


def check_weights(weights: Any, classes: int, name: str) -> np.ndarray:
    """One share for each class, scaled to sum to 1."""
    shares = np.asarray(weights, dtype=float)
    if shares.shape != (classes,):
        raise ValueError(f"{name} must be {classes} numbers, one a class; got shape {shares.shape}")
    if not (np.isfinite(shares).all() and shares.min() >= 0 and shares.sum() > 0):
        raise ValueError(f"{name} must be finite, not negative and not all zero; got {shares}")
    return shares / shares.sum()


def draw(
    codes: np.ndarray,
    weights: np.ndarray,
    size: int,
    rng: np.random.Generator,
    shares: np.ndarray | None = None,
) -> np.ndarray:
    """`size` shuffled row numbers. A class repeats a row only after using all its others.

    With each row's share of its class, a row is drawn as often as its weight says, to within one.
    """
    counts = np.floor(weights * size).astype(int)
    counts[np.argsort(counts - weights * size, kind="stable")[: size - counts.sum()]] += 1
    parts = []
    for code in np.flatnonzero(counts):
        rows, count = rng.permutation(np.flatnonzero(codes == code)), counts[code]
        if shares is None:
            parts.append(np.resize(rows, count))
        else:
            ends, marks = np.cumsum(shares[rows]), (rng.random() + np.arange(count)) / count
            parts.append(rows[ends.searchsorted(marks * ends[-1])])
    return rng.permutation(np.concatenate(parts))

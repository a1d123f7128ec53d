"""Selection problems of any size, made of real features."""

from pathlib import Path

import numpy as np


def blend(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` real rows if there are enough; otherwise each is moved up to halfway to another."""
    if count <= len(rows):
        return rows[:count]
    first, second = rng.integers(len(rows), size=(2, count))
    share = rng.random((count, 1), np.float32) / 2
    return rows[first] * (1 - share) + rows[second] * share


def resized(features: np.ndarray, labels: np.ndarray, per_class: int) -> tuple[np.ndarray, ...]:
    rng, classes = np.random.default_rng(0), np.unique(labels)
    parts = [blend(features[labels == label], per_class, rng) for label in classes]
    return np.concatenate(parts), np.repeat(classes, per_class)


def mapped_source(
    path: Path, features: np.ndarray, labels: np.ndarray, classes: int, per_class: int
) -> tuple[np.ndarray, np.ndarray]:
    """A float16 file of perturbed real classes, interleaved so that any prefix holds them all.

    Each class blends one real class and shifts it by a fifth of the step between two class means.
    """
    rng = np.random.default_rng(0)
    real = [features[labels == label] for label in np.unique(labels)]
    means = np.array([rows.mean(axis=0) for rows in real])
    shape = (per_class * classes, features.shape[1])
    file = np.lib.format.open_memmap(path, "w+", np.float16, shape)
    for code in range(classes):
        towards, away = means[rng.choice(len(real), 2, replace=False)]
        file[code::classes] = blend(real[code % len(real)], per_class, rng) + (towards - away) / 5
    file.flush()
    return np.load(path, mmap_mode="r"), np.tile(np.arange(classes), per_class)

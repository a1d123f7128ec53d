"""Whether a selection means anything: the nearest classes may be far, or merely short vectors."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from wass.base.arrays import normalise, some_rows
from wass.base.checks import EMBEDDING_WIDTH
from wass.selection.solve import select

_SOURCE_ROWS, _TARGET_ROWS, _NEIGHBOURS = 20_000, 200, 3
# Set on the mixed archive's development tasks, and on PACS.
_FAR_FOR_SOURCE, _FAR_FOR_TARGET = 1.3, 1.0
_ROWS_FOR_LENGTHS = 2000
_CLASS_ROWS = 19  # the fewest of a class, as in the sample that the recipe selects on
_SHORT, _MISLED = 0.85, 0.25


class Scale(NamedTuple):
    """The median distance from a target image to its nearest source image, in two units.

    `source` counts in the distance from such source images to the nearest of another class, and
    `target` in the distance between images of different target classes. One class gives no unit.
    """

    source: float | None
    target: float | None

    @property
    def is_far(self) -> bool:
        return (self.source or 0) > _FAR_FOR_SOURCE or (self.target or 0) > _FAR_FOR_TARGET

    def __str__(self) -> str:
        units = ("the source's classes are from their neighbours", "its own classes are apart")
        parts = [
            f"{r:.2f} times as far as {u}"
            for r, u in zip(self, units, strict=True)
            if r is not None
        ]
        return f"From the source, the target is {', and '.join(parts)}." if parts else ""


def measure_scale(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, target_labels: np.ndarray | None
) -> Scale:
    rows, picks = _samples(codes, len(target), _SOURCE_ROWS)
    source, target, codes = source[rows].astype(float), target[picks].astype(float), codes[rows]
    if source.shape[1] >= EMBEDDING_WIDTH:
        source, target = normalize(source, copy=False), normalize(target)
    distances = euclidean_distances(target, source)
    near = distances.argsort(axis=1)[:, :_NEIGHBOURS].ravel()
    apart = euclidean_distances(source[near], source)
    steps = np.where(codes[near, None] == codes, np.inf, apart).min(axis=1)
    labels = np.zeros(len(picks)) if target_labels is None else target_labels[picks]
    between = euclidean_distances(target)[labels[:, None] != labels]
    units = (np.median(lengths) if len(lengths) else 0 for lengths in (steps, between))
    reach = np.median(distances.min(axis=1))
    return Scale(*(float(reach / unit) if 0 < unit < np.inf else None for unit in units))


def chosen_for_length(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The classes with weight that have short features and are not near in angle, if they matter.

    In many dimensions a short vector is fairly near to everything.
    """
    rows, picks = _samples(codes, len(target), _ROWS_FOR_LENGTHS)
    source, target, codes = source[rows].astype(float), target[picks], codes[rows]
    lengths = np.linalg.norm(source, axis=1)
    if source.shape[1] < EMBEDDING_WIDTH or not (lengths.all() and target.any(axis=1).all()):
        return np.empty(0, int)
    lengths = np.bincount(codes, lengths) / np.bincount(codes)
    by_angle = select(source, codes, target, metric="cosine", tol=1e-3, device="cpu").weights
    suspect = (weights > 0) & (by_angle < 0.01) & (lengths < _SHORT * (by_angle @ lengths))
    if weights[suspect].sum() < _MISLED:
        return np.empty(0, int)
    order = np.argsort(-weights, kind="stable")
    return order[suspect[order]]


def nearness(
    source: np.ndarray, codes: np.ndarray, classes: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """For each of `classes`, the mean cosine of some of its rows with their nearest target row."""
    rows = some_rows(codes, classes, _CLASS_ROWS, 0)
    picks = np.random.default_rng(0).permutation(len(target))[:_TARGET_ROWS]
    cosines = (normalise(source[rows]) @ normalise(target[picks]).T).max(axis=1)
    return np.bincount(codes[rows], cosines)[classes] / np.bincount(codes[rows])[classes]


def _samples(codes: np.ndarray, targets: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    return sample_rows(codes, size), np.random.default_rng(0).permutation(targets)[:_TARGET_ROWS]


def sample_rows(codes: np.ndarray, size: int) -> np.ndarray:
    """About `size` rows in all, with as many of each class as of any other if it has them."""
    classes = int(codes.max()) + 1
    narrow = np.min_scalar_type(classes)  # the codes are searched once for each class
    limit = max(_CLASS_ROWS, size // classes)
    return np.sort(some_rows(codes.astype(narrow), np.arange(classes, dtype=narrow), limit, 0))

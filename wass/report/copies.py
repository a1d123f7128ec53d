"""Finding the same image in two places, by its features."""

import warnings

import numpy as np
from scipy.spatial import KDTree

from wass.embedding.features import Features

_SKETCH_WIDTH = 16
_ROUNDING = 1e-4  # of the spread of the rows: far below the gap between two different images


def find_copies(
    source: Features, target: Features, test: Features | None = None
) -> list[np.ndarray]:
    """Warn of copies, and number each set's rows so that copies share a number.

    The number is the place of the first copy, counting through source, target and test.
    """
    sets = {"source": source, "target": target} | ({} if test is None else {"test set": test})
    matrices = [data.features for data in sets.values()]
    numbers = np.split(_first_copies(matrices), np.cumsum([len(m) for m in matrices[:-1]]))
    named = list(zip(sets, numbers, strict=True))
    for place, (name, own) in enumerate(named[1:], 1):
        counts = {f"are also in the {n}": np.isin(own, other).sum() for n, other in named[:place]}
        counts["repeat another of them"] = len(own) - len(set(own))
        for where, count in counts.items():
            if count:
                warnings.warn(f"{count} of the {name}'s {len(own)} images {where}", stacklevel=2)
    return numbers


def _first_copies(matrices: list[np.ndarray]) -> np.ndarray:
    """Features of one picture differ by rounding between batches, devices and file formats."""
    width = matrices[0].shape[1]
    if width < _SKETCH_WIDTH:  # with so few features, different rows can be very near
        sketches, rounding = np.concatenate(matrices, dtype=float), 1e-12
    else:
        axes = np.random.default_rng(0).normal(size=(width, _SKETCH_WIDTH))
        blocks = (m[start : start + 4096] for m in matrices for start in range(0, len(m), 4096))
        sketches, rounding = np.concatenate([block @ axes for block in blocks]), _ROUNDING
    points, first, position = np.unique(sketches, axis=0, return_index=True, return_inverse=True)
    spread = np.median(np.abs(points - np.median(points, axis=0)).max(axis=1))
    # Copies within the source do not matter, and the search for them can outlast the solver.
    sought = np.unique(position.ravel()[len(matrices[0]) :])
    neighbours = KDTree(points).query_ball_point(points[sought], rounding * spread, p=np.inf)
    first[sought] = [first[near].min() for near in neighbours]
    return first[position.ravel()]

"""The pile as its own source: neighbours show the differences that do not matter."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from wass.base.arrays import blocks, unit_rows

# Chosen on the development collections, and on small piles of the archive's development tasks. A
# small pile supports fewer components, less whitening and fewer neighbours.
MOST_COMPONENTS, FEWEST_COMPONENTS, IMAGES_A_COMPONENT = 256, 32, 3
LEAST_SHRINKAGE, SHRINKAGE_IMAGES, ROUNDS = 0.002, 3, 2
MOST_NEIGHBOURS, MOST_COMPARED = 12, 5
LAYER_WEIGHTS = (1, 1, 0.5)
BLOCK_ROWS = 2048

Reader = Callable[[np.ndarray | slice], list[np.ndarray]]


def place(read: Reader, size: int, landmarks: np.ndarray, seed: int) -> np.ndarray:
    """A point of unit length for each of `size` images, in a space learnt from the `landmarks`.

    `read` gives the normalised layers of some rows, so that a large pile is never held twice.
    """
    layers = read(landmarks)
    centres = [layer.mean(axis=0) for layer in layers]
    layers = [layer - centre for layer, centre in zip(layers, centres, strict=True)]
    axes = [_principal_axes(layer, seed) for layer in layers]
    reduced = whitened = [layer @ own for layer, own in zip(layers, axes, strict=True)]
    compared = min(MOST_COMPARED, neighbour_count(len(landmarks)) // 2 + 1)
    for _ in range(ROUNDS):
        neighbours, _ = nearest(_joined(whitened), compared)
        maps = [_whitening(layer, neighbours) for layer in reduced]
        whitened = [layer @ own for layer, own in zip(reduced, maps, strict=True)]

    maps = [first @ second for first, second in zip(axes, maps, strict=True)]
    points = np.empty((size, sum(own.shape[1] for own in maps)), np.float32)
    for block in blocks(size, BLOCK_ROWS):
        parts = zip(read(block), centres, maps, strict=True)
        points[block] = _joined([(layer - centre) @ own for layer, centre, own in parts])
    return points


def neighbour_count(size: int) -> int:
    return min(MOST_NEIGHBOURS, round(size ** (1 / 3)))


def nearest(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest others, and their cosines. A single point is its own neighbour."""
    cosines = points @ points.T
    np.fill_diagonal(cosines, -2)
    neighbours = largest(cosines, max(1, min(count, len(points) - 1)))
    return neighbours, np.take_along_axis(cosines, neighbours, axis=1)


def largest(table: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's largest values, in falling order. For a few, it beats sorting."""
    table, rows, found = table.copy(), np.arange(len(table)), []
    for _ in range(count):
        found.append(table.argmax(axis=1))
        table[rows, found[-1]] = -np.inf
    return np.column_stack(found)


def _principal_axes(rows: np.ndarray, seed: int) -> np.ndarray:
    """Without the normaliser, single precision loses the weaker components."""
    options = {"n_iter": 2, "power_iteration_normalizer": "LU", "random_state": seed}
    wanted = np.clip(len(rows) // IMAGES_A_COMPONENT, FEWEST_COMPONENTS, MOST_COMPONENTS)
    return randomized_svd(rows, min(wanted, *rows.shape), **options)[2].T


def _whitening(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Halves the variance of a direction that has the share `shrinkage` of the differences."""
    differences = (rows[:, None] - rows[neighbours]).reshape(-1, rows.shape[1])
    variances, directions = np.linalg.eigh(differences.T @ differences)
    shares = variances.clip(min=0) / (variances.sum() + 1e-12)
    shrinkage = max(LEAST_SHRINKAGE, SHRINKAGE_IMAGES / len(rows))
    return directions * (1 + shares / shrinkage) ** -0.5


def _joined(layers: Sequence[np.ndarray]) -> np.ndarray:
    parts = zip(layers, LAYER_WEIGHTS, strict=False)
    return unit_rows(np.hstack([weight**0.5 * unit_rows(layer) for layer, weight in parts]))

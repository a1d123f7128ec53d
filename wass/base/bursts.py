"""Finding bursts: rows that show one picture, or nearly, and so are one piece of evidence."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from wass.base.arrays import blocks, unit_rows
from wass.base.copies import first_copies
from wass.base.progress import progress_bar

_NEAR = 0.4  # of the usual distance in a class; a 2% change of framing moves a picture about 0.25
_SURROUNDINGS = 0.2  # the part of the rows that shows how crowded a row's own region is
_RARE = 0.25  # any collection has some near copies; fewer than this share hardly move an interval
_NARROW = 64  # with fewer columns, unrelated rows can be very near
_COARSE = 0.05  # rows that fill this much of the grid of their values may be equal by chance
_BLOCK, _CLASS_ROWS = 2000, 200  # how many rows are compared in pairs


def first_of_burst(rows: np.ndarray, labelled: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each row, the first row of its burst; or itself throughout, if bursts are rare.

    `labelled` and its `codes` show how far apart different pictures of one class are.
    """
    firsts = first_copies(rows)
    distinct = np.unique(firsts)
    if rows.shape[1] >= _NARROW:
        firsts = _first_near(rows, distinct, _usual_distance(labelled, codes))[firsts]
    elif _is_coarse(rows[distinct]):
        return np.arange(len(rows))
    repeats = firsts != np.arange(len(rows))
    return firsts if repeats.mean() >= _RARE else np.arange(len(rows))


def effective_rows(firsts: np.ndarray) -> float:
    """Kish's count: so many independent rows give as precise a share as these bursts do."""
    return float(len(firsts) ** 2 / np.square(np.bincount(firsts)).sum())


def _is_coarse(rows: np.ndarray) -> bool:
    grid = np.prod([len(np.unique(column)) for column in rows.T], dtype=object)
    return len(rows) / _COARSE > grid


def _usual_distance(rows: np.ndarray, codes: np.ndarray) -> float:
    """The median over the classes of their median distance; 0 if none has two rows."""
    medians, rng = [], np.random.default_rng(0)
    for code in np.flatnonzero(np.bincount(codes) > 1):
        sample = rows[rng.permutation(np.flatnonzero(codes == code))[:_CLASS_ROWS]]
        medians.append(np.median(_pairs(euclidean_distances(_directions(sample)))))
    return float(np.median(medians)) if medians else 0.0


def _first_near(rows: np.ndarray, distinct: np.ndarray, usual: float) -> np.ndarray:
    """For each of the `distinct` rows, the first of those that it is a near copy of."""
    firsts = np.arange(len(rows))
    if len(distinct) < 2 or not usual:
        return firsts
    for part in progress_bar(_slices(rows, distinct), "Near copies", leave=False, delay=3):
        distances = euclidean_distances(_directions(rows[part]))
        # A very uniform class is no burst, so a row's surroundings can lower the yardstick.
        yardsticks = np.quantile(distances, _SURROUNDINGS, axis=1).clip(1e-9, usual)
        tree = linkage(_pairs(distances / np.minimum.outer(yardsticks, yardsticks)), "average")
        groups = fcluster(tree, _NEAR, "distance")
        _, first, position = np.unique(groups, return_index=True, return_inverse=True)
        firsts[part] = part[first[position]]
    return firsts


def _slices(rows: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """The chosen rows in groups that are quick to search. Cuts across the main axis part few."""
    sample = _directions(rows[chosen[:: 1 + len(chosen) // _BLOCK]])
    axis = randomized_svd(sample - sample.mean(axis=0), 1, n_iter=2, random_state=0)[2][0]
    along = [_directions(rows[chosen[part]]) @ axis for part in blocks(len(chosen), _BLOCK)]
    ordered = chosen[np.concatenate(along).argsort()]
    return [np.sort(part) for part in np.array_split(ordered, len(along))]


def _directions(rows: np.ndarray) -> np.ndarray:
    return unit_rows(rows.astype(float))


def _pairs(distances: np.ndarray) -> np.ndarray:
    return squareform(distances, checks=False)

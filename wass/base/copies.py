"""Finding the same image in two places, by its features."""

import warnings
from collections import Counter

import numpy as np
from scipy.spatial import KDTree

from wass.base.arrays import blocks
from wass.base.features import Features
from wass.base.text import some_of

_SKETCH_WIDTH, _GLANCE_WIDTH, _BLOCK = 16, 32, 4096
_ROUNDING = 1e-4  # of the spread of the rows: far below the gap between two different images


def first_copies(matrix: np.ndarray) -> np.ndarray:
    """For each row, the first row that shows the same image."""
    sketches = _sketches(matrix, _exponent(matrix))
    return _first_within(sketches, _radius(sketches))


def first_of_each_label(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each row, the first row that has both its number and its label."""
    pairs = np.column_stack([numbers, np.unique(codes, return_inverse=True)[1]])
    _, first, position = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    return first[position.ravel()]


def find_copies(
    source: Features, target: Features, test: Features | None = None
) -> list[np.ndarray]:
    """Warn of copies, and number each set's rows so that copies share a number.

    The number is the place of the first copy, counting through source, target and test. Copies
    that are in the source alone are not sought.
    """
    sets = {"source": source, "target": target} | ({} if test is None else {"test set": test})
    matrices = [data.features for data in sets.values()]
    numbers = np.split(_numbers(matrices), np.cumsum([len(m) for m in matrices[:-1]]))
    named = list(zip(sets, numbers, strict=True))
    for place, (name, own) in enumerate(named[1:], 1):
        counts = {f"are also in the {n}": np.isin(own, other).sum() for n, other in named[:place]}
        counts["repeat another of them"] = len(own) - len(set(own))
        for where, count in counts.items():
            if count:
                warnings.warn(f"{count} of the {name}'s {len(own)} images {where}", stacklevel=2)
    labels = [data.labels for data in list(sets.values())[1:] if data.labels is not None]
    if len(labels) == len(numbers[1:]):
        warn_of_two_labels(np.concatenate(numbers[1:]), np.concatenate(labels))
    return numbers


def has_two_labels(numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each row's image also occurs under another label. Copies share a number."""
    kept = np.unique(first_of_each_label(numbers, labels))
    images, label_counts = np.unique(numbers[kept], return_counts=True)
    return np.isin(numbers, images[label_counts > 1])


def warn_of_two_labels(numbers: np.ndarray, labels: np.ndarray) -> None:
    names: dict[int, set[str]] = {}
    for row in np.flatnonzero(has_two_labels(numbers, labels)):
        names.setdefault(numbers[row], set()).add(repr(str(labels[row])))
    groups = Counter(" and ".join(sorted(own)) for own in names.values())
    if groups:
        counts = [f"{group} share {count}" for group, count in groups.most_common()]
        warnings.warn(f"some images have more than one label: {some_of(counts)}", stacklevel=3)


def _numbers(matrices: list[np.ndarray]) -> np.ndarray:
    source, others = matrices[0], np.concatenate(matrices[1:])
    sample = source[:: len(source) // _BLOCK + 1]
    exponent = _exponent(sample, others)
    sought = _sketches(others, exponent)
    radius = _radius(np.vstack([_sketches(sample, exponent), sought]))

    # Sketches differ by about the distance between their rows, and no one column differs by more.
    suspects = _near_at_a_glance(source, others.astype(float), np.ldexp(4 * radius, exponent))
    found = [_sketches(source[suspects[part]], exponent) for part in blocks(len(suspects), _BLOCK)]
    places = np.append(suspects, len(source) + np.arange(len(others)))
    numbers = np.arange(len(source) + len(others))
    numbers[places] = places[_first_within(np.vstack([*found, sought]), radius)]
    return numbers


def _exponent(*matrices: np.ndarray) -> int:
    """The power of two that brings the values near 1, where sums of them cannot overflow."""
    largest = max(max(float(m.max(initial=0)), -float(m.min(initial=0))) for m in matrices)
    return int(np.frexp(largest)[1])


def _sketches(matrix: np.ndarray, exponent: int) -> np.ndarray:
    """A few random projections of each row, or the row itself if it is shorter than that."""
    width = matrix.shape[1]
    if width < _SKETCH_WIDTH:
        return np.ldexp(matrix.astype(float), -exponent)
    axes = np.random.default_rng(0).normal(size=(width, _SKETCH_WIDTH))
    sketches = np.empty((len(matrix), _SKETCH_WIDTH))
    for part in blocks(len(matrix), _BLOCK):
        rows = np.ldexp(matrix[part].astype(float), -exponent)
        sketches[part] = (rows[:, None] @ axes)[:, 0]  # row by row, so equal rows round alike
    return sketches


def _radius(sketches: np.ndarray) -> float:
    """Features of one picture differ by rounding between batches, devices and file formats."""
    points = np.unique(sketches, axis=0)
    spread = np.median(np.abs(points - np.median(points, axis=0)).max(axis=1))
    if points.shape[1] < _SKETCH_WIDTH:  # in a few columns, different rows can be very near
        return 1e-12 * spread
    return _ROUNDING * spread


def _first_within(sketches: np.ndarray, radius: float) -> np.ndarray:
    """For each sketch, the first one within `radius` of it, which may be itself."""
    points, first, position = np.unique(sketches, axis=0, return_index=True, return_inverse=True)
    tree = KDTree(points)
    gaps, _ = tree.query(points, k=[2], p=np.inf, distance_upper_bound=radius)
    waiting = np.isfinite(gaps[:, 0])
    for point in np.argsort(first):
        if waiting[point]:  # one search for each group, however many copies it has
            group = np.array(tree.query_ball_point(points[point], radius, p=np.inf))
            first[group[waiting[group]]] = first[point]
            waiting[group] = False
    return first[position.ravel()]


def _near_at_a_glance(source: np.ndarray, others: np.ndarray, radius: float) -> np.ndarray:
    """The source rows within `radius` of another in a few columns. A large file is read in part."""
    start = min(np.ptp(others, axis=0).argmax(), max(0, source.shape[1] - _GLANCE_WIDTH))
    columns = slice(start, start + _GLANCE_WIDTH)
    tree, bound = KDTree(others[:, columns]), np.nextafter(radius, np.inf)
    gaps = [
        tree.query(source[part, columns], p=np.inf, distance_upper_bound=bound)[0]
        for part in blocks(len(source), _BLOCK)
    ]
    return np.flatnonzero(np.concatenate([np.empty(0), *gaps]) < np.inf)

"""What a fit is given: `wass.Source`, and the task that the steps of a recipe see."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from wass.base.checks import (
    as_finite_matrix,
    check_widths,
    encode_labels,
    own_labels,
    refuse_continuous,
)
from wass.base.features import Features


class Labelled(NamedTuple):
    """Features by layer, the last layer first. `codes` give each row's place among `classes`."""

    layers: list[np.ndarray]
    codes: np.ndarray
    classes: np.ndarray
    paths: Any = None  # of the rows' image files, if they are known
    shares: np.ndarray | None = None  # each row's part of its class's weight, if they are not equal

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.codes]

    def take(self, rows: np.ndarray) -> "Labelled":
        layers = [layer[rows] for layer in self.layers]
        paths = None if self.paths is None else self.paths[rows]
        shares = None if self.shares is None else self.shares[rows]
        return Labelled(layers, self.codes[rows], self.classes, paths, shares)

    def weighted(self, weights: np.ndarray) -> tuple["Labelled", np.ndarray]:
        """From a weight for each row: the rows that still count, and each class's weight.

        A class with no weight keeps its rows, since a rehearsal may take it as a task.
        """
        totals = np.bincount(self.codes, weights)
        shares = np.where(totals[self.codes] > 0, weights, 1)
        shares /= np.bincount(self.codes, shares)[self.codes]
        return self._replace(shares=shares).take(np.flatnonzero(shares)), totals


class Task(NamedTuple):
    """The source, the target and any unlabelled `pile` have the same layers.

    For a recipe that ignores the source, it has no rows. If the backbone was trained, `held_out`
    has the codes of the source classes that were kept from it.
    """

    source: Labelled
    target: Labelled
    seed: int
    pile: Sequence[np.ndarray] = ()
    pile_paths: Any = None
    held_out: np.ndarray | None = None

    @property
    def shared_labels(self) -> np.ndarray:
        """For each target class, the source class that has its label, or -1."""
        places = {label: place for place, label in enumerate(self.source.classes.tolist())}
        return np.array([places.get(label, -1) for label in self.target.classes.tolist()], int)


@dataclass(eq=False)
class Source:
    """A labelled source as one object, to pass as ``X_source`` with no ``y_source``.

    scikit-learn's cross-validation slices every array that has as many rows as the target. This
    is no array, so each fold gets the whole source.

    Args:
        features: One row for each source sample.
        labels: The class of each row. By default ``features.labels``, as :func:`wass.embed` gives.
        ruled_out: Further classes, whose images were never embedded. The model lists them among
            its ``source_classes_``, with a weight of 0.
    """

    features: Any = field(repr=False)
    labels: Any = field(default=None, repr=False)
    ruled_out: Sequence[Any] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.labels is None:
            self.labels = getattr(self.features, "labels", None)
        if self.labels is None:
            raise ValueError("a Source needs labels, and its features carry none")


def unpack_source(X_source: Any, y_source: Any, target_rows: int) -> tuple[Any, Any]:
    """The source's features and labels, in whichever form they came."""
    if isinstance(X_source, Source):
        if y_source is not None:
            raise ValueError("X_source is a Source, which holds its labels; leave y_source out")
        return X_source.features, X_source.labels
    if y_source is None:
        y_source = own_labels(X_source)
    # Slicing leaves just this trace: an indexable source as long as the sliced target.
    if hasattr(X_source, "__getitem__") and length_hint(y_source) == target_rows:
        warnings.warn(
            f"X_source has as many rows as X ({target_rows}). If this is cross-validation, "
            "scikit-learn has sliced the source along with the target. Pass "
            "X_source=wass.Source(features, labels), which cannot be sliced",
            stacklevel=3,
        )
    return X_source, y_source


def make_task(
    X: Any, y: Any, X_source: Any, y_source: Any, seed: int, early: bool, pile: Any = None
) -> Task:
    """The checked inputs, with their `early` layers if all have them. The source may be None."""
    inputs = {"X": X, "X_source": X_source, "pile": pile}
    inputs = {name: data for name, data in inputs.items() if data is not None or name == "X"}
    matrices = {name: as_finite_matrix(data, name) for name, data in inputs.items()}
    classes, codes = encode_labels(y, len(matrices["X"]), "y")
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes[0]}; a classifier needs at least two")
    refuse_continuous(classes, "y")
    check_widths(**dict(reversed(matrices.items())))
    layers = {name: [rows] for name, rows in matrices.items()}
    if early:
        found = shared_layers(**{name: (inputs[name], matrices[name]) for name in inputs})
        layers = dict(zip(inputs, found, strict=True))

    target = Labelled(layers["X"], codes, classes, _paths(X))
    source = Labelled([layer[:0] for layer in target.layers], codes[:0], classes[:0])
    if X_source is not None:
        names, places = encode_labels(y_source, len(matrices["X_source"]), "y_source")
        source = Labelled(layers["X_source"], places, names, _paths(X_source))
    return Task(source, target, seed, layers.get("pile", ()), _paths(pile))


def early_layers(features: Any) -> tuple[np.ndarray, ...]:
    layers = getattr(features, "layers", ())
    return layers if isinstance(layers, tuple) else ()  # a data frame may have such a column


def shared_layers(**inputs: tuple[Any, np.ndarray]) -> list[list[np.ndarray]]:
    """For each input, given with its matrix: the matrix, then early layers if all have them."""
    early = {name: early_layers(given) for name, (given, _) in inputs.items()}
    if not all(early.values()):
        if any(early.values()):
            lacking = next(name for name in early if not early[name])
            warnings.warn(
                f"{lacking} has no early layers, so only the last is used; embed it with "
                "layers=True (--layers)",
                stacklevel=3,
            )
        return [[last] for _, last in inputs.values()]
    for name, (_, last) in inputs.items():
        if len(early[name]) != 2 or any(len(layer) != len(last) for layer in early[name]):
            raise ValueError(f"{name} must have two early layers, with a row for each of its own")
    return [last_first(last, early[name]) for name, (_, last) in inputs.items()]


def last_first(last: Any, early: Sequence[Any]) -> list[Any]:
    """The methods' order of layers, from that of `Features`, whose early ones are first, middle."""
    return [last, *reversed(early)]


def _paths(given: Any) -> np.ndarray | None:
    has_paths = isinstance(given, Features) and given.paths is not None
    return np.asarray(given.paths) if has_paths else None

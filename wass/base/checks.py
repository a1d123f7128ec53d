"""Checking what callers hand in. Nothing here copies a memory-mapped matrix."""

import difflib
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from itertools import combinations, pairwise, product
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

EMBEDDING_WIDTH = 32  # fewer columns are measurements, whose lengths have a meaning
_COLUMN_ATTRIBUTES = ("_columns", "column_names", "columns")


def as_matrix(values: Any, name: str) -> np.ndarray:
    """A non-empty 2-D array of real numbers, from NumPy, torch, pandas or nested lists."""
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is sparse; pass a dense array, as from {name}.toarray()")
    try:
        matrix = np.asarray(_rows_from_torch(values))
        if matrix.dtype == object:
            matrix = np.where(np.vectorize(_is_missing, [bool])(matrix), np.nan, matrix)
        if matrix.dtype.kind in "OUS":
            matrix = matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of numbers: {error}") from error
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {matrix.dtype}")
    if matrix.shape[:1] == (0,):
        raise ValueError(f"{name} has no rows")
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ValueError(f"{name} must have the shape (samples, features), got {matrix.shape}")
    return matrix


def is_finite(block: np.ndarray) -> bool:
    if block.dtype != np.float16 or not block.size:
        return bool(np.isfinite(block).all())
    # NumPy is slow at float16. As integers, its infinities and NaNs are the largest of each sign.
    return bool(block.view(np.int16).max() < 0x7C00 and block.view(np.uint16).max() < 0xFC00)


def check_finite(block: np.ndarray, name: str, first_row: int = 0) -> None:
    if not is_finite(block):
        bad = ~np.isfinite(block).all(axis=1)
        raise ValueError(f"{name} has NaN or infinity in row {first_row + bad.argmax()}")


def as_finite_matrix(values: Any, name: str) -> np.ndarray:
    matrix = as_matrix(values, name)
    rows = max(1, 2**19 // matrix.shape[1])  # so that a block stays in the processor's cache
    for start in range(0, len(matrix), rows):
        check_finite(matrix[start : start + rows], name, start)
    return matrix


def check_widths(**matrices: np.ndarray) -> None:
    for (first, left), (second, right) in pairwise(matrices.items()):
        if left.shape[1] != right.shape[1]:
            raise ValueError(
                f"{first} has {left.shape[1]} features in a row but {second} has {right.shape[1]}"
            )


def own_labels(source: Any) -> Any:
    """The labels of a Source or of Features, or None. A data frame's column does not count."""
    return getattr(source, "labels", None) if is_dataclass(source) else None


def check_names(given: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(known)
    names = {name.casefold(): name for name in known}
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name).casefold(), names, n=1)
            listed = f"known: {', '.join(known) or 'none'}"
            hint = f"did you mean {names[close[0]]!r}?" if close else listed
            raise ValueError(f"unknown {what} {name!r}; {hint}")


class Constraint(NamedTuple):
    """What a parameter must be, in words and as a test."""

    wording: str
    holds: Callable[[Any], bool]

    def check(self, name: str, value: Any) -> None:
        if not self.holds(plain(value)):
            raise ValueError(f"{name} must be {self.wording}; got {value!r}")


FUNCTION = Constraint("a function", callable)
NOT_NEGATIVE = Constraint("a number, 0 or more", lambda x: _is_number(x) and x >= 0)
POSITIVE_NUMBER = Constraint("a number above 0", lambda x: _is_number(x) and x > 0)


def whole(least: int, most: float = np.inf) -> Constraint:
    limits = f"of {least} or more" if most == np.inf else f"from {least} to {most}"
    return Constraint(
        f"an integer {limits}", lambda x: isinstance(x, Integral) and least <= int(x) <= most
    )


def one_of(choices: Iterable[str]) -> Constraint:
    names = list(choices)
    return Constraint(f"one of {', '.join(names)}", names.__contains__)


def check_parameters(owner: Any, constraints: Mapping[str, Constraint]) -> None:
    for name, constraint in constraints.items():
        constraint.check(name, getattr(owner, name))


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    one_of(choices).check(name, value)


def check_count(name: str, value: Any, least: int) -> None:
    whole(least).check(name, value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and bool(np.isfinite(float(value)))


def shared_space(**inputs: Any) -> tuple[Any, list[Any] | None]:
    """The backbone and the column names that the inputs carry, if any, checked to agree."""
    backbones = _carried(inputs, "backbone_", "backbone")
    backbones = {name: spec for name, spec in backbones.items() if hasattr(spec, "fingerprint")}
    if len({spec.fingerprint for spec in backbones.values()}) > 1:
        origins = " but ".join(f"{name} comes from {spec}" for name, spec in backbones.items())
        raise ValueError(f"{origins}; embed both with the same model and size")
    columns = {name: list(found) for name, found in _carried(inputs, *_COLUMN_ATTRIBUTES).items()}
    for one, other in combinations(columns, 2):
        if column_order(columns[one], columns[other], f"{one} and {other}") is not None:
            raise ValueError(
                f"{one} and {other} have the same columns in different orders; put their feature "
                "names in one order"
            )
    return next(iter(backbones.values()), None), next(iter(columns.values()), None)


def _carried(inputs: dict[str, Any], *attributes: str) -> dict[str, Any]:
    """For each input that has one, the first of these attributes that is not None."""
    found: dict[str, Any] = {}
    for (name, value), attribute in product(inputs.items(), attributes):
        if getattr(value, attribute, None) is not None:
            found.setdefault(name, getattr(value, attribute))
    return found


def column_order(expected: Sequence[Any], given: Sequence[Any], both: str) -> list[int] | None:
    """Where each expected column is among the given ones, or None if all are in place.

    Columns are matched by name. Two tables that share no name are matched by position only if
    that is all their names say: f0, f1, ... beside x1, x2, ..., or any beside pandas' 0, 1, ...
    """
    left, right = [str(name) for name in expected], [str(name) for name in given]
    if left == right:
        return None
    if set(left).isdisjoint(right):
        unnamed = [str(number) for number in range(len(left))]
        if unnamed in (left, right) or (are_numbered(left) and are_numbered(right)):
            return None
    if odd := sorted(set(left) ^ set(right)):
        raise ValueError(f"{both} have different columns: {odd[0]!r} is on one side only")
    position = {name: index for index, name in enumerate(right)}
    if not len(left) == len(right) == len(position):
        raise ValueError(f"{both} repeat a column's name, so their columns cannot be matched")
    return [position[name] for name in left]


def are_numbered(names: list[str]) -> bool:
    numbers = [int(match[0]) if (match := re.search(r"\d+$", name)) else -1 for name in names]
    stems = {name.rstrip("0123456789") for name in names}
    return len(stems) == 1 and numbers in (list(range(n, n + len(names))) for n in (0, 1))


def encode_labels(labels: Any, rows: int | None, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each row's position among them."""
    if labels is None or isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise ValueError(f"{name} must give one label for each row, got {labels!r}")
    labels = _from_torch(labels)
    if hasattr(labels, "__array__"):
        values = np.asarray(labels)
    else:  # np.asarray would turn 1 and "1" into one label, and tuples into rows
        values = np.fromiter(labels, dtype=object, count=len(labels))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got the shape {values.shape}")
    if rows is not None and len(values) != rows:
        raise ValueError(
            f"{name} has {len(values)} entries for {rows} rows of features; "
            f"row {min(len(values), rows)} is the first without a partner"
        )
    is_object = values.dtype == object
    if is_object:
        values = np.fromiter(map(_as_scalar, values), dtype=object, count=len(values))
    missing = np.array([_is_missing(v) for v in values]) if is_object else values != values
    if missing.any():
        raise ValueError(f"{name} has a missing label in row {missing.argmax()}")
    if values.dtype.kind == "U":  # a million names take long to sort, and few are distinct
        classes = np.array(sorted(set(values.tolist())), values.dtype)
        encoded = classes, np.searchsorted(classes, values)
    elif is_object:
        encoded = _encode_objects(values, name)
    else:
        encoded = np.unique(values, return_inverse=True)
    warn_of_spellings(encoded[0].tolist())
    return encoded


def refuse_continuous(classes: np.ndarray, name: str) -> None:
    if classes.dtype.kind == "f" and (classes != classes.round()).any():
        raise ValueError(f"{name} must hold class labels, but its values are continuous")


def warn_of_spellings(labels: Iterable[Any]) -> None:
    """Labels that differ only in case, spacing or closing punctuation are likely one class."""
    spellings: dict[str, list[str]] = {}
    for label in sorted({str(label) for label in labels if isinstance(label, str)}):
        folded = unicodedata.normalize("NFKC", label).casefold()
        visible = "".join(c for c in folded if unicodedata.category(c) != "Cf")
        bare = visible.strip().strip("'\"").rstrip(".,;:!? ")
        spellings.setdefault(re.sub(r"\b[\s-]+\b|_", " ", bare) or label, []).append(label)
    if alike := [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]:
        warnings.warn(
            f"the labels {'; '.join(alike)} count as different classes; if they mean the same, "
            "spell them alike",
            stacklevel=4,
        )


def _encode_objects(values: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        distinct = set(values)
    except TypeError as error:
        raise ValueError(f"{name} must be hashable: {error}") from error
    try:
        ordered = sorted(distinct)
    except TypeError:
        ordered = sorted(distinct, key=lambda label: (type(label).__name__, repr(label)))
    plain = any(all(isinstance(label, kind) for label in ordered) for kind in (str, Real))
    classes = np.array(ordered) if plain else np.fromiter(ordered, object, len(ordered))
    position = {label: index for index, label in enumerate(ordered)}
    return classes, np.array([position[label] for label in values])


def _is_missing(value: Any) -> bool:
    # pandas' NA answers a comparison with NA, which is neither True nor False.
    same = value == value
    return value is None or not (isinstance(same, np.ndarray) or same is True or same is np.True_)


def _as_scalar(value: Any) -> Any:
    """Iterating over a tensor or a data loader gives each label as an array of one element."""
    array = _from_torch(value)
    return array.item() if isinstance(array, np.ndarray) and array.size == 1 else array


def _rows_from_torch(values: Any) -> Any:
    if isinstance(values, list | tuple) and values and not isinstance(values[0], int | float):
        return [_rows_from_torch(row) for row in values]
    return _from_torch(values)


def _from_torch(values: Any) -> Any:
    if not hasattr(type(values), "detach"):
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()


def plain(value: Any) -> Any:
    """A NumPy or torch scalar as Python's own; anything else as it is."""
    return value.item() if getattr(value, "ndim", None) == 0 else value

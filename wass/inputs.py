"""Checking the arrays that callers hand in. Nothing here copies a memory-mapped matrix."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np


def as_matrix(values: Any, name: str) -> np.ndarray:
    """A non-empty 2-D array of real numbers, from NumPy, torch, pandas or nested lists."""
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is sparse; pass a dense array, as from {name}.toarray()")
    try:
        matrix = np.asarray(_from_torch(values))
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


def check_finite(block: np.ndarray, name: str, first_row: int = 0) -> None:
    bad = ~np.isfinite(block).all(axis=1)
    if bad.any():
        raise ValueError(f"{name} has NaN or infinity in row {first_row + bad.argmax()}")


def as_finite_matrix(values: Any, name: str) -> np.ndarray:
    matrix = as_matrix(values, name)
    for start in range(0, len(matrix), 4096):
        check_finite(matrix[start : start + 4096], name, start)
    return matrix


def check_widths(**matrices: np.ndarray) -> None:
    (first, left), (second, right) = matrices.items()
    if left.shape[1] != right.shape[1]:
        raise ValueError(
            f"{first} has {left.shape[1]} features in a row but {second} has {right.shape[1]}"
        )


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def shared_space(**inputs: Any) -> tuple[Any, list[Any] | None]:
    """The backbone and the column names that the inputs carry, if any, checked to agree."""
    return shared_backbone(**inputs), _shared_columns(**inputs)


def shared_backbone(**inputs: Any) -> Any:
    """The backbone that the inputs name, if any does. Features of two backbones do not mix."""
    named: dict[str, Any] = {
        name: backbone
        for name, value in inputs.items()
        if hasattr(
            backbone := getattr(value, "backbone_", getattr(value, "backbone", None)), "model"
        )
    }
    if len({backbone.fingerprint for backbone in named.values()}) > 1:
        origins = " but ".join(f"{name} comes from {spec}" for name, spec in named.items())
        raise ValueError(f"{origins}; embed both with the same model and size")
    return next(iter(named.values()), None)


def _shared_columns(**inputs: Any) -> list[Any] | None:
    """The column names that the inputs carry, if any does. Reordered ones would mislead."""
    named = {
        name: list(columns)
        for name, value in inputs.items()
        if (columns := getattr(value, "columns_", getattr(value, "columns", None))) is not None
    }
    orders = list(named.values())
    if orders and orders[0] != orders[-1] and set(orders[0]) == set(orders[-1]):
        raise ValueError(f"{' and '.join(named)} have the same columns in different orders")
    return orders[0] if orders else None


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
    missing = np.array([_is_missing(v) for v in values]) if is_object else values != values
    if missing.any():
        raise ValueError(f"{name} has a missing label in row {missing.argmax()}")
    return _encode_objects(values, name) if is_object else np.unique(values, return_inverse=True)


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


def _from_torch(values: Any) -> Any:
    if not type(values).__module__.startswith("torch"):
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()

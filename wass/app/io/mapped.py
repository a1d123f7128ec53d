"""Features in a `.npy` file, mapped and not read into memory, with labels in a file beside it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wass.app.io.cells import TEXT_SUFFIXES, numbered_lines, numbered_rows, read_cells
from wass.app.io.flags import ReadingFlags
from wass.app.io.sheets import labels_of, read_sheet
from wass.base.features import Features, features_from_archive

_INDEXED = re.compile(r"([^\s,;]*\d[^\s,;]*)[\s,;]+\S")


def read_mapped(path: Path, flags: ReadingFlags) -> Features:
    matrix = _map(path)
    files = label_files(path)
    if len(files) > 1:
        raise ValueError(f"both {files[0]} and {files[1]} could be the labels of {path}; keep one")
    arrays = _read_labels(files[0], flags) if files else {}
    if "labels" in arrays and arrays["labels"].shape[:1] != matrix.shape[:1]:
        advice = "" if files[0].suffix == ".npy" else "; name any header with --label-column"
        raise ValueError(
            f"{files[0]} has {len(arrays['labels'])} labels, but {path} has the shape "
            f"{matrix.shape}{advice}"
        )
    checked = features_from_archive(path, {}, {"features": matrix, **arrays})
    is_mapped = np.may_share_memory(checked.features, matrix)
    return replace(checked, features=matrix) if is_mapped else checked


def _read_labels(file: Path, flags: ReadingFlags) -> dict[str, np.ndarray]:
    """The labels and the paths, as far as the file has them."""
    if file.suffix == ".npy":
        return {"labels": np.atleast_1d(np.array(_map(file)))}
    if (sheet := read_sheet(file, flags)) is None:
        return {"labels": np.array(labels_of(file, _label_column(file, flags).to_frame("label")))}
    arrays = {"paths": np.array(sheet["path"].tolist())}
    if "label" in sheet:
        arrays["labels"] = np.array(labels_of(file, sheet))
    return arrays


def label_files(path: Path) -> list[Path]:
    """NAME_labels or NAME.labels; failing those, y_train for X_train and labels for features."""
    stem = path.stem
    partners = re.sub("features", "labels", stem), re.sub(r"(?<![^_.-])[Xx](?![^_.-])", "y", stem)
    for stems in ({f"{stem}_labels", f"{stem}.labels"}, set(partners) - {stem}):
        names = (f"{name}{suffix}" for name in sorted(stems) for suffix in (".npy", *TEXT_SUFFIXES))
        if files := [file for name in names if (file := path.with_name(name)).is_file()]:
            return files
    return []


def _map(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (OSError, MemoryError):
        raise
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways
        raise ValueError(
            f"{path} is damaged or is no plain .npy array ({error}); pickles are never loaded, so "
            "save labels as np.array(labels, dtype=str)"
        ) from error
    if array.offset + array.nbytes != path.stat().st_size:
        raise ValueError(f"{path} is damaged, or holds more than one array")
    return array


def _label_column(file: Path, flags: ReadingFlags) -> pd.Series:
    """The column of labels if a header names it, and otherwise a label on each line."""
    rows, column = list(numbered_rows(file, flags)), flags.label_column.casefold()
    if rows and column in [name.strip().casefold() for name in rows[0][1]]:
        return read_cells(file, flags)[column]
    if file.suffix == ".txt":
        labels = dict(numbered_lines(file, flags))
        _refuse_indexed(file, list(labels.values()))
        return pd.Series(labels)
    if long := next((number for number, row in rows if any(row[1:])), None):
        raise ValueError(
            f"{file}, line {long} has several cells, and none is under {flags.label_column!r}; "
            "name the column of labels with --label-column, or put quotes around the label"
        )
    return pd.Series({number: row[0].strip() for number, row in rows})


def _refuse_indexed(file: Path, lines: list[str]) -> None:
    """Lines such as `0 cat` and `1 cat` would make every row a class."""
    indices = {match[1] for line in lines if (match := _INDEXED.match(line))}
    if len(indices) == len(lines) > 1:
        raise ValueError(
            f"every line of {file} starts with an index of its own, as {lines[0]!r} does, so each "
            "row would be a class. Keep only the labels, or add a header such as `index label` "
            "and pass its --delimiter"
        )

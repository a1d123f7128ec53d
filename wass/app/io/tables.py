"""Feature tables in CSV, TSV and Parquet. What is ambiguous is refused, with the remedy."""

import fnmatch
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wass.app.io.cells import CELL_SUFFIXES, NUMBER, refuse_json, table_suffix
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import is_image_path
from wass.base.checks import are_numbered, warn_of_spellings
from wass.base.features import Features
from wass.base.labels import text_labels
from wass.base.text import from_text

ROW_NUMBERS = re.compile(r"|unnamed: \d+|index|idx|id|row|#|level_0|__index_level_\d+__")
FEW_COLUMNS = 16  # more than a list of images has beside its paths, and fewer than any embedding
_PATHS = ("path", "file", "filename")


def read_parquet(path: Path) -> pd.DataFrame:
    """A column of lists becomes a column for each feature."""
    try:
        frame = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        raise ValueError(f"cannot read {path} as Parquet: {error}") from error
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame.columns = [str(name).strip() for name in frame.columns]
    for name in list(frame.columns):
        if len(frame) and isinstance(frame[name].iloc[0], np.ndarray):
            lists = frame.pop(name).map(lambda cell: [] if cell is None else cell)
            frame = frame.join(pd.DataFrame(lists.tolist()).add_prefix(f"{name}_"))
    return frame.rename_axis("row")


def as_features(path: Path, blocks: Iterable[pd.DataFrame], flags: ReadingFlags) -> Features:
    """A table from its blocks of cells, whose index has the name "line" or "row"."""
    numbers, texts = [], []
    for block in blocks:
        label, file, columns = _roles(path, list(block.columns), flags)
        place = f"{path}, {block.index.name}"
        numbers.append(_numbers(place, block, columns, flags.decimal))
        texts.append(block[[name for name in (label, file) if name]].astype(object).fillna(""))
    matrix, text = np.ascontiguousarray(np.concatenate(numbers)), pd.concat(texts).map(str)
    if not len(matrix):
        raise ValueError(f"{path} has no rows below its header")
    above, last = matrix[:-1], matrix[-1]
    if len(above) > 2 and last.any() and np.allclose(last, above.sum(0), rtol=1e-6, atol=0):
        raise ValueError(f"{place} {text.index[-1]} is the total of the rows above it; delete it")
    if flags.columns is None:
        if file and is_image_path(text[file].iloc[0]):
            _refuse_notes_on_images(path, file, matrix, columns)
        _refuse_counters(path, matrix, columns)
    labels = None
    if label:
        refuse_json(place, text[label])
        labels = text_labels(text[label].str.strip().map(from_text))
        if "" in labels:
            raise ValueError(f"{place} {text.index[labels == ''][0]} has no label under {label!r}")
        warn_of_spellings(labels.tolist())
    paths = np.array(text[file].tolist()) if file else None
    return Features(matrix, labels, paths, columns=tuple(columns))


def _roles(
    path: Path, names: list[str], flags: ReadingFlags
) -> tuple[str | None, str | None, list[str]]:
    """The columns of the label, of the file path, and of the features."""
    if not names:
        raise ValueError(f"{path} is empty")
    named = {name.casefold(): name for name in names}
    if len(names) == 1 and re.search(r"[;\t|,:]", names[0]):
        raise ValueError(
            f"{path} reads as one column; pass --delimiter, or --skip-rows for a title"
        )
    if twins := [name for name in names if name and named[name.casefold()] != name]:
        raise ValueError(
            f"{path} has the columns {twins[0]!r} and {named[twins[0].casefold()]!r}; rename one"
        )
    if "" in names[1:] or len(named) < len(names):
        raise ValueError(
            f"{path} has empty or repeated column names; its header must come first, so pass "
            "over any title with --skip-rows"
        )
    label = named.pop(flags.label_column.casefold(), None)
    file = next((named.pop(name) for name in _PATHS if name in named), None)
    features = [name for folded, name in named.items() if not ROW_NUMBERS.fullmatch(folded)]
    chosen = [name for name in features if fnmatch.fnmatchcase(name, flags.columns or "*")]
    if not chosen:
        raise ValueError(f"{path} has no feature columns; check --columns and --delimiter")
    numeric = list(filter(NUMBER.fullmatch, chosen))
    counting = [[str(n + first) for n in range(len(numeric))] for first in (0, 1)]
    if label is None and numeric and sorted(numeric, key=lambda n: (len(n), n)) not in counting:
        raise ValueError(f"{path} seems to start with data; add a first line of column names")
    return label, file, chosen


def _numbers(place: str, block: pd.DataFrame, columns: list[str], decimal: str) -> np.ndarray:
    cells = block[columns]
    if not all(map(pd.api.types.is_numeric_dtype, cells.dtypes)):
        cells = cells.map(_number, decimal=decimal)
    matrix = cells.to_numpy(float, na_value=np.nan)
    if np.isfinite(matrix).all():
        return matrix
    position, column = np.argwhere(~np.isfinite(matrix))[0]
    row, name = block.iloc[position], columns[column]
    fault = (
        f"{place} {row.name}, column {name!r}: '{row[name]}' is not a finite number. For decimal "
        "commas pass --decimal ','; if the column is no feature, name it with --label-column or "
        "choose the features with --columns; for lines above the header, pass --skip-rows"
    )
    if listed := [name for name, cell in row.items() if is_image_path(cell)]:
        fault += f". If the file only lists images, pass --columns {listed[0]!r}"
    raise ValueError(fault)


def _number(cell: Any, decimal: str) -> float:
    if decimal == "," and isinstance(cell, str):
        # Beside decimal commas a point would separate thousands; it is not guessed at.
        cell = cell.replace(".", "?").replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan


def _refuse_notes_on_images(path: Path, paths: str, matrix: np.ndarray, columns: list[str]) -> None:
    """Beside paths of images, a few columns that mostly hold whole numbers are folds or sizes."""
    whole = (matrix == matrix.round()).all(axis=0)
    look_like_notes = len(columns) == 1 or whole.mean() >= 0.5
    if look_like_notes and len(columns) <= FEW_COLUMNS and not are_numbered(columns):
        convert = "" if table_suffix(path) in CELL_SUFFIXES else "save it as CSV and "
        raise ValueError(
            f"{path} has paths of images, and also numbers under {', '.join(map(repr, columns))}. "
            f"To read the images, {convert}pass --columns {paths!r}; if those numbers are the "
            "features, pass --columns '*'; if they are the labels, --label-column"
        )


def _refuse_counters(path: Path, matrix: np.ndarray, columns: list[str]) -> None:
    """Whole numbers that never repeat, beside columns of fractions, are likely an index."""
    whole = (matrix == matrix.round()).all(axis=0)
    for column in {0, len(columns) - 1}:
        values = matrix[:, column]
        counts_up = (np.diff(values) == 1).all()
        distinct = len(set(values)) == len(values) and whole.mean() < 0.5
        if len(values) >= 5 and len(columns) > 1 and whole[column] and (counts_up or distinct):
            raise ValueError(
                f"{path}: column {columns[column]!r} looks like an index. Choose the features "
                "with --columns, such as 'f*', or '*' to keep every column"
            )

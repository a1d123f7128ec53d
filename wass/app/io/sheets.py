"""Reading a sheet, or any list of images: columns under a header, or lines of `path label`."""

import csv
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path, PureWindowsPath

import pandas as pd

from wass.app.io.cells import (
    TEXT_SUFFIXES,
    first_where,
    numbered_lines,
    numbered_rows,
    read_cells,
    table_suffix,
)
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import IMAGE_SUFFIXES, is_visible
from wass.app.io.locating import locate
from wass.app.io.tables import FEW_COLUMNS, NUMBER, ROW_NUMBERS, is_image_path
from wass.base.checks import are_numbered, warn_of_spellings
from wass.base.labels import class_number, text_labels

_IMAGE = rf".+?(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})"
# The path ends at its suffix, so it may hold spaces and commas.
_LINE = re.compile(rf'"?(?P<path>{_IMAGE})"?(?:(?: *(?P<mark>[,;|\t])|\s)(?P<rest>.*))?', re.I)
_FRACTION = re.compile(r"(^|[\s,;|])-?\d+\.\d+(e[-+]?\d+)?($|[,;|\t])")
_WHOLE_NUMBERS = re.compile(r"(-?\d+(\s+|$))*")
_WORDS_AND_NUMBER = re.compile(r"\d\s|\s-?\d")
# The columns that tell our sheets for labelling and for review, and Label Studio's export.
_SHEETS = (
    {"path", "label", "share"},
    {"path", "label", "prediction", "confidence"},
    {"image", "choice"},
    {"image", "annotation_id"},
)


def read_sheet(path: Path, flags: ReadingFlags) -> pd.DataFrame | None:
    """The rows as `read_cells` gives them, with the columns `path` and perhaps `label`.

    None unless the file starts with an image's path, or has such a column and no features.
    """
    if table_suffix(path) not in TEXT_SUFFIXES or not path.is_file():
        return None
    _, header = next(numbered_rows(path, flags), (0, []))
    start = [_LINE.fullmatch(line) for _, line in islice(numbered_lines(path, flags), 2)]
    if not header:
        return None
    has_heading = not start[0] and len(header) == 1
    if not (first := start[-1] if has_heading else start[0]):
        return _from_columns(path, flags)
    rest = (first["rest"] or "").strip()
    if _FRACTION.search(rest) and not class_number(rest):
        return None  # features without a header
    return _from_lines(path, flags, has_heading)


def images_of(
    path: Path, sheet: pd.DataFrame, labelled: bool, pile: Sequence[Path], skip_bad: bool
) -> tuple[list[Path], list[str] | None]:
    """The sheet's files and their labels.

    A column of labels may be half filled. Then `labelled` keeps the rows that have one, and
    otherwise every row is kept and no label.
    """
    rows = sheet[[is_visible(PureWindowsPath(name).name) for name in sheet["path"]]]
    if rows.empty:
        raise ValueError(f"{path} lists only hidden files")
    filled = rows[rows["label"] != ""] if "label" in rows else rows[:0]
    if 0 < len(filled) < len(rows):
        blank = f"{len(rows) - len(filled):,} of the {len(rows):,} rows of {path} have no label"
        outcome = "they are left out" if labelled else "it is read as unlabelled"
        warnings.warn(f"{blank}, so {outcome}", stacklevel=2)
    if len(filled) and (labelled or len(filled) == len(rows)):
        return locate(path, filled, pile, skip_bad), labels_of(path, filled)
    return locate(path, rows, pile, skip_bad), None


def is_chosen(sheet: pd.DataFrame) -> bool:
    """Whether this is a sheet of suggested or of doubtful images, rather than a check sample."""
    is_check = "check" in sheet and sheet["check"].eq("1").all()
    return not is_check and ("share" in sheet or "confidence" in sheet)


def labels_of(path: Path, rows: pd.DataFrame) -> list[str]:
    if line := first_where(rows["label"] == ""):
        raise ValueError(f"{path}, line {line} has no label")
    labels = text_labels(rows["label"]).tolist()
    if len(set(labels)) == len(labels) > 2 and all(map(_WORDS_AND_NUMBER.search, labels)):
        warnings.warn(
            f"every line of {path} is a class of its own, such as {labels[0]!r}; if that is "
            "several columns, part them with commas or tabs, and pass --label-column",
            stacklevel=2,
        )
    warn_of_spellings(labels)
    return labels


def _from_columns(path: Path, flags: ReadingFlags) -> pd.DataFrame | None:
    first = read_cells(path, flags, rows=1)
    labels = flags.label_column.casefold()
    if labels == "label" and labels not in first and {"image", "choice"} <= set(first):
        labels = "choice"  # as Label Studio calls it
    if first.empty or (paths := _path_column(first.iloc[0], labels, flags.columns)) is None:
        return None
    cells = read_cells(path, flags)
    cells = cells.loc[:, ~cells.columns.duplicated(keep="last")]
    sheet = cells.drop(columns="label", errors="ignore").assign(path=cells[paths])
    if line := first_where(sheet["path"] == ""):
        raise ValueError(f"{path}, line {line} has no path")
    if labels not in cells:
        return sheet
    if line := first_where(cells[labels].str.startswith('{"choices"')):  # Label Studio's form
        raise ValueError(f"{path}, line {line} has several labels: {cells[labels][line]}")
    return sheet.assign(label=cells[labels])


def _path_column(row: pd.Series, labels: str, chosen: str | None) -> str | None:
    """The first column of paths, unless there are features beside it."""
    cells = {name: cell for name, cell in row.items() if name != labels}
    paths = [name for name, cell in cells.items() if is_image_path(cell)]
    if chosen and chosen.casefold() in paths:
        return chosen.casefold()
    numbers = {name for name, cell in cells.items() if NUMBER.fullmatch(cell)}
    # A manifest has the column sample_weight.
    has_features = not all(map(ROW_NUMBERS.fullmatch, numbers - {"sample_weight"}))
    is_list = not has_features or (chosen is None and _is_sheet(set(row.index)))
    return paths[0] if paths and is_list else None


def _is_sheet(names: set[str]) -> bool:
    """A labelling sheet's other columns are notes, unless they are many or named as f0 or f1."""
    has_features = len(names) > FEW_COLUMNS or any(are_numbered([name]) for name in names)
    return not has_features and any(columns <= names for columns in _SHEETS)


def _from_lines(path: Path, flags: ReadingFlags, has_heading: bool) -> pd.DataFrame:
    column = int(flags.label_column) if flags.label_column.isdecimal() else 2
    rows = {}
    for number, line in islice(numbered_lines(path, flags), int(has_heading), None):
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"{path}, line {number} does not start with an image's path: {line!r}")
        rest = (match["rest"] or "").strip()
        if match["mark"]:
            cells = next(csv.reader([rest], delimiter=match["mark"], skipinitialspace=True))
        elif _WHOLE_NUMBERS.fullmatch(rest):
            cells = rest.split()
            if len(cells) > 1 and "-" in rest and not flags.label_column.isdecimal():
                raise ValueError(
                    f"{path}, line {number} has several signed numbers, {rest!r}, as a list of "
                    "attributes does; choose one with --label-column 2, 3, ..."
                )
        else:  # words are one label
            cells = [rest]
        if cells and not 2 <= column <= len(cells) + 1:
            raise ValueError(f"{path}, line {number} has no label in column {column}")
        rows[number] = match["path"], cells[column - 2].strip() if cells else None
    sheet = pd.DataFrame(rows.values(), rows, ["path", "label"]).dropna(axis=1, how="all")
    if line := first_where(sheet.isna().any(axis=1)):
        raise ValueError(f"{path}, line {line} has no label")
    return sheet

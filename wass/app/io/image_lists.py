"""Text files that list images: lines of `path label`, or a table of paths and labels."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PureWindowsPath

from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import IMAGE_SUFFIXES, is_visible
from wass.app.io.locating import Entry, locate
from wass.app.io.tables import (
    FEW_COLUMNS,
    NUMBER,
    ROW_NUMBERS,
    TEXT_SUFFIXES,
    is_image_path,
    numbered_lines,
    numbered_rows,
    records,
    table_suffix,
)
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


def read_image_list(
    path: Path, flags: ReadingFlags, labelled: bool = False, pile: Sequence[Path] = ()
) -> tuple[list[Path], list[str] | None] | None:
    """The images and their labels, or None if the file is no list of images.

    A column of labels may be half filled. Then `labelled` keeps the rows that have one, and
    otherwise every row is kept and no label.
    """
    if not (listed := list_entries(path, flags)):
        return None
    entries = [entry for entry in listed if is_visible(PureWindowsPath(entry.path).name)]
    if not entries:
        raise ValueError(f"{path} lists only hidden files")
    filled = [entry for entry in entries if entry.label != ""]
    if 0 < len(filled) < len(entries):
        blank = (
            f"{len(entries) - len(filled):,} of the {len(entries):,} rows of {path} have no label"
        )
        outcome = "they are left out" if labelled else "it is read as unlabelled"
        warnings.warn(f"{blank}, so {outcome}", stacklevel=2)
    if filled and (labelled or len(filled) == len(entries)):
        return locate(path, filled, pile, flags.skip_bad), labels_of(path, filled)
    return locate(path, entries, pile, flags.skip_bad), None


def lists_chosen_images(path: Path, flags: ReadingFlags) -> bool:
    """Whether this is a sheet of suggested or of doubtful images, rather than a check sample."""
    _, header = next(numbered_rows(path, flags))
    if {"share", "confidence"}.isdisjoint(name.strip().casefold() for name in header):
        return False
    return any(record.get("check") != "1" for _, record in records(path, flags))


def labels_of(path: Path, entries: list[Entry]) -> list[str] | None:
    if all(entry.label is None for entry in entries):
        return None
    labels = text_labels([(entry.label or "").strip() for entry in entries]).tolist()
    if "" in labels:
        raise ValueError(f"{path}, line {entries[labels.index('')].line} has no label")
    if len(set(labels)) == len(labels) > 2 and all(map(_WORDS_AND_NUMBER.search, labels)):
        warnings.warn(
            f"every line of {path} is a class of its own, such as {labels[0]!r}; if that is "
            "several columns, part them with commas or tabs, and pass --label-column",
            stacklevel=2,
        )
    warn_of_spellings(labels)
    return labels


def list_entries(path: Path, flags: ReadingFlags) -> list[Entry]:
    """Empty unless the file starts with an image's path, or has such a column and no features."""
    if table_suffix(path) not in TEXT_SUFFIXES or not path.is_file():
        return []
    _, header = next(numbered_rows(path, flags), (0, []))
    if not header:
        return []
    start = [_LINE.fullmatch(line) for _, line in islice(numbered_lines(path, flags), 2)]
    has_heading = not start[0] and len(header) == 1
    if not (first := start[-1] if has_heading else start[0]):
        return list(_from_records(path, flags))
    rest = (first["rest"] or "").strip()
    if _FRACTION.search(rest) and not class_number(rest):
        return []  # features without a header
    return list(_from_lines(path, flags, has_heading))


def _from_lines(path: Path, flags: ReadingFlags, has_heading: bool) -> Iterator[Entry]:
    column = int(flags.label_column) if flags.label_column.isdecimal() else 2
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
        yield Entry(number, match["path"], cells[column - 2] if cells else None)


def _from_records(path: Path, flags: ReadingFlags) -> Iterator[Entry]:
    """Nothing, if the table is no list of images."""
    _, first = next(records(path, flags), (0, {}))
    labels = flags.label_column.casefold()
    if labels == "label" and labels not in first and {"image", "choice"} <= set(first):
        labels = "choice"  # as Label Studio calls it
    if (paths := _path_column(first, labels, flags.columns)) is None:
        return
    for number, record in records(path, flags):
        if not record[paths]:
            raise ValueError(f"{path}, line {number} has no path")
        if record.get(labels, "").startswith('{"choices"'):  # Label Studio's form for several
            raise ValueError(f"{path}, line {number} has several labels: {record[labels]}")
        yield Entry(number, record[paths], record.get(labels))


def _path_column(record: dict[str, str], labels: str, chosen: str | None) -> str | None:
    """The first column of paths, unless there are features beside it."""
    cells = {name: cell for name, cell in record.items() if name != labels}
    paths = [name for name, cell in cells.items() if is_image_path(cell)]
    if chosen and chosen.casefold() in paths:
        return chosen.casefold()
    numbers = {name for name, cell in cells.items() if NUMBER.fullmatch(cell)}
    # A manifest has the column sample_weight.
    has_features = not all(map(ROW_NUMBERS.fullmatch, numbers - {"sample_weight"}))
    is_list = not has_features or (chosen is None and _is_sheet(set(record)))
    return paths[0] if paths and is_list else None


def _is_sheet(names: set[str]) -> bool:
    """A labelling sheet's other columns are notes, unless they are many or named as f0 or f1."""
    has_features = len(names) > FEW_COLUMNS or any(are_numbered([name]) for name in names)
    return not has_features and any(columns <= names for columns in _SHEETS)

"""Feature tables in CSV, TSV and Parquet. What is ambiguous is refused, with the remedy."""

import csv
import fnmatch
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import IMAGE_SUFFIXES
from wass.base.checks import are_numbered, warn_of_spellings
from wass.base.features import Features
from wass.base.labels import text_labels
from wass.base.text import from_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.I)
ROW_NUMBERS = re.compile(r"|unnamed: \d+|index|idx|id|row|#|level_0|__index_level_\d+__")
_PATHS = ("path", "file", "filename")
FEW_COLUMNS = 16  # more than a list of images has beside its paths, and fewer than any embedding
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def table_suffix(path: Path) -> str:
    """The suffix that tells the format: .csv for a.csv and for a.csv.gz."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def read_text_table(path: Path, flags: ReadingFlags) -> Features:
    """Row by row, so that a message can give the line and only the numbers are held."""
    rows = numbered_rows(path, flags)
    _, header = next(rows, (0, []))
    return _build(path, header, ((f"line {number}", row) for number, row in rows), flags)


def numbered_rows(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that is neither blank nor skipped, with the number of its line."""
    delimiter = flags.delimiter or ("\t" if table_suffix(path) == ".tsv" else "")
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if len(delimiter) > 1 or flags.decimal not in (".", ","):
        raise ValueError("--delimiter takes one character or 'tab', and --decimal '.' or ','")
    with _opened(path, flags) as lines:
        top = list(islice(lines, flags.skip_rows + 20))
        delimiter = delimiter or _delimiter(top[flags.skip_rows :])
        reader = csv.reader(chain(top, lines), delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            if reader.line_num > flags.skip_rows and "".join(row).strip():
                yield reader.line_num, row


def numbered_lines(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, str]]:
    """As `numbered_rows`, but not split into cells."""
    with _opened(path, flags) as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if number > flags.skip_rows and line.strip(",;|\t "):
                yield number, line


def records(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's text under the header's names in lower case, with the number of its line."""
    rows = numbered_rows(path, flags)
    _, header = next(rows, (0, []))
    names = [name.strip().casefold() for name in header]
    for number, row in rows:
        cells = [from_text(cell.strip()) for cell in row] + [""] * (len(names) - len(row))
        _check_length(f"{path}, line {number}", cells, names)
        yield number, dict(zip(names, cells, strict=False))


def _check_length(place: str, row: Sequence[Any], names: list[str]) -> None:
    if len(row) < len(names) or any(str(cell).strip() for cell in row[len(names) :]):
        raise ValueError(
            f"{place} has {len(row)} cells under a header of {len(names)}; check --delimiter and "
            "--decimal, quote any cell that holds the delimiter, and pass over any title with "
            "--skip-rows"
        )


@contextmanager
def _opened(path: Path, flags: ReadingFlags) -> Iterator[Iterator[str]]:
    from pandas.io.common import get_handle

    try:
        with get_handle(path, "r", encoding=flags.encoding, compression="infer") as opened:
            yield opened.handle
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {flags.encoding} text; name its encoding with --encoding, "
            "such as utf-16 or cp1252"
        ) from error
    except (csv.Error, LookupError) as error:
        raise ValueError(
            f"cannot read {path}: {error}; check --delimiter and --encoding"
        ) from error
    except _DAMAGED as error:
        raise OSError(f"cannot read {path}: {error}") from error


def _delimiter(lines: list[str]) -> str:
    """As pandas' sep=None, but among real delimiters: that would split a lone name at a letter."""
    header = next(filter(str.strip, lines), "")
    with suppress(csv.Error):
        return csv.Sniffer().sniff(header[:2000], ",;\t|").delimiter
    return ","


def read_parquet(path: Path, flags: ReadingFlags) -> Features:
    """One column for each feature, or one column of lists."""
    import pandas as pd

    try:
        frame = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        raise ValueError(f"cannot read {path} as Parquet: {error}") from error
    frame = frame.reset_index(drop=not any(frame.index.names))
    frame.columns = [str(name) for name in frame.columns]
    for name in list(frame.columns):
        if len(frame) and isinstance(frame[name].iloc[0], np.ndarray):
            lists = frame.pop(name).map(lambda cell: [] if cell is None else cell)
            frame = frame.join(pd.DataFrame(lists.tolist()).add_prefix(f"{name}_"))
    cells = frame.itertuples(index=False, name=None)
    rows = (
        (f"row {number}", ["" if c is None or c is pd.NA or c != c else c for c in row])
        for number, row in enumerate(cells)
    )
    return _build(path, list(frame.columns), rows, flags)


def _build(
    path: Path, header: list[str], rows: Iterable[tuple[str, Sequence[Any]]], flags: ReadingFlags
) -> Features:
    names = [name.strip() for name in header]
    while len(names) > 2 and not names[-1]:  # a spreadsheet's trailing delimiters
        names.pop()
    label, file, chosen = _roles(path, names, flags)
    features, labels, paths = [], [], []
    for place, row in rows:
        _check_length(f"{path}, {place}", row, names)
        features.append(np.array([_number(row[column], flags.decimal) for column in chosen]))
        if not (finite := np.isfinite(features[-1])).all():
            raise ValueError(f"{path}, {place}, {_no_number(row, chosen[finite.argmin()], names)}")
        if label is not None:
            labels.append(from_text(str(row[label]).strip()))
            if not labels[-1]:
                raise ValueError(f"{path}, {place} has no label in column {names[label]!r}")
        if file is not None:
            paths.append(str(row[file]))
    if not features:
        raise ValueError(f"{path} has no rows below its header")
    matrix, columns = np.array(features), [names[column] for column in chosen]
    above, last = matrix[:-1], matrix[-1]
    if len(above) > 2 and last.any() and np.allclose(last, above.sum(0), rtol=1e-6, atol=0):
        raise ValueError(f"{path}, {place} is the total of the rows above it; delete it")
    if flags.columns is None:
        if file is not None and is_image_path(paths[0]):
            _refuse_notes_on_images(path, names[file], matrix, columns)
        _refuse_counters(path, matrix, columns)
    warn_of_spellings(labels)
    labelled = text_labels(labels) if labels else None
    located = np.array(paths) if paths else None
    return Features(matrix, labelled, located, columns=tuple(columns))


def _roles(
    path: Path, names: list[str], flags: ReadingFlags
) -> tuple[int | None, int | None, list[int]]:
    """The positions of the label, of the file path, and of the features."""
    if not names:
        raise ValueError(f"{path} is empty")
    folded = [name.casefold() for name in names]
    if len(names) == 1 and re.search(r"[;\t|,:]", names[0]):
        raise ValueError(
            f"{path} reads as one column; pass --delimiter, or --skip-rows for a title"
        )
    if "" in names[1:] or len(set(folded)) < len(names):
        raise ValueError(
            f"{path} has empty or repeated column names; its header must come first, so pass "
            "over any title with --skip-rows"
        )
    labels = flags.label_column.casefold()
    label = folded.index(labels) if labels in folded else None
    file = next((folded.index(name) for name in _PATHS if name in folded and name != labels), None)
    chosen = [
        column
        for column, name in enumerate(names)
        if column not in (label, file)
        and not ROW_NUMBERS.fullmatch(folded[column])
        and fnmatch.fnmatchcase(name, flags.columns or "*")
    ]
    if not chosen:
        raise ValueError(f"{path} has no feature columns; check --columns and --delimiter")
    numeric = [names[c] for c in chosen if NUMBER.fullmatch(names[c])]
    counting = [[str(n + first) for n in range(len(numeric))] for first in (0, 1)]
    if label is None and numeric and sorted(numeric, key=lambda n: (len(n), n)) not in counting:
        raise ValueError(f"{path} seems to start with data; add a first line of column names")
    return label, file, chosen


def _number(cell: Any, decimal: str) -> float:
    if decimal == "," and isinstance(cell, str):
        # Beside decimal commas a point would separate thousands; it is not guessed at.
        cell = cell.replace(".", "?").replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan


def _no_number(row: Sequence[Any], column: int, names: list[str]) -> str:
    fault = (
        f"column {names[column]!r}: {row[column]!r} is not a finite number. For decimal commas "
        "pass --decimal ','; if the column is no feature, name it with --label-column or choose "
        "the features with --columns; for lines above the header, pass --skip-rows"
    )
    if listed := [name for name, cell in zip(names, row, strict=False) if is_image_path(cell)]:
        fault += f". If the file only lists images, pass --columns {listed[0]!r}"
    return fault


def is_image_path(cell: Any) -> bool:
    return str(cell).strip().lower().endswith(tuple(IMAGE_SUFFIXES))


def _refuse_notes_on_images(path: Path, paths: str, matrix: np.ndarray, columns: list[str]) -> None:
    """Beside paths of images, a few columns that mostly hold whole numbers are folds or sizes."""
    whole = (matrix == matrix.round()).all(axis=0)
    look_like_notes = len(columns) == 1 or whole.mean() >= 0.5
    if look_like_notes and len(columns) <= FEW_COLUMNS and not are_numbered(columns):
        as_text = "" if table_suffix(path) in TEXT_SUFFIXES else "save it as CSV and "
        raise ValueError(
            f"{path} has paths of images, and also numbers under {', '.join(map(repr, columns))}. "
            f"To read the images, {as_text}pass --columns {paths!r}; if those numbers are the "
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

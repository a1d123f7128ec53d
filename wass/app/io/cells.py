"""From a text file or a workbook to a DataFrame of cells, indexed by the number of each line."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import is_image_path
from wass.base.text import from_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
CELL_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.I)
_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?[,;]*\s*', re.I)  # a first line that Excel understands
_JSON = r"""[\[{]\s*["'\[{]|\[[-\d\s.,]*\]$"""
_TOP = 20  # lines, among which the header is looked for
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_BLOCK_CELLS = 2**19  # as text, a table of features takes ten times the memory


def table_suffix(path: Path) -> str:
    """The suffix that tells the format: .csv for a.csv and for a.csv.gz."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def read_cells(path: Path, flags: ReadingFlags, rows: int | None = None) -> pd.DataFrame:
    """The text under the header's names in lower case: all of it, or the first few rows."""
    cells = pd.concat(read_blocks(path, flags, rows, pad=True)).rename(columns=str.casefold)
    return cells.map(str.strip).map(from_text)


def read_blocks(
    path: Path, flags: ReadingFlags, rows: int | None = None, pad: bool = False
) -> Iterator[pd.DataFrame]:
    """The cells under the header, a block at a time. `pad` allows rows that end early."""
    numbered = numbered_rows(path, flags)
    _, header = next(numbered, (0, []))
    names = [name.strip() for name in header]
    while names and not names[-1]:  # a spreadsheet's trailing delimiters
        names.pop()
    block: dict[int, list[str]] = {}
    width = len(names)
    for line, row in islice(numbered, rows):
        if "".join(row[width:]).strip() or (len(row) < width and not pad):
            raise ValueError(
                f"{path}, line {line} has {len(row)} cells under a header of {width}; check "
                "--delimiter and --decimal, quote any cell that holds the delimiter, and pass over "
                "any title with --skip-rows"
            )
        if len(block) * width > _BLOCK_CELLS:
            yield _frame(block, names)
            block = {}
        block[line] = row[:width] + [""] * (width - len(row))
    yield _frame(block, names)


def _frame(rows: dict[int, list[str]], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="line"), names, object)


def first_where(is_faulty: pd.Series) -> int | None:
    """The number of the first line that has a fault."""
    return is_faulty.idxmax() if is_faulty.any() else None


def refuse_json(place: str, labels: pd.Series) -> None:
    """Labelling tools write several labels, or boxes, as JSON. Each set would become a class."""
    if (line := first_where(labels.astype(object).str.match(_JSON))) is not None:
        raise ValueError(
            f"{place} {line} has several labels, or a label as JSON: {labels[line]}. "
            "Give each row one label, as plain text"
        )


def numbered_rows(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that is neither blank nor a title. `pd.read_csv` forgets the lines."""
    with _below_title(path, flags) as (above, lines, delimiter):
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            if "".join(row).strip():
                yield above + reader.line_num, row


def numbered_lines(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, str]]:
    """As `numbered_rows`, but not split into cells."""
    with _below_title(path, flags) as (above, lines, _):
        for number, line in enumerate(map(str.strip, lines), above + 1):
            if line.strip(f"{_DELIMITERS} "):
                yield number, line


@contextmanager
def _below_title(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, Iterator[str], str]]:
    """How many lines are passed over, the other lines, and their delimiter."""
    delimiter = flags.delimiter or ("\t" if table_suffix(path) == ".tsv" else "")
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if len(delimiter) > 1 or flags.decimal not in (".", ","):
        raise ValueError("--delimiter takes one character or 'tab', and --decimal '.' or ','")
    is_workbook = table_suffix(path) == ".xlsx"
    with _workbook_as_csv(path, flags) if is_workbook else _opened(path, flags) as lines:
        above = flags.skip_rows
        top = list(islice(lines, above + _TOP))
        if declared := _DECLARED.fullmatch("".join(top[above : above + 1])):
            above, delimiter = above + 1, delimiter or declared[1]
        above += _title_lines(top[above:], flags.label_column.casefold())
        delimiter = "," if is_workbook else delimiter or _delimiter(top[above:])
        yield above, chain(top[above:], lines), delimiter


def _title_lines(top: list[str], labels: str) -> int:
    """How many lines stand above a header that names the labels. A row of data ends the search."""
    headers = []
    for number, line in enumerate(top):
        cells = {cell.strip(' "\r\n').casefold() for cell in re.split(f"[{_DELIMITERS}]", line)}
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        if "path" in cells and cells & {labels, "label"}:
            return number
        if numbers > 1 or any(map(is_image_path, cells)):
            break
        if labels in cells and len(cells - {""}) > 1 and not numbers:
            headers.append(number)
    return min(headers, default=0)


def _delimiter(lines: list[str]) -> str:
    """As pandas' sep=None, but among real delimiters: that would split a lone name at a letter."""
    header = next(filter(str.strip, lines), "")
    with suppress(csv.Error):
        return csv.Sniffer().sniff(header[:2000], _DELIMITERS).delimiter
    return ","


@contextmanager
def _opened(path: Path, flags: ReadingFlags) -> Iterator[Iterator[str]]:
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


def _workbook_as_csv(path: Path, flags: ReadingFlags) -> io.StringIO:
    """The one worksheet that names the labels, or else the one that is not empty."""
    try:
        book = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # the archive, its XML and openpyxl each fail in their own way
        raise ValueError(f"cannot read {path} as an Excel workbook: {error}") from error

    def as_written(cell: object) -> str:
        return str(cell).replace(".", flags.decimal) if isinstance(cell, float) else str(cell)

    filled = {name: cells.map(as_written) for name, cells in book.items() if not cells.empty}
    labelled = {
        name: cells
        for name, cells in filled.items()
        if flags.label_column.casefold() in cells[:_TOP].map(str.strip).map(str.casefold).to_numpy()
    }
    if len(sheets := labelled or filled) > 1:
        raise ValueError(
            f"{path} has the worksheets {', '.join(map(repr, sheets))}; save each as its own file"
        )
    return io.StringIO("".join(c.to_csv(header=False, index=False) for c in sheets.values()))

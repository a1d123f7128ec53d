"""From a text file to a DataFrame of cells, whose index is the number of each row's line."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from wass.app.io.flags import ReadingFlags
from wass.base.text import from_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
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
    block, width = {}, len(names)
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


def numbered_rows(path: Path, flags: ReadingFlags) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that is neither blank nor skipped. `pd.read_csv` forgets the lines."""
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


def _delimiter(lines: list[str]) -> str:
    """As pandas' sep=None, but among real delimiters: that would split a lone name at a letter."""
    header = next(filter(str.strip, lines), "")
    with suppress(csv.Error):
        return csv.Sniffer().sniff(header[:2000], ",;\t|").delimiter
    return ","

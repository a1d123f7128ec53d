"""Writing for people and for spreadsheets, with users' text kept as text."""

import csv
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from wass.data.spreadsheets import as_text
from wass.paths import replacing


def printable(text: str) -> str:
    """Control characters in a file name would otherwise drive the terminal."""
    hidden = ("Cc", "Cs")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr)


def write_csv(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """To a file, or to standard output."""

    def write(file: TextIO) -> None:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([as_text(cell) for cell in row] for row in (header, *rows))

    if path is None:
        write(sys.stdout)
        return
    with replacing(path) as scratch:  # noqa: SIM117
        with scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            write(file)


def check_outputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that would destroy an input or another output."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir():
            raise ValueError(f"{path} is a folder; give a file name to write to")
        if path.resolve() in taken:
            raise ValueError(f"writing {path} would replace another file of this command")
        taken.add(path.resolve())

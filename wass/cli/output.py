"""Writing for people and for spreadsheets, with users' text kept as text."""

import csv
import io
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from wass.base.text import as_text, printable


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr)


def csv_line(cells: Iterable[Any]) -> str:
    """One row, without its line end."""
    text = io.StringIO()
    # The csv module quotes only the line ends that it writes, and a reader takes either.
    csv.writer(text, lineterminator="\r\n").writerow(map(as_text, cells))
    return text.getvalue().removesuffix("\r\n")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return "".join(csv_line(row) + "\n" for row in (header, *rows))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Standard output may be a terminal, so here control characters are spelt out."""
    header, *rows = ([printable(str(cell)) for cell in row] for row in (header, *rows))
    print(csv_text(header, rows), end="", flush=True)


class Outputs:
    """A command's output files, each under the name of its kind, such as `model` or `report`.

    Making this refuses, before any work, one that cannot be written or would destroy another file.
    """

    def __init__(self, inputs: Iterable[Path | None], **paths: Path | None) -> None:
        from wass.app.io.mapped import label_files
        from wass.base.outputs import check_replaceable

        self.paths = {kind: path for kind, path in paths.items() if path}
        read = [path for path in inputs if path]
        read += [file for p in read if p.suffix.lower() == ".npy" for file in label_files(p)]
        taken = {path.resolve() for path in read}
        for kind, path in self.paths.items():
            if path.resolve() in taken:
                raise ValueError(f"writing {path} would replace another file of this command")
            taken.add(path.resolve())
            check_writable(path)
            check_replaceable(path, kind)

    def save(self, **contents: str | bytes | Callable[[Path], None]) -> None:
        """Each is its contents, or a function that saves it. All are written, or none."""
        from wass.base.outputs import writing

        with ExitStack() as stack:
            stack.enter_context(tidy_when_terminated())
            for kind, content in contents.items():
                scratch = stack.enter_context(writing(self.paths[kind], kind))
                if isinstance(content, str):
                    content = content.encode(errors="surrogateescape")
                if isinstance(content, bytes):
                    scratch.write_bytes(content)
                else:
                    content(scratch)


@contextmanager
def tidy_when_terminated() -> Iterator[None]:
    """A scheduler's polite kill would otherwise skip the removal of scratch files."""
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device; give a file name to write to")
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
    try:
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"?")
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error

"""`labels.csv`, which holds all the work, and which a spreadsheet may edit at any time."""

import csv
import io
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from wass.base.labels import as_label
from wass.base.paths import replacing
from wass.base.text import as_text, from_text

COLUMNS = ("path", "label", "mark", "hash", "backbone", "revision")
MARKS = ("", "confirmed", "junk", "check", "skip")
_DELIMITERS = ",;\t"  # what spreadsheets save with


class Key(NamedTuple):
    """Which picture a row is about. The hash is empty in a row that a person added."""

    path: str
    hash: str


@dataclass(frozen=True)
class Row:
    label: str = ""
    mark: str = ""
    own: tuple[tuple[str, str], ...] = ()  # filled cells in the user's own columns

    @property
    def teaches(self) -> bool:
        return bool(self.label) and self.mark != "check"

    @property
    def checks(self) -> bool:
        return bool(self.label) and self.mark == "check"

    @property
    def skips(self) -> bool:
        return not self.label and self.mark == "skip"


Changes = Mapping[Key, Row | None]  # None deletes the row


class LabelsFile:
    """The file's rows. While it is open, no other `wass label` can open it.

    Each save has a number, the `revision`, in the first and last rows. A spreadsheet that
    saves an old copy thereby tells which labels it has never seen, and those are put back.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.rows: dict[Key, Row] = {}
        self.backbone = ""
        self.revision = 0
        self.restored = 0  # how many rows the last outside edit would have lost
        self._own_columns: list[str] = []
        self._delimiter = ","
        self._seen = b""
        self._history: dict[int, tuple[Changes, Changes]] = {}  # before and after each save
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise OSError(
                f"{path} is open in another `wass label`; use that page, stop it, or name "
                "another file with --labels"
            ) from None
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise
        # For a copy that is older still than this run.
        self._history[self.revision] = dict.fromkeys(self.rows), self.rows
        self._opened_at = self.revision

    def close(self) -> None:
        self._lock.release()

    def refresh(self) -> bool:
        """Take in any edit from outside, and say whether there was one."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content == self._seen or not content:  # an editor may empty a file before it writes
            return False
        rows, revision = self._parse(content)
        unseen = [save for number, save in self._history.items() if number > revision]
        merged = rows
        for before, after in unseen:
            merged = _replayed(merged, before, after)
        self.revision = max(self.revision, revision)
        if merged == rows:
            self.rows, self._seen, self.restored = rows, content, 0
        else:
            self._write(merged)
            self.restored = sum(rows.get(key) != row for key, row in merged.items())
        return True

    def save(self, changes: Changes) -> int:
        """Return the new revision once it is on disk. After a failure, nothing has changed."""
        before = {key: self.rows.get(key) for key in changes}
        self._write(_changed(self.rows, changes))
        self._history[self.revision] = before, changes
        return self.revision

    def undo(self, revision: int) -> None:
        """Take back a save, unless one of its rows has changed since."""
        if revision == self._opened_at or revision not in self._history:
            raise ValueError("there is nothing to undo")
        before, after = self._history[revision]
        if any(self.rows.get(key) != row for key, row in after.items()):
            raise ValueError("that has been changed since, in another tab or in the file")
        self.save(before)

    def follow(self, moves: Mapping[Key, Key]) -> None:
        """Write where the rows' pictures are now."""
        self._write({moves.get(key, key): row for key, row in self.rows.items()})

    def _parse(self, content: bytes) -> tuple[dict[Key, Row], int]:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"{self.path} is not in UTF-8; save it as 'CSV UTF-8'") from None
        delimiter = max(_DELIMITERS, key=text.partition("\n")[0].count)
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        rows: dict[Key, Row] = {}
        backbone, revision = "", 0
        try:
            header = _header(next(lines, []))
            own_columns = [name for name in header if name not in COLUMNS]
            for line in filter(any, lines):
                if any(line[len(header) :]):
                    raise ValueError("it has more cells than the header")
                cells = dict.fromkeys(COLUMNS, "") | dict(zip(header, line, strict=False))
                key, row = _read_row(cells, own_columns)
                if rows.setdefault(key, row) != row:
                    raise ValueError(f"{key.path} has a row already; keep one of the two")
                backbone = cells["backbone"] or backbone
                if cells["revision"].isdecimal():
                    revision = max(revision, int(cells["revision"]))
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{self.path}, line {lines.line_num}: {error}") from None
        self._own_columns, self._delimiter = own_columns, delimiter
        self.backbone = self.backbone or backbone
        return rows, revision

    def _write(self, rows: dict[Key, Row]) -> None:
        text = io.StringIO()
        lines = csv.writer(text, delimiter=self._delimiter)
        lines.writerow([*COLUMNS, *self._own_columns])
        for place, (key, row) in enumerate(rows.items()):
            revision = self.revision + 1 if place in (0, len(rows) - 1) else ""
            ours = [as_text(key.path), as_text(row.label), row.mark, key.hash, self.backbone]
            own = dict(row.own)
            lines.writerow([*ours, revision, *(own.get(name, "") for name in self._own_columns)])
        content = text.getvalue().encode("utf-8-sig")
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise PermissionError(f"cannot write {self.path}: it is read-only")
        with replacing(self.path) as scratch:
            scratch.write_bytes(content)
        self.rows, self._seen, self.revision = rows, content, self.revision + 1


def _header(cells: list[str]) -> list[str]:
    names = [name.strip().lower() if name.strip().lower() in COLUMNS else name for name in cells]
    if "path" not in names or "label" not in names:
        raise ValueError("a file of labels needs the columns 'path' and 'label'")
    if {"share", "check"} <= set(names) and "mark" not in names:
        raise ValueError("this is a check sheet, whose labels must not be learnt from")
    names = [name or f"column {place}" for place, name in enumerate(names, 1)]
    if len(set(names)) < len(names):
        raise ValueError("two columns have the same name")
    return names


def _read_row(cells: dict[str, str], own_columns: list[str]) -> tuple[Key, Row]:
    label, mark = as_label(from_text(cells["label"]).strip()), cells["mark"].strip().lower()
    if not cells["path"]:
        raise ValueError("it has no path")
    if mark not in MARKS:
        raise ValueError(f"the mark {mark!r} is none of {', '.join(MARKS[1:])}")
    own = tuple((name, cells[name]) for name in own_columns if cells.get(name))
    return Key(from_text(cells["path"]), cells["hash"]), marked(Row(own=own), label, mark)


def marked(row: Row, label: str, mark: str) -> Row:
    """The row with this label, and with a mark that does not contradict it."""
    if label == "junk" and mark != "check":
        mark = "junk"
    elif mark == "junk" or (label and mark == "skip"):
        mark = ""
    return replace(row, label=label, mark=mark)


def _changed(rows: dict[Key, Row], changes: Changes) -> dict[Key, Row]:
    return {key: row for key, row in {**rows, **changes}.items() if row is not None}


def _replayed(rows: dict[Key, Row], before: Changes, after: Changes) -> dict[Key, Row]:
    """Make a save's changes again, except where the editor has changed the same label."""

    def answer(row: Row | None) -> tuple[str, str] | None:
        return None if row is None else (row.label, row.mark)

    changes: dict[Key, Row | None] = {}
    for key, row in after.items():
        if answer(rows.get(key)) == answer(before[key]):
            changes[key] = replace(row, own=rows[key].own) if row and key in rows else row
    return _changed(rows, changes)

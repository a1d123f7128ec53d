"""Finding the files that a list of images names, without ever taking one file for another."""

import posixpath
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from wass.base.labels import as_label

# Label Studio keeps an uploaded file under a random prefix, and serves others by their path.
_UPLOADED = re.compile(
    r"(?:/data/(?=upload/)|(?:^|/)(?=upload/\d+/[0-9a-f]{8}-))"
    r"(upload/\d+/((?:[0-9a-f]{8}-)?([^/]+)))$"
)
_SERVED = re.compile(r"(?:/data/local-files/?\?d=|^file://)(.+)$")
WEB_ADDRESS = re.compile(r"\w\w+://")
_CLASS_COLUMNS = ["path", "label", "prediction", "choice"]


def locate(listed_in: Path, rows: pd.DataFrame, pile: Sequence[Path], skip_bad: bool) -> list[Path]:
    """Each row's file. One that is not found as it stands may be one of the `pile`.

    `pile` is the pile's files, after its folder if that is known.
    """
    names = {line: _possible_names(written) for line, written in rows["path"].items()}
    found = _find_beside(listed_in, names)
    if pile and len(found) < len(names):
        found |= _Pile(pile).find(listed_in, rows, names, found)
    _refuse_two_names_for_one_upload(listed_in, names, found)
    files = {line: found.get(line) or listed_in.parent / names[line][-1] for line in names}
    needed = rows[rows["mark"] != "skip"] if "mark" in rows else rows
    if missing := [line for line in needed.index if line not in found]:
        line = missing[0]
        fault = (
            f"{listed_in}, line {line}: there is no file {files[line]} ({len(missing)} of "
            f"{len(needed)} are missing; {_why_missing(names[line])})"
        )
        if not skip_bad:
            raise FileNotFoundError(f"{fault}. To leave them out, pass --skip-bad (skip_bad=True)")
        warnings.warn(fault, stacklevel=2)
    return list(files.values())


def _possible_names(written: str) -> list[str]:
    """The path as it is written, and then what it stands for if it is Label Studio's."""
    written = written.replace("\\", "/")
    address = _UPLOADED.search(written) or _SERVED.search(written)
    return [written, *map(unquote, address.groups() if address else ())]


def _why_missing(names: list[str]) -> str:
    if _UPLOADED.search(names[0]):
        return "it was uploaded to Label Studio, so put the export beside the images"
    if WEB_ADDRESS.match(names[-1]):
        return f"{names[-1]} is an address, and nothing is downloaded"
    return "paths are relative to the list"


def _find_beside(listed_in: Path, names: dict[int, list[str]]) -> dict[int, Path]:
    # MNIST-M keeps the images of train_labels.txt in train/.
    here = listed_in.parent
    for root in here, here / listed_in.name.split(".")[0].removesuffix("_labels"):
        found = {}
        for line, possible in names.items():
            if file := next(filter(Path.is_file, map(root.joinpath, possible)), None):
                found[line] = file
        if found:
            break
    return found


def _refuse_two_names_for_one_upload(
    listed_in: Path, names: dict[int, list[str]], found: dict[int, Path]
) -> None:
    first_named: dict[Path, str] = {}
    for line, file in sorted(found.items()):
        if upload := _UPLOADED.search(names[line][0]):
            first = first_named.setdefault(file, upload[1])
            if first != upload[1]:
                raise ValueError(
                    f"{listed_in}, line {line}: both {first} and {upload[1]} could be {file}"
                )


class _Pile:
    """Cameras reuse names, so a match must account for a whole path: the list's, or the pile's."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.file_at = {_whole(file): file for file in files}
        folders = {posixpath.dirname(place) for place in self.file_at}
        root = posixpath.commonpath(list(self.file_at))
        if len(folders) == 1:  # it may be all that is left of several, so its name counts too
            root = posixpath.dirname(folders.pop())
        self.inside = {place.removeprefix(root).lstrip("/"): place for place in self.file_at}
        self.named: dict[str, list[str]] = {}
        for place in self.file_at:
            self.named.setdefault(_as_uploaded(posixpath.basename(place)), []).append(place)

    def find(
        self,
        listed_in: Path,
        rows: pd.DataFrame,
        names: dict[int, list[str]],
        found: dict[int, Path],
    ) -> dict[int, Path]:
        """The files of the rows that are not yet `found`."""
        here, folder_columns = listed_in.parent, self._columns_of_folders(rows)
        # Where some paths lead into the pile as they stand, others of their kind are simply gone.
        settled = {
            _is_absolute(names[line][-1])
            for line, file in found.items()
            if _whole(file) in self.file_at
        }
        places, moved, origins = {}, {}, set()
        for line in (line for line in names if line not in found):
            name = posixpath.normpath(as_label(names[line][-1]))
            folder = posixpath.dirname(name)
            if (place := _whole(here / name)) in self.file_at:
                matches = [place]
            elif _UPLOADED.search(names[line][0]):
                matches = self._called(names[line][-2]) or self._called(name)
            elif _is_absolute(name) in settled or (folder and (here / folder).is_dir()):
                continue
            else:
                matches = [] if _is_absolute(name) else self._called(posixpath.basename(name))
                matches = [place for place in matches if place.endswith(f"/{name}")]
            for column in () if folder else folder_columns:
                matches = [place for place in matches if f"/{rows.at[line, column]}/" in place]
            if len(matches) > 1:
                raise ValueError(
                    f"{listed_in}, line {line}: {name} could be {matches[0]} or {matches[1]}; "
                    "give its path"
                )
            if matches:
                places[line] = matches[0]
                origins |= {""} if folder else set()
            elif move := self._moved(name, here):
                origins.add(move[0])
                moved[line] = move[1]
        if len(origins) == 1:  # a pile moves as a whole
            places |= moved
        return {line: self.file_at[place] for line, place in places.items()}

    def _called(self, name: str) -> list[str]:
        return self.named.get(_as_uploaded(name), [])

    def _moved(self, name: str, here: Path) -> tuple[str, str] | None:
        """The folder that the pile would have had, which must be gone, and the file's place now."""
        for slash in re.finditer("/", name):
            origin, inside = name[: slash.end()], name[slash.end() :]
            if inside in self.inside and not (here / origin).is_dir():
                return origin, self.inside[inside]
        return None

    def _columns_of_folders(self, rows: pd.DataFrame) -> list[str]:
        """Such as `camera`, if its cells name folders of the pile. Numbers do so by chance."""
        folders = {name for place in self.inside for name in place.split("/")[:-1]}
        notes = rows.drop(columns=_CLASS_COLUMNS, errors="ignore")
        is_folder = notes.isin([name for name in folders if not name.isdecimal()])
        return list(notes.columns[is_folder.any()])


def _whole(file: Path) -> str:
    """Links are not resolved, which would ask the disk about every folder of every file."""
    return posixpath.normpath(as_label(file.absolute().as_posix()))


def _is_absolute(name: str) -> bool:
    return name.startswith("/") or name[1:3] == ":/"


def _as_uploaded(name: str) -> str:
    """An upload turns spaces into underscores, and drops other punctuation."""
    return re.sub(r"[^-\w.]", "", as_label(name).replace(" ", "_"))

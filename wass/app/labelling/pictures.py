"""The pile's files, by number, and which of them a row of the labels file is about."""

import os
from functools import cached_property
from pathlib import Path

from wass.app.io.images import BadImageError, digest
from wass.app.labelling.labels_file import Key

_HASH_DIGITS = 16


class Pictures:
    """`home` is the real folder of the labels file. Only the files that are asked for are read."""

    def __init__(self, paths: list[str], home: Path) -> None:
        self.home = home
        self.paths = [_without_dots(path) for path in paths]
        self._numbers = {path: number for number, path in enumerate(self.paths)}
        if len(self._numbers) < len(paths):
            twice = next(path for n, path in enumerate(self.paths) if self._numbers[path] != n)
            raise ValueError(f"the pile lists {twice} twice")
        self._hashes: dict[int, str] = {}
        self._copies: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self.paths)

    def folders(self) -> set[str]:
        return {os.path.split(path)[0] for path in self.paths}

    def name(self, number: int) -> str:
        return _spelt(Path(self.paths[number]).name)

    def key(self, number: int) -> Key:
        relative = Path(os.path.relpath(self.paths[number], self.home)).as_posix()
        return Key(_spelt(relative), self.hash(number))

    def hash(self, number: int) -> str:
        """Empty if the file cannot be read."""
        if number not in self._hashes:
            try:
                self.note_hash(number, digest(Path(self.paths[number])).hex())
            except BadImageError:
                self._hashes[number] = ""
        return self._hashes[number]

    def note_hash(self, number: int, digits: str) -> None:
        # The prefix keeps a spreadsheet from reading 1234e567 as a number.
        if number not in self._hashes:
            self._hashes[number] = f"sha256:{digits[:_HASH_DIGITS]}"
            self._copies.setdefault(self._hashes[number], []).append(number)

    def find(self, keys: list[Key]) -> dict[int, Key]:
        """Each row's picture: the one at its path, or else one elsewhere with the same content.

        A picture that has been moved is found by its name. One that has been renamed is found
        once it has been embedded. Another picture at the row's path never gets its label.
        """
        found = {}
        for key in keys:
            number = self._numbers.get(os.path.normpath(self.home / key.path))
            if number is not None and self.hash(number) in (key.hash or self.hash(number), ""):
                found[number] = key
        in_place = set(found.values())
        for key in keys:
            if key.hash and key not in in_place:
                for namesake in self._namesakes.get(key.path.rpartition("/")[2], ()):
                    self.hash(namesake)
                free = [n for n in self._copies.get(key.hash, ()) if n not in found]
                if free:
                    found[max(free, key=lambda n: _common_end(self.paths[n], key.path))] = key
        return found

    @cached_property
    def _namesakes(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number in range(len(self)):
            numbers.setdefault(self.name(number), []).append(number)
        return numbers


def _without_dots(path: str) -> str:
    """Absolute. Links are followed only where a `..` depends on them, so names stay the user's."""
    if ".." in path:
        folder, name = os.path.split(path)
        path = str(Path(folder).resolve() / name)
    return os.path.abspath(path)  # noqa: PTH100


def _spelt(name: str) -> str:
    """Bytes that are no UTF-8 are spelt out. The hash then finds the file."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _common_end(first: str, second: str) -> int:
    return len(os.path.commonprefix([first[::-1], second[::-1]]))

"""Where wass keeps things outside the checkout, how it writes a file, and how it knows one."""

import os
import platform
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import platformdirs

_HIDDEN = ".wass"


def data_dir() -> Path:
    """The folder of data sets and hand-supplied backbone weights."""
    return Path(os.environ.get("WASS_DATA") or platformdirs.user_data_dir("wass")).absolute()


def cache_dir() -> Path:
    """The folder of everything that can be recomputed: features and finished runs."""
    return Path(os.environ.get("WASS_CACHE") or platformdirs.user_cache_dir("wass")).absolute()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    A failure to write is reported under `path`, the only name that the user knows.
    """
    path = Path(path)
    scratch = path.with_name(scratch_name(_HIDDEN) + path.suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for left in abandoned(path.parent, _HIDDEN):
            with suppress(OSError):
                left.unlink()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename and Path(str(error.filename)) not in (scratch, *path.parents):
            raise
        if error.errno is None:
            raise OSError(f"cannot write {path}: {error}") from error
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def scratch_name(stem: str) -> str:
    """A new name that tells which process of which machine is writing under it."""
    return f"{stem}-{platform.node()}-{os.getpid()}-{uuid.uuid4().hex}"


def abandoned(folder: Path, stem: str) -> list[Path]:
    """What this machine's writers left under such names when they were killed."""
    if os.name != "posix":  # elsewhere, signal 0 is no harmless question
        return []
    prefix, found = f"{stem}-{platform.node()}-", []
    for scratch in folder.glob(f"{prefix}*"):
        with suppress(OSError, ValueError):
            writer, _ = scratch.name.removeprefix(prefix).split("-", 1)
            try:
                os.kill(int(writer), 0)
            except ProcessLookupError:
                found.append(scratch)
    return found


def places_of(paths: Iterable[str | os.PathLike]) -> list[Path]:
    """One spelling for each file's path. A file that is a link stays itself, and keeps its name."""
    resolved = cache(Path.resolve)
    return [resolved(path.parent) / path.name for path in map(Path, paths)]


def rows_of_files(files: Sequence[str | os.PathLike], paths: Iterable[str]) -> list[int | None]:
    """Where each of a few files is among many paths, however it is spelt, or None.

    To resolve a path asks the disk, so that is done only for those that might match.
    """
    row_of = {path: row for row, path in enumerate(paths)}
    names = {Path(file).name for file in files if os.fspath(file) not in row_of}
    namesakes = [path for path in row_of if names and Path(path).name in names]
    path_at = dict(zip(places_of(namesakes), namesakes, strict=True))
    return [
        row_of.get(os.fspath(file), row_of.get(path_at.get(place, "")))
        for file, place in zip(files, places_of(files), strict=True)
    ]

"""Where wass keeps things outside the checkout, and how it writes a file."""

import os
import platform
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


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
    prefix = f".wass-{platform.node()}-"
    scratch = path.with_name(f"{prefix}{os.getpid()}-{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, prefix)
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


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Delete the scratch files of this machine's writers that were killed."""
    if os.name != "posix":  # elsewhere, signal 0 is no harmless question
        return
    for scratch in folder.glob(f"{prefix}*"):
        with suppress(OSError, ValueError):
            writer, _ = scratch.name.removeprefix(prefix).split("-", 1)
            try:
                os.kill(int(writer), 0)
            except ProcessLookupError:
                scratch.unlink()

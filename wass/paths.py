"""Where wass keeps things outside the checkout, and how it writes a file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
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
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)

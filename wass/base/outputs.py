"""The one rule for users' outputs: each replaces only an untouched file of its own kind.

Nobody edits a model or features by hand, so their header tells. Any other file may have been typed
in, anywhere, so the cache keeps a receipt for what wass wrote: an empty file named by its hash.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wass.base.files import archive_kind
from wass.base.paths import cache_dir, replacing

_ARCHIVES = {"model": ("model", "shift model"), "features": ("features",)}


def check_replaceable(path: str | Path, kind: str) -> None:
    """Refuse a file that may hold somebody's work. `kind` is a word such as "model" or "sheet"."""
    path = Path(path)
    if not path.is_file() or not path.stat().st_size:
        return
    if kind in _ARCHIVES:
        is_ours = archive_kind(path) in _ARCHIVES[kind]
    else:
        is_ours = _receipt(path, kind).exists()
    if not is_ours:
        raise FileExistsError(
            f"{path} is no untouched {kind} file from wass, and may hold labels or other work; "
            "choose another name, or delete it"
        )


@contextmanager
def writing(path: str | Path, kind: str, replaceable: bool = True) -> Iterator[Path]:
    """As `replacing`, under the rule. What holds a user's labels is not `replaceable` later."""
    check_replaceable(path, kind)
    with replacing(path) as scratch:
        yield scratch
        if replaceable and kind not in _ARCHIVES:
            receipt = _receipt(scratch, kind)
            with suppress(OSError):  # without a receipt, the file is only safer
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()


def _receipt(path: Path, kind: str) -> Path:
    with path.open("rb") as file:
        return cache_dir() / "written" / f"{kind}-{hashlib.file_digest(file, 'sha256').hexdigest()}"

"""Users' own code: functions named as `module:function`, and the modules beside a grid."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"\w+(\.\w+)*:\w+", name) is not None


def load_plugin(name: str) -> Callable[..., Any]:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"cannot import {name!r}: {error}") from error


@contextmanager
def inside(folder: Path, project: Path | None = None) -> Iterator[None]:
    """Import as a kernel in `folder` does. Then forget its modules: each grid has its own."""
    path, known = sys.path[:], set(sys.modules)
    sys.path[:] = [str(folder), *path, str(project or folder)]
    invalidate_caches()
    own = {entry.stem for entry in folder.iterdir()} - known
    try:
        yield
    finally:
        sys.path[:] = path
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            if Path(getattr(sys.modules[name], "__file__", None) or "/").is_relative_to(folder):
                del sys.modules[name]

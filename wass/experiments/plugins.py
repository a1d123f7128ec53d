"""Users' own functions, named in a grid as `module:function`."""

import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"[\w.]+:\w+", name) is not None


def load_plugin(name: str) -> Callable[..., Any]:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {name!r}: {error}") from error


def plugin_digest(name: str) -> str:
    """A hash of the file that defines the function, so that editing it reruns what used it."""
    return hashlib.sha256(Path(inspect.getfile(load_plugin(name))).read_bytes()).hexdigest()

"""A package's names, imported on first use, so that nobody waits for torch without needing it."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any


def on_first_use(package: str, homes: Mapping[str, Sequence[str]]) -> Callable[[str], Any]:
    """The package's `__getattr__`. `homes` has the names that each module of wass supplies."""

    def find(name: str) -> Any:
        if name in homes:
            return import_module(f"wass.{name}")
        for module, names in homes.items():
            if name in names:
                return getattr(import_module(f"wass.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find

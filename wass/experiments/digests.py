"""Hashes of the code that a run uses: its text, less comments and layout, or else its version."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from wass.experiments.plugins import is_plugin

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("wass", "numpy", "scipy", "torch", "timm", "scikit-learn", "pot")
_distributions, _version = cache(packages_distributions), cache(version)


def hash_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:12]


def package_digest() -> str:
    """Of wass and the libraries that it computes with. Its commands only parse and print."""
    files = sorted(set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("cli/*.py")))
    return hash_of([_meaning(file.read_bytes()) for file in files], [*map(_version, LIBRARIES)])


def code_digest(code: str) -> str:
    """Of `code`, and of the modules that it imports or names as plug-ins, however deep."""
    found, waiting = {}, list(_modules_named(parse(code), ""))
    while waiting:
        top, *below = waiting.pop().split(".")
        if top in ("wass", "__main__", *sys.stdlib_module_names):
            continue
        for name, file in _files(top, below):
            if {"site-packages", "dist-packages"} & set(file.parts):
                found[top] = str(sorted(map(_version, _distributions().get(top, []))))
            elif name not in found:
                found[name] = _meaning(source := file.read_bytes(), str(file))
                package = name if file.stem == "__init__" else name.rpartition(".")[0]
                waiting += _modules_named(parse(source, str(file)), package)
    return hash_of(_meaning(code), sorted(found.items()))


@cache
def parse(source: str | bytes, file: str = "<notebook>") -> ast.Module:
    """The syntax tree without its docstrings. It holds no comments either."""
    tree = ast.parse(source, file)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_docstring(line)] or [ast.Pass()]
    return tree


@cache
def _meaning(source: str | bytes, file: str = "<notebook>") -> str:
    return ast.dump(parse(source, file))


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _modules_named(tree: ast.AST, package: str) -> Iterator[str]:
    depth = len(package.split(".")) if package else 0  # how far a relative import can reach
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= depth:
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and is_plugin(text := str(node.value)):
            yield text.partition(":")[0]


def _files(top: str, below: list[str]) -> Iterator[tuple[str, Path]]:
    """The sources of a module and of the packages above it, found without running them."""
    if (spec := find_spec(top)) is None:
        return
    if str(spec.origin).endswith(".py"):
        yield top, Path(str(spec.origin))
    for folder in spec.submodule_search_locations or ():
        for depth in range(1, len(below) + 1):
            place = Path(folder, *below[:depth])
            for file in filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py"))):
                yield ".".join([top, *below[:depth]]), file

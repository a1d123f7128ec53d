"""Rows that outlive their run, so that a new method or seed computes only what is new."""

import ast
import hashlib
import json
import linecache
import os
import pickle
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, wraps
from inspect import unwrap
from pathlib import Path
from symtable import SymbolTable, symtable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from wass.base.paths import replacing
from wass.data.splits import Corpus
from wass.experiments.digests import code_digest, parse

RUN = "WASS_RUN"  # the variable through which a worker describes the run to its kernel
_CACHED = type(cache(len))


def remembered(regardless_of: Collection[str] = ()) -> Callable[[Callable], Callable]:
    """Under `wass run`, keep what a notebook's function returns: rows, or any JSON value.

    A call is made again only if something changes: its arguments, the notebook's variables that it
    reads, the code, or a parameter of the run. `regardless_of` names the parameters that only
    choose which calls are made, such as a list of methods. The function must seed itself.
    """

    def decorate(function: Callable) -> Callable:
        if RUN not in os.environ:
            return function
        run = json.loads(os.environ[RUN])
        parameters = {k: v for k, v in run["parameters"].items() if k not in regardless_of}

        @wraps(function)
        def recall(*arguments: Any, **named: Any) -> Any:
            try:
                key = _fingerprint(function, arguments, named, sorted(parameters.items()))
            except (
                pickle.PicklingError,
                TypeError,
                ValueError,
                SyntaxError,
                RecursionError,
            ) as error:
                warnings.warn(f"this call cannot be remembered: {error}", stacklevel=2)
                return function(*arguments, **named)
            file, kept = Path(run["remembered"], f"{key}.json"), None
            with suppress(FileNotFoundError, ValueError):  # a damaged row is computed again
                kept = None if run["rerun"] else json.loads(file.read_bytes())
            if kept is None:
                kept = {"value": function(*arguments, **named), "origin": run["origin"]}
                text = json.dumps(kept, default=lambda array: array.tolist())
                with replacing(file) as scratch:
                    scratch.write_text(text)
                return json.loads(text)["value"]
            with Path(run["reused"]).open("a") as reused:
                print(json.dumps(kept["origin"]), file=reused)
            return kept["value"]

        return recall

    return decorate


def _fingerprint(*values: Any) -> str:
    hasher = hashlib.sha256()
    _Describer(SimpleNamespace(write=hasher.update)).dump(values)
    return hasher.hexdigest()[:32]


class _Describer(pickle.Pickler):
    """Walks a value as pickle does, but describes code by its text. Nothing is unpickled."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, protocol=5)
        self.fast = True  # no memo: equal values must hash alike, whichever are the same object
        self.met: list[Any] = []

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, Corpus):
            return _corpus_fingerprint(value)
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, ModuleType):
            return _module_digest(value.__name__)
        if isinstance(value, _CACHED):
            return [value.__wrapped__]
        if not isinstance(value, FunctionType | type):
            return None
        if value in self.met:
            return self.met.index(value)
        self.met.append(value)
        return value.__qualname__, _module_digest(value.__module__), _parts(value)


def _parts(value: FunctionType | type) -> list[Any]:
    """What a function or class depends on, beside its module."""
    if isinstance(value, type):
        members = vars(value).values() if value.__module__ == "__main__" else ()
        return [f for f in members if isinstance(f, FunctionType) and _texts(unwrap(f))]
    if value.__globals__ is globals():  # one remembered function that calls another
        return [vars(value)["__wrapped__"]]
    texts, held = _texts(value), [cell.cell_contents for cell in value.__closure__ or ()]
    parts = [texts, held, value.__defaults__, value.__kwdefaults__]
    if len(texts) > 1:  # lambdas that share a line differ in their columns
        parts.append([columns for _, _, *columns in value.__code__.co_positions()])
    if value.__globals__["__name__"] == "__main__":
        if not texts:
            raise ValueError(f"the source of {value.__qualname__} cannot be found")
        scopes = symtable("\n".join(texts), "<notebook>", "exec").get_children()
        names = set().union(*map(_globals_read, scopes)) - set(value.__code__.co_freevars)
        parts.append({n: value.__globals__[n] for n in sorted(names & set(value.__globals__))})
    return parts


def _texts(function: FunctionType) -> list[str]:
    """The definitions that begin on the function's first line, in its file or its cell."""
    code = function.__code__
    return [
        ast.unparse(node)
        for node in ast.walk(parse("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
    ]


def _globals_read(scope: SymbolTable) -> set[str]:
    names = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
    return names.union(*map(_globals_read, scope.get_children()))


@cache
def _module_digest(name: str) -> str:
    return code_digest(f"['{name}:as_a_plugin']")


@cache
def _corpus_fingerprint(corpus: Corpus) -> str:
    return _fingerprint(vars(corpus))

"""Rows that outlive their run, so that a new method or seed computes only what is new."""

import dis
import hashlib
import json
import os
import pickle
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from wass.base.paths import replacing
from wass.data.splits import Corpus
from wass.experiments.digests import code_digest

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
            except (pickle.PicklingError, TypeError, ValueError, RecursionError) as error:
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
    """Walks a value as pickle does, but describes code by what it does. Nothing is unpickled."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, protocol=5)
        self.fast = True  # no memo: equal values must hash alike, whichever are the same object
        self.met: list[Any] = []

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, Corpus):
            return _corpus_fingerprint(value)
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, CodeType):
            steps = [(step.opname, step.argval) for step in dis.get_instructions(value)]
            return value.co_varnames, steps, [c for c in value.co_consts if isinstance(c, tuple)]
        if isinstance(value, ModuleType):
            return _module_digest(value.__name__)
        if isinstance(value, _CACHED):
            return [value.__wrapped__]
        if not isinstance(value, FunctionType | type):
            return None
        home = value.__module__, value.__qualname__
        if value in self.met:
            return home, self.met.index(value)
        self.met.append(value)
        if isinstance(value, type):
            own = vars(value).values() if home[0] == "__main__" else ()
            return home, _module_digest(home[0]), [f for f in own if isinstance(f, FunctionType)]
        if value.__globals__ is globals():  # one remembered function that calls another
            return [vars(value)["__wrapped__"]]
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        if value.__globals__["__name__"] != "__main__":
            return home, _module_digest(home[0]), value.__code__, held, value.__defaults__
        names = sorted(_globals_read(value.__code__) & set(value.__globals__))
        read = {name: value.__globals__[name] for name in names}
        return value.__code__, value.__defaults__, value.__kwdefaults__, held, read


def _globals_read(code: CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return names.union(*(_globals_read(c) for c in code.co_consts if isinstance(c, CodeType)))


@cache
def _module_digest(name: str) -> str:
    return name if name == "__main__" else code_digest(f"['{name}:as_a_plugin']")


@cache
def _corpus_fingerprint(corpus: Corpus) -> str:
    return _fingerprint(vars(corpus))

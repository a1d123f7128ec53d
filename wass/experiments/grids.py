"""A YAML grid, checked and expanded into notebook runs."""

import ast
import difflib
import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import jupytext
import yaml

from notebooks.lab.trials import Protocol
from wass.data.splits import parse_classes, random_triples
from wass.embedding.spec import DEFAULT_MODEL
from wass.experiments.corpora import CPU_SUBSAMPLE, DataRequest, PlannedCorpus, locate
from wass.experiments.plugins import is_plugin, plugin_digest

PROFILES = ("demo", "cpu", "paper")
_KEYS = ("notebook", "profile", "backbone", "parameters", "each", "datasets", "profiles")
_SUPPLIED = ("dataset", "target_classes", "features", "output")
# Code that no experiment computes with. (`make bench` always reruns.)
_NOT_METHOD = (
    "benchmarks",
    "theory.py",
    "figures",
    "cli",
    "report",
    "grids.py",
    "runner.py",
    "results.py",
    "statistics.py",
)


@dataclass(frozen=True)
class Run:
    """One execution of a notebook. `key` changes whenever its result might."""

    experiment: str
    label: str
    notebook: str
    folder: Path
    parameters: dict[str, Any]
    corpus: PlannedCorpus | None
    key: str

    @property
    def name(self) -> str:
        return f"{self.experiment}: {self.label}" if self.label else self.experiment


class Grid:
    """Reading a grid checks all that can be checked without its data."""

    def __init__(self, path: Path, profile: str | None = None) -> None:
        self.path, self.name, self.folder = path, path.stem, path.resolve().parent
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))  # for `module:function` beside the grid
        try:
            self._read(yaml.safe_load(path.read_bytes()), profile)
        except (ValueError, yaml.YAMLError) as error:
            raise ValueError(f"{path}: {' '.join(str(error).split())}") from error

    def runs(self, plan: Callable[[DataRequest], PlannedCorpus]) -> list[Run]:
        runs, code = [], _method_code()
        for label, parameters, corpus in self._splits(plan):
            for values in product(*self._each.values()):
                own = parameters | dict(zip(self._each, values, strict=True))
                plugins = [plugin_digest(text) for text in _methods_named(own) if is_plugin(text)]
                inputs = [own, self._notebook, corpus and corpus.identity, plugins, code]
                key = hashlib.sha256(json.dumps(inputs, default=str).encode()).hexdigest()[:12]
                title = " ".join([label, *map(str, values)]).strip()
                runs.append(Run(self.name, title, self._notebook, self.folder, own, corpus, key))
        if len({run.key for run in runs}) < len(runs):
            raise ValueError(f"{self.path} lists a run twice")
        return runs

    def _read(self, content: Any, profile: str | None) -> None:
        check_keys(content, _KEYS, "key")
        self.profile = profile or content.get("profile", "cpu")
        check_keys({self.profile: None}, PROFILES, "profile")
        for overrides in check_keys(content.get("profiles", {}), PROFILES, "profile").values():
            check_keys(overrides, ("parameters", "datasets", "each", "backbone"), "key")
        overrides = content.get("profiles", {}).get(self.profile, {})
        parameters = content.get("parameters", {}), overrides.get("parameters", {})
        content = content | overrides
        if "notebook" not in content:
            raise ValueError("it must name a `notebook`")
        self._notebook = (self.folder / content["notebook"]).read_text(encoding="utf-8-sig")
        declared = declared_parameters(self._notebook)
        self._settable = [name for name in declared if name not in _SUPPLIED]
        self._parameters = _merge(*(self._checked(part) for part in parameters))
        self._each = check_keys(content.get("each", {}), self._settable, "parameter")
        if not all(isinstance(values, list) and values for values in self._each.values()):
            raise ValueError("`each` must give a list of values for every parameter")
        for name, values in self._each.items():
            for value in values:
                self._checked({name: value})
        backbone = check_keys(content.get("backbone", {}), ("model", "size"), "backbone key")
        datasets = content.get("datasets", {})
        needed = ("dataset", "features", "output") if datasets else ("output",)
        self._is_split = "target_classes" in declared
        if missing := [name for name in needed if name not in declared]:
            raise ValueError(f"the notebook's parameters cell must define {', '.join(missing)}")
        self.datasets = {}
        for name, entry in check_keys(datasets, None, "data set").items():
            entry = {"splits": entry} if isinstance(entry, list) else entry or {}
            keys = ("splits", "random", "seed", "exclude", "per_class", "parameters")
            check_keys(entry, keys, "data set key")
            has_splits = bool(entry.get("splits") or entry.get("random"))
            if self._is_split and not has_splits:
                raise ValueError(f"{name} needs `splits` or `random`")
            if has_splits and not self._is_split:
                raise ValueError("the notebook's parameters cell must define target_classes")
            self._checked(entry.get("parameters", {}))
            kept = None if self.profile == "paper" else CPU_SUBSAMPLE.get(name)
            model, size = backbone.get("model", DEFAULT_MODEL), backbone.get("size")
            request = DataRequest(
                locate(name, self.folder), entry.get("per_class", kept), model, size
            )
            self.datasets[name] = request, entry

    def _checked(self, parameters: Any) -> dict[str, Any]:
        check_keys(parameters, self._settable, "parameter")
        variants = check_keys(parameters.get("variants", {}), None, "variant")
        for options in (parameters.get("protocol", {}), *variants.values()):
            Protocol.from_options(check_keys(options, None, "option"))
        return parameters

    def _splits(
        self, plan: Callable[[DataRequest], PlannedCorpus]
    ) -> Iterator[tuple[str, dict[str, Any], PlannedCorpus | None]]:
        if not self.datasets:
            yield "", self._parameters, None
        for name, (request, entry) in self.datasets.items():
            corpus = plan(request)
            own = _merge(self._parameters, entry.get("parameters", {})) | {"dataset": name}
            if not self._is_split:
                yield name, own, corpus
            outline, splits = corpus.outline, list(entry.get("splits", []))
            if count := entry.get("random"):
                shape = len(outline.classes), len(outline.domains), outline.groups
                splits += random_triples(
                    *shape, count, entry.get("seed", 0), entry.get("exclude", [])
                )
            for split in splits:
                text = " ".join(map(str, split)) if isinstance(split, list) else split
                parse_classes(text, len(outline.names))
                yield f"{name} {text}", own | {"target_classes": text}, corpus


def check_keys(mapping: Any, known: Iterable[str] | None, what: str) -> dict[str, Any]:
    if not isinstance(mapping, dict):
        raise ValueError(f"expected `{what}: value` pairs, got {mapping!r}")
    names = list(mapping if known is None else known)
    for key in mapping:
        if key not in names:
            close = difflib.get_close_matches(str(key), names, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(names)}"
            raise ValueError(f"unknown {what} {key!r}; {hint}")
    return mapping


def declared_parameters(notebook: str) -> list[str]:
    """The names that the `parameters` cell assigns. papermill's own reading misses some."""
    cells = jupytext.reads(notebook, "py:percent").cells
    code = "\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", []))
    nodes = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    return [node.id for node in nodes if isinstance(node.ctx, ast.Store)]


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both else value
    return merged


def _methods_named(parameters: Mapping[str, Any]) -> Iterator[str]:
    """The names in every `methods` list, however deep."""
    for name, value in parameters.items():
        if isinstance(value, dict):
            yield from _methods_named(value)
        elif name == "methods":
            yield from value


def _method_code() -> str:
    package = Path(__file__).parents[1]
    hasher = hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        if not set(path.relative_to(package).parts) & set(_NOT_METHOD):
            hasher.update(path.read_bytes())
    return hasher.hexdigest()

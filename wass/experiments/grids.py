"""A YAML grid, checked and expanded into notebook runs."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from wass.base.backbone_spec import FRAMINGS
from wass.base.checks import check_names
from wass.data.splits import class_numbers, random_triples
from wass.experiments.corpora import (
    CPU_SUBSAMPLE,
    FRAMING,
    MODEL,
    DataRequest,
    PlannedCorpus,
    request_for,
)
from wass.experiments.digests import code_digest, hash_of, package_digest
from wass.experiments.notebook import Notebook
from wass.experiments.options import Options, check_type, explain
from wass.experiments.plugins import inside

Profile = Literal["demo", "cpu", "paper"]
Splits = Annotated[list[Any], BeforeValidator(lambda s: [s] if isinstance(s, str) else s)]
Plan = Callable[[DataRequest], PlannedCorpus]


class _Keys(Options):
    _noun: ClassVar[str] = "key"


class BackboneKeys(_Keys):
    model: str = MODEL
    size: PositiveInt | None = None
    framing: Literal[*FRAMINGS] = FRAMING  # type: ignore[valid-type]
    layers: bool = False
    fast: bool = False


class Dataset(_Keys):
    splits: Splits = []
    random: NonNegativeInt = 0
    seed: NonNegativeInt = 0
    exclude: Splits = []
    per_class: PositiveInt | None = None
    parameters: dict[str, Any] = {}


class Settings(_Keys):
    """The keys that a profile may change."""

    parameters: dict[str, Any] = {}
    each: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    backbone: BackboneKeys = BackboneKeys()
    datasets: dict[
        str,
        Annotated[
            Dataset, BeforeValidator(lambda d: {"splits": d} if isinstance(d, list | str) else d)
        ],
    ] = {}


class GridFile(Settings):
    notebook: str
    profile: Profile = "cpu"
    profiles: dict[Profile, Settings] = {}


@dataclass(frozen=True)
class Run:
    """One execution of a notebook. `key` changes whenever its result might.

    `corpora` holds the data under the names of the parameters that receive their files. Runs with
    the same `rows_key` may take each other's remembered rows.
    """

    grid: "Grid"
    label: str
    parameters: dict[str, Any]
    corpora: dict[str, PlannedCorpus]
    key: str
    rows_key: str

    @property
    def name(self) -> str:
        return f"{self.grid.name}: {self.label}" if self.label else self.grid.name


class Grid:
    """Reading a grid checks all that can be checked without its data."""

    def __init__(self, path: Path, profile: str | None = None) -> None:
        self.path, self.name, self.folder = path, path.stem, path.resolve().parent
        try:
            self._read(GridFile.model_validate(_read_yaml(path)), profile)
        except (ValueError, SyntaxError, YAMLError) as error:
            reason = explain(error) if isinstance(error, ValidationError) else str(error)
            raise ValueError(f"{path}: {' '.join(reason.split())}") from error

    def runs(self, plan: Plan) -> list[Run]:
        runs = []
        for name, values, parameters, requests, code in self._cases:
            corpora = {key: plan(data) for key, data in requests.items()}
            data = [corpus.identity for corpus in corpora.values()]
            for split in self._splits(name, corpora):
                own = parameters | ({"target_classes": split} if split else {})
                label = " ".join(filter(None, [name, split, *map(str, values)]))
                key = hash_of(own, data, code, self._shared_code)
                runs.append(Run(self, label, own, corpora, key, hash_of(data, self._shared_code)))
        if len({run.key for run in runs}) < len(runs):
            raise ValueError(f"{self.path} lists a run twice")
        return runs

    def _read(self, file: GridFile, profile: str | None) -> None:
        self.profile = profile or file.profile
        check_names([self.profile], get_args(Profile), "profile")
        changes = file.profiles.get(self.profile, Settings())  # type: ignore[call-overload]
        self.settings = file.model_copy(
            update={key: getattr(changes, key) for key in changes.model_fields_set}
        )
        self.notebook = Notebook(self.folder / file.notebook)
        self._check_declarations()
        common = _merge(self._checked(file.parameters), self._checked(changes.parameters))
        if "backbone" in self.settings.model_fields_set & set(self.notebook.parameters):
            # A notebook that passes these on as arguments need not know of fast mode.
            unasked = {"fast"} - self.settings.backbone.model_fields_set
            common["backbone"] = self.settings.backbone.model_dump(exclude=unasked)
        each = [[self._checked({k: v}) for v in values] for k, values in self.settings.each.items()]
        self._cases = []
        with inside(self.folder, self.notebook.project), chdir(self.folder):
            code = code_digest(self.notebook.code())
            self._shared_code = package_digest(), code_digest(self.notebook.code(True))
            datasets = self.settings.datasets or {"": Dataset()}
            for (name, entry), choices in product(datasets.items(), product(*each)):
                chosen = {key: value for choice in choices for key, value in choice.items()}
                own = _merge(common, self._checked(entry.parameters)) | chosen
                own |= {"dataset": name} if name else {}
                requests = self._requests(name, own)
                self.notebook.check(own)
                plugins = code_digest(f"parameters = {own!r}")
                self._cases.append((name, chosen.values(), own, requests, [code, plugins]))

    def _check_declarations(self) -> None:
        declared, datasets = self.notebook.parameters, self.settings.datasets
        needed = ["dataset", "features", "output"] if datasets else ["output"]
        for name, entry in datasets.items():
            if entry.splits or entry.random:
                needed.append("target_classes")
            elif "target_classes" in declared:
                raise ValueError(f"{name} needs `splits` or `random`")
        if missing := [name for name in dict.fromkeys(needed) if name not in declared]:
            raise ValueError(f"the notebook's parameters cell must define {', '.join(missing)}")
        self._settable = [name for name in declared if name not in needed]

    def _checked(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        check_names(parameters, self._settable, "parameter")
        for name, value in parameters.items():
            check_type(name, value, self.notebook.annotation(name))
        return dict(parameters)

    def per_class(self, name: str) -> int | None:
        entry = self.settings.datasets.get(name, Dataset())
        usual = None if self.profile == "paper" else CPU_SUBSAMPLE.get(name)
        return entry.per_class if "per_class" in entry.model_fields_set else usual

    def _requests(self, name: str, parameters: Mapping[str, Any]) -> dict[str, DataRequest]:
        """The run's data set, and one for each pair of parameters `x_dataset` and `x_features`."""
        names = {"features": name} if name else {}
        for file in self.notebook.parameters:
            pair = f"{file.removesuffix('_features')}_dataset"
            if file.endswith("_features") and pair in self.notebook.parameters:
                names[file] = parameters.get(pair) or self.notebook.default(pair)
        backbone = self.settings.backbone.model_dump()
        return {
            file: request_for(own, self.folder, self.per_class(own), **backbone)
            for file, own in names.items()
            if own
        }

    def _splits(self, name: str, corpora: Mapping[str, PlannedCorpus]) -> Iterator[str]:
        """Each split as class numbers; or a single "" for a notebook that takes none."""
        entry = self.settings.datasets.get(name, Dataset())
        if not (entry.splits or entry.random):
            yield ""
            return
        outline = corpora["features"].outline
        try:
            yield from _as_numbers(entry.splits, outline.names.tolist())
            if entry.random:
                shape = len(outline.classes), len(outline.domains), outline.groups
                excluded = _as_numbers(entry.exclude, outline.names.tolist())
                yield from random_triples(*shape, entry.random, entry.seed, excluded)
        except ValueError as error:
            raise ValueError(f"{self.path}: {name}: {error}") from error


def _read_yaml(path: Path) -> Any:
    yaml = YAML(typ="safe", pure=True)
    if (document := yaml.compose(path)) is None:
        return None
    _keep_spelling(document)
    return yaml.constructor.construct_document(document)


def _keep_spelling(node: Any, is_parameter: bool = False) -> None:
    """Read all but the parameters' values as text, so that the class `007` does not become 7."""
    if isinstance(node, MappingNode):
        for key, value in node.value:
            _keep_spelling(key)
            _keep_spelling(value, is_parameter or key.value in ("parameters", "each"))
    elif isinstance(node, SequenceNode):
        for item in node.value:
            _keep_spelling(item, is_parameter)
    elif is_parameter and not node.style and node.value.lower() in ("yes", "no", "on", "off"):
        # YAML reads these as text, and a notebook would take the text "no" for true.
        line = node.start_mark.line + 1
        raise ValueError(f"line {line}: write true or false, or put {node.value} in quotes")
    elif node.tag.endswith("timestamp") or not (
        is_parameter or node.tag.endswith(("null", "merge"))
    ):
        node.tag = "tag:yaml.org,2002:str"


def _as_numbers(splits: list[Any], names: list[str]) -> list[str]:
    def is_one_class(item: Any) -> bool:
        return not isinstance(item, list) and (item in names or not re.search(r"[\s,]", str(item)))

    if splits and all(map(is_one_class, splits)):
        splits = [splits]  # a split has several classes, so [0, 1, 2] can only be one split
    return [" ".join(map(str, class_numbers(split, names))) for split in splits]


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both else value
    return merged

"""The embedding stage: from a grid's name for a data set to a feature file that workers share."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import read_folder
from wass.app.io.images import digest
from wass.app.io.opening import read_features
from wass.base.checks import as_finite_matrix, check_names, encode_labels
from wass.base.features import Features
from wass.base.files import read_archive
from wass.base.paths import cache_dir
from wass.data.datasets import NAMES, ImageSet, load_dataset, one_domain, superclasses
from wass.data.splits import Corpus
from wass.experiments.plugins import inside, is_plugin, load_plugin

# The paper's backbone and framing: results must not move with the package's defaults.
MODEL, FRAMING = "resnet50.a1_in1k", "crop"
# Images kept of each class in each domain. The `paper` profile and other data sets keep all.
CPU_SUBSAMPLE = {"fashion-mnist": 500, "cifar10": 500, "cifar100": 200, "pacs": 200}
CPU_SUBSAMPLE |= {"office-home": 200, "visda": 200, "digits": 500, "mnist": 1000}
# Data sets that only the book uses. Their loader is in the repository, and not in the package.
_BOOKS = ["pacs", "office31", "office-home", "visda", "office-caltech", "mixed"]
_BOOKS += ["digits", "mnist", "office-caltech-surf", "office-caltech-decaf"]
# Of PACS, Office-31, Office-Caltech and Office-Home, whose tables have labels such as photo/dog.
_DOMAINS = [
    ["art_painting", "cartoon", "photo", "sketch"],
    ["amazon", "dslr", "webcam"],
    ["caltech10", "amazon", "webcam", "dslr"],
    ["Art", "Clipart", "Product", "Real World"],
]


@dataclass(frozen=True)
class DataRequest:
    """A named data set, a `module:function`, or the absolute path of a folder or feature file."""

    name: str
    per_class: int | None = None
    model: str = MODEL
    size: int | None = None
    layers: bool = False
    fast: bool = False
    framing: str = FRAMING
    folder: Path = Path()  # where a plug-in is imported from


@dataclass(frozen=True)
class PlannedCorpus:
    """A data set that has been read and identified, but not yet embedded."""

    outline: Corpus
    identity: str
    backbone: str
    compute: Callable[[], Corpus]

    def path(self, work: Path) -> Path:
        return work / "features" / f"{self.identity}.npz"

    def write(self, work: Path) -> Path:
        if not self.path(work).exists():
            self.compute().save(self.path(work))
        return self.path(work)


def request_for(name: str, folder: Path, per_class: int | None, **backbone: Any) -> DataRequest:
    """Check a grid's name for a data set; a path is taken relative to the grid's `folder`."""
    check_names(backbone, ("model", "size", "framing", "layers", "fast"), "key of backbone")
    request = DataRequest(name, per_class, **backbone)
    if name in _BOOKS:
        _books_loader()  # now, while the notebook's project is on the path
    if name in (names := (*NAMES, *_BOOKS)):
        return request
    if (path := folder / Path(name).expanduser()).exists():
        return replace(request, name=str(path.resolve()))
    if not is_plugin(name):
        check_names([name], names, "data set")
    load_plugin(name)
    return replace(request, folder=folder)


def plan_corpus(request: DataRequest, download: bool = False) -> PlannedCorpus:
    loaded = _load(request, download)
    if isinstance(loaded, Corpus):  # used as it comes, with no backbone
        identity = _identity(loaded, loaded.features.tobytes())
        return PlannedCorpus(loaded, identity, "none", lambda: loaded)
    if isinstance(loaded, ImageSet):
        return _plan_images(loaded.subsample(request.per_class), request)
    corpus = _as_corpus(loaded, request.name)
    content = b"".join(rows.tobytes() for rows in (corpus.features, *corpus.layers))
    identity = _identity(corpus, content)
    return PlannedCorpus(corpus, identity, str(loaded.backbone or "given"), lambda: corpus)


def open_corpus(
    dataset: str, features: str | None = None, backbone: Mapping[str, Any] | None = None
) -> Corpus:
    """For a run's notebook: the file of `features`, or else the data set, embedded here.

    The file is the one that `wass run` prepared, or any labelled feature table. `backbone` is as in
    a grid, with any of `model`, `size`, `framing`, `layers` and `fast`.
    """
    if features is not None:
        loaded = _read_file(Path(features))
        return loaded if isinstance(loaded, Corpus) else _as_corpus(loaded, features)
    request = request_for(dataset, Path.cwd(), CPU_SUBSAMPLE.get(dataset), **(backbone or {}))
    return Corpus.load(plan_corpus(request).write(cache_dir()))


@cache
def _books_loader() -> Callable[..., ImageSet | Corpus]:
    try:
        return load_plugin("notebooks.lab.data.named:load")
    except ValueError as error:
        raise ValueError(f"{error}; put the book's repository on PYTHONPATH") from error


def _load(request: DataRequest, download: bool) -> ImageSet | Features | Corpus:
    name, folder = request.name, request.folder.resolve()
    if name in _BOOKS:
        return _books_loader()(name, request.per_class, download)
    if name in NAMES:
        return load_dataset(name, download)
    if is_plugin(name):
        with inside(folder):
            items, labels = load_plugin(name)()
        # Pictures of unequal sizes make no array, so the first item speaks for all.
        if np.ndim(items[:1] if isinstance(items, list | tuple) else items) == 2:
            return Features(items, labels)
        pictures = [Path(item) if isinstance(item, str) else item for item in items]
    elif Path(name).is_file():
        return _read_file(Path(name))
    else:
        pictures, labels = read_folder(name)
    classes, codes = encode_labels(labels, len(pictures), f"the labels of {name}")
    return one_domain(pictures, codes, classes.astype(str).tolist())


def _read_file(path: Path) -> Features | Corpus:
    if path.suffix == ".npz":
        header, arrays = read_archive(path)
        if header.get("kind") == "corpus":
            return Corpus.from_arrays(arrays)
    return read_features(path, ReadingFlags())


def _as_corpus(table: Features, name: str) -> Corpus:
    """A table follows the rules of the data set that its labels show it to be."""
    features = as_finite_matrix(table.features, name)
    found, numbers = encode_labels(table.labels, len(features), f"the labels of {name}")
    classes, domains = found.astype(str), np.array([""])
    heads, _, tails = np.char.partition(classes, "/").T
    known = next((names for names in _DOMAINS if set(heads) <= set(names)), None)
    if known and "" not in tails:
        present = [name for name in known if name in heads]
        classes, domains = np.unique(tails), np.array(present)
        places = len(classes) * np.array([present.index(name) for name in heads])
        numbers = (places + classes.searchsorted(tails))[numbers]
    return Corpus(features, numbers, classes, domains, superclasses(classes), table.layers)


def _plan_images(images: ImageSet, request: DataRequest) -> PlannedCorpus:
    from wass.app.embedding.extract import embed_pictures

    backbone = _backbone(request.model, request.size, request.fast, request.framing)
    domains = list(dict.fromkeys(images.domains.tolist()))
    positions = np.array([domains.index(domain) for domain in images.domains])
    outline = Corpus(
        features=np.empty((len(positions), 0)),
        numbers=positions * len(images.classes) + images.labels,
        classes=np.array(images.classes),
        domains=np.array(domains),
        groups=superclasses(images.classes),
    )
    content = backbone.spec.fingerprint.encode() + b"".join(map(digest, images.pictures))
    if request.layers:
        content += b"layers"

    def embedded() -> Corpus:
        found = embed_pictures(images.pictures, backbone, layers=request.layers)
        return replace(outline, features=found.features, layers=found.layers)

    return PlannedCorpus(outline, _identity(outline, content), str(backbone.spec), embedded)


@cache
def _backbone(model: str, size: int | None, fast: bool, framing: str) -> Any:
    from wass.app.embedding.backbone import Backbone

    return Backbone.pretrained(model, size, fast=fast, framing=framing)


def _identity(outline: Corpus, content: bytes) -> str:
    description = (outline.numbers, outline.names, outline.groups)
    text = repr([part.tolist() for part in description])
    return hashlib.sha256(text.encode() + content).hexdigest()[:24]

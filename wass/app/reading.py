"""`wass.read`, and the reader behind it and the commands: from paths to features in one space."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wass.app.embedding.embed import embed_images
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import list_images
from wass.app.io.opening import Input, open_path
from wass.base.checks import check_widths, column_order, shared_space
from wass.base.features import DEFAULT_MODEL, BackboneSpec, Features
from wass.base.labels import in_collection, nested_otherwise, source_names
from wass.base.text import printable

if TYPE_CHECKING:
    from wass.app.embedding.backbone import Backbone
    from wass.app.models.estimator import Classifier

_LOG = logging.getLogger(__name__)


def read(
    *paths: str | Path,
    like: "Features | Classifier | None" = None,
    sample_for: Features | None = None,
    layers: bool | None = None,
    labelled: bool = False,
    seed: int = 0,
    **flags: Any,
) -> Features:
    """Features from anything that a command takes. Images are embedded, and labels are text.

    Args:
        paths: A folder, an image, a file that lists images, a feature table, or an NPZ or
            ``.npy`` file. Several are joined as a command's sources are, so that ``accordion``
            of ``caltech`` becomes ``"caltech/accordion"``.
        like: :class:`wass.Features` or a fitted model. Images are embedded with its backbone,
            and a table's columns are put in its order.
        sample_for: A target's features. If ``paths`` is a large source of images, only the images
            that the default recipe needs for this target are embedded, with its backbone.
        layers: Keep two early layers too. By default, only if ``like`` has them.
        labelled: Refuse an input that has no labels, and leave out a list's rows that have none.
        seed: Fixes the sample.
        flags: The commands' flags for reading: ``classes``, ``skip_bad``, ``model``, ``size``,
            ``framing``, ``weights``, ``fast`` and ``device``, as in :func:`wass.embed`; and for
            tables ``label_column``, ``columns``, ``delimiter``, ``decimal``, ``skip_rows`` and
            ``encoding``.
    """
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise ValueError("wass.read takes one path or several; wass.embed takes other images")
    if sample_for is not None and not isinstance(sample_for, Features):
        raise ValueError("sample_for must be the target's Features, as wass.read gives them")
    like = sample_for if like is None else like
    reader = Reader(ReadingFlags(**flags))
    if like is not None:
        reader.follow(like)
        if layers is None:
            layers = bool(like.layers) if isinstance(like, Features) else like.layers_used_

    if len(paths) > 1 or sample_for is not None:
        item = reader.open_sources([Path(path) for path in paths])
    else:
        item = reader.open(Path(paths[0]), labelled)
    if item.images and like is not None and not (reader.spec or reader.flags.model):
        raise ValueError("`like` does not say which backbone made it; name that with model=")
    if sample_for is not None and item.table is None:
        target = Input("the target", sample_for.labels, sample_for)
        found, _ = reader.sampled([item, target], bool(layers), seed, device=reader.flags.device)
    else:
        (found,) = reader.features([item], bool(layers))
    found = aligned(found, shared_space(like=like)[1], f"`like` and {item.path}")
    shared_space(**{"`like`": like, str(item.path): found})
    return found


@dataclass
class Reader:
    """Opening is quick and embedding slow, so a command checks its inputs between the two.

    Images are embedded with the backbone of the stored features or model, if there is one.
    """

    flags: ReadingFlags
    spec: BackboneSpec | None = None
    state: Mapping[str, np.ndarray] | None = field(default=None, repr=False)
    _leaves: set[str] = field(default_factory=set, repr=False)
    _unsaid: list[str] = field(default_factory=list, repr=False)

    def follow(self, like: "Features | Classifier") -> None:
        """Embed as these features or this model's were, and name leaf classes as they do."""
        from sklearn.utils.validation import check_is_fitted

        from wass.app.models.estimator import Classifier

        if isinstance(like, Features):
            self.spec, labels = like.backbone, like.labels
        elif isinstance(like, Classifier):
            check_is_fitted(like)
            self.spec, self.state, labels = like.backbone_, like.backbone_state_, like.classes_
        else:
            raise ValueError(f"like must be Features or a fitted model, got {type(like).__name__}")
        if labels is not None:
            self._leaves.update(map(str, labels))

    def open(self, path: Path, labelled: bool = False, pile: Sequence[Path] = ()) -> Input:
        """As `open_path`. Leaf classes keep the names that they had in an earlier folder."""
        item = self._open(path, labelled, pile)
        if self.flags.classes != "leaf" or item.labels is None or not path.is_dir():
            return item
        moved = nested_otherwise(item.labels.tolist(), self._leaves)
        for name, earlier in moved.items():
            warnings.warn(f"the class {name} of {path} is taken to be {earlier}", stacklevel=2)
        labels = [moved.get(label, label) for label in item.labels.tolist()]
        self._leaves.update(labels)
        return replace(item, labels=np.array(labels))

    def _open(self, path: Path, labelled: bool, pile: Sequence[Path] = ()) -> Input:
        item = open_path(path, self.flags, labelled, pile)
        self._unsaid.append(f"Read {path} as {item.read_as}")
        if item.table is not None:
            self.spec = self.spec or item.table.backbone
        return item

    def open_pile(self, path: Path) -> Input:
        """Unlabelled, whatever folders or labels it has."""
        if path.is_dir() and (images := list_images(path)):
            self._unsaid.append(f"Read {path} as a pile of {len(images):,} images")
            return Input(path, None, images=images)
        item = self._open(path, labelled=False)
        table = replace(item.table, labels=None) if item.table else None
        return replace(item, labels=None, table=table)

    def open_labels(self, path: Path, pile: Input | None) -> Input:
        """A labelled input that may name the pile's files. A table then lends it their rows."""
        named = None if pile is None else pile.listing().paths
        files = [] if named is None else [Path(name) for name in named]
        item = self.open(path, labelled=True, pile=files)
        if pile is None or pile.table is None or not item.images:
            return item
        row_of = {file.resolve(): row for row, file in enumerate(files)}
        rows = [row_of.get(image.resolve()) for image in item.images]
        if None in rows:
            return item
        table = replace(pile.table[rows], labels=item.labels, skipped=(), chosen=item.chosen)
        return replace(item, table=table, images=())

    def open_sources(self, paths: Sequence[Path]) -> Input:
        """One labelled input. With several paths, a class is named `source/class`."""
        if len(paths) == 1:
            return self._open(paths[0], labelled=True)
        names = source_names(paths)
        opened = _with_one_order([self._open(path, labelled=True) for path in paths])
        named = sorted(zip(names, opened, strict=True), key=lambda pair: pair[1].table is None)
        labels = np.concatenate([in_collection(name, item.labels) for name, item in named])
        table = None
        if tables := [item.table for item in opened if item.table]:
            table = Features.join(tables)
            table = replace(table, labels=labels[: len(table)])
        images = [image for item in opened for image in item.images]
        return Input(", ".join(map(str, paths)), labels, table, images)

    def features(self, inputs: Sequence[Input], layers: bool = False) -> list[Features]:
        """In one space. What can be checked is checked before any image is embedded."""
        return [self._complete(item, layers) for item in self._checked(inputs)]

    def sampled(
        self, inputs: Sequence[Input], layers: bool, seed: int, **options: Any
    ) -> list[Features]:
        """As `features`, but of the source's images only those that the default recipe needs.

        The source comes first and the target second. See `wass.recipe.sampling`.
        """
        from wass.app.embedding.sampled import embed_sample

        source, *rest = self._checked(inputs)
        others = [self._complete(item, layers) for item in rest]
        reading = self.backbone, layers, self.flags.skip_bad
        return [embed_sample(source, others[0], *reading, seed, **options), *others]

    def _checked(self, inputs: Sequence[Input]) -> list[Input]:
        inputs = _with_one_order(inputs)
        tables = {str(item.path): item.table for item in inputs if item.table}
        if not any(item.images for item in inputs):
            # These flags are for images only.
            self.flags = replace(
                self.flags, model=None, size=None, framing=None, weights=None, fast=False
            )
        elif tables and not (self.spec or self.flags.model):
            raise ValueError(
                "the feature table does not say which backbone made it; to embed the images "
                "alike, name it with --model. If it only lists images, pass --columns path"
            )
        else:
            _check_backbone(self.backbone, tables)
        while self._unsaid:  # only now, so that a refusal stays one line
            _LOG.info(printable(self._unsaid.pop(0)))
        return inputs

    def _complete(self, item: Input, layers: bool) -> Features:
        if item.table and not item.images:
            return item.table
        embedded = embed_images(item, self.backbone, skip_bad=self.flags.skip_bad, layers=layers)
        return Features.join([item.table, embedded]) if item.table else embedded

    @cached_property
    def backbone(self) -> "Backbone":
        from wass.app.embedding.backbone import Backbone

        flags = self.flags
        fast = flags.fast if self.spec is None else self.spec.fast
        if flags.fast and not fast:
            raise ValueError(
                "the saved features or model are exact, and images must be embedded alike; "
                "leave out --fast, or make them again with it"
            )
        framing = (flags.framing or "crop") if self.spec is None else self.spec.framing
        if flags.framing not in (None, framing):
            raise ValueError(
                f"the saved features or model have the framing {framing!r}, and images must be "
                f"embedded alike; leave out --framing {flags.framing}, or make them again with it"
            )
        if self.spec is not None and not (flags.model or flags.size or flags.weights):
            return Backbone.restore(self.spec, self.state, flags.device)
        return Backbone.pretrained(
            flags.model or DEFAULT_MODEL, flags.size, flags.device, flags.weights, fast, framing
        )


def _check_backbone(backbone: "Backbone", tables: Mapping[str, Features]) -> None:
    """Images will give features like the tables'."""
    shared_space(**tables, **{"the images": Features(np.empty(0), backbone=backbone.spec)})
    if tables and not any(table.backbone for table in tables.values()):
        example = backbone(backbone.preprocess(np.zeros((32, 32), np.uint8))[None])
        check_widths(**{name: t.features for name, t in tables.items()}, **{"the images": example})


def _with_one_order(inputs: Sequence[Input]) -> list[Input]:
    """The inputs with their tables' columns in one order, and checked to share a space."""
    ordered = list(inputs)
    named = [
        (item.path, item.table.columns) for item in inputs if item.table and item.table.columns
    ]
    for place, item in enumerate(inputs):
        if named and item.table:
            path, columns = named[0]
            table = aligned(item.table, columns, f"{path} and {item.path}")
            ordered[place] = replace(item, table=table)
    tables = {str(item.path): item.table for item in ordered if item.table}
    shared_space(**tables)
    check_widths(**{name: table.features for name, table in tables.items()})
    return ordered


def aligned(table: Features, columns: Sequence[str] | None, both: str) -> Features:
    """The table with its columns in the given order."""
    if not columns or not table.columns:
        return table
    try:
        order = column_order(columns, table.columns, both)
    except ValueError as error:
        raise ValueError(f"{error}; name them alike, or choose some with --columns") from error
    if order is None:
        return table
    return replace(table, features=table.features[:, order], columns=tuple(columns))

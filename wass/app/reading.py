"""`wass.read`, and `Inputs` behind it and the commands: from paths to features in one space."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wass.app.embedding.embed import embed_images
from wass.app.io.class_names import nested_otherwise, source_names
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import list_images
from wass.app.io.opening import Input, open_path, refuse_unused_label_column, spelt_alike
from wass.base.backbone_spec import BackboneSpec
from wass.base.checks import check_widths, column_order, shared_space
from wass.base.copies import first_copies
from wass.base.features import Features
from wass.base.labels import in_collection, text_labels
from wass.base.paths import places_of, rows_of_files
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
            ``framing``, ``weights``, ``fast`` and ``device``, as in :func:`wass.embed`; for folders
            ``exclude``; and for tables ``label_column``, ``columns``, ``delimiter``, ``decimal``,
            ``skip_rows`` and ``encoding``.
    """
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise ValueError("wass.read takes one path or several; wass.embed takes other images")
    if sample_for is not None and not isinstance(sample_for, Features):
        raise ValueError("sample_for must be the target's Features, as wass.read gives them")
    like = sample_for if like is None else like
    named, reading = [Path(path) for path in paths], ReadingFlags(**flags)
    if len(named) > 1 or sample_for is not None:
        sampling = None if sample_for is None else {"seed": seed, "device": reading.device}
        return Inputs(reading, sample_for, sources=named, like=like).read(layers, sampling).source
    if labelled:
        return Inputs(reading, labels=named, like=like).read(layers).labelled
    return Inputs(reading, named[0], like=like).read(layers).target


class InputFeatures(NamedTuple):
    """The `Features` of each input, or None. `labelled` joins all the rounds of labels."""

    source: Any
    target: Any
    pile: Any
    labelled: Any
    test: Any


class Inputs:
    """A command's inputs. Making this describes them, which is quick; `read` then embeds them.

    Args:
        target: Taken as it is, with labels if it has them.
        sources: Labelled. With several, a class is named `source/class`.
        piles: Unlabelled, whatever folders or labels they have.
        labels: Rounds of labels, which may name the pile's files. An image's last label counts.
        test: Labelled, and may name the pile's files too.
        test_on_checks: Without `test`, take for it the rows of `labels` that are marked as checks.
        like: Features or a fitted model, whose backbone, columns and leaf classes are followed.

    Attributes:
        source, target, pile, test: Each an `Input`, or None.
        rounds: An `Input` for each of `labels`.
    """

    def __init__(
        self,
        flags: ReadingFlags,
        target: Path | Features | None = None,
        *,
        sources: Sequence[Path] = (),
        piles: Sequence[Path] = (),
        labels: Sequence[Path] = (),
        test: Path | None = None,
        test_on_checks: bool = False,
        like: "Features | Classifier | None" = None,
    ) -> None:
        self.flags, self._like = flags, _followed(like)
        self.source: Any = _open_sources(sources, flags) if sources else None
        self.pile: Any = _open_piles(piles, flags) if piles else None
        sheets = [path for path in (*labels, test) if path]
        files = _files_of(self.pile, piles) if sheets and self.pile else []
        named = [open_path(path, flags, labelled=True, pile=files) for path in sheets]
        if isinstance(target, Features):
            named.insert(0, Input("the target", target.labels, target))
        elif target is not None:
            named.insert(0, open_path(target, flags))
        plain = [target] if isinstance(target, Path) else []
        refuse_unused_label_column([*sources, *piles, *sheets, *plain], flags)
        if flags.classes == "leaf":
            named = _with_one_name_for_each_leaf(named, self._like.classes)
        named = spelt_alike(named, self._like.classes)
        self.target: Any = None if target is None else named.pop(0)
        held_out = named.pop() if test else _checks_of(named) if test_on_checks else None
        self.test: Any = held_out and _with_rows_of(self.pile, held_out)
        self.rounds: list[Any] = [_with_rows_of(self.pile, item) for item in named]

    def __iter__(self) -> Iterator[Input]:
        given = self.source, self.target, self.pile, *self.rounds, self.test
        return (item for item in given if item is not None)

    def read(
        self,
        layers: bool | None = None,
        sampling: Mapping[str, Any] | None = None,
        backbone: Any = None,
    ) -> InputFeatures:
        """Features in one space. What can be checked is checked before any image is embedded.

        Args:
            layers: Keep early layers, if every input can have them. By default, as `like` does.
            sampling: A `seed`, and options of `wass.select`. With these, a source of images alone
                is sampled for the pile, or else for the target or the first round of labels.
            backbone: Embeds the images in place of `self.backbone`, and gives the same features.
        """
        inputs = self._checked()
        layers = self._like.layers if layers is None else layers
        layers = layers and all(item.has_layers for item in inputs[:-1] if item)

        def features(item: Input | None) -> Any:
            if item is None or not item.images:
                return item and item.table
            network, skip_bad = backbone or self.backbone, self.flags.skip_bad
            embedded = embed_images(item, network, skip_bad=skip_bad, layers=layers)
            return Features.join([item.table, embedded]) if item.table else embedded

        target, pile, *rounds, test = map(features, inputs[1:])
        if sampling is None or self.source is None or self.source.table:
            source = features(inputs[0])
        else:
            from wass.app.embedding.sampled import embed_sample

            always = [label for part in rounds for label in part.labels.tolist()]
            reading = pile or target or rounds[0], self.backbone, layers, self.flags.skip_bad
            source = embed_sample(self.source, *reading, always=always, **sampling)
        return InputFeatures(source, target, pile, _latest_labels(rounds) if rounds else None, test)

    @cached_property
    def backbone(self) -> "Backbone":
        """That of `like` or of the saved features, if there are any, and otherwise the flags'."""
        from wass.app.embedding.backbone import Backbone

        flags, spec = self.flags, self._saved_backbone
        if spec is None:
            given = flags.model, flags.size, flags.device, flags.weights, flags.fast, flags.framing
            return Backbone.pretrained(*given)
        side = spec.preprocessing["input_size"][-1]
        for flag, differs in {
            f"--size {flags.size}": flags.size not in (None, side),
            f"--framing {flags.framing}": flags.framing not in (None, spec.framing),
            "--fast": flags.fast and not spec.fast,
        }.items():
            if differs:
                raise ValueError(
                    f"the saved features or model come from {spec}, framed by {spec.framing!r}, "
                    f"and images must be embedded alike; leave out {flag}, or make them again"
                )
        if flags.model in (None, spec.model, spec.origin):
            return Backbone.restore(spec, self._like.weights, flags.device, flags.weights)
        model = flags.model  # perhaps another name for the same weights
        named = Backbone.pretrained(
            model, side, flags.device, flags.weights, spec.fast, spec.framing
        )
        shared_space(
            **{"what is saved": _Like(backbone=spec), "the images": _Like(backbone=named.spec)}
        )
        return named

    @property
    def _saved_backbone(self) -> BackboneSpec | None:
        specs = [self._like.backbone, *(item.table.backbone for item in self if item.table)]
        return next(filter(None, specs), None)

    def _checked(self) -> list[Any]:
        """The source, target, pile, rounds and test, with their columns in one order."""
        given = [self.source, self.target, self.pile, *self.rounds, self.test]
        inputs = _with_one_order(given, self._like)
        tables = {str(item.path): item.table for item in inputs if item and item.table}
        if any(item.images for item in self):
            is_unknown = not (self._saved_backbone or self.flags.model)
            if is_unknown and self._like.name:
                raise ValueError(
                    f"{self._like.name} comes from a feature table that does not say which "
                    "backbone made it, so it cannot read images"
                )
            if is_unknown and tables:
                raise ValueError(
                    "the feature table does not say which backbone made it; to embed the images "
                    "alike, name it with --model. If it only lists images, pass --columns path"
                )
            _check_width(self.backbone, tables)
        for item in self:  # only now, so that a refusal stays one line
            if item.read_as:
                _LOG.info(printable(f"Read {item.path} as {item.read_as}"))
        return inputs


class _Like(NamedTuple):
    """What the inputs follow of earlier features, or of a fitted model."""

    name: str = ""
    backbone: BackboneSpec | None = None
    columns: Sequence[str] | None = None
    classes: Any = ()
    layers: bool = False
    weights: Mapping[str, np.ndarray] | None = None


def _followed(like: "Features | Classifier | None") -> _Like:
    if like is None:
        return _Like()
    if isinstance(like, Features):
        classes = () if like.labels is None else set(np.asarray(like.labels).tolist())
        return _Like("`like`", like.backbone, like.columns, classes, bool(like.layers))
    if not hasattr(like, "backbone_"):
        raise ValueError(f"like must be Features or a fitted model, got {type(like).__name__}")
    space, names = shared_space(like=like), text_labels(like.classes_)
    return _Like("the model", *space, names, like.layers_used_, like.backbone_state_)


def _open_sources(paths: Sequence[Path], flags: ReadingFlags) -> Input:
    if len(paths) == 1:
        return open_path(paths[0], flags, labelled=True)
    names, opened = source_names(paths), [open_path(path, flags, labelled=True) for path in paths]
    return _joined(
        [
            replace(item, labels=in_collection(name, item.labels))
            for name, item in zip(names, opened, strict=True)
        ]
    )


def _joined(items: Sequence[Input]) -> Input:
    """One input, in which the tables' rows come before the images."""
    if len(items) == 1:
        return items[0]
    name = ", ".join(str(item.path) for item in items)
    read_as = "; ".join(item.read_as for item in items)
    items = sorted(_with_one_order(items), key=lambda item: item.table is None)
    labels = None if items[0].labels is None else np.concatenate([item.labels for item in items])
    table = None
    if tables := [item.table for item in items if item.table]:
        table = Features.join(tables)
        table = replace(table, labels=None if labels is None else labels[: len(table)])
    images = [image for item in items for image in item.images]
    return Input(name, labels, table, images, read_as)


def _open_piles(paths: Sequence[Path], flags: ReadingFlags) -> Input:
    """An image that is in several piles, as when one lies inside another, counts once."""
    distinct = {path.resolve(): path for path in paths}.values()
    pile = _joined([_open_pile(path, flags) for path in distinct])
    if len(distinct) == 1:
        return pile
    saved: Any = () if pile.table is None or pile.table.paths is None else pile.table.paths
    images = dict(zip(places_of(pile.images), pile.images, strict=True))
    for place in places_of(saved):
        images.pop(place, None)
    return replace(pile, images=list(images.values()))


def _open_pile(path: Path, flags: ReadingFlags) -> Input:
    if path.is_dir() and (images := list_images(path, flags.exclude)):
        return Input(path, None, images=images, read_as=f"{len(images):,} unlabelled images")
    item = open_path(path, flags)
    return replace(item, labels=None, table=item.table and replace(item.table, labels=None))


def _files_of(pile: Input, given: Sequence[Path]) -> list[Path]:
    """What a sheet may name, after the pile's folder if it has one."""
    saved: Any = [] if not pile.table or pile.table.paths is None else pile.table.paths
    folder = [given[0].absolute()] if len(given) == 1 and given[0].is_dir() else []
    return [*folder, *map(Path, saved), *(image.absolute() for image in pile.images)]


def _checks_of(sheets: Sequence[Input]) -> Input | None:
    """Checks are in random order, so those above the first without a label are a fair sample."""
    rows = [row for sheet in sheets for row in takewhile(itemgetter(1), sheet.checks.items())]
    if not (checks := dict(rows)):
        return None
    return Input("the checks", np.array(list(checks.values())), images=list(checks))


def _with_rows_of(pile: Input | None, item: Input) -> Input:
    """If the pile has features for all of a list's files, it lends them."""
    if pile is None or pile.table is None or pile.table.paths is None or not item.images:
        return item
    rows = rows_of_files(item.images, pile.table.paths)
    if None in rows:
        return item
    table = replace(pile.table[rows], labels=item.labels, skipped=(), chosen=item.chosen)
    return replace(item, table=table, images=())


def _latest_labels(rounds: list[Features]) -> Features:
    """The rounds' rows together, but for the images that a later round has too."""
    if len(rounds) == 1:
        return rounds[0]
    joined = Features.join(rounds)
    images = first_copies(joined.features)
    own_round = np.repeat(np.arange(len(rounds)), [len(part) for part in rounds])
    last_round = np.zeros(len(joined), int)
    np.maximum.at(last_round, images, own_round)
    return joined[own_round == last_round[images]]


def _with_one_name_for_each_leaf(items: Sequence[Input], classes: Any) -> list[Input]:
    """A leaf class keeps the name that it has among `classes`, or in an earlier folder."""
    known, renamed = set(map(str, classes)), []
    for item in items:
        if item.labels is not None and Path(item.path).is_dir():
            moved = nested_otherwise(item.labels.tolist(), known)
            for name, earlier in moved.items():
                warnings.warn(
                    f"the class {name} of {item.path} is taken to be {earlier}", stacklevel=2
                )
            labels = [moved.get(label, label) for label in item.labels.tolist()]
            known.update(labels)
            item = replace(item, labels=np.array(labels))
        renamed.append(item)
    return renamed


def _check_width(backbone: "Backbone", tables: Mapping[str, Features]) -> None:
    """Of tables that do not say which backbone made them, only the width can be checked."""
    if tables and not any(table.backbone for table in tables.values()):
        example = backbone(backbone.preprocess(np.zeros((32, 32), np.uint8))[None])
        check_widths(**{name: t.features for name, t in tables.items()}, **{"the images": example})


def _with_one_order(inputs: Sequence[Any], like: _Like | None = None) -> list[Any]:
    """The inputs with their tables' columns in one order, and checked to share a space."""
    like, ordered, tables = like or _Like(), [], {}
    first, columns = like.name, like.columns
    for item in inputs:
        if item and item.table:
            if not columns:
                first, columns = item.path, item.table.columns
            item = replace(item, table=_aligned(item.table, columns, f"{first} and {item.path}"))
            tables[str(item.path)] = item.table
        ordered.append(item)
    shared_space(**{like.name: like} | tables)
    check_widths(**{name: table.features for name, table in tables.items()})
    return ordered


def _aligned(table: Features, columns: Sequence[str] | None, both: str) -> Features:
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

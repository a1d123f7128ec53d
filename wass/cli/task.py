"""What `fit` and `compare` share: sources, a target, a test set, and the models to fit to them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wass.cli.options import ReadingFlags

if TYPE_CHECKING:
    from wass.app.io.opening import Input
    from wass.app.models.classifier import WassClassifier
    from wass.app.reading import Reader
    from wass.base.features import Features

_LABELS = (
    "More labelled images. The flag may be repeated, and the last label given to an image counts."
)

Paths = Annotated[
    list[Path],
    Argument(
        metavar="[SOURCE]... TARGET",
        help="Labelled image folders, lists of images or feature tables. The last is the target.",
    ),
]
Test = Annotated[Path | None, Option(help="Labelled images to judge on.")]
Metric = Annotated[str | None, Option(help="For the selector wass: euclidean or cosine.")]
MaxWeight = Annotated[float | None, Option(help="For the selector wass: a cap on any weight.")]
Labels = Annotated[list[Path] | None, Option(help=_LABELS)]
Sample = Annotated[bool, Option(help="Of a large source, embed only the images that are needed.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class Task:
    def __init__(
        self, flags: ReadingFlags, paths: list[Path], test: Path | None, limit: str, **asked: Any
    ) -> None:
        """`asked` are the selector's options, of which None were not given."""
        from wass.app.reading import Reader

        *self.sources, self.target = paths
        self.test, self.reader = test, Reader(flags)
        self.selector_options = {name: value for name, value in asked.items() if value is not None}
        self.resources: dict[str, Any] = {"memory_limit": limit, "device": flags.device}
        self.options = self.selector_options | self.resources  # for `wass.select`

    def open(
        self,
        models: "list[WassClassifier]",
        sample: bool = False,
        report: bool = False,
        pile: Path | None = None,
        labels: Sequence[Path] = (),
    ) -> None:
        """Give the models their options, list the inputs, and refuse what would fail later."""
        from wass.app.models.classifier import RECIPES_WITH_LAYERS
        from wass.app.models.tuning import check_images
        from wass.app.report.evidence import runs_wass, takes_source
        from wass.app.report.matching import check_options

        for model in models:
            if takes_source(model) and not self.sources:
                raise ValueError(
                    f"the recipe {model.recipe_name} needs a source: name one before the target"
                )
            if runs_wass(model) and self.selector_options:
                model.set_params(selector_options=self.selector_options)
        selecting = [model.recipe_name for model in models if runs_wass(model)]
        if self.selector_options and not selecting:
            raise ValueError(
                "--metric and --max-weight are for the selector wass, in a recipe with a source"
            )
        self.wants_layers = any(m.recipe_name in RECIPES_WITH_LAYERS for m in models)
        self.inputs: dict[str, Any] = {}
        if self.sources:
            self.inputs["source"] = self.reader.open_sources(self.sources)
        if pile:
            self.inputs["pile"] = self.reader.open_pile(pile)
        open_labels = partial(self.reader.open_labels, pile=self.inputs.get("pile"))
        self.rounds: list[Any] = [open_labels(path) for path in (self.target, *labels)]
        if self.test:
            self.inputs["test"] = open_labels(self.test)
        _check_classes(self.rounds, self.inputs.get("test"))
        if any(model.recipe_name == "tuned" for model in models):
            check_images(**{str(i.path): i.table for i in [*self.inputs.values(), *self.rounds]})
        # Only our recipe's own selection tells which images it needs.
        is_ours = selecting in (["auto"], ["tuned"])
        self.sample = sample and is_ours and self.inputs["source"].table is None
        if self.sources and not self.sample and (report or "paper" in selecting):
            check_options(self.inputs["source"].labels, sum(map(len, self.rounds)), self.options)
        elif selecting:  # "auto" selects on a sample, so the sizes do not count
            check_options(list(set(self.inputs["source"].labels)), 1, self.options)

    def features(self, seed: int) -> list[Any]:
        """Of the source, the target, the test set and the pile; None for one that was not given."""
        sampling = {"seed": seed, **self.options} if self.sample else None
        found = embed_inputs(self.reader, self.inputs, self.rounds, self.wants_layers, sampling)
        return [found.get(name) for name in ("source", "target", "test", "pile")]


def embed_inputs(
    reader: "Reader",
    inputs: "dict[str, Input]",
    rounds: "list[Input]",
    layers: bool,
    sampling: dict[str, Any] | None,
) -> "dict[str, Features]":
    """Any source, pile and test set by name, and the rounds of labels as one "target".

    With the options `sampling`, the source is sampled for the pile, or else for the first round.
    """
    import numpy as np

    from wass.base.copies import latest_labels

    leading: list[str] = [name for name in ("source", "pile") if name in inputs]
    items = [*(inputs[name] for name in leading), *rounds]
    layers = layers and all(item.has_layers for item in items)
    if "test" in inputs:
        items.append(inputs["test"])
    if sampling is None:
        found = reader.features(items, layers)
    else:
        classes = [label for item in rounds for label in np.asarray(item.labels).tolist()]
        found = reader.sampled(items, layers, always=classes, **sampling)
    named = {name: found.pop(0) for name in leading}
    if "test" in inputs:
        named["test"] = found.pop()
    if rounds:
        named["target"] = latest_labels(found)
    return named


def _check_classes(rounds: list[Any], test: Any) -> None:
    classes = {label for item in rounds for label in item.labels.tolist()}
    if len(classes) < 2:
        raise ValueError(
            f"{rounds[0].path} has one class, {classes.pop()!r}; a classifier needs at least two"
        )
    if test is not None and classes.isdisjoint(test.labels.tolist()):
        raise ValueError(
            f"every image of the test set {test.path} has a class that the target lacks, such as "
            f"{str(test.labels[0])!r}"
        )

"""The recipe "tuned": train the backbone on the chosen classes, and keep it only if better."""

import logging
from math import prod
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wass.app.models.recipe import Recipe
from wass.base.arrays import some_rows
from wass.base.backbone_spec import BackboneSpec
from wass.base.features import Features
from wass.base.task import Labelled, Task, last_first
from wass.recipe.rehearsal import PROXY_ROWS, proxy_classes, rehearse
from wass.recipe.views import learn_views

if TYPE_CHECKING:
    from wass.app.embedding.backbone import Backbone

_LOG = logging.getLogger(__name__)
_SOURCE_ROWS, _FEWEST_ROWS = 2000, 6  # to embed again: in all, and of each class
_STEP_COST = 3  # of training on an image, in forward passes at the same size


class Tuning(NamedTuple):
    """Whether the trained backbone was kept, and the accuracies on the classes held out.

    `accuracy_alone` is that of the frozen backbone with no source.
    """

    kept: bool
    held_out: list[Any]
    frozen_accuracy: float | None = None
    trained_accuracy: float | None = None
    accuracy_alone: float | None = None

    def __str__(self) -> str:
        if not self.held_out:
            return (
                "The backbone was not trained: too few of the source's classes are enough like "
                "yours. The model is that of the frozen recipe, auto."
            )
        figures = (
            f"On {len(self.held_out)} classes like yours that were held out of the training, "
            f"accuracy went from {self.frozen_accuracy:.1%} to {self.trained_accuracy:.1%}"
        )
        if self.kept:
            return f"The backbone was trained on the chosen classes. {figures}."
        return f"Training did not help. {figures}, so the model is that of the frozen recipe, auto."


def check_images(**inputs: Any) -> None:
    """Refuse features whose images cannot be opened again."""
    for name, given in inputs.items():
        if given is None:
            continue
        if not isinstance(given, Features) or given.paths is None or given.backbone is None:
            raise ValueError(
                f"the recipe tuned trains the backbone, so it needs image files, but {name} has "
                "features alone. Give a folder or a list of files, or what wass.embed made of them"
            )
        if gone := next((path for path in given.paths if not Path(path).is_file()), None):
            raise FileNotFoundError(
                f"the recipe tuned needs the images of {name} again, but {gone} is not there"
            )


def tune(
    task: Task, weights: np.ndarray, recipe: Recipe, spec: BackboneSpec, device: Any
) -> "tuple[Tuning, Task, Backbone | None]":
    """The verdict; and if it is for training, the task as the trained backbone sees it."""
    from torch import OutOfMemoryError

    from wass.app.embedding.backbone import Backbone

    held_out = proxy_classes(task, weights, learn_views(task, weights, recipe), recipe)
    if held_out is None:
        return Tuning(False, []), task, None
    chosen, codes = np.flatnonzero(weights), task.source.codes
    rows = np.union1d(
        rows_to_embed_again(codes, chosen, task.seed),
        some_rows(codes, held_out, PROXY_ROWS, task.seed),
    )
    before = task._replace(source=task.source.take(rows), held_out=held_out)

    frozen, others = Backbone.restore(spec, None, device), weights.copy()
    others[held_out] = 0
    _announce(frozen, before, len(chosen) - len(held_out), recipe)
    try:
        trained = frozen.with_network(recipe.train(frozen, task, others / others.sum(), recipe))
    except OutOfMemoryError as error:
        raise OSError(
            f"{frozen.device} has no room to train {spec}; free its memory, or choose a smaller "
            "size or model, the recipe auto, or the device 'cpu'"
        ) from error

    after = before._replace(source=_embedded(before.source, trained))
    (old, alone), (new, _) = (_accuracies(seen, weights, recipe) for seen in (before, after))
    tuning = Tuning(new > old, task.source.classes[held_out].tolist(), old, new, alone)
    if not tuning.kept:
        return tuning, task, None
    pile = _layers(task.pile_paths, trained, len(task.pile)) if task.pile else []
    return tuning, after._replace(target=_embedded(task.target, trained), pile=pile), trained


def rows_to_embed_again(codes: np.ndarray, chosen: np.ndarray, seed: int) -> np.ndarray:
    """Enough of the chosen classes' rows for a head to learn from, after the training."""
    return some_rows(codes, chosen, max(_FEWEST_ROWS, _SOURCE_ROWS // len(chosen)), seed)


def _accuracies(task: Task, weights: np.ndarray, recipe: Recipe) -> tuple[float, float]:
    """On the held-out classes, with the source and without. The target only sets the shots."""
    mix = rehearse(task, weights, [], recipe)
    assert mix.rehearsed_accuracy is not None and mix.rehearsed_gain is not None
    return mix.rehearsed_accuracy, mix.rehearsed_accuracy - mix.rehearsed_gain


def _embedded(images: Labelled, backbone: "Backbone") -> Labelled:
    return images._replace(layers=_layers(images.paths, backbone, len(images.layers)))


def _layers(paths: Any, backbone: "Backbone", count: int) -> list[np.ndarray]:
    from wass.app.embedding.extract import embed_pictures

    found = embed_pictures([*map(Path, paths)], backbone, layers=count > 1)
    return last_first(found.features, found.layers)


def _announce(backbone: "Backbone", task: Task, classes: int, recipe: Recipe) -> None:
    """Say how long it will take, from the time of a batch with no cache."""
    from wass.app.models.pretraining import training_size

    batch = {str(row).encode(): Path(path) for row, path in enumerate(task.source.paths[:16])}
    for _ in range(2):  # the first pass sets the network up
        start = perf_counter()
        list(backbone.embed(batch, layers=False))
    area = prod(training_size(backbone)) / prod(backbone.spec.preprocessing["input_size"][1:])
    passes = _STEP_COST * area * recipe.training_steps * recipe.training_batch
    passes += len(task.source.codes) + len(task.target.codes) + sum(map(len, task.pile[:1]))
    minutes = passes * (perf_counter() - start) / len(batch) / 60
    _LOG.info(
        f"Training the backbone on {classes} classes for {recipe.training_steps} steps will take "
        + (f"about {minutes:.0f} minutes" if minutes >= 1.5 else "a minute or less")
    )

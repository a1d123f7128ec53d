"""The default recipe's selection: WaSS on a sample, capped to choose dozens of classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wass.base.arrays import normalise, some_rows
from wass.base.task import Task
from wass.selection.solve import Selection, select

_SOURCE_ROWS, TARGET_ROWS = 2000, 300
_FEWEST_ROWS = 19  # of a class. With fewer, its weight depends on which of its images were drawn
_SMALL_SOURCE_CAP = 4  # times the equal weight


@dataclass(frozen=True, kw_only=True)
class SelectionNumbers:
    chosen_classes: int = 48
    large_source: int = 128


def select_classes(task: Task, recipe: SelectionNumbers, **options: Any) -> np.ndarray:
    """w = argmin W₁(Σᵢ wᵢ Dᵢ, T) with every wᵢ ≤ 1 / `chosen_classes`: (source classes,).

    A small source has few classes to spare, so its cap is looser, and half of its weight is spread
    over all of them.
    """
    count = len(task.source.classes)
    depth = max(_FEWEST_ROWS, _SOURCE_ROWS // count)
    rows = some_rows(task.source.codes, np.arange(count), depth, task.seed)
    sample = task.source.layers[0][rows], task.source.classes[task.source.codes[rows]]
    target = (task.pile or task.target.layers)[0]  # WaSS needs no labels
    weights = capped_selection(*sample, target, count, recipe, task.seed, **options).weights
    if count <= recipe.large_source:
        return (weights + 1 / count) / 2
    # A class that has a target's label is always chosen. Lowering its weight would lift the others.
    shared = task.shared_labels[task.shared_labels >= 0]
    least = min(1 / recipe.chosen_classes, options.get("max_weight") or 1)
    weights[shared] = np.maximum(weights[shared], least)
    return weights


def capped_selection(
    source: np.ndarray,
    labels: Any,
    target: np.ndarray,
    classes: int,
    recipe: SelectionNumbers,
    seed: int,
    **options: Any,
) -> Selection:
    """WaSS on some rows of a source that has so many `classes` in all."""
    if classes > recipe.large_source:
        options.setdefault("max_weight", 1 / min(recipe.chosen_classes, classes))
    else:
        options.setdefault("max_weight", min(1, _SMALL_SOURCE_CAP / classes))
    rows = np.random.default_rng(seed).permutation(len(target))[:TARGET_ROWS]
    return select(normalise(source), labels, normalise(target[rows]), **options)

"""Choosing which of a source's images to embed: many of the near classes, and few or no others."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wass.base.arrays import some_rows
from wass.base.features import Features
from wass.recipe.narrowing import SelectionNumbers, capped_selection
from wass.recipe.views import ROWS_PER_MEAN
from wass.selection.result import ranking

SMALL_SOURCE = 4000  # images: a sample would save little
# Chosen on the mixed archive's development tasks. A glance alone chose the finalists less well.
_FEW = 4  # images of each class, in either preview
_SHORT_LIST = SelectionNumbers.large_source + 1  # any fewer, and the recipe would learn from all
_FINALISTS, _IMAGES = 56, 4000  # classes, of which the recipe chooses 48, and their images


class Preview(NamedTuple):
    """A function from the source's row numbers to their features and labels, and the target."""

    embed: Callable[[np.ndarray], Features]
    target: Features


def sample_for_fitting(
    labels: np.ndarray,
    embed: Callable[[np.ndarray], Features],
    target: Features,
    seed: int,
    always: Any = (),
    glance: Preview | None = None,
    **options: Any,
) -> np.ndarray:
    """The sorted rows that the recipe "auto" needs, of a source with these `labels`.

    Any `glance` is a cheaper preview, which makes the short list. A class goes on if it has weight,
    or if its label is among the target's or in `always`.
    """
    if len(labels) <= SMALL_SOURCE:
        return np.arange(len(labels))
    classes, codes = np.unique(labels, return_inverse=True)
    own = () if target.labels is None else target.labels
    shared = np.flatnonzero(np.isin(classes, own) | np.isin(classes, always))

    def best(among: np.ndarray, places: int, preview: Preview) -> np.ndarray:
        if len(among) <= places:
            return among
        seen = preview.embed(np.sort(some_rows(codes, among, _FEW, seed)))
        sets = seen.features, seen.labels, preview.target.features
        with warnings.catch_warnings(action="ignore"):  # the work on the sample says them
            found = capped_selection(*sets, len(classes), SelectionNumbers(), seed, **options)
        order = np.searchsorted(classes, found.classes[ranking(found.weights, found.scores)])
        return np.union1d(order[: max(places, np.count_nonzero(found.weights))], shared)

    full = Preview(embed, target)
    short_list = best(np.arange(len(classes)), _SHORT_LIST, glance or full)
    finalists = best(short_list, _FINALISTS, full)
    # They are equally deep, since a small class gets too little weight.
    depth = min(ROWS_PER_MEAN, _IMAGES // min(_FINALISTS, len(finalists)))
    rows = some_rows(codes, finalists, depth, seed)
    if len(classes) < _SHORT_LIST:  # the recipe would learn from classes of only a few images
        return np.sort(rows)
    return np.union1d(rows, some_rows(codes, short_list, _FEW, seed))

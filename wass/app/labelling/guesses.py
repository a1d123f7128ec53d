"""What a fitted model makes of each image of a pile, for sorting, reviewing and counting."""

from typing import Any, NamedTuple

import numpy as np

from wass.app.models.estimator import Classifier
from wass.base.arrays import blocks
from wass.base.features import Features
from wass.base.labels import text_labels

_BLOCK_CELLS = 2**16  # of probabilities at a time


class Guesses(NamedTuple):
    """For each image. One that the model was fitted on has the label that it was given."""

    labels: np.ndarray  # as text: a model from Python may know as 1.0 what a sheet calls 1
    confidence: np.ndarray
    is_given: np.ndarray


def best_guesses(model: Classifier, pile: Features) -> Guesses:
    codes, confidence = np.empty(len(pile), int), np.empty(len(pile))
    for block in _blocks(model, pile):
        probabilities = model.predict_proba(pile[block])
        codes[block], confidence[block] = probabilities.argmax(axis=1), probabilities.max(axis=1)
    return Guesses(text_labels(model.classes_)[codes], confidence, model.given_labels(pile) >= 0)


def count_unfamiliar(model: Classifier, pile: Features) -> int | None:
    """How many images are unlike any class, or None if the model cannot tell."""
    if not model.marks:
        return None
    return sum(int((model.familiarity(pile[block]) < 0).sum()) for block in _blocks(model, pile))


def _blocks(model: Classifier, pile: Features) -> list[slice]:
    return blocks(len(pile), max(1, _BLOCK_CELLS // len(model.classes_)))


def as_pile(model: Classifier, pile: Any) -> Features:
    if not isinstance(model, Classifier):
        raise ValueError(f"the model must be a fitted classifier, got {type(model).__name__}")
    pile = model._embedded(pile)
    if not len(pile):
        raise ValueError("the pile is empty")
    if isinstance(pile, Features):
        return pile
    model._layers(pile)  # checks a data frame's columns, which the next line drops
    return Features(np.asarray(pile))

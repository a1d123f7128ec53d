"""Labelled images and a pile as one problem; and a head for new images, taught by its answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from wass.base.arrays import softmax
from wass.base.checks import as_finite_matrix, check_widths, encode_labels, shared_space
from wass.base.copies import first_copies
from wass.base.features import Features
from wass.base.task import Labelled, Task, shared_layers
from wass.pile.spreading import Answers, Chosen, Pile
from wass.recipe.auto import RecipeClassifier
from wass.recipe.head import Head

TAUGHT_ROWS = 3000  # of the pile, so that the head's cost does not grow with it


def choose(
    pile: Features,
    count: int,
    source: Features | None = None,
    labelled: Features | None = None,
    skip: Sequence[int] = (),
    seed: int = 0,
) -> Chosen:
    """The rows most worth a label. The images `labelled` so far need not be in the pile."""
    given = {"pile": pile, "labelled": labelled, "source": source}
    inputs = {name: data for name, data in given.items() if data is not None and len(data)}
    shared_space(**inputs)
    matrices = {name: as_finite_matrix(data, name) for name, data in inputs.items()}
    check_widths(**matrices)
    found = shared_layers(**{name: (inputs[name], matrices[name]) for name in inputs})
    layers = dict(zip(inputs, found, strict=True))

    def coded(name: str) -> Labelled:
        classes, codes = encode_labels(inputs[name].labels, len(inputs[name]), f"{name}'s labels")
        return Labelled(layers[name], codes, classes)

    whole, rows, codes = layers["pile"], np.zeros(0, int), np.zeros(0, int)
    if "labelled" in inputs:
        (whole, rows, _), codes = _joined(whole, layers["labelled"]), coded("labelled").codes
    prepared = Pile(whole, seed, coded("source") if "source" in inputs else None)
    chosen = prepared.choose(prepared.learn(rows, codes, rows >= len(pile)), count, skip)
    members = [own[own < len(pile)] for own in chosen.members]
    return Chosen(chosen.rows, chosen.shares * len(whole[0]) / len(pile), members)


def with_target_in_pile(task: Task) -> tuple[Task, np.ndarray]:
    """The task with any labelled images that its pile lacks put after it, and the target's rows."""
    pile, rows, added = _joined(task.pile, task.target.layers)
    paths = None
    if task.pile_paths is not None and task.target.paths is not None:
        paths = np.concatenate([task.pile_paths, task.target.paths[added]])
    return task._replace(pile=pile, pile_paths=paths), rows


def _joined(
    pile: Sequence[np.ndarray], labelled: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """The pile with what it lacks, each labelled image's row in that, and which were added."""
    size = len(pile[0])
    rows = first_copies(np.vstack([pile[0], labelled[0]]))[size:]
    added, places = np.unique(rows[rows >= size] - size, return_inverse=True)
    if not len(added):
        return list(pile), rows, added
    rows[rows >= size] = size + places
    return [np.vstack([a, b[added]]) for a, b in zip(pile, labelled, strict=True)], rows, added


def teach(
    method: RecipeClassifier, task: Task, weights: np.ndarray, rows: np.ndarray, size: int
) -> Answers:
    """Answer the pile, whose `rows` are the target's, and fit the method to labels and answers.

    The pile had `size` images before the target joined it.
    """
    target, settings = task.target, method.settings
    pile = Pile(task.pile, task.seed, task.source, weights)
    answers = pile.learn(rows, target.codes, rows >= size)
    unlabelled = np.setdiff1d(pile.originals, pile.originals[rows])
    sample = np.random.default_rng(task.seed).permutation(unlabelled)[:TAUGHT_ROWS]
    kept = sample[_surest(answers.probabilities[sample], settings.pile_share)]
    if not len(kept):
        method.learn(task, weights)
        return answers

    def fit_head(*given: Any) -> Head:
        """Its own guesses would make a head too sure, so it takes the pile's confidence."""
        head = Head(*settings.fit_head(*given))
        if head.held_out is None:
            return head
        confidence = answers.probabilities[sample].max(axis=1).mean()
        return Head(head.weight, head.bias, _sharpness(head.held_out[len(rows) :], confidence))

    codes = np.r_[target.codes, answers.probabilities[kept].argmax(axis=1)]
    taught = Labelled([layer[np.r_[rows, kept]] for layer in task.pile], codes, target.classes)
    method.learn(task._replace(target=taught), weights, replace(settings, fit_head=fit_head))
    return answers


def _surest(probabilities: np.ndarray, share: float) -> np.ndarray:
    """Marks that share of each guessed class, so that a doubtful class keeps its images."""
    guesses, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    is_kept = np.zeros(len(guesses), bool)
    for code in np.unique(guesses):
        own = np.flatnonzero(guesses == code)
        is_kept[own[np.argsort(-confidence[own], kind="stable")[: round(share * len(own))]]] = True
    return is_kept


def _sharpness(scores: np.ndarray, confidence: float) -> float:
    """The inverse temperature that gives these scores this mean confidence."""

    def gap(log_sharpness: float) -> float:
        return (softmax(np.exp(log_sharpness) * scores).max(axis=1).mean() - confidence) ** 2

    return float(np.exp(minimize_scalar(gap, bounds=(-2, 5), method="bounded").x))

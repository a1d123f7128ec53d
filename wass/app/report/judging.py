"""What models say of images that they were not trained on."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold

from wass.app.models.classifier import WassClassifier
from wass.base.checks import check_widths, shared_space
from wass.base.copies import find_copies, first_copies, first_of_each_label, has_two_labels
from wass.base.features import Features
from wass.base.progress import progress_bar
from wass.base.task import Source
from wass.base.text import some_of

_FOLDS = 5
NOTABLE = 0.01  # two accuracies that differ by less are not both worth saying
_NOT_RANDOM = "No accuracy is given, as the labelled images are no random sample."
_CHECK = "To measure it, label a check (wass suggest --check), and give that as the test set."


class Holdout(NamedTuple):
    """The target's distinct rows, the rows to judge on, and sentences on those that are not.

    `rows` count in the test set if there is one, and otherwise in the target.
    """

    distinct: np.ndarray
    rows: np.ndarray
    notes: list[str]
    unknown_images: int  # test images of classes that the target lacks
    unjudged_classes: list[Any]


class Judged(NamedTuple):
    """Images that were not trained on, and guesses at them: the model's row, then any rival's."""

    basis: str
    images: Features
    guesses: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return self.guesses == self.images.labels

    @property
    def accuracies(self) -> list[float]:
        return self.right.mean(axis=1).tolist()

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Wilson's 95% limits on the model's accuracy."""
        low, high = binomtest(self.right[0].sum(), len(self.images)).proportion_ci(method="wilson")
        return float(low), float(high)

    @property
    def balanced_accuracies(self) -> list[float]:
        return [balanced_accuracy(own, np.asarray(self.images.labels)) for own in self.right]

    @property
    def interval(self) -> tuple[float, float] | None:
        """For the model's gain over the rival, if there is one."""
        return paired_interval(*self.right) if len(self.guesses) > 1 else None

    def confusion(self, classes: np.ndarray) -> np.ndarray:
        """Counts, with a row for each true class and a column for each of the model's guesses."""
        return confusion_matrix(self.images.labels, self.guesses[0], labels=classes)

    def by_class(self, classes: np.ndarray) -> list[dict[str, Any]]:
        """Each class that was judged, least accurate first, with its commonest wrong guess."""
        counts, labels = self.confusion(classes), classes.tolist()
        wrong = counts - np.diag(counts.diagonal())
        entries = [
            {
                "label": label,
                "images": int(counts[row].sum()),
                "accuracy": float(counts[row, row] / counts[row].sum()),
                "taken_for": labels[wrong[row].argmax()] if wrong[row].any() else None,
            }
            for row, label in enumerate(labels)
            if counts[row].any()
        ]
        return sorted(entries, key=lambda entry: entry["accuracy"])

    def worst_mistakes(self, model: WassClassifier) -> np.ndarray:
        """The rows guessed wrongly, from that whose own class the model finds least likely."""
        is_own = np.asarray(self.images.labels)[:, None] == model.classes_
        order = np.argsort(model.head_probabilities(self.images)[is_own])
        return order[~self.right[0][order]]


def hold_out(
    source: Features | None,
    target: Features,
    test: Features | None,
    fitted: WassClassifier | None = None,
    pile: Features | None = None,
) -> Holdout:
    """Decide which images may count as evidence. Every accuracy that is given rests on this.

    An image that a model trains on, or that has two labels, is not judged. A repeated one is
    judged once. Labels that were chosen, as a pile's may have been, are not left out in turn.
    """
    for name, other in (("source", source), ("test", test)):
        if other is not None:
            shared_space(**{name: other, "target": target})
            check_widths(**{name: other.features, "target": target.features})
    numbers = find_copies(target[:0] if source is None else source, target, test)
    distinct = np.unique(first_of_each_label(numbers[1], np.asarray(target.labels)))
    classes, sizes = np.unique(np.asarray(target.labels)[distinct], return_counts=True)
    has_pile = fitted is not None and fitted.pile_size_ > 0
    if test is None and (target.chosen or has_pile):
        return Holdout(distinct, distinct[:0], [f"{_NOT_RANDOM} {_CHECK}"], 0, classes.tolist())
    *trained, own = numbers
    labels = np.asarray((target if test is None else test).labels)
    is_known = np.isin(labels, classes)
    is_copy = np.isin(own, np.concatenate(trained)) | has_two_labels(own, labels)
    is_copy |= first_of_each_label(own, labels) != np.arange(len(own))
    if test is not None and fitted is not None:  # it may have been given more than `target`
        is_copy |= fitted.given_labels(test) >= 0
    is_judged = is_known & ~is_copy
    if test is None:  # a model that had not seen a class's only image could not name the class
        is_judged &= np.isin(labels, classes[sizes > 1])

    notes, unknown = [], int(np.sum(~is_known))
    unjudged = classes[~np.isin(classes, labels[is_judged])].tolist()
    if test is not None and test.chosen:
        notes.append(f"The test images were chosen, so the accuracy is biased. {_CHECK}")
    if unknown:
        names = some_of(np.unique(labels[~is_known]).tolist())
        notes.append(f"Not counted: {unknown} test images of classes the target lacks ({names}).")
    if copies := np.sum(is_known & is_copy):
        notes.append(f"Not counted: {copies} images that were trained on, or that occur twice.")
    if test is not None and has_pile and is_judged.any():
        notes += _on_the_pile(pile, test[is_judged])
    if not is_judged.any():
        notes.append("No image can be held out. Give a class a second one, or give a test set.")
    elif unjudged:
        notes.append(
            f"{len(unjudged)} of the {len(classes)} classes had no image to judge on "
            f"({some_of(unjudged)})."
        )
    return Holdout(distinct, np.flatnonzero(is_judged), notes, unknown, unjudged)


def _on_the_pile(pile: Features | None, test: Features) -> list[str]:
    """A model that has learnt from an image does better on it, even without its label."""
    if pile is None:
        return ["If the test images were in the pile, new images may do worse."]
    originals = first_copies(np.vstack([pile.features, test.features]))[len(pile) :]
    if inside := np.sum(originals < len(pile)):
        return [f"{inside} of these {len(test)} images are in the pile; new images may do worse."]
    return []


def judge(
    models: list[WassClassifier],
    source: Features | None,
    target: Features,
    test: Features | None,
    holdout: Holdout,
) -> Judged | None:
    """The guesses of models that were fitted to the target, if any image can be held out."""
    rows = holdout.rows
    if not len(rows):
        return None
    if test is not None:
        images = test[rows]
        guesses = np.array([model.predict(images) for model in models])
        return Judged(f"On {len(rows)} test images", images, guesses)
    left_out = [model.left_out_ for model in models if model.left_out_ is not None]
    if len(left_out) < len(models):
        guesses, folds = _cross_validate(models, source, target[holdout.distinct])
        basis = f"By {folds}-fold cross-validation on the {len(rows)} target images"
        return Judged(basis, target[rows], guesses[:, np.isin(holdout.distinct, rows)])
    # A ridge probe knows what it would say of each shot had it not seen it. -1 is no answer.
    codes = np.array(left_out)
    rows = rows[(codes[:, rows] >= 0).all(axis=0)]
    basis = f"Leaving out each of the {len(rows)} target images in turn"
    return Judged(basis, target[rows], models[0].classes_[codes[:, rows]])


def _cross_validate(
    models: list[WassClassifier], source: Features | None, shots: Features
) -> tuple[np.ndarray, int]:
    """What each model says of each row when it is held out, and the number of folds.

    A class's only image is always trained on, and its guess means nothing.
    """
    _, codes, sizes = np.unique(np.asarray(shots.labels), return_inverse=True, return_counts=True)
    spare = np.flatnonzero(sizes[codes] > 1)
    folds = min(_FOLDS, int(sizes[sizes > 1].min()))
    splits = StratifiedKFold(folds, shuffle=True, random_state=0).split(spare, codes[spare])
    guesses = np.zeros((len(models), len(shots)), models[0].classes_.dtype)
    for _, part in progress_bar(splits, "Cross-validation", total=folds, leave=False, delay=1):
        held = spare[part]
        train = np.setdiff1d(np.arange(len(shots)), held)
        for row, model in zip(guesses, models, strict=True):
            row[held] = refitted(model, shots[train], source).predict(shots[held])
    return guesses, folds


def refitted(
    model: WassClassifier, shots: Features, source: Features | None, **changes: Any
) -> WassClassifier:
    """A new model with the same parameters but for `changes`."""
    fresh = clone(model).set_params(**changes)
    return fresh.fit(shots, shots.labels, None if source is None else Source(source))


def balanced_accuracy(right: np.ndarray, labels: np.ndarray) -> float:
    """The mean of the classes' accuracies. `right` has a column an image, and NaN is not judged."""
    right, codes = np.atleast_2d(right), np.unique(labels, return_inverse=True)[1]
    hits = np.bincount(codes, np.nansum(right, axis=0))
    tries = np.bincount(codes, np.isfinite(right).sum(axis=0))
    return float(np.mean(hits[tries > 0] / tries[tries > 0]))


def paired_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """95% limits on a difference of accuracies on the same images (Agresti and Min 2005)."""
    wins = (first & ~second).sum() + 0.5
    losses = (second & ~first).sum() + 0.5
    count = len(first) + 2
    centre = (wins - losses) / count
    half = 1.96 * np.sqrt(wins + losses - (wins - losses) ** 2 / count) / count
    return max(-1.0, float(centre - half)), min(1.0, float(centre + half))

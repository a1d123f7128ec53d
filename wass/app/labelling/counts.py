"""`wass.count`: how many images of a pile are of each class, and how sure that is."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from wass.app.io.class_names import one_spelling
from wass.app.labelling.check_sample import labels_by_row
from wass.app.labelling.guesses import as_pile, best_guesses, count_unfamiliar
from wass.app.models.estimator import Classifier
from wass.base.checks import warn_of_spellings
from wass.base.display import for_notebook, for_terminal
from wass.base.labels import text_labels
from wass.pile.counts import estimate_counts


@dataclass(frozen=True, repr=False)
class Counts:
    """What :func:`wass.count` found. Printed, or shown in a notebook, it is a table.

    Attributes:
        classes: The model's classes as text, then any others that the check met.
        predicted: How many images the model assigns to each class.
        counts: The same, corrected by the check if there was one.
        intervals: Each count's lower and upper 90% limit; None without a check.
        unmet_limit: The upper limit for any class that is not listed; None without a check.
        given: How many images had a label already. They are counted as they were labelled.
        checked: The number of images in the check, apart from those.
        agreed: On how many of them the model was right.
        accuracy_interval: 90% limits on the share of the images without a label that it is right
            on; None without a check.
        unfamiliar: How many images are unlike any class; None if the model cannot tell.
    """

    classes: list[str]
    predicted: list[int]
    counts: list[int]
    unfamiliar: int | None
    intervals: list[list[int]] | None = None
    unmet_limit: int | None = None
    checked: int = 0
    agreed: int = 0
    given: int = 0
    accuracy_interval: list[float] | None = None

    def summary(self) -> dict[str, Any]:
        """What ``wass proportions MODEL PILE --json`` prints."""
        shares = [count / sum(self.counts) for count in self.counts]
        return asdict(self) | {"proportions": shares, "notes": self._notes()}

    def __repr__(self) -> str:
        return "\n".join([*for_terminal(self._table()), *self._notes()])

    def _repr_html_(self) -> str:
        return for_notebook(self._notes(), self._table())

    def _table(self) -> pd.DataFrame:
        columns = {
            "count": [f"{count:,}" for count in self.counts],
            "share": [f"{count / sum(self.counts):.1%}" for count in self.counts],
        }
        if self.intervals:
            columns["90% interval"] = [f"{low:,} to {high:,}" for low, high in self.intervals]
            columns["predicted"] = [f"{count:,}" for count in self.predicted]
        table = pd.DataFrame(columns, pd.Index(self.classes, name="class"))
        return table.iloc[np.argsort(np.negative(self.counts), kind="stable")]

    def _notes(self) -> list[str]:
        if self.accuracy_interval:
            low, high = self.accuracy_interval
            # An older model's file does not know its images.
            unseen = "" if self.given else ", and the model was not fitted on their labels"
            notes = [
                f"The model was right on {self.agreed:,} of the {self.checked:,} checked images "
                f"(90% interval {low:.0%} to {high:.0%}). The intervals hold only if those were "
                f"drawn at random{unseen}."
            ]
            if self.unmet_limit:
                most = f"{self.unmet_limit:,} image{'s' if self.unmet_limit > 1 else ''}"
                notes.append(f"A class that is not listed may have up to {most}.")
        else:
            notes = [
                "These are the model's predictions, with no intervals. For those, label a random "
                "sample from `wass suggest --check`, and give it as the check."
            ]
        if self.given:
            notes.append(f"Labelled already, so counted exactly and not checked: {self.given:,}.")
        if self.unfamiliar is not None:
            images = sum(self.counts)
            notes.append(
                f"{self.unfamiliar:,} of the {images:,} images ({self.unfamiliar / images:.1%}) "
                "are like no labelled class, yet are counted. About 5% of the classes' own images "
                "are marked so too, and fewer if each class has one label."
            )
        return notes


def count(model: Classifier, pile: Any, check: Any = None) -> Counts:
    """Count a pile's images by class, with 90% intervals if a random sample has been labelled.

    Args:
        model: A fitted classifier. The images that it was fitted on are counted exactly, and are
            left out of the check.
        pile: Features, or images in any form that the model takes.
        check: The labels of a simple random sample of the pile: the path of a filled sheet from
            ``wass suggest --check`` or of the ``labels.csv`` of ``wass label``, a dictionary from
            row numbers or paths to labels, or labelled :class:`wass.Features` that have paths.
    """
    pile = as_pile(model, pile)
    guesses = best_guesses(model, pile)
    unfamiliar = count_unfamiliar(model, pile)
    classes = text_labels(model.classes_).tolist()
    codes = pd.Index(classes).get_indexer(guesses.labels)
    predicted = np.bincount(codes, minlength=len(classes)).tolist()
    if check is None:
        return Counts(classes, predicted, predicted, unfamiliar, given=int(guesses.is_given.sum()))

    sample, others = labels_by_row(check, pile, guesses.is_given)
    labels = text_labels([*sample.values(), *others.values()]).tolist()
    spelt = one_spelling([labels], known=classes)
    labels = [spelt[label] for label in labels]
    new_classes = sorted(set(labels).difference(classes))
    classes += new_classes
    warn_of_spellings(classes)
    checked, known = np.split(pd.Index(classes).get_indexer(labels), [len(sample)])
    is_given = guesses.is_given.copy()
    codes[list(others)], is_given[list(others)] = known, True
    found = estimate_counts(codes, is_given, list(sample), checked, len(classes))
    return Counts(
        classes=classes,
        predicted=predicted + [0] * len(new_classes),
        counts=found.counts.tolist(),
        unfamiliar=unfamiliar,
        intervals=found.intervals.tolist(),
        unmet_limit=found.unmet_limit,
        checked=found.checked,
        agreed=found.agreed,
        given=int(is_given.sum()),
        accuracy_interval=list(found.accuracy_interval),
    )

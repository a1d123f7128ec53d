"""`wass.assess`: did the source help? A test set, left-out shots and the rehearsal, in order."""

from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from wass.app.io.opening import Input
from wass.app.models.classifier import WassClassifier
from wass.app.report import page
from wass.app.report.judging import NOTABLE, Judged, hold_out, judge
from wass.app.report.matching import UNRELATED, Matching, as_warnings, labelled
from wass.app.report.scale import nearness
from wass.base.checks import EMBEDDING_WIDTH
from wass.base.display import for_notebook
from wass.base.features import Features
from wass.base.text import printable, some_of

_YES, _HARM = "Yes.", "No, it did harm."
_LEAST_REHEARSED_GAIN = 0.02
_MISTAKES, _MATRIX = 12, 20  # the images and the classes that the report shows
_SHARED_WITH_THE_RIVAL = ("class_prior", "random_state", "device")
_TABLE = "These features have {} columns: too few for the recipes, which are made for embeddings."


def assess(
    model: WassClassifier,
    target: Features,
    source: Features | None = None,
    test: Features | None = None,
    pile: Features | None = None,
) -> "Assessment":
    """Say whether the source helped a fitted model, as ``wass fit`` does.

    The model is compared with a rival that has the same layers and no source. So what the early
    layers add is not credited to the source.

    Args:
        model: A fitted :class:`wass.WassClassifier`.
        target: The labelled :class:`wass.Features` that it was fitted to, in the same order.
        source: Its source, if its recipe takes one.
        test: Labelled features to judge on. Without them, target images are left out in turn,
            unless they were chosen for labelling, or the model learnt from a pile.
        pile: Its pile, if it had one. With ``test``, the rival learns from it too.
    """
    if not isinstance(model, WassClassifier):
        raise ValueError(f"assess takes a fitted WassClassifier, got a {type(model).__name__}")
    check_is_fitted(model)
    target = labelled(target, "target")
    source = None if source is None else labelled(source, "source")
    test = None if test is None else labelled(test, "test")
    rows = len(target) if model.left_out_ is None else len(model.left_out_)
    if rows != len(target) or _classes_of(target) != set(model.classes_.tolist()):
        raise ValueError("the model was not fitted to this target; pass new images as test=")
    if model.uses().source and not _is_source_of(model, source):
        raise ValueError("pass the source that the model was fitted with as source=")
    needs_pile = model.uses().source and test is not None
    if (needs_pile or pile is not None) and model.pile_size_ != (0 if pile is None else len(pile)):
        raise ValueError(
            f"pile= must be the {model.pile_size_} rows that the model was fitted with"
        )
    return Assessment(model, target, source, test, pile)


def _classes_of(data: Features | None) -> set[Any]:
    return set() if data is None else set(np.asarray(data.labels).tolist())


def _is_source_of(model: WassClassifier, source: Features | None) -> bool:
    """A sample of the source may lack classes that have no weight."""
    weighted = model.source_classes_[model.weights_ > 0]
    return set(weighted.tolist()) <= _classes_of(source) <= set(model.source_classes_.tolist())


def runs_wass(model: WassClassifier) -> bool:
    return model.uses().source and str(model.selector).lower() == "wass"


class Assessment:
    """What :func:`wass.assess` found. Print it, or show it in a notebook.

    Attributes:
        answer: A short answer to "did the source help?".
        details: The sentences that give its grounds.
        source_is_unrelated: Whether nothing in the source is near the target.
    """

    def __init__(
        self,
        model: WassClassifier,
        target: Features,
        source: Features | None = None,
        test: Features | None = None,
        pile: Features | None = None,
        whole_source: Input | None = None,
    ) -> None:
        self.model = copy(model)  # the caller may fit it again
        self.target, self.test, self.pile, self.recipe = target, test, pile, model.recipe_name
        self.uses, self.matching = model.uses(), None
        if source is not None:
            options = {"memory_limit": model.memory_limit, "device": model.device}
            if runs_wass(model):
                options |= model.selector_options or {}
            self.matching = Matching(source, target, options, whole=whole_source)

        self.holdout, models = hold_out(source, target, test, model, pile), [model]
        if self.uses.source and len(self.holdout.rows):
            recipe = "layers-only" if model.layers_used_ else "target-only"
            shared = {name: getattr(model, name) for name in _SHARED_WITH_THE_RIVAL}
            models.append(WassClassifier(recipe, **shared).fit(target, target.labels, pile=pile))
        self.judged = judge(models, source, target, test, self.holdout)

    @property
    def answer(self) -> str:
        if not self.uses.source:
            return "It was not used."
        if self._is_table:
            return "It cannot be measured."
        rehearsed_gain = self.model.rehearsed_gain_ or 0
        is_promising = self.model.source_used_ and rehearsed_gain >= _LEAST_REHEARSED_GAIN
        if self.judged is None or self.judged.interval is None:
            return "Probably." if is_promising else "It cannot be measured."
        (low, high), (ours, alone) = self.judged.interval, self.judged.accuracies
        if low > 0:
            return _YES
        if high < 0:
            return _HARM
        if is_promising and ours >= alone:
            return "Probably."
        return "These images cannot tell."

    @property
    def details(self) -> list[str]:
        tuning = [str(self.model.tuning_)] if self.model.tuning_ else []
        lines = [*self._on_accuracy(), *tuning, *self._on_rehearsal(), *self._on_weights()]
        if self._is_table:
            lines.insert(0, _TABLE.format(self.target.shape[1]))
        return lines

    @property
    def source_is_unrelated(self) -> bool:
        return self.uses.source and self.matching is not None and self.matching.scale.is_far

    @property
    def _doubts(self) -> list[str]:
        return [UNRELATED] if self.source_is_unrelated else []

    @property
    def _is_table(self) -> bool:
        """Both models then discard information, and even noise can make one discard less."""
        return self.uses.source and self.target.shape[1] < EMBEDDING_WIDTH

    @property
    def class_sizes(self) -> np.ndarray:
        """How many distinct labelled images each of the model's classes has."""
        labels = np.asarray(self.target.labels)[self.holdout.distinct]
        return np.unique(labels, return_counts=True)[1]

    @cached_property
    def weights(self) -> list[tuple[str, float]]:
        """The source classes that the model uses, heaviest first, and of equals the nearest."""
        if self.matching is None or not self.model.source_used_:
            return []
        source, is_used = self.matching.source, self.model.weights_ > 0
        classes, weights = self.model.source_classes_[is_used], self.model.weights_[is_used]
        codes = np.searchsorted(np.unique(np.asarray(source.labels)), classes)
        near = nearness(source.features, self.matching.codes, codes, self.target.features)
        order = np.lexsort((-near, -weights.round(9)))
        return [(str(classes[place]), float(weights[place])) for place in order]

    def summary(self) -> dict[str, Any]:
        """What ``wass fit --json`` prints, without the model's path."""
        model, judged, matching = self.model, self.judged, self.matching
        inputs = [matching.source if matching else None, self.target, self.test, self.pile]
        skipped = [name for data in inputs if isinstance(data, Features) for name in data.skipped]
        return {
            "recipe": self.recipe,
            "classes": model.classes_.tolist(),
            "class_sizes": self.class_sizes.tolist(),
            "source_used": model.source_used_,
            "layers_used": model.layers_used_,
            "answer": self.answer,
            "details": self.details,
            "basis": judged.basis if judged else None,
            "accuracy": judged.accuracies[0] if judged else None,
            "accuracy_interval": judged.accuracy_interval if judged and self.test else None,
            "accuracy_alone": judged.accuracies[1] if judged and judged.interval else None,
            "interval": judged.interval if judged else None,
            "balanced_accuracy": judged.balanced_accuracies[0] if judged else None,
            "unjudged_classes": self.holdout.unjudged_classes,
            "unknown_images": self.holdout.unknown_images,
            "rehearsed_gain": model.rehearsed_gain_,
            "unseen_share": model.unseen_share_,
            "label_gain": model.label_gain_,
            "tuning": model.tuning_._asdict() if model.tuning_ else None,
            "by_class": judged.by_class(model.classes_) if judged else None,
            "weights": [{"label": label, "weight": weight} for label, weight in self.weights],
            "warnings": self._doubts,
            "skipped": list(dict.fromkeys(skipped)),
            "sample": matching.sample if matching else None,
        }

    def save(self, path: str | Path, resamples: int = 100, seed: int = 0) -> None:
        """Write the HTML report. Its intervals come from `resamples` resamples of the target."""
        page.write(path, page.render("", "", **self.for_page(resamples, seed)))

    def for_page(self, resamples: int, seed: int) -> dict[str, Any]:
        mixture = self.matching.for_page(resamples, seed) if self.matching else {}
        mistakes = _mistakes(self.model, self.judged) if self.judged else {}
        return {"evidence": self, **mixture, **mistakes}

    def lines(self) -> list[str]:
        answer = [f"Did the source help? {self.answer}"] if self.matching else []
        return [*answer, *self.details]

    def __repr__(self) -> str:
        return "\n".join(map(printable, [*as_warnings(self._doubts), *self.lines()]))

    def _repr_html_(self) -> str:
        return for_notebook([*as_warnings(self._doubts), *self.lines()])

    def _on_accuracy(self) -> list[str]:
        if (judged := self.judged) is None:
            return self.holdout.notes
        measured = f"{judged.basis}: {judged.accuracies[0]:.1%} right"
        if self.test is not None:
            measured += " (95% interval {:.1%} to {:.1%})".format(*judged.accuracy_interval)
        lines = [f"{measured}."]
        if judged.interval:
            (low, high), (ours, alone) = judged.interval, judged.accuracies
            lines.append(
                f"Without the source: {alone:.1%}. The source adds {100 * (ours - alone):+.1f} "
                f"points (95% interval {100 * low:+.1f} to {100 * high:+.1f})."
            )
        balanced = judged.balanced_accuracies
        if np.abs(np.subtract(balanced, judged.accuracies)).max() >= NOTABLE:
            figures = ", against ".join(f"{accuracy:.1%}" for accuracy in balanced)
            lines.append(f"The classes are uneven: the mean over classes is {figures}.")
        if self.test is None:
            lines.append("Images taken together are alike, so new ones may do worse.")
        lines += self.holdout.notes
        if unknown := self.holdout.unknown_images:
            overall = judged.right[0].sum() / (len(judged.images) + unknown)
            lines.append(f"With the classes that it lacks counted as wrong: {overall:.1%} right.")
        return lines

    def _on_rehearsal(self) -> list[str]:
        """The weakest evidence, so it is given only where the images settle nothing."""
        if (gain := self.model.rehearsed_gain_) is None or self.answer in (_YES, _HARM):
            return []
        return [f"On practice tasks like yours, the source adds {100 * gain:+.1f} points."]

    def _on_weights(self) -> list[str]:
        if not self.uses.source or self.source_is_unrelated:
            return []
        if not self.weights:
            return ["The source did worse on left-out images, so the model does without it."]
        names = some_of([name for name, _ in self.weights])
        lines = [f"The model draws most on the source classes {names}."]
        groups = page.by_collection(self.weights)
        if len(groups) > 1 and all(name for name, _, _ in groups):
            totals = some_of([f"{name} ({total:.0%})" for name, total, _ in groups])
            lines.append(f"The heaviest collections are {totals}.")
        return lines


def _mistakes(model: WassClassifier, judged: Judged) -> dict[str, Any]:
    counts = judged.confusion(model.classes_)
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:_MATRIX])
    wrong = judged.worst_mistakes(model)[:_MISTAKES]
    figures = ((page.figure(judged.images, row), judged.guesses[0, row]) for row in wrong)
    return {
        "accuracies": judged.by_class(model.classes_),
        "matrix": [(model.classes_[i], counts[i, shown], max(1, counts[i].sum())) for i in shown],
        "mistakes": [figure | {"guess": guess} for figure, guess in figures if figure],
    }

"""`wass.assess`: did the source help? A test set, left-out shots and the rehearsal, in order."""

from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from wass.app.io.opening import Input
from wass.app.models.classifier import WassClassifier
from wass.app.models.recipe import Recipe
from wass.app.report import page
from wass.app.report.judging import NOTABLE, hold_out, judge
from wass.app.report.matching import UNRELATED, Matching, as_warnings, labelled
from wass.app.report.scale import nearness
from wass.base.checks import EMBEDDING_WIDTH
from wass.base.display import for_notebook
from wass.base.features import Features
from wass.base.text import printable, some_of

_NAMED_CLASSES, _NAMED_COLLECTIONS = 10, 5
_LEAST_REHEARSED_GAIN = 0.02
_SHARED_WITH_THE_RIVAL = ("class_prior", "random_state", "device")
_TABLE = (
    "These features have {} columns, and the model and its rival are made for embeddings, so a "
    "difference between them need not come from the source."
)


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
    rows = len(target) if model._left_out is None else len(model._left_out)
    if rows != len(target) or not _has_classes(target, model.classes_):
        raise ValueError("the model was not fitted to this target; pass new images as test=")
    if model.uses().source and not _has_classes(source, model.source_classes_):
        raise ValueError("pass the source that the model was fitted with as source=")
    needs_pile = model.uses().source and test is not None
    if (needs_pile or pile is not None) and model.pile_size_ != (0 if pile is None else len(pile)):
        raise ValueError(
            f"pile= must be the {model.pile_size_} rows that the model was fitted with"
        )
    return Assessment(model, target, source, test, pile)


def _has_classes(data: Features | None, classes: np.ndarray) -> bool:
    return data is not None and set(np.asarray(data.labels).tolist()) == set(classes.tolist())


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

        self.holdout, models = hold_out(source, target, test, model.pile_size_ > 0), [model]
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
            return "Yes."
        if high < 0:
            return "No, it did harm."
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
    def _own_images(self) -> str:
        return "the labels and the pile" if self.model.pile_size_ else "the target"

    @property
    def _is_table(self) -> bool:
        """Both models then discard information, and even noise can make one discard less."""
        return self.uses.source and self.target.shape[1] < EMBEDDING_WIDTH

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
            "source_used": model.source_used_,
            "layers_used": model.layers_used_,
            "answer": self.answer,
            "details": self.details,
            "basis": judged.basis if judged else None,
            "accuracy": judged.accuracies[0] if judged else None,
            "accuracy_alone": judged.accuracies[1] if judged and judged.interval else None,
            "interval": judged.interval if judged else None,
            "balanced_accuracy": judged.balanced_accuracies[0] if judged else None,
            "unjudged_classes": self.holdout.unjudged_classes,
            "unknown_images": self.holdout.unknown_images,
            "rehearsed_gain": model.rehearsed_gain_,
            "tuning": model.tuning_._asdict() if model.tuning_ else None,
            "by_class": judged.by_class(model.classes_) if judged else None,
            "weights": [{"label": label, "weight": weight} for label, weight in self.weights],
            "warnings": self._doubts,
            "skipped": list(dict.fromkeys(skipped)),
            "sample": matching.sample if matching else None,
        }

    def save(self, path: str | Path, resamples: int = 100, seed: int = 0) -> None:
        """Write the HTML report. Its intervals come from `resamples` resamples of the target."""
        page.write(path, page.render_report(self.matching, self, resamples, seed))

    def lines(self) -> list[str]:
        if self.matching is None:
            return ["No source was given.", *self.details]
        return [f"Did the source help? {self.answer}", *self.details]

    def __repr__(self) -> str:
        return "\n".join(map(printable, [*self.lines(), *as_warnings(self._doubts)]))

    def _repr_html_(self) -> str:
        return for_notebook([*self.lines(), *as_warnings(self._doubts)])

    def _on_accuracy(self) -> list[str]:
        if self.judged is None:
            return self.holdout.notes
        measured = f"{self.judged.basis}: {self.judged.accuracies[0]:.1%} right"
        if self.judged.interval is None:
            lines = [f"{measured}."]
            caution = "this, so expect less on new ones. A test set measures it."
        else:
            (low, high), (ours, alone) = self.judged.interval, self.judged.accuracies
            lines = [
                f"{measured}, against {alone:.1%} for {self._own_images} alone.",
                f"The difference is {100 * (ours - alone):+.1f} points "
                f"(95% interval {100 * low:+.1f} to {100 * high:+.1f}).",
            ]
            caution = (
                "both accuracies, so expect less on new ones; the difference is the better guide. "
                "A test set measures both."
            )
        balanced = self.judged.balanced_accuracies
        if np.abs(np.subtract(balanced, self.judged.accuracies)).max() >= NOTABLE:
            figures = ", against ".join(f"{accuracy:.1%}" for accuracy in balanced)
            lines.append(f"The classes are uneven: the mean over classes is {figures}.")
        lines += self.holdout.notes
        if self.test is None:
            lines.append(f"Images taken together flatter {caution}")
        return lines

    def _on_rehearsal(self) -> list[str]:
        if (gain := self.model.rehearsed_gain_) is not None:
            return [
                "In a rehearsal on source classes like yours, the rest of the source "
                f"added {100 * gain:+.1f} points. That is a guide to the sign more than to the "
                "size."
            ]
        if self.uses.rehearsal and len(self.model.weights_) > Recipe.large_source:
            return ["There was no rehearsal: no group of source classes is enough like yours."]
        return []

    def _on_weights(self) -> list[str]:
        if not self.weights and self.uses.rehearsal:
            uses = f"the model uses {self._own_images} alone"
            return [f"The source did worse on left-out images, so {uses}."]
        if not self.weights:
            return [f"The model uses {self._own_images} alone."]
        lines, groups = [], page.by_collection(self.weights)
        if len(groups) > 1 and all(name for name, _, _ in groups):
            totals = [f"{name} ({total:.0%})" for name, total, _ in groups[:_NAMED_COLLECTIONS]]
            lines.append(f"The heaviest collections are {', '.join(totals)}.")
        heaviest = self.weights[0][1]
        tied = [name for name, weight in self.weights if np.isclose(weight, heaviest)]
        if len(tied) > _NAMED_CLASSES:
            lines.append(
                f"{len(tied)} of the model's {len(self.weights)} source classes share the top "
                f"weight of {heaviest:.1%}. From the nearest to yours, they are {some_of(tied)}."
            )
        else:
            named = [f"{name} ({weight:.1%})" for name, weight in self.weights]
            lines.append(f"The model draws most on {some_of(named, _NAMED_CLASSES)}.")
        if self.uses.rehearsal and runs_wass(self.model):
            lines.append(
                "These weights are broader than those of wass select, which finds the few "
                "classes nearest to yours: learning what to ignore takes dozens, so each weight is "
                "capped."
            )
        return lines

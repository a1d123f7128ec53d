"""Our recipe, step by step: keep the backbone's features, add what the source teaches, check it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from wass.base.arrays import normalise
from wass.base.checks import EMBEDDING_WIDTH, plain
from wass.base.task import Labelled, Task
from wass.recipe.head import Head, calibrate, losses, spare_rows
from wass.recipe.predictors import Layer, LinearPredictor
from wass.recipe.rehearsal import PLAIN_WEIGHTS
from wass.recipe.rivals import RIVALS, best_classes
from wass.recipe.settings import Settings
from wass.recipe.views import Mix, View, learn_views, mixed
from wass.transfer.estimator import TransferEstimator

# To confirm a shared label, a target class must be so near to it, and have it in this top share.
_LEAST_AFFINITY, _NEAREST_SHARE = 0.3, 1 / 12
_GUARD_SCALE = 8.0  # a low inverse temperature, so that no single row decides
_GUARD_SHOTS = 5  # in every class. With fewer, the guard lost accuracy on the development tasks


class Fitted(NamedTuple):
    """`last` needs the last layer alone. `held_out` has each row's leave-one-out scores."""

    last: LinearPredictor
    layered: LinearPredictor | None = None
    held_out: np.ndarray | None = None
    rehearsed_gain: float | None = None


class _Candidate(NamedTuple):
    predictor: LinearPredictor
    held_out: np.ndarray | None


@dataclass(kw_only=True, eq=False, repr=False)
class RecipeClassifier(TransferEstimator):
    """p(y | x) = softmax(β (Σₗ Wₗ φₗ(xₗ) + b)), a linear head on the backbone's layers xₗ.

    φₗ takes signed square roots, and shrinks the directions in which images of one chosen source
    class differ. The source is dropped if that does worse on left-out rows. The recipe is our own,
    and notebooks/beyond/recipe.py builds it step by step.

    ``fit`` takes a target (m, d) and any source (n, d), each with its labels; as `Features`, they
    may carry early layers. ``predict_proba`` maps (rows, d) to (rows, classes).
    :class:`wass.WassClassifier` describes the parameters that are not listed here.

    >>> rng, labels = np.random.default_rng(0), np.arange(60) % 6
    >>> rows = rng.normal(size=(6, 32))[labels] + 0.3 * rng.normal(size=(60, 32))
    >>> is_source = labels >= 2
    >>> model = RecipeClassifier(random_state=0)
    >>> model = model.fit(rows[:2], ["x", "y"], rows[is_source], labels[is_source])
    >>> model.predict(rows[6:8]).tolist(), model.source_used_
    (['x', 'y'], True)

    Args:
        settings: The steps and numbers.
    """

    settings: Settings = field(default_factory=Settings)

    reads_early_layers = True

    def learn(self, task: Task, weights: np.ndarray, settings: Settings | None = None) -> Self:
        settings = settings or self.settings
        if (width := task.target.layers[0].shape[1]) < EMBEDDING_WIDTH:
            warnings.warn(
                "this recipe is for embeddings, and keeps only the direction of each row. With "
                f"{width} columns that may lose what tells the classes apart; for measurements, "
                "use a general classifier such as a random forest",
                stacklevel=3,
            )
        if len(weights):
            fitted = fit_auto(task, weights, settings)
        else:
            fitted = fit_without_source(task, settings)
        if self.class_prior == "labels":
            fitted = with_prior(fitted, np.bincount(task.target.codes) / len(task.target.codes))
        self.predictor_, self.layered_, self.held_out_, self.rehearsed_gain_ = fitted
        self.source_used_ = (fitted.layered or fitted.last).layers[0].whitening is not None
        return self

    def _select(self, task: Task, options: dict[str, Any]) -> Any:
        settings, name = self.settings, str(self.selector).lower()
        if settings.select is not Settings.select:
            if name != "wass":
                raise ValueError("give either a selector or a recipe with its own select step")
            return settings.select(task, settings, **options)
        if name in RIVALS:
            return best_classes(name, task, settings.chosen_classes)
        if name == "wass":
            resources = {"device": self.device, "memory_limit": plain(self.memory_limit)}
            return settings.select(task, settings, **resources | options)
        return super()._select(task, options)


def fit_without_source(task: Task, recipe: Settings) -> Fitted:
    target = task.target
    alone = _fit_plain(target.layers[:1], target.codes, recipe)
    if len(target.layers) == 1:
        return Fitted(alone.predictor, None, alone.held_out)
    return Fitted(alone.predictor, *_fit_plain(target.layers, target.codes, recipe))


def fit_auto(task: Task, weights: np.ndarray, recipe: Settings) -> Fitted:
    """Three heads, each kept unless it does worse than the one before: on the target alone, with
    the source, and with the early layers too."""
    views = learn_views(task, weights, recipe)
    # The more images a class has, the less it needs the source's class of the same name.
    prior = recipe.shared_label_prior * _confirmed_labels(task, weights, views[0])
    prior = prior / np.sqrt(np.bincount(task.target.codes))
    is_large = len(weights) > recipe.large_source
    mix = Mix((1,), 0)
    if len(views) > 1 or is_large:
        mix = Mix(*recipe.choose_mix(task, weights, views, recipe))
    if len(mix.layers) < len(views):
        raise ValueError(f"choose_mix must weight {len(views)} layers; got {mix.layers}")
    rehearsed, codes = recipe, task.target.codes
    if mix.inverse_temperature:
        rehearsed = replace(recipe, inverse_temperature=mix.inverse_temperature)

    last = _fit_plain(task.target.layers[:1], codes, recipe)
    one_layer = Mix((1,), mix.span if is_large else 0)
    helped = _fit_views(
        views[:1], task.target, one_layer, prior, recipe if views[1:] else rehearsed
    )
    if not _does_worse(helped, last, codes, recipe.drop_margin):
        last = helped
    if len(views) > 1:
        layered = _fit_views(views, task.target, mix, prior, rehearsed)
        if not _does_worse(layered, last, codes, recipe.drop_margin):
            return Fitted(last.predictor, *layered, mix.rehearsed_gain)
    return Fitted(last.predictor, None, last.held_out, mix.rehearsed_gain)


def with_prior(fitted: Fitted, shares: np.ndarray) -> Fitted:
    """Bayes' rule, for heads that took the classes to be equally likely."""

    def moved(predictor: LinearPredictor) -> LinearPredictor:
        shift = np.log(shares * len(shares)) / predictor.inverse_temperature
        return predictor._replace(bias=predictor.bias + shift)

    used = fitted.layered or fitted.last
    return fitted._replace(
        last=moved(fitted.last),
        layered=moved(fitted.layered) if fitted.layered else None,
        held_out=None
        if fitted.held_out is None
        else fitted.held_out + moved(used).bias - used.bias,
    )


def _fit_plain(layers: Sequence[np.ndarray], codes: np.ndarray, recipe: Settings) -> _Candidate:
    scales = np.sqrt(PLAIN_WEIGHTS[: len(layers)])
    scaled = [scale * normalise(layer) for scale, layer in zip(scales, layers, strict=True)]
    head, weights = _fit_head(scaled, codes, 0.0, recipe)
    return _candidate(head, [Layer(s * weight) for s, weight in zip(scales, weights, strict=True)])


def _fit_views(
    views: list[View], target: Labelled, mix: Mix, prior: np.ndarray, recipe: Settings
) -> _Candidate:
    last, rows = views[0], [normalise(layer) for layer in target.layers[: len(views)]]
    seen = [view.transform(layer) for view, layer in zip(views, rows, strict=True)]
    offset = last.posteriors.probabilities(rows[0], last.whitening) @ prior
    head, weights = _fit_head(mixed(views, seen, mix), target.codes, offset, recipe)
    weights = mixed(views, [weight.T for weight in weights], mix)
    layers = [Layer(weight.T, view.for_head) for view, weight in zip(views, weights, strict=True)]
    layers[0] = layers[0]._replace(posteriors=last.posteriors, shared_label_prior=prior)
    return _candidate(head, layers)


def _fit_head(
    layers: list[np.ndarray], codes: np.ndarray, offset: np.ndarray | float, recipe: Settings
) -> tuple[Head, list[np.ndarray]]:
    """One head on the layers side by side, and its weights for each of them."""
    features, classes = np.hstack(layers), codes.max() + 1
    head = Head(*recipe.fit_head(features, codes, offset, recipe))
    if (np.shape(head.weight), np.shape(head.bias)) != ((features.shape[1], classes), (classes,)):
        raise ValueError(
            f"fit_head must return a weight of the shape ({features.shape[1]}, {classes}) and "
            f"{classes} biases; got {np.shape(head.weight)} and {np.shape(head.bias)}"
        )
    return head, np.split(head.weight, np.cumsum([layer.shape[1] for layer in layers[:-1]]))


def _candidate(head: Head, layers: list[Layer]) -> _Candidate:
    predictor = LinearPredictor(tuple(layers), np.asarray(head.bias), head.inverse_temperature)
    return _Candidate(predictor, head.held_out)


def _confirmed_labels(task: Task, weights: np.ndarray, view: View) -> np.ndarray:
    """(chosen source classes, target classes): which pairs share a label, and look alike too.

    An equal label may be a coincidence, as with classes numbered from 0. So the target class must
    resemble that source class more than other target classes do, and more than it resembles most
    other source classes. That must hold for at least half of the equal labels.
    """
    same_label, codes = np.flatnonzero(weights)[:, None] == task.shared_labels, task.target.codes
    affinities = view.posteriors.affinities(normalise(task.target.layers[0]), view.whitening)
    table = np.stack([affinities[codes == c].mean(axis=0) for c in range(codes.max() + 1)], axis=1)
    rank = (-table).argsort(axis=0).argsort(axis=0)
    resembles = (table >= _LEAST_AFFINITY) & (rank < len(table) * _NEAREST_SHARE)
    confirmed = same_label & resembles & (table == table.max(axis=1, keepdims=True))
    return confirmed if 2 * confirmed.sum() >= same_label.sum() else np.zeros_like(confirmed)


def _does_worse(new: _Candidate, old: _Candidate, codes: np.ndarray, margin: float) -> bool:
    """Whether leave-one-out loss rises by over `margin` standard errors."""
    if not margin or new.held_out is None or old.held_out is None:
        return False
    if np.bincount(codes).min() < _GUARD_SHOTS:
        return False
    _, counts = spare_rows(codes)
    after, before = (
        losses(scores, codes, calibrate(scores, codes, _GUARD_SCALE, counts))
        for scores in (new.held_out, old.held_out)
    )
    rise = counts * (after - before)
    return bool(rise.mean() > margin * rise.std(ddof=1) / np.sqrt(len(rise)))

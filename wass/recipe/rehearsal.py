"""Choosing the mix of layers on proxy tasks: source classes that play the part of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from wass.base.arrays import normalise, some_rows
from wass.base.task import Task
from wass.recipe.head import HeadNumbers, calibrate, class_factor
from wass.recipe.views import Mix, View, learn_views
from wass.recipe.whitening import WhiteningNumbers

PLAIN_WEIGHTS = (1, 1, 0.5)  # of the layers, when there is no source
PROXY_ROWS, _LEAST_ROWS = 20, 4  # of each proxy class
_MOST_SHOTS = 5
_SHOTS_DRAWN = 20  # from each proxy class, over all the episodes

LayerWeights = tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class RehearsalNumbers(HeadNumbers, WhiteningNumbers):
    layer_weights: tuple[LayerWeights, ...] = (
        (1, 0.5, 0.25),
        (1, 1, 0.25),
        (1, 1, 1),
        (0.5, 1, 0.5),
        (0.25, 1, 1),
    )
    spans: tuple[float, ...] = (0, 1, 3, 8)
    proxy_classes: int = 12
    most_strangeness: float = 0.05
    cautious_layer_weights: tuple[LayerWeights, LayerWeights] = ((1, 0.5, 0.25), (1, 1, 0.5))
    cautious_span: float = 0.5


def rehearse(
    task: Task, weights: np.ndarray, views: Sequence[View], recipe: RehearsalNumbers
) -> Mix:
    """The mix that does best on proxy tasks, or a cautious one if the source offers none."""
    shots = int(np.median(np.bincount(task.target.codes)))
    # A trained backbone knows its own classes too well for them to stand for new ones.
    proxies = task.held_out
    if proxies is None:
        proxies = proxy_classes(task, weights, views, recipe)
    if proxies is None:
        # Early layers mislead a single shot of a photographed object, so it gets less of them.
        one_shot, more = recipe.cautious_layer_weights
        return Mix(one_shot if shots == 1 else more, recipe.cautious_span)

    others = np.where(np.isin(np.arange(len(weights)), proxies), 0, weights)
    rows = some_rows(task.source.codes, proxies, PROXY_ROWS, task.seed)
    codes = np.searchsorted(proxies, task.source.codes[rows])
    layers = [normalise(layer[rows]) for layer in task.source.layers]
    parts = []  # for each layer, the kernel of the whole view and that of its span
    for view, layer in zip(learn_views(task, others / others.sum(), recipe), layers, strict=True):
        whole = view.transform(layer)
        parts += [part @ part.T for part in (whole, whole @ view.span.T)]

    layer_weights = recipe.layer_weights if len(layers) > 1 else [(1,)]
    mixes = [Mix(*choice) for choice in product(layer_weights, recipe.spans)]
    kernels = [np.tensordot(np.outer(m.layers, [1, m.span]).ravel(), parts, 1) for m in mixes]
    no_source = np.tensordot(PLAIN_WEIGHTS[: len(layers)], [x @ x.T for x in layers], 1)
    shots = min(shots, _MOST_SHOTS, np.bincount(codes).min() // 2)
    episodes = [
        some_rows(codes, np.arange(len(proxies)), shots, task.seed + 1 + episode)
        for episode in range(_SHOTS_DRAWN // shots)
    ]
    scores, truth = play(np.array([*kernels, no_source]), codes, episodes, recipe.penalty)
    *accuracies, baseline = np.mean(scores.argmax(axis=2) == truth, axis=1)
    best = int(np.argmax(accuracies))
    for_ten = calibrate(scores[best], truth, recipe.inverse_temperature) / class_factor(
        len(proxies)
    )
    accuracy = float(accuracies[best])
    return Mix(*mixes[best][:2], accuracy - float(baseline), for_ten, accuracy)


def play(
    kernels: np.ndarray, codes: np.ndarray, episodes: list[np.ndarray], penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge's scores (kernels, rows, classes) for rows outside each episode, and their codes."""
    scores = []
    for shots in episodes:
        similarities = kernels[:, :, shots] - kernels[:, :, shots].mean(axis=2, keepdims=True)
        similarities -= similarities[:, shots].mean(axis=1, keepdims=True)
        gram = similarities[:, shots]
        penalties = penalty * np.einsum("kii->k", gram) / len(shots) + 1e-9
        one_hot = np.eye(codes.max() + 1)[codes[shots]]
        duals = np.linalg.solve(gram + np.multiply.outer(penalties, np.eye(len(shots))), [one_hot])
        scores.append(np.delete(similarities @ duals, shots, axis=1))
    truth = [np.delete(codes, shots) for shots in episodes]
    return np.concatenate(scores, axis=1), np.concatenate(truth)


def proxy_classes(
    task: Task, weights: np.ndarray, views: Sequence[View], recipe: RehearsalNumbers
) -> np.ndarray | None:
    """Chosen classes near the target. None if they are too few, or too unlike it.

    A rehearsal on letters would throw away the last layer, which photographs need.
    """
    target = [normalise(layer) for layer in task.target.layers]
    distances = cdist(views[0].posteriors.prototypes, views[0].whitening.whiten(target[0]))
    nearest = np.flatnonzero(weights)[np.argsort(distances.min(axis=1), kind="stable")]
    nearest = nearest[np.bincount(task.source.codes)[nearest] >= _LEAST_ROWS]
    if not 2 <= recipe.proxy_classes <= len(nearest) / 2:
        return None
    if _strangeness(views, target, task.target.codes) > recipe.most_strangeness:
        return None
    # Every second one, so that they keep neighbours as near as the target's.
    return np.sort(nearest[: 2 * recipe.proxy_classes : 2])


def _strangeness(views: Sequence[View], target: Sequence[np.ndarray], codes: np.ndarray) -> float:
    """The mean cosine between rows of different classes, outside the span of the chosen classes.

    It is near 0 if the target's classes are more of the same kind. Otherwise all its rows share
    something that no chosen class has.
    """
    cosines = []
    for view, rows in zip(views, target, strict=True):
        whitened = view.whitening.whiten(rows)
        span = view.span[:, : whitened.shape[1]]
        outside = whitened - whitened @ span.T @ span
        means = np.array([outside[codes == code].mean(axis=0) for code in np.unique(codes)])
        cosines.append((means @ means.T)[np.triu_indices(len(means), 1)].mean())
    return float(np.mean(cosines))

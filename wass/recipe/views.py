"""Each layer as the chosen classes teach us to see it, and the layers mixed into one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from wass.base.arrays import normalise, some_rows
from wass.base.class_weights import draw
from wass.base.task import Task
from wass.recipe.whitening import Posteriors, Whitening, WhiteningNumbers

# More rows than these cost time, and gain nothing.
ROWS_PER_MEAN, _MANY_CLASSES = 200, 32  # half as many rows for so many classes
_ROWS_FOR_VARIATION, _ROWS_FOR_AFFINITY = 2000, 400
_LEAST_AFFINITY = 0.05  # classes of pure noise must not be scaled up without bound


class Mix(NamedTuple):
    """Each layer's weight, the last layer's first, and how much the span counts beyond the rest.

    A rehearsal adds what the source gained there, what calibrated its scores, and its accuracy.
    """

    layers: Sequence[float]
    span: float
    rehearsed_gain: float | None = None
    inverse_temperature: float | None = None
    rehearsed_accuracy: float | None = None


class View(NamedTuple):
    """One layer's whitening, and the span of the chosen classes' whitened means.

    The span holds the directions in which those classes differ from each other. The head sees the
    last layer whitened more gently, `for_head`, and with the classes' posteriors beside it.
    """

    whitening: Whitening
    for_head: Whitening
    posteriors: Posteriors
    span: np.ndarray
    is_last: bool

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """Normalised features as the head sees them."""
        whitened = self.for_head.whiten(rows)
        if not self.is_last:
            return whitened
        probabilities = self.posteriors.probabilities(rows, self.whitening)
        return self.posteriors.append_to(whitened, probabilities)

    def stretch(self, seen: np.ndarray, weight: float, span: float) -> np.ndarray:
        """A symmetric linear map, so a head's weights can take it over from the features."""
        along = seen @ self.span.T @ self.span
        return weight**0.5 * (seen + ((1 + span) ** 0.5 - 1) * along)


def learn_views(task: Task, weights: np.ndarray, recipe: WhiteningNumbers) -> list[View]:
    """A view of each layer, from the source classes that have weight."""
    chosen, codes = np.flatnonzero(weights), task.source.codes
    depth = ROWS_PER_MEAN if len(chosen) < _MANY_CLASSES else ROWS_PER_MEAN // 2
    if task.source.shares is None:
        rows, shares = some_rows(codes, chosen, depth, task.seed), None
    else:
        rows = _heaviest_rows(codes, task.source.shares, chosen, depth, task.seed)
        shares = task.source.shares[rows]
    members = np.searchsorted(chosen, codes[rows])
    views: list[View] = []
    for layer in task.source.layers:
        learnt = _learn(layer[rows], members, weights[chosen], shares, recipe, task.seed)
        whitening, posteriors = learnt
        span = orth(posteriors.prototypes.T, rcond=1e-4).T
        if views:
            views.append(View(whitening, whitening, posteriors, span, is_last=False))
        else:
            gentle = whitening._replace(shrinkage=recipe.last_shrinkage)
            span = np.pad(span, [(0, 0), (0, len(chosen))])  # the posteriors are outside it
            views.append(View(whitening, gentle, posteriors, span, is_last=True))
    return views


def mixed(views: Sequence[View], seen: Sequence[np.ndarray], mix: Mix) -> list[np.ndarray]:
    parts = zip(views, seen, mix.layers[: len(views)], strict=True)
    return [view.stretch(rows, weight, mix.span) for view, rows, weight in parts]


def as_one(layers: Sequence[np.ndarray], views: Sequence[View] | None, mix: Mix) -> np.ndarray:
    """The layers side by side, as a head sees them. With no views, they are only weighted."""
    rows = [normalise(layer) for layer in layers]
    if views is None:
        return np.hstack([w**0.5 * layer for w, layer in zip(mix.layers, rows, strict=False)])
    seen = [view.transform(layer) for view, layer in zip(views, rows, strict=True)]
    return np.hstack(mixed(views, seen, mix))


def _heaviest_rows(
    codes: np.ndarray, shares: np.ndarray, chosen: np.ndarray, depth: int, seed: int
) -> np.ndarray:
    """Of each chosen class in turn; among equals, at random."""
    ties = np.random.default_rng(seed).random(len(codes))
    order = np.lexsort((ties, -shares))
    return np.concatenate([order[codes[order] == code][:depth] for code in chosen])


def _learn(
    features: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    row_shares: np.ndarray | None,
    recipe: WhiteningNumbers,
    seed: int,
) -> tuple[Whitening, Posteriors]:
    """From one layer's rows, which are sorted by class."""
    rows = normalise(features)
    classes = np.split(rows, np.cumsum(np.bincount(codes))[:-1])
    means = np.array([members.mean(axis=0) for members in classes])
    if row_shares is not None:
        for code, members in enumerate(classes):
            means[code] = np.average(members, axis=0, weights=row_shares[codes == code])

    drawn = draw(codes, weights, _ROWS_FOR_VARIATION, np.random.default_rng(seed), row_shares)
    drawn, repeats = np.unique(drawn, return_counts=True)
    deviations = (rows[drawn] - means[codes[drawn]]) * np.sqrt(repeats, dtype="f4")[:, None]
    directions, shares = map(np.asarray, recipe.whiten(deviations, recipe, seed))
    if directions.shape != (shares.size, rows.shape[1]):
        raise ValueError(
            f"whiten must return directions as rows of {rows.shape[1]} numbers, and a share for "
            f"each; got the shapes {directions.shape} and {shares.shape}"
        )
    whitening = Whitening(weights.astype("f4") @ means, directions, shares, recipe.shrinkage)

    prototypes = whitening.whiten(means)
    some = drawn[:: max(1, len(drawn) // _ROWS_FOR_AFFINITY)]
    own_affinities = (whitening.whiten(rows[some]) * prototypes[codes[some]]).sum(axis=1)
    prototypes = prototypes / max(float(own_affinities.mean()), _LEAST_AFFINITY)
    return whitening, Posteriors(
        prototypes, recipe.shrinkage, recipe.posterior_inverse_temperature, recipe.posterior_weight
    )

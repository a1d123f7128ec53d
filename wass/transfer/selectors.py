"""The rules that weight source classes: WaSS, the paper's five baselines and two more rivals."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from wass.selection.solve import select

# (source, labels, target, target_labels, rng) -> one weight for each sorted source label
Selector = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.random.Generator], Any]
Array: TypeAlias = np.ndarray
Rng: TypeAlias = np.random.Generator


def uniform(source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng) -> Array:
    return np.ones(labels.max() + 1)


def random_half(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    classes = labels.max() + 1
    return rng.permutation(classes) < classes / 2


def nearest_means(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    nearest = cdist(class_means(target, target_labels), class_means(source, labels)).argmin(axis=1)
    return np.bincount(nearest, minlength=labels.max() + 1)


def classifier_vote(
    source: Array,
    labels: Array,
    target: Array,
    target_labels: Array,
    rng: Rng,
    *,
    device: Any,
    open_set: bool,
) -> Array:
    from wass.transfer.adversarial import target_probabilities

    probabilities = target_probabilities(source, labels, target, rng, device, open_set)
    return probabilities[:, : labels.max() + 1].sum(axis=0)


def wasserstein(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng, *, device: Any
) -> Array:
    return select(source, labels, target, device=device).weights


def neighbour_vote(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    from sklearn.metrics import pairwise_distances_argmin

    nearest = pairwise_distances_argmin(target.astype(np.float32), source.astype(np.float32))
    return np.bincount(labels[nearest], minlength=labels.max() + 1)


def unbalanced_transport(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """UOT-select (Liu et al. 2022): mass leaves a source class freely but must fill the target."""
    import ot

    costs = cdist(class_means(source, labels), class_means(target, target_labels), "cosine")
    costs = np.nan_to_num(costs, nan=1.0)  # a mean of zero has no direction
    supply, demand = (np.full(size, 1 / size) for size in costs.shape)
    plan = ot.sinkhorn_unbalanced(supply, demand, costs, 0.01, (0.01, 1.0), numItermax=10_000)
    return plan.sum(axis=1)


def class_means(features: Array, codes: Array) -> Array:
    return np.array(
        [features[codes == c].mean(axis=0, dtype=float) for c in range(codes.max() + 1)]
    )


def named_selectors(device: Any = None) -> dict[str, Selector]:
    """The built-in selectors. They take labels as codes from 0, in sorted order."""
    return {
        "all": uniform,
        "rnd": random_half,
        "mn": nearest_means,
        "pada": partial(classifier_vote, device=device, open_set=False),
        "oss": partial(classifier_vote, device=device, open_set=True),
        "wass": partial(wasserstein, device=device),
        "nn-vote": neighbour_vote,
        "uot-select": unbalanced_transport,
    }

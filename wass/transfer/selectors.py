"""The rules that weight source classes: WaSS, the paper's five baselines and two more rivals.

Every selector, built in or a user's, is called as
``selector(source, labels, target, target_labels, rng, **options)``, with the labels as the user
gave them. It returns one weight for each source class, by sorted label; they need not sum to 1.
It may instead return one for each source row; a class's weight is then the sum of its rows'.
If every class has one row, the weights are taken to be the classes'.
`source` is (n, d) with n `labels`, `target` is (m, d) with m `target_labels`, and the result is
(K,) for K source classes. "The paper" is Goyal and Edwards (2024), arXiv:2501.00162.

>>> source, labels = np.array([[0.0], [1], [4], [5], [9]]), np.array(list("aabbc"))
>>> target, target_labels = np.array([[0.0], [1], [5]]), np.array([7, 7, 8])
>>> for selector in uniform, nearest_means, neighbour_vote, wasserstein:
...     print(selector(source, labels, target, target_labels, rng=None).round(2))
[1. 1. 1.]
[1 1 0]
[2 1 0]
[0.67 0.33 0.  ]
"""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from wass.base.checks import encode_labels
from wass.selection.memory import DEFAULT_LIMIT
from wass.selection.solve import select

Selector = Callable[..., Any]
Array: TypeAlias = np.ndarray
Rng: TypeAlias = np.random.Generator


def uniform(source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng) -> Array:
    """wᵢ = 1: the paper's baseline ALL."""
    return np.ones(_codes(labels).max() + 1)


def random_half(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """wᵢ = 1 for a random half of the classes, and 0 for the rest: the paper's baseline RND."""
    classes = _codes(labels).max() + 1
    return rng.permutation(classes) < classes / 2


def nearest_means(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """wᵢ = #{j : i = argminₖ ‖μₖ − νⱼ‖}, for class means μ of the source and ν of the target.

    This is the paper's baseline MN.
    """
    means = class_means(source, labels)
    nearest = cdist(class_means(target, target_labels), means).argmin(axis=1)
    return np.bincount(nearest, minlength=len(means))


def classifier_vote(
    source: Array,
    labels: Array,
    target: Array,
    target_labels: Array,
    rng: Rng,
    *,
    open_set: bool = False,
    device: Any = None,
) -> Array:
    """wᵢ = Σₓ p(i | x) over the target's rows, for a classifier p that is trained on the source.

    These are the class weights of PADA (Cao et al. 2018). With `open_set`, p may also answer
    "unknown" (Saito et al. 2018), which is the paper's baseline OSS.
    """
    from wass.transfer.adversarial import target_probabilities

    codes = _codes(labels)
    probabilities = target_probabilities(source, codes, target, rng, device, open_set)
    return probabilities[:, : codes.max() + 1].sum(axis=0)


def wasserstein(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng, **options: Any
) -> Array:
    """w = argmin W₁(Σᵢ wᵢ Dᵢ, T) on the simplex, for source classes Dᵢ and the target T.

    This is WaSS. The options are those of `wass.select`.
    """
    return select(source, labels, target, **options).weights


def neighbour_vote(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """wᵢ = the number of target rows whose nearest source row is of class i."""
    from sklearn.metrics import pairwise_distances_argmin

    nearest = pairwise_distances_argmin(target.astype(np.float32), source.astype(np.float32))
    codes = _codes(labels)
    return np.bincount(codes[nearest], minlength=codes.max() + 1)


def unbalanced_transport(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """w = P·1, where P = argmin ⟨P, C⟩ + ε KL(P ‖ abᵀ) + τ₁ KL(P·1 ‖ a) + τ₂ KL(Pᵀ·1 ‖ b).

    C holds the cosine distances between class means, and a and b are uniform. With τ₁ ≪ τ₂, mass
    leaves a source class freely but must fill the target. This is UOT-select (Liu et al. 2022).
    """
    import ot

    costs = cdist(class_means(source, labels), class_means(target, target_labels), "cosine")
    costs = np.nan_to_num(costs, nan=1.0)  # a mean of zero has no direction
    supply, demand = (np.full(size, 1 / size) for size in costs.shape)
    plan = ot.sinkhorn_unbalanced(supply, demand, costs, 0.01, (0.01, 1.0), numItermax=10_000)
    return plan.sum(axis=1)


def class_means(features: Array, labels: Array) -> Array:
    codes = _codes(labels)
    return np.array(
        [features[codes == c].mean(axis=0, dtype=float) for c in range(codes.max() + 1)]
    )


def named_selectors(device: Any = None, memory_limit: Any = DEFAULT_LIMIT) -> dict[str, Selector]:
    return {
        "all": uniform,
        "rnd": random_half,
        "mn": nearest_means,
        "pada": partial(classifier_vote, device=device, open_set=False),
        "oss": partial(classifier_vote, device=device, open_set=True),
        "wass": partial(wasserstein, device=device, memory_limit=memory_limit),
        "nn-vote": neighbour_vote,
        "uot-select": unbalanced_transport,
    }


def find_selector(
    selector: str | Selector, options: Any, device: Any = None, memory_limit: Any = DEFAULT_LIMIT
) -> Selector:
    """The function for a name, or a user's own, with `options` checked and filled in."""
    names = named_selectors(device, memory_limit)
    function = selector if callable(selector) else names.get(str(selector).lower())
    if function is None:
        raise ValueError(
            f"selector must be a function or one of {', '.join(names)}; got {selector!r}"
        )
    options = {} if options is None else options
    if not isinstance(options, Mapping):
        raise ValueError(f"selector_options must be a dictionary, got {options!r}")
    receiver, arrays = (select, 3) if function in (names["wass"], wasserstein) else (function, 5)
    accepted = signature(receiver, follow_wrapped=False)
    try:
        accepted.bind_partial(*[None] * arrays, **options)  # first, to name a misspelling
        accepted.bind(*[None] * arrays, **options)
    except TypeError as error:
        known = ", ".join(list(accepted.parameters)[arrays:]) or "none"
        raise ValueError(
            f"selector {getattr(selector, '__name__', selector)!r} cannot be called with "
            f"(source, labels, target, target_labels, rng, **selector_options): {error}; "
            f"its options are: {known}"
        ) from error
    return partial(function, **options)


def _codes(labels: Array) -> Array:
    return encode_labels(labels, None, "labels")[1]

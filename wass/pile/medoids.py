"""An unlabelled pile: choosing which of its images to label, and learning from the others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from wass.base.arrays import softmax, unit_rows
from wass.base.checks import as_finite_matrix, check_widths, encode_labels, shared_space
from wass.base.class_weights import check_weights
from wass.base.copies import distinct_rows, first_copies
from wass.base.features import Features
from wass.base.task import Labelled, Task, shared_layers
from wass.recipe.head import Head, class_factor
from wass.recipe.settings import Settings
from wass.recipe.views import Mix, View, as_one, learn_views

PILE_ROWS = 3000  # a random sample stands for a larger pile, so the cost does not grow with it
# Chosen on piles from the mixed archive's development tasks.
_MIX = Mix((1, 1, 0.5), span=1)
_COMPONENTS, _NEIGHBOURS, _SMOOTHINGS, _SWAP_ROUNDS = 50, 3, 2, 2
_ASSIGNMENT_INVERSE_TEMPERATURE = 10


class Chosen(NamedTuple):
    """Rows of the pile, the share of it that each stands for, and those rows, nearest first."""

    rows: np.ndarray
    shares: np.ndarray
    members: list[np.ndarray]


def choose(
    pile: Features,
    count: int,
    source: Features | None = None,
    labelled: Features | None = None,
    seed: int = 0,
    pick: Callable[..., Sequence[int]] | None = None,
) -> Chosen:
    """The images whose best weighting, with those `labelled` so far, is nearest to the pile.

    A rival to `k_medoids` may take its place as `pick`.
    """
    sample = _sample(len(pile), seed)
    given = {"pile": pile[sample], "labelled": labelled, "source": source}
    given = {name: data for name, data in given.items() if data is not None and len(data)}
    shared_space(**given)
    matrices = {name: as_finite_matrix(data, name) for name, data in given.items()}
    check_widths(**matrices)
    found = shared_layers(**{name: (given[name], matrices[name]) for name in given})
    layers = dict(zip(given, found, strict=True))
    earlier = layers.get("labelled", [layer[:0] for layer in layers["pile"]])
    both = [np.vstack(parts) for parts in zip(earlier, layers["pile"], strict=True)]
    distinct, places = np.unique(first_copies(both[0]), return_inverse=True)

    views = None
    if source is not None:
        classes, codes = encode_labels(source.labels, len(source), "the source's labels")
        no_labels = Labelled([layer[:0] for layer in both], codes[:0], classes[:0])
        task = Task(Labelled(layers["source"], codes, classes), no_labels, seed, layers["pile"])
        weights = check_weights(Settings.select(task, Settings()), len(classes), "the weights")
        views = learn_views(task, weights, Settings())
    points = neighbourhoods(as_one([layer[distinct] for layer in both], views, _MIX), seed)
    fixed = np.flatnonzero(distinct < len(earlier[0]))
    medoids = list((pick or k_medoids)(points, count, fixed))

    in_pile = places[len(earlier[0]) :]
    to_medoids = euclidean_distances(points[in_pile], points[[*medoids, *fixed]])
    nearest = to_medoids.argmin(axis=1)
    rows, groups = sample[distinct[medoids] - len(earlier[0])], []
    for place, row in enumerate(rows):
        own = np.flatnonzero(nearest == place)
        nearest_first = sample[own[np.argsort(to_medoids[own, place], kind="stable")]]
        groups.append(nearest_first[nearest_first != row])
    shares = np.bincount(nearest, minlength=len(rows))[: len(rows)] / len(sample)
    order = np.argsort(-shares, kind="stable")
    return Chosen(rows[order], shares[order], [groups[place] for place in order])


def with_pile_sampled(task: Task) -> Task:
    """With a sample of its pile, without copies of each other or of labelled rows."""
    labelled, sample = task.target.layers[0], _sample(len(task.pile[0]), task.seed)
    distinct = distinct_rows(np.vstack([labelled, task.pile[0][sample]])) - len(labelled)
    rows = sample[distinct[distinct >= 0]]
    paths = None if task.pile_paths is None else task.pile_paths[rows]
    return task._replace(pile=[layer[rows] for layer in task.pile], pile_paths=paths)


def _sample(size: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(size)[:PILE_ROWS])


def neighbourhoods(features: np.ndarray, seed: int) -> np.ndarray:
    """The rows on their main components, each drawn towards its nearest neighbours."""
    centred = unit_rows(features - features.mean(axis=0))
    scores, spreads, _ = randomized_svd(centred, _COMPONENTS, random_state=seed)
    points = unit_rows(scores * spreads)
    nearest = np.argsort(-points @ points.T, axis=1)[:, 1 : _NEIGHBOURS + 1]
    for _ in range(_SMOOTHINGS):
        points = unit_rows(points + points[nearest].sum(axis=1) / _NEIGHBOURS)
    return points


def k_medoids(points: np.ndarray, count: int, fixed: Sequence[int] | np.ndarray = ()) -> list[int]:
    """Rows that, with the `fixed` ones, make the squared distances to the nearest small in sum.

    With free weights on the chosen rows, that sum is the cost of optimal transport.
    """
    costs = euclidean_distances(points, squared=True)

    def best_addition(others: list[int]) -> int:
        taken = [*fixed, *others]
        totals = np.minimum(costs, costs[taken].min(axis=0, initial=np.inf)).sum(axis=1)
        totals[taken] = np.inf
        return int(totals.argmin())

    chosen: list[int] = []
    for _ in range(min(count, len(costs) - len(fixed))):
        chosen.append(best_addition(chosen))
    for _ in range(_SWAP_ROUNDS * len(chosen)):
        chosen = [*chosen[1:], best_addition(chosen[1:])]
    return chosen


def learn_from_pile(
    task: Task, views: list[View] | None, mix: Mix, recipe: Settings
) -> tuple[Task, Settings]:
    """The task with pseudo-labels, and a recipe whose head does not judge itself on them."""
    both = [np.vstack(parts) for parts in zip(task.target.layers, task.pile, strict=True)]
    target = with_pseudo_labels(task, as_one(both, views, mix), recipe)

    def fit_head(*given: Any) -> Head:
        head = Head(*recipe.fit_head(*given))
        if head.held_out is None:
            return head
        scale = recipe.pile_inverse_temperature * class_factor(len(target.classes))
        return Head(head.weight, head.bias, scale)

    return task._replace(target=target), replace(recipe, fit_head=fit_head)


def with_pseudo_labels(task: Task, features: np.ndarray, recipe: Settings) -> Labelled:
    """The target, and the pile's images that soft k-means assigns most surely to its classes.

    `features` has the target's rows and then the pile's.
    """
    target, labelled = task.target, len(task.target.codes)
    points = unit_rows(features - features.mean(axis=0))
    memberships = np.zeros((len(points), len(target.classes)))
    memberships[np.arange(labelled), target.codes] = 1
    for _ in range(recipe.pile_rounds):
        affinities = points[labelled:] @ unit_rows(memberships.T @ points).T
        memberships[labelled:] = softmax(_ASSIGNMENT_INVERSE_TEMPERATURE * affinities)
    guesses, sureness = memberships[labelled:].argmax(axis=1), memberships[labelled:].max(axis=1)
    kept = np.argsort(-sureness, kind="stable")[: int(recipe.pile_share * len(guesses))]
    layers = [
        np.vstack([own, pile[kept]]) for own, pile in zip(target.layers, task.pile, strict=True)
    ]
    return Labelled(layers, np.concatenate([target.codes, guesses[kept]]), target.classes)

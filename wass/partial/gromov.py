"""Partial Gromov-Wasserstein plans, which compare distances within each set, from many starts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import ot
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from wass.partial.wasserstein import SIMPLEX_STEPS, masses, partial_plan

_GROUPS = 10


class Descent(NamedTuple):
    """Where Frank-Wolfe ended, and its objective at the start and after each step."""

    plan: np.ndarray
    objectives: list[float]


def descend(inner: np.ndarray, outer: np.ndarray, count: int, start: np.ndarray) -> Descent:
    """`inner` has the distances among the positives, `outer` those among the unlabelled."""
    supply, room, moved = masses(start.shape, count)
    plan, log = ot.gromov.partial_gromov_wasserstein(
        inner,
        outer,
        supply,
        room,
        moved,
        G0=start * (1 - 1e-9),  # POT checks the marginals with no tolerance
        numItermax=SIMPLEX_STEPS,  # which also caps its inner simplex
        tol=1e-8,
        symmetric=True,
        log=True,
    )
    return Descent(plan, log["loss"])


def descents(
    positives: np.ndarray, unlabelled: np.ndarray, count: int, rng: np.random.Generator
) -> dict[str, Descent]:
    """The objective is not convex, so it is descended from each of up to twelve starts."""
    inner, outer = cdist(positives, positives), cdist(unlabelled, unlabelled)
    scale = max(inner.max(), outer.max()) or 1
    inner, outer = inner / scale, outer / scale
    supply, room, moved = masses((len(positives), len(unlabelled)), count)
    found = {"product": descend(inner, outer, count, np.outer(supply, room))}
    if positives.shape[1] == unlabelled.shape[1]:
        start = partial_plan(cdist(positives, unlabelled), count)
        found["wasserstein"] = descend(inner, outer, count, start)
    for number, members in enumerate(equal_groups(unlabelled, count, rng)):
        start = np.zeros((len(positives), len(unlabelled)))
        start[:, members] = moved * ot.gromov.gromov_wasserstein(inner, outer[members][:, members])
        found[f"group {number}"] = descend(inner, outer, count, start)
    return found


def lowest(found: dict[str, Descent]) -> np.ndarray:
    return min(found.values(), key=lambda descent: descent.objectives[-1]).plan


def equal_groups(rows: np.ndarray, least: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Ten clusters of equal mass, each topped up to `least` rows with those nearest its centre."""
    groups = min(_GROUPS, len(np.unique(rows, axis=0)))
    centres = KMeans(groups, random_state=rng.integers(2**31)).fit(rows).cluster_centers_
    for _ in range(100):
        costs = ot.dist(centres, rows)
        plan = ot.emd([], [], costs, SIMPLEX_STEPS)
        previous, centres = centres, groups * plan @ rows
        if np.allclose(centres, previous, atol=0):
            break
    for group in range(groups):
        inside = plan.argmax(axis=0) == group
        yield np.lexsort((costs[group], ~inside))[: max(least, inside.sum())]

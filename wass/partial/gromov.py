"""Partial Gromov-Wasserstein plans, which compare distances within each set, from many starts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import ot
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from wass.base.progress import progress_bar
from wass.partial.wasserstein import SIMPLEX_STEPS, masses, partial_plan, screened_plan, transport

_GROUPS = 10
MOST_PAIRS, MOST_ROWS = 1_000_000, 5_000  # each of hundreds of steps costs n·m·(n + m)


class Descent(NamedTuple):
    """Where Frank-Wolfe ended, and its objective at the start and after each step."""

    plan: np.ndarray
    objectives: list[float]


def descend(inner: np.ndarray, outer: np.ndarray, count: int, start: np.ndarray) -> Descent:
    """Lower J(T) = Σ_ijkl (inner_ik - outer_jl)² T_ij T_kl over the plans of `partial_plan`.

    `inner` (n, n) has the distances among the positives, `outer` (m, m) those among the unlabelled,
    and `start` is (n, m). These are the Frank-Wolfe steps of Chapel et al. (2020), as in POT's
    `partial_gromov_wasserstein`, kept to the few columns in use.

    >>> inner, outer = distances(np.c_[[0, 1]], np.c_[[50, 51, 90]])
    >>> start = np.array([[2, 1, 0], [0, 1, 2]]) / 9
    >>> descend(inner, outer, 2, start).plan.sum(axis=0).round(2).tolist()
    [0.33, 0.33, 0.0]
    """
    plan, slope = start, mismatch(inner, outer, start)
    objectives, potentials = [float(np.vdot(slope, plan))], slope.mean(axis=1)
    while len(objectives) < 2 or objectives[-2] - objectives[-1] > 1e-8 * abs(objectives[-1]):
        corner, potentials = screened_plan(slope, count, potentials)
        move, turn = corner - plan, mismatch(inner, outer, corner) - slope
        a, b = np.vdot(turn, move), 2 * np.vdot(slope, move)  # J changes by a·step² + b·step
        step = np.clip(-b / (2 * a), 0, 1) if a > 0 else float(a + b < 0)
        plan, slope = plan + step * move, slope + step * turn
        objectives.append(float(np.vdot(slope, plan)))
    return Descent(plan, objectives)


def mismatch(inner: np.ndarray, outer: np.ndarray, plan: np.ndarray) -> np.ndarray:
    """For each pair (i, j), how ill it would fit the plan: Σ_kl (inner_ik - outer_jl)² plan_kl."""
    used = plan.any(axis=0)
    plan, outer = plan[:, used], outer[used]
    squares = (inner**2 @ plan.sum(axis=1))[:, None] + plan.sum(axis=0) @ outer**2
    return squares - (2 * inner @ plan) @ outer


def descents(
    positives: np.ndarray, unlabelled: np.ndarray, count: int, rng: np.random.Generator
) -> dict[str, Descent]:
    """The objective is not convex, so it is descended from each of up to twelve starts."""
    check_sizes((len(positives), len(unlabelled)))
    inner, outer = distances(positives, unlabelled)
    plans = starts(positives, unlabelled, count, rng)
    shown = progress_bar(plans, "Gromov-Wasserstein", total=_GROUPS + 2, leave=False, delay=3)
    return {name: descend(inner, outer, count, start) for name, start in shown}


def distances(positives: np.ndarray, unlabelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those within each set, in one unit that makes the largest 1."""
    inner, outer = cdist(positives, positives), cdist(unlabelled, unlabelled)
    scale = max(inner.max(), outer.max()) or 1
    return inner / scale, outer / scale


def starts(
    positives: np.ndarray, unlabelled: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    inner, outer = distances(positives, unlabelled)
    shape = len(positives), len(unlabelled)
    supply, room, moved = masses(shape, count)
    yield "product", np.outer(supply, room)
    if positives.shape[1] == unlabelled.shape[1]:
        yield "wasserstein", partial_plan(cdist(positives, unlabelled), count)
    for number, members in enumerate(equal_groups(unlabelled, count, rng)):
        start, among = np.zeros(shape), outer[members][:, members]
        plan = ot.gromov.gromov_wasserstein(inner, among, numItermaxEmd=SIMPLEX_STEPS)
        start[:, members] = moved * plan
        yield f"group {number}", start


def lowest(found: dict[str, Descent]) -> np.ndarray:
    return min(found.values(), key=lambda descent: descent.objectives[-1]).plan


def distortions(positives: np.ndarray, unlabelled: np.ndarray, plan: np.ndarray) -> np.ndarray:
    return mismatch(cdist(positives, positives), cdist(unlabelled, unlabelled), plan)


def check_sizes(shape: tuple[int, int]) -> None:
    if shape[0] < 2:
        raise ValueError("gromov compares distances among the positives, so it needs two or more")
    if shape[0] * shape[1] > MOST_PAIRS or max(shape) > MOST_ROWS:
        raise ValueError(
            f"gromov takes at most {MOST_PAIRS:,} pairs of a positive and an unlabelled row, and "
            f"{MOST_ROWS:,} rows of either; got {shape[0]:,} by {shape[1]:,}. Pass a sample of the "
            "positives, or the unlabelled rows in random parts"
        )


def equal_groups(rows: np.ndarray, least: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Ten clusters of equal mass, each topped up to `least` rows with those nearest its centre."""
    groups = min(_GROUPS, len(np.unique(rows, axis=0)))
    centres = KMeans(groups, random_state=rng.integers(2**31)).fit(rows).cluster_centers_
    for _ in range(100):
        costs = ot.dist(centres, rows)
        plan = transport(ot.unif(groups), ot.unif(len(rows)), costs)
        previous, centres = centres, groups * plan @ rows
        if np.allclose(centres, previous, atol=0):
            break
    for group in range(groups):
        inside = plan.argmax(axis=0) == group
        yield np.lexsort((costs[group], ~inside))[: max(least, inside.sum())]

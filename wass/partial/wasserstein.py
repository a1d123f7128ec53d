"""Partial Wasserstein plans from the positives to `count` rows' worth of the unlabelled set."""

import numpy as np
import ot
from scipy.spatial.distance import cdist
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin_min

from wass.base.progress import progress_bar

SIMPLEX_STEPS = 10_000_000
_GROUP_PENALTY, _GROUP_STEPS = 1e6, 20
_FLOOR = 1e-4  # with less, the penalty's slope would drown the costs in rounding
EXACT_PAIRS, EXACT_ROWS = 1_000_000, 5_000  # past these the simplex takes many seconds
_BLURRED_PAIRS, _FEWEST_POSITIVES = 30_000_000, 50  # the kernel holds a number for each pair
_BLUR = 0.03  # of the typical cost: less agrees little better with the exact plan, and is slower
_ROUNDS, _SCALINGS = 6, 100
_OVERFLOW = 0.01  # scaling stops when only this share of the mass overfills its column


def transported_rows(
    positives: np.ndarray, unlabelled: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each unlabelled row's distance to the positives, and a mask of the `count` that they fill."""
    sizes = len(positives), len(unlabelled)
    if sizes[0] * sizes[1] <= EXACT_PAIRS and max(sizes) <= EXACT_ROWS:
        costs = cdist(positives, unlabelled)
        return costs.min(axis=0), fullest(grouped_plan(costs, count), count)
    _, nearest = pairwise_distances_argmin_min(unlabelled, positives)
    sample = rng.permutation(positives)[: max(_BLURRED_PAIRS // sizes[1], _FEWEST_POSITIVES)]
    return nearest, highest(demand(euclidean_distances(sample, unlabelled), count), count)


def demand(costs: np.ndarray, count: int) -> np.ndarray:
    """How much entropic partial transport asks of each column, which holds 1.

    These are Sinkhorn's scalings, except that a column is only ever scaled down. Blur leaves
    columns partly filled, so each round makes the emptier ones less attractive, as the penalty of
    `grouped_plan` does.
    """
    kernel = costs - costs.min(axis=1, keepdims=True)
    kernel /= -_BLUR * (np.median(kernel) or kernel.max() or 1)
    np.exp(kernel.clip(min=-200, out=kernel), out=kernel)  # so that no column is out of reach
    supply = count / len(costs)
    appeal = scales = np.ones(costs.shape[1])
    for _ in progress_bar(range(_ROUNDS), "Transport", leave=False, delay=3):
        for _ in range(_SCALINGS):
            offered = (supply / (kernel @ scales)) @ kernel
            filled, scales = offered * scales, np.minimum(appeal, 1 / offered)
            if (filled - 1).clip(min=0).sum() < _OVERFLOW * count:
                break
        asked = offered * appeal
        appeal = (appeal * filled.clip(max=1)).clip(min=1e-100)
        scales = np.minimum(scales, appeal)
    return asked


def masses(shape: tuple[int, ...], count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The positives' masses, the unlabelled rows', and how much moves: all of the first."""
    share = count / shape[1]
    supply, room = np.full(shape[0], share / shape[0]), ot.unif(shape[1])
    return supply, room, min(share, supply.sum(), room.sum())


def transport(supply: np.ndarray, room: np.ndarray, costs: np.ndarray) -> np.ndarray:
    return _solve(supply, room, costs)[0]


def _solve(
    supply: np.ndarray, room: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """POT's exact plan and row potentials. At its iteration cap POT itself would only warn."""
    plan, log = ot.emd(supply, room, costs, SIMPLEX_STEPS, log=True)
    if log["warning"]:
        raise ValueError(
            f"transport among {costs.shape[0]:,} by {costs.shape[1]:,} rows was not solved in "
            f"{SIMPLEX_STEPS:,} simplex steps; use fewer rows"
        )
    return plan, log["u"]


def partial_plan(costs: np.ndarray, count: int) -> np.ndarray:
    """argmin of Σ T_ij costs_ij, where rows of T sum to count / (n m), and columns to ≤ 1 / m.

    T and `costs` are (n, m). This is the partial Wasserstein plan of Chapel et al. (2020).

    >>> partial_plan(np.array([[3.0, 1, 2, 9]]), count=2).round(2).tolist()
    [[0.0, 0.25, 0.25, 0.0]]
    """
    supply, room, moved = masses(costs.shape, count)
    return ot.partial.partial_wasserstein(supply, room, costs, moved, numItermax=SIMPLEX_STEPS)


def screened_plan(
    costs: np.ndarray, count: int, potentials: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `partial_plan`, with the rows' potentials. Those of a similar problem make it fast.

    Most columns go to the dummy, so only the likeliest enter the simplex. The plan is optimal
    once no other column is cheaper than the potentials allow.
    """
    supply, room, moved = masses(costs.shape, count)
    costs = costs - costs.min()  # all the supply moves, so a constant changes nothing
    inside = highest((potentials[:, None] - costs).max(axis=0), 2 * count)
    while True:
        extended = np.vstack([costs[:, inside], np.zeros(inside.sum())])
        part, duals = _solve(np.append(supply, room[inside].sum() - moved), room[inside], extended)
        potentials = duals[:-1] - duals[-1]
        savings = np.where(inside, 0, (potentials[:, None] - costs).max(axis=0))
        if savings.max() <= 0:
            break
        inside |= highest(savings, count) & (savings > 0)
    plan = np.zeros_like(costs)
    plan[:, inside] = part[:-1]
    return plan, potentials


def grouped_plan(costs: np.ndarray, count: int) -> np.ndarray:
    """A plan in which each column is filled wholly by the positives or wholly by the dummy.

    Conditional gradient on the penalty Σ √c + √(1 - c), where c is a column's filled share.
    """
    # Scaled by a remote row's costs, the others would vanish beside the penalty.
    costs = costs / (min(costs.max(), 100 * np.median(costs)) or costs.max() or 1)
    supply, room, moved = masses(costs.shape, count)
    plan = partial_plan(costs, count)
    for _ in progress_bar(range(_GROUP_STEPS), "Transport", leave=False, delay=3):
        filled = (plan.sum(axis=0) / room).clip(0, 1)
        real, dummy = (_GROUP_PENALTY / (2 * np.sqrt(c + _FLOOR)) for c in (filled, 1 - filled))
        extended = np.vstack([costs + real, dummy])
        plan = transport(np.append(supply, 1 - moved), room, extended)[:-1]
        if np.allclose(plan.sum(axis=0) / room, filled, rtol=0, atol=1e-9):
            break
    # Equally filled columns can be a saddle of the penalty, where the steps stall.
    chosen, whole = fullest(plan, count), np.zeros_like(plan)
    whole[:, chosen] = transport(supply, room[chosen], costs[:, chosen].copy())
    return whole


def fullest(plan: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` columns that receive most; of equal ones, the first."""
    return highest((plan.sum(axis=0) * plan.shape[1]).round(7), count)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable").argsort() < count

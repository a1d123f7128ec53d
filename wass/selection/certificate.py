"""Both sides of the proof: a bound from a potential, and a feasible plan from a rough one."""

from dataclasses import dataclass

import numpy as np

from wass.selection.distances import Arcs
from wass.selection.problem import Problem

_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Bound:
    """mass · potential plus the cheapest mix of the scores, less an allowance for rounding."""

    potential: np.ndarray
    scores: np.ndarray
    value: float


@dataclass(frozen=True)
class Plan:
    """Arcs carrying masses that meet both marginals at `weights`, and their cost."""

    weights: np.ndarray
    arcs: Arcs
    cost: float


def screened_scores(problem: Problem, potential: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Class scores from the float32 table, and how far each may be from the truth."""
    minima = problem.costs.row_minima(potential)
    doubt = problem.costs.doubt(slice(None), minima, potential)
    return problem.class_means(minima), problem.class_means(doubt)


def contenders(problem: Problem, scores: np.ndarray, doubt: np.ndarray, width: float) -> np.ndarray:
    """The classes whose true score may be within `width` of getting weight."""
    return scores - doubt <= problem.level(scores + doubt) + width


def exact_reduced_costs(
    problem: Problem, classes: np.ndarray, potential: np.ndarray, width: float
) -> Arcs:
    """D_ij - g_j in float64, on at least the arcs within `width` of their row's least."""
    arcs = problem.costs.near(problem.rows_of(classes), potential, width, certain=True)
    true_costs = problem.costs.exact(arcs.rows, arcs.columns)
    return arcs._replace(values=true_costs - potential[arcs.columns])


def lower_bound(problem: Problem, potential: np.ndarray, every_class: bool = False) -> Bound:
    """The bound that a potential proves. Classes that cannot affect it keep float32 scores."""
    scores, doubt = screened_scores(problem, potential)
    classes = contenders(problem, scores, doubt, np.inf if every_class else 0.0)
    arcs = exact_reduced_costs(problem, classes, potential, 0.0)
    starts, _ = arcs.runs()
    minima = np.minimum.reduceat(arcs.values, starts)
    scores[classes] = problem.class_means(minima, arcs.rows[starts])[classes]
    weights = problem.cheapest_weights(scores)
    size = problem.mass @ np.abs(potential)
    size += weights @ problem.class_means(np.abs(minima), arcs.rows[starts])
    allowance = (problem.costs.width / 4 + np.sqrt(problem.sizes.max()) + 16) * _EPS * size
    return Bound(potential, scores, float(problem.mass @ potential + weights @ scores - allowance))


def feasible_plan(problem: Problem, weights: np.ndarray, rough: Arcs) -> Plan:
    """Round onto the marginals (Altschuler et al. 2017), keeping the plan sparse."""
    supply = (weights / problem.sizes)[problem.codes]
    rows, columns, flow = rough.where((rough.values > 0) & (supply[rough.rows] > 0))
    for index, limit in ((rows, supply), (columns, problem.mass)):
        flow = flow * np.minimum(1, limit[index] / np.bincount(index, flow, len(limit))[index])
    unsent = supply - np.bincount(rows, flow, len(supply))
    unmet = problem.mass - np.bincount(columns, flow, len(problem.mass))
    # What is left at the level of rounding would only add arcs of no mass.
    rest = _north_west_corner(
        np.where(unsent > 1e-12 * supply, unsent, 0),
        np.where(unmet > 1e-12 * problem.mass, unmet, 0),
    )
    arcs = Arcs(*(np.concatenate(pair) for pair in zip((rows, columns, flow), rest, strict=True)))
    return Plan(weights, arcs, float(arcs.values @ problem.costs.exact(arcs.rows, arcs.columns)))


def relative_gap(problem: Problem, plan: Plan, bound: Bound) -> float:
    """(cost - bound) / cost, and 0 when the cost is zero to rounding."""
    if plan.cost <= 8 * _EPS * problem.sample.mean():
        return 0.0
    return max(0.0, (plan.cost - bound.value) / plan.cost)


def _north_west_corner(supply: np.ndarray, demand: np.ndarray) -> Arcs:
    sent, met = np.cumsum(supply), np.cumsum(demand)
    ends = np.unique(np.concatenate([sent, met]))
    ends = ends[(ends > 0) & (ends <= min(sent[-1], met[-1]))]
    return Arcs(np.searchsorted(sent, ends), np.searchsorted(met, ends), np.diff(ends, prepend=0))

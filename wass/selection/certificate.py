"""Both sides of the proof: a bound from a potential, and a feasible plan from a rough one."""

from dataclasses import dataclass
from math import fsum

import numpy as np

from wass.selection.distances import TINY, Arcs, Costs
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
    """mass · g + min_c s_c ≤ the optimum, where s_c = mean over i in c of min_j (D_ij - g_j).

    It holds for any potential g, of shape (m,). Classes that cannot affect it keep float32 scores.
    """
    scores, doubt = screened_scores(problem, potential)
    classes = contenders(problem, scores, doubt, np.inf if every_class else 0.0)
    arcs = exact_reduced_costs(problem, classes, potential, 0.0)
    starts = arcs.starts()
    minima = np.minimum.reduceat(arcs.values, starts)
    scores[classes] = problem.class_means(minima, arcs.rows[starts])[classes]
    # A sum of k terms is off by at most k/2 roundings of their total size, in any order. Each
    # class is lowered by its own allowance first, since rounding may have changed which is least.
    sizes = problem.class_means(np.abs(minima), arcs.rows[starts])
    lowered = scores - (problem.sizes / 2 + 4) * _EPS * sizes
    terms = np.append(problem.mass * potential, problem.cheapest_weights(lowered) * lowered)
    value = fsum(terms) - 4 * _EPS * np.abs(terms).sum()
    # The costs have rounding of their own, which moves the optimum by the same share at most.
    value -= (problem.costs.width + 8) * _EPS * abs(value) / (1 if problem.costs.cosine else 4)
    return Bound(potential, scores, float(value) - TINY)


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


def relative_gap(plan: Plan, bound: Bound) -> float:
    """How far the cost is from the bound, as a share of the cost. Nothing beats a cost of 0."""
    return abs(plan.cost - bound.value) / plan.cost if plan.cost else 0.0


def reported_bound(costs: Costs, plan: Plan, bound: Bound) -> tuple[float, float]:
    """The lower bound in the caller's units, and the gap."""
    distance, least = plan.cost * costs.unit, max(min(bound.value, plan.cost), 0) * costs.unit
    if not costs.cosine:
        return least, relative_gap(plan, bound)
    # Scaling a row to length 1 rounds its length, and turns it by rounding its lesser entries.
    lesser = np.partition(costs.target**2, -1, axis=1)[:, :-1].sum(axis=1).max() ** 0.5
    across, along = 4 * _EPS * lesser, ((costs.width + 8) * _EPS) ** 2
    least = max(least - 2 * across * least**0.5 - along, 0)
    return least, 0.0 if distance <= along else max(1 - least / distance, relative_gap(plan, bound))


def best_pair(*answers: tuple[Plan, Bound]) -> tuple[Plan, Bound]:
    """Any plan goes with any bound, so take the best of each."""
    plans, bounds = zip(*answers, strict=True)
    return min(plans, key=lambda plan: plan.cost), max(bounds, key=lambda bound: bound.value)


def _north_west_corner(supply: np.ndarray, demand: np.ndarray) -> Arcs:
    sent, met = np.cumsum(supply), np.cumsum(demand)
    ends = np.unique(np.concatenate([sent, met]))
    ends = ends[(ends > 0) & (ends <= min(sent[-1], met[-1]))]
    return Arcs(np.searchsorted(sent, ends), np.searchsorted(met, ends), np.diff(ends, prepend=0))

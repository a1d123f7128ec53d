"""The exact finish: small linear programs in a box around a potential."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from wass.selection.certificate import (
    Bound,
    Plan,
    best_pair,
    contenders,
    exact_reduced_costs,
    feasible_plan,
    lower_bound,
    relative_gap,
    screened_scores,
)
from wass.selection.distances import Arcs
from wass.selection.memory import MemoryLimitError
from wass.selection.problem import Problem, capped_shares

_MAX_STEPS, _MAX_POLISHES = 60, 4
_ALL_PRICED_ROWS = 2**15
_BYTES_PER_VARIABLE = 800  # HiGHS and SciPy's copies of the program
_HIGHS = {
    "presolve": False,
    "simplex_dual_edge_weight_strategy": "devex",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-9,
}


class Step(NamedTuple):
    """The best potential in the box, and a plan that misses the targets' masses by `slack`."""

    potential: np.ndarray
    weights: np.ndarray
    arcs: Arcs
    slack: float


def finish(
    problem: Problem, potential: np.ndarray, box: float, tol: float, max_iter: int
) -> tuple[Plan, Bound]:
    """Widen the box until it holds an optimal potential, or the gap is within `tol`."""
    steps = min(max_iter, _MAX_STEPS)
    answers: list[tuple[Plan, Bound]] = []
    polishes = 0
    for number in range(1, steps + 1):
        step = box_step(problem, potential, box)
        potential, feasible = step.potential, step.slack <= 1e-13
        polishes += feasible
        if feasible or step.slack <= 10 * tol or number == steps:
            plan = feasible_plan(problem, step.weights, step.arcs)
            bound = lower_bound(problem, potential, _can_price_all(problem))
            answers = [best_pair((plan, bound), *answers)]
            if relative_gap(*answers[0]) <= tol or polishes == _MAX_POLISHES:
                break
        # HiGHS's tolerances are relative to the box, so a small box gains the last digits.
        box *= 1e-3 if feasible else 1.4 if number < 6 else 2.5
    return answers[0]


def sharpen_near_zero(
    problem: Problem, plan: Plan, bound: Bound, tol: float, max_iter: int
) -> tuple[Plan, Bound]:
    """Near zero distance a large potential cancels badly, and one near zero proves more."""
    flat, small = np.zeros(len(problem.mass)), 1e-3 * problem.spread
    if bound.value < small:
        proof = lower_bound(problem, flat, _can_price_all(problem))
        plan, bound = best_pair((plan, bound), (plan, proof))
    if plan.cost < small and relative_gap(plan, bound) > tol:
        with suppress(MemoryLimitError):
            return best_pair((plan, bound), finish(problem, flat, plan.cost, tol, max_iter))
    return plan, bound


def _can_price_all(problem: Problem) -> bool:
    """Whether to give float64 scores even to the classes that cannot affect the bound."""
    return len(problem.codes) <= _ALL_PRICED_ROWS


def box_step(problem: Problem, potential: np.ndarray, box: float) -> Step:
    """max over g of mass · g + min_c s_c(g), with every |g_j - potential_j| ≤ `box`.

    Only classes and arcs within 2·box of the best can be used there. Every row is taken to send
    its mass along its best arc, and the variables are the weights and the detours from that.
    Costs are then excesses over the best, so the dual simplex method starts from `potential`.
    """
    classes = contenders(problem, *screened_scores(problem, potential), 2 * box)
    arcs = exact_reduced_costs(problem, classes, potential, 2 * box)
    starts, run = arcs.runs()
    least = np.minimum.reduceat(arcs.values, starts)
    scores = np.where(classes, problem.class_means(least, arcs.rows[starts]), np.inf)
    excess = (arcs.values - least[run]) / box
    ties = np.flatnonzero(excess == 0)
    best = ties[np.diff(run[ties], prepend=-1) != 0]
    is_detour = excess <= 2
    is_detour[best] = False
    main, detours = arcs.where(best), arcs._replace(values=excess).where(is_detour)
    origins = run[is_detour]
    problem.costs.budget.check(_BYTES_PER_VARIABLE * len(origins))

    class_costs = ((scores[classes] - problem.level(scores)) / box).clip(-4, 4)
    shares, flow, slack, move = _solve_box(problem, classes, class_costs, main, detours, origins)
    logits = np.full(len(classes), -np.inf)
    logits[classes] = np.where(shares > 1e-13, np.log(shares.clip(1e-300)), -np.inf)
    weights = capped_shares(logits, problem.cap)
    kept = (weights / problem.sizes)[problem.codes[main.rows]]
    kept -= np.bincount(origins, flow, len(kept))
    masses = np.zeros(len(excess))
    masses[best], masses[is_detour] = kept, flow
    # A basic variable that should be zero comes back as rounding noise.
    masses[masses < 1e-13 * np.maximum.reduceat(masses, starts)[run]] = 0
    return Step(potential + box * move, weights, arcs._replace(values=masses), slack)


def _solve_box(
    problem: Problem,
    classes: np.ndarray,
    class_costs: np.ndarray,
    main: Arcs,
    detours: Arcs,
    origins: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """The weights, the detours' flows, the slack used and the potential's move in boxes."""
    sizes = problem.sizes[classes]
    codes = (np.cumsum(classes) - 1)[problem.codes[main.rows]]
    targets, kinds, count = len(problem.mass), len(sizes), len(origins)
    total = max(len(codes), targets)  # so that a row's mass is near 1

    # Variables: each class's mass per row, the detours, then each target's shortfall and surplus.
    detour, slack = kinds + np.arange(count), kinds + count + np.arange(targets)
    width = kinds + count + 2 * targets
    balances = _matrix(
        (targets + 1, width),
        (main.columns, codes, 1.0),
        (detours.columns, detour, 1.0),
        (main.columns[origins], detour, -1.0),
        (np.arange(targets), slack, 1.0),
        (np.arange(targets), slack + targets, -1.0),
        (np.full(kinds, targets), np.arange(kinds), sizes),
    )
    split, constraint = np.unique(origins, return_inverse=True)
    supplies = _matrix(
        (len(split), width), (constraint, detour, 1.0), (np.arange(len(split)), codes[split], -1.0)
    )
    bounds = np.tile([0, np.inf], (width, 1))
    if problem.cap < 1:
        bounds[:kinds, 1] = problem.cap * total / sizes
    solution = linprog(
        np.concatenate([class_costs * sizes, detours.values, np.ones(2 * targets)]),
        A_ub=supplies,
        b_ub=np.zeros(len(split)),
        A_eq=balances,
        b_eq=total * np.append(problem.mass, 1),
        bounds=bounds,
        method="highs-ds",
        options=_HIGHS,
    )
    if not solution.success:
        raise RuntimeError(f"HiGHS failed on a feasible, bounded program: {solution.message}")
    x = solution.x.clip(0) / total
    return x[:kinds] * sizes, x[detour], x[slack[0] :].sum(), solution.eqlin.marginals[:targets]


def _matrix(
    shape: tuple[int, int], *parts: tuple[np.ndarray, np.ndarray, float | np.ndarray]
) -> sparse.csc_array:
    """A sparse matrix from (rows, columns, values) triples; repeated entries add up."""
    triples = [np.broadcast_arrays(*part) for part in parts]
    rows, columns, values = (np.concatenate(field) for field in zip(*triples, strict=True))
    return sparse.csc_array((values, (rows, columns)), shape=shape)

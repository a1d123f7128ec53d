"""The entropic solver: lower ε in stages, on a working set of classes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wass.selection.certificate import Bound, Plan, feasible_plan, lower_bound, relative_gap
from wass.selection.distances import Arcs
from wass.selection.kernel import REACH, Kernel
from wass.selection.problem import Problem, capped_shares

_FIRST, _LAST, _COOLING = 0.3, 1e-6, 3.0  # ε over the spread of the costs
_ITERATIONS_PER_KERNEL = 300
_KERNELS_PER_STAGE = 300  # each entry of classes takes several, and cooling early loses the way
_IMBALANCE = 0.01
_ENTERING_ROWS = 20_000


class Stage(NamedTuple):
    """Where one value of ε ended. `scores` are unsmoothed, from the float32 table."""

    epsilon: float
    potential: np.ndarray
    weights: np.ndarray
    scores: np.ndarray


def anneal(problem: Problem, imbalance: float, max_iter: int) -> Iterator[Stage]:
    """Solve ever sharper entropic problems, until ε or the iterations run out.

    A stage ends when the targets' masses are met to a tolerance that falls with ε, but not
    below `imbalance`.
    """
    potential = problem.sample.mean(axis=0)
    scores = problem.class_means(problem.costs.row_minima(potential))
    classes = problem.cheapest_weights(scores) > 0
    classes |= _best_of(problem, ~classes, scores)
    epsilon = _FIRST * problem.spread
    while epsilon > _LAST * problem.spread and max_iter > 0:
        tolerance = max(imbalance, _IMBALANCE * epsilon / problem.spread)
        for _ in range(_KERNELS_PER_STAGE):
            kernel = Kernel(problem, classes, potential, epsilon)
            limit = min(max_iter, _ITERATIONS_PER_KERNEL)
            shift, shares, used, outgrown = kernel.balance(tolerance, limit)
            del kernel
            max_iter -= used
            potential = potential + epsilon * shift
            weights = np.zeros(len(classes))
            weights[classes] = shares
            if outgrown and max_iter > 0:
                continue
            scores = problem.class_means(problem.costs.row_minima(potential))
            level = problem.level(np.where(classes, scores, np.inf))
            missed = ~classes & (scores < level)
            if not missed.any() or max_iter <= 0:
                break
            candidates = ~classes & (scores < level + epsilon)
            classes |= _best_of(problem, candidates, scores, int(classes.sum()))
        yield Stage(epsilon, potential, weights, scores)
        classes = (weights > 1e-3 / len(classes)) & (scores < problem.level(scores) + 8 * epsilon)
        classes |= problem.cheapest_weights(scores) > 0
        classes |= _best_of(problem, ~classes & (scores < problem.level(scores) + epsilon), scores)
        epsilon /= _COOLING


def solve_entropic(problem: Problem, tol: float, max_iter: int) -> tuple[Plan, Bound]:
    """Anneal until the rounded plan is certified to within `tol`."""
    sharp = []
    for stage in anneal(problem, 1e-6, max_iter):
        if stage.epsilon > 0.02 * problem.spread and stage.epsilon > tol * problem.sample.mean():
            continue
        sharp.append(stage)
        # Certifying needs float64 costs, so it waits until the table says that it may succeed.
        weights, arcs, blur = _smooth_plan(problem, stage)
        cheapest = problem.cheapest_weights(stage.scores) @ stage.scores
        excess = blur + weights @ stage.scores - cheapest
        if excess <= max(tol * (problem.mass @ stage.potential + cheapest), 1e-5 * problem.spread):
            answer = feasible_plan(problem, weights, arcs), lower_bound(problem, stage.potential)
            if relative_gap(problem, *answer) <= tol:
                return answer
    return _best_pair(problem, sharp or [stage])


def _best_pair(problem: Problem, stages: list[Stage]) -> tuple[Plan, Bound]:
    """Any plan goes with any bound. Where costs tie, the best plan comes before the best bound."""
    plans = (feasible_plan(problem, *_smooth_plan(problem, stage)[:2]) for stage in stages)
    bounds = (lower_bound(problem, stage.potential) for stage in stages)
    return min(plans, key=lambda plan: plan.cost), max(bounds, key=lambda bound: bound.value)


def _smooth_plan(problem: Problem, stage: Stage) -> tuple[np.ndarray, Arcs, float]:
    """The stage's weights and plan without their dust, and what its smoothing costs."""
    kept = (stage.weights > 1e-6) | (problem.cheapest_weights(-stage.weights) > 0)
    logits = np.where(kept, np.log(stage.weights.clip(1e-300)), -np.inf)
    weights = capped_shares(logits, problem.cap)
    width = min(0.75 * REACH * stage.epsilon, 0.2 * problem.spread)
    arcs = problem.costs.near(problem.rows_of(kept), stage.potential, width)
    _, run = arcs.runs()
    flow = np.exp(arcs.values / -stage.epsilon, dtype=float)
    flow *= (weights / problem.sizes)[problem.codes[arcs.rows]] / np.bincount(run, flow)[run]
    return weights, arcs._replace(values=flow), float(flow @ arcs.values)


def _best_of(
    problem: Problem, candidates: np.ndarray, scores: np.ndarray, present: int = 0
) -> np.ndarray:
    """The best-scoring candidates: enough for a small kernel, or to double the `present` ones."""
    order = np.flatnonzero(candidates)[np.argsort(scores[candidates], kind="stable")]
    count = max(8, present, int(np.searchsorted(np.cumsum(problem.sizes[order]), _ENTERING_ROWS)))
    chosen = np.zeros_like(candidates)
    chosen[order[:count]] = True
    return chosen

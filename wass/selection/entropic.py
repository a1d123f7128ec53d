"""Annealing: lower ε in stages, on a working set of classes. Both solvers start with it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wass.selection.certificate import (
    Bound,
    Plan,
    best_pair,
    feasible_plan,
    lower_bound,
    relative_gap,
)
from wass.selection.distances import Arcs
from wass.selection.exact import finish
from wass.selection.kernel import FEWEST_ROWS, REACH, Kernel
from wass.selection.memory import MemoryLimitError
from wass.selection.problem import Problem, capped_shares

_FIRST, _LAST, _COOLING = 0.3, 1e-6, 3.0  # ε over the spread of the costs
_ITERATIONS_PER_KERNEL = 300
_KERNELS_PER_STAGE = 300  # each entry of classes takes several, and cooling early loses the way
_IMBALANCE = 0.01
_UNMET, _RETRIES = 30, 2  # a stage this many times over its tolerance gets this many more kernels
_ENTERING_ROWS = 20_000
_SPARE_ARCS_PER_TARGET = 8


class Stage(NamedTuple):
    """Where one value of ε ended. `scores` are unsmoothed, from the float32 table."""

    epsilon: float
    potential: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    iterations_left: int


def anneal(problem: Problem, imbalance: float, max_iter: int) -> Iterator[Stage]:
    """min over weights w and their plans P of Σ P_ij (D_ij + ε log P_ij), for ever smaller ε.

    This is Cuturi's (2013) problem with free weights. It goes on until ε or the iterations run out.
    A stage ends when the targets' masses are met to a tolerance that falls with ε, but not
    below `imbalance`.
    """
    potential = np.quantile(problem.sample, 0.02, axis=0)  # a target's nearest rows will serve it
    scores = problem.class_means(minima := problem.costs.row_minima(potential))
    classes = problem.cheapest_weights(scores) > 0
    # The first kernels take few rows of each class, so they have room for many classes.
    classes |= _best_of(problem, ~classes, scores, _ENTERING_ROWS // FEWEST_ROWS)
    epsilon = _FIRST * problem.spread
    while epsilon > _LAST * problem.spread and max_iter > 0:
        tolerance = max(imbalance, _IMBALANCE * epsilon / problem.spread)
        retries = _RETRIES
        held: np.ndarray | float = 0.0
        for _ in range(_KERNELS_PER_STAGE):
            kernel = Kernel(problem, classes, potential, epsilon, minima)
            limit = min(max_iter, _ITERATIONS_PER_KERNEL)
            shift, shares, used, left_over, outgrown, held = kernel.balance(tolerance, limit, held)
            del kernel
            max_iter -= used
            potential = potential + epsilon * shift
            weights = np.zeros(len(classes))
            weights[classes] = shares
            # All later stages together move the potential little, so this one must get near.
            unmet = not outgrown and left_over > _UNMET * tolerance and retries > 0
            retries -= unmet
            if (outgrown or unmet) and max_iter > 0:
                continue
            scores = problem.class_means(minima := problem.costs.row_minima(potential))
            level = problem.level(np.where(classes, scores, np.inf))
            missed = ~classes & (scores < level)
            if not missed.any() or max_iter <= 0:
                break
            candidates = ~classes & (scores < level + epsilon)
            classes |= _best_of(problem, candidates, scores, int(classes.sum()))
        yield Stage(epsilon, potential, weights, scores, max_iter)
        classes = (weights > 1e-3 / len(classes)) & (scores < problem.level(scores) + 8 * epsilon)
        classes |= problem.cheapest_weights(scores) > 0
        classes |= _best_of(problem, ~classes & (scores < problem.level(scores) + epsilon), scores)
        epsilon /= _COOLING


def solve_exact(problem: Problem, tol: float, max_iter: int) -> tuple[Plan, Bound]:
    """Anneal until few enough arcs are in doubt for the simplex method to be the faster."""
    # A program takes a pivot for each target. The more there are, the more a second one costs.
    wide = np.clip(len(problem.mass) / 30, 3, 30)  # the first box, in units of the last ε
    for stage in anneal(problem, 1e-4, max_iter):
        box = min(wide * stage.epsilon, 0.05 * problem.spread)
        rows = problem.rows_of(stage.scores <= problem.level(stage.scores) + 2 * box)
        probe = rows[:: max(1, len(rows) // 1024)]
        arcs = problem.costs.near(probe, stage.potential, 2 * box)
        spare = (len(arcs.rows) / len(probe) - 1) * len(rows)
        if box == wide * stage.epsilon and spare <= _SPARE_ARCS_PER_TARGET * len(problem.mass):
            break
    return finish(problem, stage.potential, box, tol, max_iter)


def solve_entropic(problem: Problem, tol: float, max_iter: int) -> tuple[Plan, Bound]:
    """Anneal until the rounded plan is certified to within `tol`."""
    sharp = []
    for stage in anneal(problem, 1e-6, max_iter):
        if stage.epsilon > 0.02 * problem.spread and stage.epsilon > tol * problem.typical:
            continue
        sharp.append(stage)
        # Certifying needs float64 costs, so it waits until the table says that it may succeed.
        weights, arcs, blur = _smooth_plan(problem, stage)
        cheapest = problem.cheapest_weights(stage.scores) @ stage.scores
        excess = blur + weights @ stage.scores - cheapest
        if excess <= max(tol * (problem.mass @ stage.potential + cheapest), 1e-5 * problem.spread):
            answer = feasible_plan(problem, weights, arcs), lower_bound(problem, stage.potential)
            if relative_gap(*answer) <= tol:
                return answer
    plan, bound = best_pair(*(_certified(problem, stage) for stage in sharp or [stage]))
    if stage.iterations_left > 0 and relative_gap(plan, bound) > tol:
        # The float32 table allows no smaller ε, so the last digits must come from exact steps.
        with suppress(MemoryLimitError):
            box = max(3 * stage.epsilon, min(plan.cost - bound.value, 0.01 * problem.spread))
            return best_pair((plan, bound), finish(problem, bound.potential, box, tol, max_iter))
    return plan, bound


def _certified(problem: Problem, stage: Stage) -> tuple[Plan, Bound]:
    weights, arcs, _ = _smooth_plan(problem, stage)
    return feasible_plan(problem, weights, arcs), lower_bound(problem, stage.potential)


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
    problem: Problem, candidates: np.ndarray, scores: np.ndarray, at_least: int = 0
) -> np.ndarray:
    """The best-scoring candidates: enough for a small kernel, and `at_least` so many."""
    order = np.flatnonzero(candidates)[np.argsort(scores[candidates], kind="stable")]
    count = max(8, at_least, np.count_nonzero(problem.sizes[order].cumsum() < _ENTERING_ROWS))
    chosen = np.zeros_like(candidates)
    chosen[order[:count]] = True
    return chosen

"""`wass.select` and its result."""

import warnings
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from wass.inputs import (
    as_finite_matrix,
    as_matrix,
    check_choice,
    check_widths,
    encode_labels,
    shared_space,
)
from wass.selection.backends import pick_backend
from wass.selection.certificate import lower_bound, relative_gap
from wass.selection.distances import Costs, unit_length
from wass.selection.entropic import solve_entropic
from wass.selection.exact import solve_exact
from wass.selection.memory import DEFAULT_LIMIT, Budget, parse_size
from wass.selection.problem import Problem

_SOLVERS = {"exact": (solve_exact, 1e-9), "sinkhorn": (solve_entropic, 1e-3)}
_METRICS = ("euclidean", "cosine")
_UNEVEN = 20


@dataclass(frozen=True, eq=False)
class Selection:
    """Class weights, with the proof of how near to optimal they are.

    Attributes:
        classes: The sorted distinct source labels.
        weights: One weight for each class. They sum to 1; unchosen classes have exactly 0.
        scores: How far each class is from being chosen, in units of distance: its excess over
            the least score (with ``max_weight``, over the highest that the bound uses). At the
            optimum chosen classes have 0, so rank by weight first and by score after.
        distance: The cost of ``plan``.
        lower_bound: No weights can do better than this.
        gap: ``(distance - lower_bound) / distance``, or 0 when both vanish.
        converged: Whether ``gap`` is within the tolerance that was asked for.
        plan: A feasible transport plan, as a sparse source-by-target array.
        potential: The target potentials that prove ``lower_bound``.
    """

    classes: np.ndarray
    weights: np.ndarray
    scores: np.ndarray = field(repr=False)
    distance: float
    lower_bound: float
    gap: float
    converged: bool
    plan: sparse.csr_array = field(repr=False)
    potential: np.ndarray = field(repr=False)


def select(
    source: Any,
    labels: Any,
    target: Any,
    *,
    solver: str = "exact",
    metric: str = "euclidean",
    max_weight: float | None = None,
    tol: float | None = None,
    max_iter: int = 10_000,
    memory_limit: int | str = DEFAULT_LIMIT,
    device: Any = None,
) -> Selection:
    r"""Find the mixture of source classes that is nearest to the target.

    .. math:: \min_{w \ge 0,\ \sum_c w_c = 1} W_1\Big(\sum_c w_c\, S_c,\ T\Big)

    Args:
        source: Features of shape (n, d): NumPy (memory-mapped too), torch or pandas.
        labels: The n class labels, of any hashable type.
        target: Features of shape (m, d). Target labels are not needed.
        solver: ``"exact"``, or ``"sinkhorn"`` for the entropic approximation.
        metric: ``"euclidean"`` (not squared), or ``"cosine"`` for 1 − cos.
        max_weight: A cap on every class's weight, which forces a broader subset.
        tol: The relative gap to stop at: by default 1e-9 if exact and 1e-3 if not.
        max_iter: The most Sinkhorn iterations and, separately, the most exact steps.
        memory_limit: Working memory beyond the inputs, in bytes or as ``"8GiB"``. The problem
            needs a little over 4·n·m bytes, and is refused at once if that does not fit.
        device: Where distances and the entropic stage run. By default that is CUDA if there is
            a GPU and the program has imported torch, and NumPy otherwise.

    Example:
        >>> source = [[0.0], [1.0], [10.0], [11.0], [50.0]]
        >>> selection = select(source, ["a", "a", "b", "b", "c"], [[0.0], [1.0], [10.0], [11.0]])
        >>> selection.weights.round(3).tolist(), selection.converged
        ([0.5, 0.5, 0.0], True)
    """
    shared_space(source=source, target=target)
    source, target = as_matrix(source, "source"), as_finite_matrix(target, "target")
    check_widths(source=source, target=target)
    classes, codes = encode_labels(labels, len(source), "labels")
    cap = _check_options(solver, metric, max_weight, tol, max_iter, len(classes))
    solve, default_tol = _SOLVERS[solver]
    tol = default_tol if tol is None else tol
    backend = pick_backend(device)
    sizes = len(source), len(target), target.shape[1]
    budget = Budget(parse_size(memory_limit), *sizes, backend.threads)
    _warn_if_uneven(classes, np.bincount(codes))
    if metric == "cosine":
        unit_length(target, "target")  # names a bad row by its place before repeats are merged
    distinct, column, repeats = _merge_repeats(target.astype(float))

    with backend.running():
        costs = Costs(source, distinct, metric, backend, budget)
        problem = Problem(costs, codes, repeats / len(target), cap)
        plan, bound = solve(problem, tol, max_iter)
        if bound.value < 1e-3 * problem.spread:
            # Near zero distance a large potential cancels badly, and a flat one proves more.
            flat = lower_bound(problem, np.zeros(len(distinct)), every_class=True)
            bound = max(bound, flat, key=lambda candidate: candidate.value)
    gap = relative_gap(problem, plan, bound)

    scores = (bound.scores - problem.level(bound.scores)).clip(0)
    scores[(plan.weights > 0) & (scores < 1e-9 * problem.spread)] = 0
    merged = sparse.csr_array((plan.arcs.values, plan.arcs[:2]), shape=costs.shape)
    copies = sparse.csr_array((1 / repeats[column], (column, np.arange(len(target)))))
    return Selection(
        classes=classes,
        weights=plan.weights,
        scores=scores * costs.unit,
        distance=plan.cost * costs.unit,
        lower_bound=min(bound.value, plan.cost) * costs.unit,
        gap=gap,
        converged=bool(gap <= tol),
        plan=merged @ copies,
        potential=bound.potential[column] * costs.unit,
    )


def ranking(weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Class positions from best to worst: by weight, and by score where weights tie."""
    return np.lexsort((scores, -weights))


def _check_options(
    solver: str, metric: str, max_weight: Any, tol: Any, max_iter: Any, classes: int
) -> float:
    """Raise on a bad option, and return the cap on the weights."""
    check_choice("solver", solver, _SOLVERS)
    check_choice("metric", metric, _METRICS)
    if tol is not None and not (isinstance(tol, Real) and float(tol) >= 0):
        raise ValueError(f"tol must be a number that is not negative, got {tol!r}")
    if not (isinstance(max_iter, Integral) and int(max_iter) >= 1):
        raise ValueError(f"max_iter must be a positive integer, got {max_iter!r}")
    if max_weight is None:
        return 1.0
    if not (isinstance(max_weight, Real) and 1 - 1e-12 <= float(max_weight) * classes <= classes):
        raise ValueError(
            f"max_weight must be between 1/{classes} and 1 for {classes} classes, "
            f"got {max_weight!r}"
        )
    return max(float(max_weight), 1 / classes)


def _warn_if_uneven(classes: np.ndarray, sizes: np.ndarray) -> None:
    if sizes.max() >= _UNEVEN * sizes.min():
        warnings.warn(
            f"class sizes range from {sizes.min()} (class {classes[sizes.argmin()]}) to "
            f"{sizes.max()}; small classes tend to get too little weight",
            stacklevel=3,
        )


def _merge_repeats(target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, each row's place among them, and their counts.

    A repeated target would tie with itself in every source row and bloat the linear programs.
    """
    places: dict[bytes, int] = {}
    column = np.array([places.setdefault(row.tobytes(), len(places)) for row in target])
    _, first, repeats = np.unique(column, return_index=True, return_counts=True)
    return np.ascontiguousarray(target[first]), column, repeats

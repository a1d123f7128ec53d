"""`wass.select`."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from wass.base.checks import (
    as_finite_matrix,
    as_matrix,
    check_choice,
    check_count,
    check_widths,
    encode_labels,
    own_labels,
    plain,
    shared_space,
)
from wass.selection.backends import pick_backend
from wass.selection.certificate import reported_bound
from wass.selection.distances import Costs, unit_length
from wass.selection.entropic import solve_entropic, solve_exact
from wass.selection.exact import sharpen_near_zero
from wass.selection.memory import DEFAULT_LIMIT, Budget, parse_size
from wass.selection.problem import Problem
from wass.selection.ranges import FAR, check_range, range_fault
from wass.selection.result import Selection

SOLVERS = {"exact": (solve_exact, 1e-9), "sinkhorn": (solve_entropic, 1e-3)}
METRICS = ("euclidean", "cosine")
_UNEVEN = 20


def select(
    source: Any,
    labels: Any = None,
    target: Any = None,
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

    Here :math:`S_c` spreads a mass of 1 evenly over the rows of class c, and T over the target's.

    Args:
        source: Features of shape (n, d): NumPy (memory-mapped too), torch or pandas.
        labels: The n class labels, of any hashable type. A :class:`wass.Source` or labelled
            :class:`wass.Features` brings its own, so ``select(source, target)`` will do.
        target: Features of shape (m, d). Target labels are not needed.
        solver: ``"exact"``, or ``"sinkhorn"`` for the entropic approximation.
        metric: ``"euclidean"`` (not squared), or ``"cosine"`` for 1 − cos.
        max_weight: A cap on every class's weight, which forces a broader subset.
        tol: The relative gap to stop at: by default 1e-9 if exact and 1e-3 if not.
        max_iter: The most Sinkhorn iterations and, separately, the most exact steps.
        memory_limit: Working memory beyond the inputs, in bytes or as ``"8GiB"``. The problem
            needs a little over 4·n·m bytes, and is refused at once if that does not fit.
        device: ``"cpu"`` or a CUDA GPU, where distances and the entropic stage run. By default
            that is CUDA if there is a GPU and the program has imported torch, and NumPy otherwise.

    Returns:
        A :class:`wass.Selection`, with the classes, their weights, the distance that those weights
        reach, and a bound that no weights can beat.

    Raises:
        ValueError: For bad input. That includes a row so remote that it would drown the others, as
            a fill value of 1e20 does, unless it is a source row whose class can be left out.

    Example:
        >>> source = [[0.0], [1.0], [10.0], [11.0], [50.0]]
        >>> selection = select(source, ["a", "a", "b", "b", "c"], [[0.0], [1.0], [10.0], [11.0]])
        >>> selection.weights.round(3).tolist(), selection.converged
        ([0.5, 0.5, 0.0], True)

    References:
        Goyal and Edwards (2024), Class-based subset selection for transfer learning under extreme
        label shift.
    """
    if own_labels(source) is not None:
        labels, target = (None, labels) if target is None else (labels, target)
        labels = source.labels if labels is None else labels
        source = source if hasattr(source, "__array__") else source.features
    if target is None:
        raise ValueError(
            "select needs (source, labels, target), or (source, target) if the source is a "
            "wass.Source or labelled Features"
        )
    shared_space(source=source, target=target)
    source, target = as_matrix(source, "source"), as_finite_matrix(target, "target")
    check_widths(source=source, target=target)
    classes, codes = encode_labels(labels, len(source), "labels")
    check_choice("solver", solver, SOLVERS)
    check_choice("metric", metric, METRICS)
    solve, default_tol = SOLVERS[solver]
    tol, max_iter = default_tol if tol is None else plain(tol), plain(max_iter)
    check_tolerance(tol)
    check_count("max_iter", max_iter, least=1)
    cap = weight_cap(plain(max_weight), len(classes))
    backend = pick_backend(device)
    sizes = len(source), len(target), target.shape[1]
    budget = Budget(parse_size(plain(memory_limit)), *sizes, backend.threads)
    _warn_if_uneven(classes, np.bincount(codes))

    with budget.guard(), backend.running():
        _check_target(source, target, metric)
        distinct, column, repeats = _merge_repeats(target)
        costs = Costs(source, distinct, metric, backend, budget)
        problem = Problem(costs, codes, repeats / len(target), cap)
        plan, bound = sharpen_near_zero(problem, *solve(problem, tol, max_iter), tol, max_iter)
        least, gap = reported_bound(costs, plan, bound)
        longest = costs.exact(*plan.arcs[:2]).max()
        if metric != "cosine" and (gap > tol or longest > FAR / 100 * problem.typical):
            check_range(source=source, target=target)

    scores = (bound.scores - problem.level(bound.scores)).clip(0)
    scores[(plan.weights > 0) & (scores < 1e-9 * problem.spread)] = 0
    merged = sparse.csr_array((plan.arcs.values, plan.arcs[:2]), shape=costs.shape)
    copies = sparse.csr_array((1 / repeats[column], (column, np.arange(len(target)))))
    return Selection(
        classes=classes,
        weights=plan.weights,
        scores=scores * costs.unit,
        distance=plan.cost * costs.unit,
        lower_bound=least,
        gap=gap,
        converged=bool(gap <= tol),
        plan=merged @ copies,
        potential=bound.potential[column] * costs.unit,
    )


def check_tolerance(tol: Any) -> None:
    if not (isinstance(tol, Real) and float(tol) >= 0):
        raise ValueError(f"tol must be a number that is not negative, got {tol!r}")


def weight_cap(max_weight: Any, classes: int) -> float:
    if max_weight is None:
        return 1.0
    # In float32, 1/25 falls short by 2e-8.
    if not (isinstance(max_weight, Real) and 1 - 1e-7 <= float(max_weight) * classes <= classes):
        raise ValueError(
            f"max_weight must be between 1/{classes} and 1 for {classes} classes, "
            f"got {max_weight!r}"
        )
    return max(float(max_weight), 1 / classes)


def _check_target(source: np.ndarray, target: np.ndarray, metric: str) -> None:
    """A remote source row can be left out with its class, but every target row must be reached."""
    if metric == "cosine":
        unit_length(target, "target")  # names a bad row by its place before repeats are merged
    elif range_fault({"source": source[:: max(1, len(source) // 16)], "target": target}, "source"):
        check_range(target=target, source=as_finite_matrix(source, "source"))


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
    places: dict[bytes, int] = {}  # adding 0 below turns -0.0 into 0.0
    column = np.array([places.setdefault(row.tobytes(), len(places)) for row in target + 0.0])
    _, first, repeats = np.unique(column, return_index=True, return_counts=True)
    return np.ascontiguousarray(target[first], float), column, repeats

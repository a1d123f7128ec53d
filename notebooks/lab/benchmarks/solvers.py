"""Our solvers and their rivals on one problem, each timed from features to answer."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from notebooks.lab.benchmarks.measure import measured, timed
from notebooks.lab.reference import dense_program
from wass.selection.backends import blocks
from wass.selection.distances import widen
from wass.selection.solve import select

Row = dict[str, Any]


def compare(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    rivals: Sequence[str] = (),
    device: str = "cpu",
) -> Iterator[Row]:
    """A row for each method. `weight_error` is the total variation from the exact weights."""
    size: Row = {"rows": len(source), "targets": len(target), "classes": len(np.unique(labels))}
    repeats = 4 if len(source) < 100_000 else 1
    for solver in ("exact", "sinkhorn"):
        solve = partial(select, source, labels, target, solver=solver, device=device)
        source[:, ::512].sum(dtype=float)  # brings a mapped file's pages in from the disk
        selection, cost = measured(solve, repeats)
        if solver == "exact":
            exact = selection
        answer = {"gap": selection.gap, "chosen": np.count_nonzero(selection.weights)}
        answer["weight_error"] = np.abs(selection.weights - exact.weights).sum() / 2
        yield size | {"method": f"wass {solver}", "device": device} | cost | answer
    size |= {"device": "cpu"}
    yield size | {"method": "float32 product", "seconds": _product_seconds(source, target)}
    for name in rivals:
        yield size | {"method": name} | _rival(name, source, labels, target, exact)


def _product_seconds(source: np.ndarray, target: np.ndarray) -> float:
    """Only the products are timed, not reading or converting their blocks."""
    repeats, seconds = 3 if len(source) < 100_000 else 1, 0.0
    for part in blocks(len(source), 16_384):
        block = widen(source[part]) if source.dtype == np.float16 else source[part]
        seconds += timed(partial(np.matmul, block, target.astype(np.float32).T), repeats)[1]
    return seconds


def _rival(
    name: str, source: np.ndarray, labels: np.ndarray, target: np.ndarray, exact: Any
) -> Row:
    """The two methods with fixed, uniform weights have their gap from that problem's optimum."""
    import ot

    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    source, target = source.astype(float), target.astype(float)
    uniform = np.full(len(sizes), 1 / len(sizes))
    spread = ot.dist(source[:: len(source) // 200 + 1], target, metric="euclidean").std()

    def costs() -> np.ndarray:
        return ot.dist(source, target, metric="euclidean")

    def distance(weights: np.ndarray) -> float:
        return ot.emd2((weights / sizes)[codes], [], costs(), numItermax=10**9)

    def log_sinkhorn() -> float:
        marginals = (uniform / sizes)[codes], ot.unif(len(target))
        return ot.sinkhorn2(*marginals, costs(), 0.02 * spread, "sinkhorn_log", 1000, 1e-4)

    def jcpot(epsilon: float) -> np.ndarray:
        # It refuses a single source, so it gets the same one twice. Its stopping rule mistakes a
        # tiny kernel for convergence, so it is switched off.
        twice = [source, source], [codes, codes]
        shares = ot.bregman.jcpot_barycenter(*twice, target, epsilon, "euclidean", 200, 0)
        return shares / shares.sum()

    if name == "ot.emd2":
        return measured(partial(distance, uniform), 4 if len(source) < 10_000 else 1)[1]
    if name == "POT log Sinkhorn":
        value, cost = measured(log_sinkhorn)
        return cost | {"gap": abs(value - distance(uniform)) / value}

    def judged(weights: np.ndarray, value: float, cost: Row) -> Row:
        error = np.abs(weights - exact.weights).sum() / 2
        return cost | {"gap": abs(value - exact.distance) / value, "weight_error": error}

    if name == "dense HiGHS":
        (value, weights), cost = measured(lambda: dense_program(costs(), labels))
        return judged(weights, value, cost)
    with warnings.catch_warnings(action="ignore"):
        tries = [measured(partial(jcpot, share * spread)) for share in (0.1, 0.02)]
    rows = [judged(w, distance(w), cost) for w, cost in tries if np.isfinite(w).all()]
    return min(rows, key=lambda row: row["gap"])

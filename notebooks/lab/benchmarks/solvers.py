"""Our solvers on one problem, each timed from features to answer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from notebooks.lab.benchmarks.measure import measured, timed
from wass import select

BLOCK = 16_384


def compare(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray, device: str = "cpu"
) -> Iterator[dict[str, Any]]:
    """A row for each solver. `weight_error` is the total variation from the exact weights."""
    size = problem_size(source, labels, target)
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
    if device == "cpu":
        seconds = _product_seconds(source, target)
        yield size | {"method": "float32 product", "device": device, "seconds": seconds}


def problem_size(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> dict[str, int]:
    return {"rows": len(source), "targets": len(target), "classes": len(np.unique(labels))}


def _product_seconds(source: np.ndarray, target: np.ndarray) -> float:
    """Only the products are timed, not reading or converting their blocks."""
    repeats, seconds = 3 if len(source) < 100_000 else 1, 0.0
    for start in range(0, len(source), BLOCK):
        block = np.asarray(source[start : start + BLOCK], np.float32)
        seconds += timed(partial(np.matmul, block, target.astype(np.float32).T), repeats)[1]
    return seconds

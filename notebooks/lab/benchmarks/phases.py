"""Where the time of a selection goes.

`python -m notebooks.lab.benchmarks.phases select …` is the command `wass select …` with the same
clocks on it. Its last line of output gives their readings and its peak memory, as JSON.
"""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from time import perf_counter
from typing import Any
from unittest import mock

from notebooks.lab.benchmarks.measure import measured, private_bytes

SOLVER = {
    "wass.selection.distances.Costs.__init__": "table",
    "wass.selection.distances.Costs.row_minima": "scans",
    "wass.selection.distances.Costs.near": "scans",
    "wass.selection.kernel.Kernel.__init__": "scans",
    "wass.selection.kernel.Kernel.balance": "sinkhorn",
    "wass.selection.distances.Costs.exact": "float64",
    "wass.selection.exact.linprog": "simplex",
}
COMMAND = SOLVER | {
    "wass.app.reading.open_path": "reading",
    "wass.app.report.matching.check_options": "reading",
    "wass.app.report.matching.Matching._again": "uniform",
    "wass.app.report.matching.measure_scale": "warnings",
    "wass.app.report.matching.chosen_for_length": "warnings",
    "wass.base.copies.find_copies": "warnings",
}


@contextmanager
def clocked(phases: Mapping[str, str]) -> Iterator[dict[str, float]]:
    """Add up the time in each function under its phase. A call inside another counts for that."""
    seconds, running = {f"seconds_{phase}": 0.0 for phase in phases.values()}, []

    def with_clock(function: Callable[..., Any], phase: str) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            running.append(perf_counter())
            try:
                return function(*arguments, **keywords)
            finally:
                start = running.pop()
                seconds[f"seconds_{phase}"] += 0 if running else perf_counter() - start

        return call

    with ExitStack() as stack:
        for name, phase in phases.items():
            stack.enter_context(mock.patch(name, with_clock(resolve_name(name), phase)))
        yield seconds


if __name__ == "__main__":
    from wass.cli import app

    with clocked(COMMAND) as seconds:
        imported = private_bytes() / 2**20
        _, cost = measured(lambda: app(sys.argv[1:], standalone_mode=False))
    print(json.dumps(seconds | {"mebibytes": imported + cost["mebibytes"]}))

"""Cells far out of range give the optimum or a refusal that names the row, never a false proof."""

import subprocess
import sys

import numpy as np
import pytest

import wass
from tests.selection.checks import random_problem
from tests.selection.extremes import extreme_problem, outcome
from wass.selection import entropic

SOLVERS = ["exact", "sinkhorn"]


@pytest.fixture
def problem():
    """The target is drawn from the first two of four classes."""
    rng = np.random.default_rng(0)
    labels, centres = np.repeat(np.arange(4), 15), 6 * np.eye(4)
    target = centres[np.arange(12) % 2] + rng.normal(size=(12, 4))
    return centres[labels] + rng.normal(size=(60, 4)), labels, target


@pytest.mark.parametrize("seed", [*range(72), 372, 471, 914, 3038, 10729, 20586])
def test_every_claim_holds_in_higher_precision(seed):
    assert outcome(*extreme_problem(seed)[:2]) in ("converged", "refused")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("cap", [None, 0.4])
@pytest.mark.parametrize("value", [1e4, 1e9, -1e15, 1e20])
@pytest.mark.parametrize("rows", [45, 46, slice(45, None)], ids=str)
def test_a_remote_class_is_left_out_and_changes_nothing(problem, rows, value, cap, solver):
    source, labels, target = problem
    clean = wass.select(source[:45], labels[:45], target, max_weight=cap)
    source[rows, 2] = value
    selection = wass.select(source, labels, target, solver=solver, max_weight=cap)
    assert selection.converged and selection.weights[3] == 0
    assert selection.lower_bound <= clean.distance
    assert selection.distance == pytest.approx(clean.distance, 1e-9 if solver == "exact" else 1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("in_source", "in_target", "value", "options", "named"),
    [
        ([50], [], 9.97e36, {}, "source row 50"),
        ([50], [], 1e100, {}, "source row 50"),
        ([50], [], -np.finfo(float).max, {}, "source row 50"),
        ([50], [], 1e20, {"max_weight": 0.3}, "source row 50"),
        ([1, 16, 31, 46], [], 1e20, {}, "source row 1"),
        ([], [7], 1e9, {}, "target row 7"),
        ([3], [7], 1e20, {}, "target row 7"),
        ([3], [7], np.finfo(float).max, {}, "target row 7"),
        (slice(None), [], 1e20, {}, "source row 0"),
    ],
)
def test_a_row_that_would_drown_the_rest_is_named(
    problem, in_source, in_target, value, options, named, solver
):
    source, labels, target = problem
    source[in_source, 2] = target[in_target, 2] = value
    with pytest.raises(ValueError, match=f"{named} holds") as refusal:
        wass.select(source, labels, target, solver=solver, **options)
    assert "column 2" in str(refusal.value)


@pytest.mark.parametrize("value", [1e-30, 1e20, 9.97e36])
def test_a_constant_column_changes_nothing(problem, value):
    source, labels, target = problem
    padded = [np.c_[rows, np.full(len(rows), value)] for rows in (source, target)]
    selection = wass.select(padded[0], labels, padded[1])
    assert selection.converged
    assert selection.distance == pytest.approx(wass.select(*problem).distance, rel=1e-9)


@pytest.mark.parametrize("nudge", range(12))
def test_annealing_alone_crosses_the_ridges_of_tied_costs(nudge, monkeypatch):
    # The nudges stand for other processors' rounding.
    monkeypatch.delattr(entropic, "finish")
    source, labels, target = random_problem(127, ties=True)
    source += 1e-7 * nudge * np.random.default_rng(nudge).normal(size=source.shape)
    assert wass.select(source, labels, target, solver="sinkhorn").converged


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_memory_that_the_system_refuses_is_one_line():
    program = """
import resource, numpy as np, wass
rows = np.random.default_rng(0).random((70_000, 2))
wass.select(rows[:9], [0] * 9, rows[:3])
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 10**9,) * 2)
try:
    wass.select(rows[:60_000], np.arange(60_000) % 9, rows[60_000:])
except ValueError as error:
    print(error)
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "60,000 source rows by 10,000 target rows needs over 2.24 GiB" in said
    assert said.count("\n") == 1 and "fewer target rows" in said

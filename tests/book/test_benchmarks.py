"""The measuring tools, on a scripted clock and a scripted memory gauge."""

import json
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from notebooks.lab.benchmarks import measure, phases
from notebooks.lab.benchmarks.solvers import compare

MIB = 2**20
NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "benchmarks" / "measure.py"


class Machine:
    """Stands in for the clock and for resident memory, of which 70 MiB is freed but untrimmed."""

    def __init__(self):
        self.now, self.used, self.stale = 0.0, 500 * MIB, 70 * MIB
        self.seen = {}

    def private_bytes(self):
        used = self.used
        if used in self.seen:
            self.seen[used].set()
        return used + self.stale

    def trim_heap(self):
        self.stale = 0

    def hold(self, size):
        """Use `size` more bytes, the stale ones first, until the gauge has been read."""
        self.seen[self.used + size] = seen = threading.Event()
        self.stale = max(0, self.stale - size)
        self.used += size
        assert seen.wait(60), "memory was never read during the call"
        self.used -= size

    def taking(self, *durations):
        durations = iter(durations)

        def call():
            self.now += next(durations)
            return self.now

        return call


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(measure, "perf_counter", lambda: machine.now)
    monkeypatch.setattr(measure, "private_bytes", machine.private_bytes)
    monkeypatch.setattr(measure, "trim_heap", machine.trim_heap)
    return machine


def test_a_passing_peak_is_counted_from_a_trimmed_heap(machine):
    _, cost = measure.measured(lambda: machine.hold(100 * MIB))
    assert cost["mebibytes"] == 100


def test_tracing_catches_a_peak_that_the_gauge_misses(machine):
    _, cost = measure.measured(lambda: np.empty(32 * MIB, np.uint8).size, repeats=2)
    assert cost["mebibytes"] == pytest.approx(32, abs=1)


def test_the_time_is_the_least_of_the_untraced_repeats(machine):
    _, cost = measure.measured(machine.taking(1, 5, 3, 4), repeats=4)
    assert cost["seconds"] == 3


def test_a_failing_call_leaves_no_tracing_and_no_watcher(machine):
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        measure.measured(lambda: 1 / 0, repeats=2)
    assert not tracemalloc.is_tracing() and set(threading.enumerate()) <= before


def test_timed_calls_take_turns_and_each_keeps_its_best_time(machine):
    calls = {"a": machine.taking(3, 1, 2), "b": machine.taking(10, 30, 20)}
    # A call returns the clock, so "b" ends at 13 only if it ran straight after the first "a".
    assert measure.timed_in_turn(calls, 3) == {"a": (3, 1), "b": (13, 10)}


def test_the_rows_describe_the_problem_and_its_answer(machine):
    source = np.array([[0, 0], [0, 1], [9, 0], [9, 1], [20, 0], [20, 1]], np.float32)
    rows = {row["method"]: row for row in compare(source, np.arange(6) // 2, source[:4] + 0.5)}
    assert list(rows) == ["wass exact", "wass sinkhorn", "float32 product"]
    expected = {"rows": 6, "targets": 4, "classes": 3, "chosen": 2, "weight_error": 0}
    assert expected.items() <= rows["wass exact"].items()


def test_a_phase_inside_another_counts_for_the_outer_one(machine, monkeypatch):
    monkeypatch.setattr(phases, "perf_counter", lambda: machine.now)
    monkeypatch.setattr(measure, "trim_heap", machine.taking(1, 2, 4))
    monkeypatch.setattr(measure, "private_bytes", lambda: measure.trim_heap())
    names = {f"{measure.__name__}.{name}": name for name in ("trim_heap", "private_bytes")}
    with phases.clocked(names) as seconds:
        measure.trim_heap(), measure.private_bytes(), measure.trim_heap()
    assert seconds == {"seconds_trim_heap": 5, "seconds_private_bytes": 2}


@pytest.fixture
def run_part(command, tmp_path):
    def run(**parameters):
        rng, labels = np.random.default_rng(0), np.repeat(np.arange(6), 20)
        features = rng.normal(size=(6, 4))[labels] + rng.normal(size=(120, 4))
        np.savez(tmp_path / "points.npz", features=features, labels=labels)
        grid = {"notebook": str(NOTEBOOK), "parameters": parameters}
        grid["datasets"] = {"points.npz": ["0 1 2"]}
        (tmp_path / "tiny.yml").write_text(json.dumps(grid))
        command("run", tmp_path / "tiny.yml", "--out", tmp_path / "out", "--workers", "1")
        return (
            pd.read_csv(tmp_path / "out" / "tiny.csv").query("device == 'cpu'").set_index("method")
        )

    return run


def test_the_notebook_runs_every_rival_on_a_tiny_problem(run_part):
    rows = run_part(part="rivals", sizes=[30])
    assert {"wass exact", "dense HiGHS", "JCPOT", "POT log Sinkhorn", "ot.emd2"} <= {*rows.index}
    assert rows.loc["dense HiGHS", "gap"] < 1e-6 < rows.loc["JCPOT", "gap"]


def test_the_command_solves_the_mapped_problem_and_passes_through_every_phase(run_part):
    rows = run_part(part="imagenet", sizes=[240], classes=12)
    assert rows.loc["wass select", "chosen"] == rows.loc["wass exact", "chosen"]
    clocks = rows.loc["wass select", [f"seconds_{phase}" for phase in phases.COMMAND.values()]]
    assert rows.loc["wass select", "gap"] < 1e-9 and (clocks > 0).all()

"""Which rows are computed again, and which are remembered."""

import json
from pathlib import Path

import pytest

from tests.experiments.in_process import run_cell
from wass.experiments.memory import RUN, remembered
from wass.experiments.results import read_table

NOTEBOOK = """
# %% tags=["parameters"]
methods = seeds = output = None

# %% tags=["methods"]
def double(x): return 2 * x
METHODS = {"double": double}

# %%
from wass.experiments.memory import remembered
from wass.experiments.plugins import load_plugin
from wass.experiments.results import write_table

@remembered(regardless_of=["methods", "seeds"])
def trial(method, seed):
    with open("log", "a") as log:
        print(method.__name__, seed, file=log)
    return {"accuracy": method(seed)}

chosen = [METHODS.get(name) or load_plugin(name) for name in methods]
write_table([trial(method, seed) for method in chosen for seed in range(1, seeds + 1)], output)
"""


def test_only_what_is_new_is_computed(tmp_path, monkeypatch, command, scheduler):
    def run(methods, seeds, *flags):
        Path("log").write_text("")
        parameters = {"methods": methods, "seeds": seeds}
        Path("grid.yml").write_text(json.dumps({"notebook": "note.py", "parameters": parameters}))
        places = "--out", "out", "--work", "work", "--scheduler", scheduler
        assert command("run", "grid.yml", *places, *flags)[0] == 0
        rows = read_table(Path("out"), "grid")["accuracy"].tolist()
        return Path("log").read_text().splitlines(), rows

    monkeypatch.chdir(tmp_path)
    Path("note.py").write_text(NOTEBOOK)
    Path("own.py").write_text("def mine(x): return 10 * x")
    assert run(["double", "own:mine"], 1) == (["double 1", "mine 1"], [2, 10])
    Path("note.py").write_text(NOTEBOOK.replace(": double}", ': double, "abs": abs}'))
    Path("own.py").write_text("def mine(x): return 100 * x")
    computed, rows = run(["double", "own:mine", "abs"], 2)
    assert computed == ["double 2", "mine 1", "mine 2", "abs 1", "abs 2"]
    assert rows == [2, 4, 100, 200, 1, 2]
    Path("note.py").write_text(NOTEBOOK.replace("2 * x", "3 * x"))
    assert run(["double", "own:mine"], 1) == (["double 1"], [3, 100])
    assert run(["double"], 1, "--rerun") == (["double 1"], [3])


CODE = """
import dataclasses, functools
import numpy as np
from wass.experiments.memory import remembered

data = np.arange(3)
def deep(a=1, b=0): return a
@functools.cache
def cached(): return 1
@dataclasses.dataclass
class Rule:
    def apply(self): return 1
def make(n): return lambda: n
closed, RULES = make(1), {"a": lambda: 1, "b": lambda: 2}
picked, total = RULES["a"], 7
def helper(x): return [deep(a=1) * n for n in (x, 2)][0] + cached() + Rule().apply()

@remembered(regardless_of=["seeds"])
def trial(x):
    print("computed")
    total = helper(x) + closed() + picked()
    return total + data.sum()
trial(5)
"""


@pytest.mark.parametrize(
    ("old", "new", "is_computed"),
    [
        ("def trial(x):", 'def trial(x):\n    "Words."\n\n    # More.', False),
        ("data = ", "unused = 1\ndata = ", False),
        ('"seeds": 1', '"seeds": 2', False),
        (", 7", ", 8", False),  # a variable that only shares its name with a local one
        ("make(1)", "make(2)", True),
        ('RULES["a"]', 'RULES["b"]', True),
        ('"a": lambda: 1', '"a": lambda: 3', True),
        ('"rate": 1', '"rate": 2', True),
        ("trial(5)", "trial(6)", True),
        ("arange(3)", "arange(4)", True),
        ("return a", "return -a", True),
        ("deep(a=1) ", "deep(b=1) ", True),
        ("b=0", "b=3", True),
        ("cached(): return 1", "cached(): return 2", True),
        ("(self): return 1", "(self): return 2", True),
    ],
)
def test_a_call_depends_on_all_that_it_reads(tmp_path, monkeypatch, capsys, old, new, is_computed):
    run = {"parameters": {"seeds": 1, "rate": 1}, "rerun": False, "origin": {}}
    run = json.dumps(run | {"remembered": tmp_path, "reused": tmp_path / "reused"}, default=str)

    def computes(code, run):
        monkeypatch.setenv(RUN, run)
        run_cell(code, {"__name__": "__main__"})
        return "computed" in capsys.readouterr().out

    assert computes(CODE, run)
    assert computes(CODE.replace(old, new), run.replace(old, new)) == is_computed
    for file in tmp_path.glob("*.json"):
        file.write_text(file.read_text()[:-3])
    assert computes(CODE, run) and not computes(CODE, run)


def test_a_function_with_no_text_is_never_recalled(tmp_path, monkeypatch):
    monkeypatch.setenv(RUN, json.dumps({"parameters": {}}))
    variables = {"__name__": "__main__"}
    with pytest.warns(UserWarning, match="the source of <lambda> cannot be found"):
        assert remembered()(eval("lambda: 4", variables))() == 4

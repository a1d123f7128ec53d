"""`wass recheck`, on a notebook that logs its calls and reads its numbers from a file."""

from pathlib import Path

import pandas as pd
import pytest

from wass.experiments.agreement import judge_cell

NOTEBOOK = """
# %% tags=["parameters"]
task = style = hidden = output = ""
seeds = 4

# %%
from pathlib import Path
from random import random
from wass.experiments.memory import remembered
from wass.experiments.results import write_table

@remembered()
def offset(seed):
    return {"value": float(Path("data").read_text().split()[seed])}

@remembered()
def trial(seed):
    with open("log", "a") as log:
        print(f"{task}{hidden}{seed}", file=log)
    row = {"accuracy": 50.5 + seed + offset(seed)["value"]}
    return [row, {"accuracy": -row["accuracy"]}] if style == "lists" else row

rows = []
for seed in range(seeds):
    scored = trial(seed)
    run = {"task": task, "seed": seed, "fit_seconds": random()}
    rows += [run | row for row in (scored if style == "lists" else [scored])]
write_table(rows, output)
"""


def calls():
    made = sorted(Path("log").read_text().split())
    Path("log").write_text("")
    return " ".join(made)


@pytest.fixture
def table(tmp_path, monkeypatch, command):
    """Run a grid, and return the command that rechecks its table."""
    monkeypatch.chdir(tmp_path)
    Path("note.py").write_text(NOTEBOOK)
    Path("data").write_text("0 0 0 0 0")

    def make(grid, scheduler):
        places = "--work", "work", "--scheduler", scheduler
        Path("grid.yml").write_text(f"notebook: note.py\n{grid}")
        status, said, _ = command("run", "grid.yml", "--out", "out", *places)
        assert status == 0 and "Finished run 1 of" in said and calls()
        return lambda *options: command("recheck", "out/grid.csv", *options, *places)

    return make


def files():
    return {p: p.read_bytes() for f in ("out", "work") for p in Path(f).rglob("*") if p.is_file()}


def test_a_row_is_computed_afresh_with_its_run_alone_and_nothing_is_disturbed(
    table, scheduler_here
):
    recheck, before = table("each: {task: [a, b]}", scheduler_here), files()
    status, said, _ = recheck("--row", 7)
    assert status == 0 and "row 7: same" in said and calls() == "b0 b1 b2 b3"
    Path("data").write_text("0 0.1 3 0")  # which no remembered row would notice
    status, said, _ = recheck("--row", 6, "--row", 7, "--row", 8)
    assert status == 1 and "1 the same, 1 within 0.005, 1 different" in said
    assert ["accuracy", "52.5", "55.5", "DIFFERS"] in [line.split() for line in said.splitlines()]
    assert calls() == "b0 b1 b2 b3" and files() == before
    assert recheck("--sample", 1)[1].count(", row ") == 1
    status, said, _ = recheck("--ignore", "accuracy")
    assert status == 0 and "8 the same" in said and "55.5  not compared" in said


def test_rows_that_come_in_lists_from_runs_that_they_do_not_name(table, scheduler):
    recheck = table("parameters: {style: lists}\neach: {hidden: [x, y]}", scheduler)
    Path("data").write_text("0 0 3 0")
    status, said, _ = recheck("--row", 14, "--row", 16)
    assert status == 1 and "row 14: DIFFERS" in said and "row 16: same" in said
    assert calls() == "x0 x1 x2 x3 y0 y1 y2 y3"


def test_an_ignored_method_is_neither_drawn_nor_compared(table, scheduler_here):
    Path("note.py").write_text(NOTEBOOK.replace('"seed": seed', '"method": "abcc"[seed]'))
    recheck = table("each: {task: [a]}", scheduler_here)
    Path("data").write_text("0 0 3 3")
    assert recheck("--sample", 1, "--renew")[0] == 1
    status, said, _ = recheck("--sample", 2, "--ignore", "c")
    assert status == 0 and "row 1: same" in said and "row 2: same" in said
    status, said, _ = recheck("--row", 1, "--renew", "--ignore", "c")
    assert status == 0 and "2 the same, 0 within 0.005, 0 different" in said
    status, _, error = recheck("--row", 3, "--ignore", "c")
    assert status == 2 and "leaves no row" in error


def test_what_cannot_be_rechecked_is_named(table, scheduler_here):
    recheck = table("each: {task: [a]}", scheduler_here)

    def refusal(*options):
        status, _, error = recheck(*options)
        assert status == 2
        return error

    assert "has rows 1 to 4, so no row 5" in refusal("--row", 5)
    assert "did you mean 'accuracy'" in refusal("--ignore", "acuracy")
    assert "no row 0" in refusal("--row", 0)
    assert "no .json file" in refusal("out/grid_classes.csv")
    Path("grid.yml").write_text("notebook: note.py\neach: {task: [b]}")
    assert "none of its runs makes row 2" in refusal("--row", 2)
    Path("grid.yml").write_text("notebook: note.py\neach: {task: [a], seeds: [5]}")
    assert "made 4 rows, and makes 5" in refusal()
    Path("data").unlink()
    assert "grid: a 5 failed: FileNotFoundError" in refusal()
    Path("grid.yml").unlink()
    assert "grid.yml, which is missing" in refusal()
    Path("out/grid.csv").write_text("task\na\n")
    assert "changed after it was made" in refusal()


@pytest.mark.parametrize(
    ("name", "column", "fresh", "verdict"),
    [
        ("accuracy", ["90", "99.5"], "90.4", "close"),
        ("accuracy", ["90", "99.5"], "90.6", "DIFFERS"),
        ("accuracy", ["90.5", "inf"], "10", "DIFFERS"),
        ("accuracy", ["90.5"], "", "DIFFERS"),
        ("accuracy", ["", "90.5"], "90.5", "DIFFERS"),
        ("seed", ["1000", "1001"], "1001", "DIFFERS"),
        ("weights", ["0.25 0.75"], "0.2501 0.7499", "close"),
        ("weights", ["0.25 0.75"], "0.75 0.25", "DIFFERS"),
        ("weights", ["0.5 0.5"], "0.5", "DIFFERS"),
        ("method", ["ALL"], "WaSS", "DIFFERS"),
    ],
)
def test_the_tolerance(name, column, fresh, verdict):
    assert judge_cell(pd.Series(column, name=name), column[0], fresh, 0.005) == verdict

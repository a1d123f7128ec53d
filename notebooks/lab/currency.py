"""Whether a table of results is one that today's code would give."""

import io
import shlex
from collections.abc import Collection
from pathlib import Path

import yaml

from wass.experiments.agreement import is_cost, judge_cell, read_cells
from wass.experiments.canaries import read_canary
from wass.experiments.results import read_record, read_table

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE = 0.005  # a share of the largest number in a column, as in `wass recheck`
# A training magnifies another processor's rounding, so these columns say nothing about the code.
TRAININGS = {
    "split": "finetune_epochs finetune_stopped_early",
    "schedule": "finetune_epochs",
    "pixels": "",
    "projection": "x y",
    "toy_shift": "proportion_error",
    "label_shift": "accuracy proportion_error",
    "digit_trial": "accuracy halfway on_source target_statistics recalls proportion_error shares",
    "tuned": "trained",
}
TRAINED_SELECTORS = "PADA", "OSS"  # and so do all of their rows


def makers_of(record: dict) -> tuple[Path, Path] | None:
    """The run notebook and the grid of a table, if they are the book's."""
    for word in shlex.split(record["command"]):
        grid = (ROOT / word).resolve()
        if grid.suffix == ".yml" and grid.is_file() and grid.is_relative_to(ROOT / "notebooks"):
            notebook = (grid.parent / yaml.safe_load(grid.read_bytes())["notebook"]).resolve()
            return (notebook, grid) if notebook.is_relative_to(ROOT) else None
    return None


def canaries_agree(
    then: list[str], now: list[str], methods: Collection[str], ignored: Collection[str] = ()
) -> bool:
    """In the rows of these methods, and in the columns that they had then."""
    old, new = (read_cells(io.StringIO("\n".join(lines))) for lines in (then, now))
    if "method" in old and "method" in new and old["method"].isin(methods).any():
        old, new = (table[table["method"].isin(methods)] for table in (old, new))
    columns = [name for name in old if name not in ignored and not is_cost(name)]
    if len(old) != len(new) or not set(columns) <= set(new):
        return False
    return not any(
        judge_cell(old[name], stored, fresh, TOLERANCE) == "DIFFERS"
        for name in columns
        for stored, fresh in zip(old[name], new[name], strict=True)
    )


def is_current(folder: Path, experiment: str) -> bool | None:
    """Whether its notebook's canary is as it was when the table was made. None if it kept none."""
    record = read_record(folder, experiment)
    if "canary" not in record or not (makers := makers_of(record)):
        return None
    methods = set(read_table(folder, experiment).get("method", [])) - set(TRAINED_SELECTORS)
    ignored = TRAININGS.get(makers[0].stem, "").split()
    now = read_canary(makers[0])
    return bool(now) and canaries_agree(record["canary"], now, methods, ignored)

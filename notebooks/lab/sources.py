"""Where the book's pages find measured and published results.

A page that reads results begins with a parameter, and ends with `results.footer()`:

    # %% tags=["parameters"]
    folder = None  # or a folder of your own results, as `make book RESULTS=…` gives to every page

    # %%
    results = Results(folder)
    rows = results.rows("table1")
"""

import os
import shlex
from html import escape
from pathlib import Path

import pandas as pd
import yaml
from IPython.display import HTML, Markdown, display

from notebooks.lab.names import DATASET_TITLES
from wass.experiments.results import read_record, read_table

ROOT = Path(__file__).resolve().parents[2]
BOOK = ROOT / "book"
BOOKS_RESULTS = [BOOK / "results" / profile for profile in ("cpu", "demo")]


class Results:
    """The result files of one page: those in `folder`, and the book's for experiments it lacks.

    A relative `folder` starts at the top of the repository. None means the folder given to
    `make book RESULTS=…`, which arrives in the variable WASS_RESULTS, or else only the book's.
    """

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folders = list(BOOKS_RESULTS)
        if chosen := folder or os.environ.get("WASS_RESULTS"):
            if not (path := (ROOT / Path(chosen).expanduser()).resolve()).is_dir():
                raise FileNotFoundError(f"there is no folder of results at {path}")
            self.folders.insert(0, path)
        self.read: dict[str, Path] = {}

    def folder_of(self, experiment: str) -> Path | None:
        """Where an experiment's results are, or None if it has not been run."""
        return next((f for f in self.folders if (f / f"{experiment}.json").exists()), None)

    def rows(self, experiment: str, part: str | None = None) -> pd.DataFrame:
        """An experiment's rows, or its table `part`, with data sets under their printed names."""
        if (folder := self.folder_of(experiment)) is None:
            raise FileNotFoundError(f"there are no results for {experiment}; `wass run` its grid")
        self.read[experiment] = folder
        table = _titled(read_table(folder, experiment, part))
        if {"target_classes", "accuracy"} <= set(table) and "weights" not in table:
            table[["source_classes", "weights"]] = ""  # no method in the run selects
        return table

    def whichever_ran(self, *experiments: str) -> pd.DataFrame:
        """The rows of those experiments that have been run, in one table."""
        ran = [name for name in experiments if self.folder_of(name)] or experiments
        return pd.concat([self.rows(name) for name in ran], ignore_index=True)

    def expect(self, holds: bool, conclusion: str) -> None:
        """Assert a conclusion that the prose draws from the rows.

        If it is false of the book's results, the build fails, so that old prose cannot outlive
        them. If the page has read any results of yours, it is marked and the build goes on.
        """
        if holds:
            return
        if all(folder in BOOKS_RESULTS for folder in self.read.values()):
            raise AssertionError(f"the results no longer show that {conclusion}")
        warning = f"The text says that {conclusion}. Your results do not show this."
        display(HTML(f'<p class="wass-unmet" role="note">{escape(warning)}</p>'))

    def footer(self) -> None:
        """For each experiment that the page read: its run notebook, grid, command and hardware."""
        lines = [_origin(folder, experiment) for experiment, folder in self.read.items()]
        display(Markdown("\n\n".join(['<div class="wass-origin">', *lines, "</div>"])))


def published(name: str = "wass") -> pd.DataFrame:
    """The numbers that a paper printed, from `book/published/`."""
    return _titled(pd.read_csv(BOOK / "published" / f"{name}.csv"))


def _origin(folder: Path, experiment: str) -> str:
    record = read_record(folder, experiment)
    commits, hardware = ("; ".join(record[key]) for key in ("commit", "hardware"))
    links = ""
    for word in shlex.split(record["command"]):
        grid = (ROOT / word).resolve()
        if grid.suffix == ".yml" and grid.is_file() and grid.is_relative_to(ROOT / "notebooks"):
            named = yaml.safe_load(grid.read_bytes()).get("notebook")
            notebook = grid.parent / named if named else ROOT / "notebooks/runs/split.py"
            links = f" by {_link('this notebook', notebook)} on {_link('this grid', grid)},"
    whose = "The" if folder in BOOKS_RESULTS else "Your"
    return (
        f"{whose} rows of {_code(experiment)} were made{links} with {_code(record['command'])}"
        f" at commit {_code(commits)}, on {_code(hardware)}."
    )


def _link(text: str, path: Path) -> str:
    return f"[{text}](<{Path(os.path.relpath(path)).as_posix()}>)"  # a page runs in its own folder


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace({"dataset": DATASET_TITLES})

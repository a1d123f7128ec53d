"""Where the book's pages find measured and published results.

A page that reads results begins with a parameter, and ends with `results.footer()`:

    # %% tags=["parameters"]
    folder = None  # or a folder of your own results, as `make book RESULTS=…` gives to every page

    # %%
    results = Results(folder)
    rows = results.rows("table1")
"""

import os
from html import escape
from pathlib import Path

import pandas as pd
from IPython.display import HTML, Markdown, display

from notebooks.lab.currency import ROOT, is_current, makers_of
from notebooks.lab.names import DATASET_TITLES
from wass.experiments.canaries import read_canary
from wass.experiments.results import read_record, read_table

BOOK = ROOT / "book"
BOOKS_RESULTS = [BOOK / "results" / profile for profile in ("cpu", "demo")]
_CURRENCY = {
    True: "They are current: the notebook's canary rows are as they were then.",
    False: "**They are out of date: the notebook's canary rows have changed since.**",
    None: "**They have not been rechecked with today's code.**",
}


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
            if not any(path.glob("*.json")):
                raise FileNotFoundError(
                    f"{path} holds no table. After plain papermill, join the runs' folders with "
                    "`wass gather NAME FOLDER... --out my-results`"
                )
            self.folders.insert(0, path)
        self.read: dict[str, Path] = {}

    def folder_of(self, experiment: str) -> Path | None:
        """Where an experiment's results are, or None if it has not been run."""
        return next((f for f in self.folders if (f / f"{experiment}.json").exists()), None)

    def rows(self, experiment: str, part: str | None = None) -> pd.DataFrame:
        """An experiment's rows, or its table `part`, with data sets under their printed names."""
        if (folder := self.folder_of(experiment)) is None:
            raise FileNotFoundError(f"there are no results for {experiment}; `wass run` its grid")
        if self.folders[0] not in BOOKS_RESULTS and experiment not in self.read:
            _say_whose(experiment, folder)
        self.read[experiment] = folder
        table = _titled(read_table(folder, experiment, part))
        if {"target_classes", "accuracy"} <= set(table) and "weights" not in table:
            table[["source_classes", "weights"]] = ""  # no method in the run selects
        return table

    def whichever_ran(self, *experiments: str) -> pd.DataFrame:
        """The rows of those experiments that have been run, in one table."""
        ran = [name for name in experiments if self.folder_of(name)] or experiments
        return pd.concat([self.rows(name) for name in ran], ignore_index=True)

    def stands_in(self, experiment: str) -> bool:
        """Whether the book's rows take the place of a table that the reader's folder lacks."""
        return self.folders[0] not in BOOKS_RESULTS and self.folder_of(experiment) in BOOKS_RESULTS

    def footer(self) -> None:
        """For each experiment that the page read: its run notebook, grid, command and hardware."""
        lines = [_origin(folder, experiment) for experiment, folder in self.read.items()]
        display(Markdown("\n\n".join(['<div class="wass-origin">', *lines, "</div>"])))


def published(name: str = "wass") -> pd.DataFrame:
    """The numbers that a paper printed, from `book/published/`."""
    return _titled(pd.read_csv(BOOK / "published" / f"{name}.csv"))


def _say_whose(experiment: str, folder: Path) -> None:
    if folder in BOOKS_RESULTS:
        note = f"Your folder has no table {experiment}, so these are the book's own rows of it."
    elif any((own / f"{experiment}.json").exists() for own in BOOKS_RESULTS):
        note = f"These rows of {experiment} are yours. The text describes the book's own."
    else:
        return
    display(HTML(f'<p class="wass-ours" role="note">{escape(note)}</p>'))


def _origin(folder: Path, experiment: str) -> str:
    record = read_record(folder, experiment)
    whose = "The" if folder in BOOKS_RESULTS else "Your"
    text = f"{whose} rows of {_code(experiment)} were made"
    if makers := makers_of(record):
        text += f" by {_link('this notebook', makers[0])} on {_link('this grid', makers[1])},"
    text += f" with {_code(record['command'])}"
    if record["commit"]:
        commits, hardware = ("; ".join(record[key]) for key in ("commit", "hardware"))
        text += f" at commit {_code(commits)}, on {_code(hardware)}"
    if not (makers and read_canary(makers[0])):
        return f"{text}."
    return f"{text}. {_CURRENCY[is_current(folder, experiment)]}"


def _link(text: str, path: Path) -> str:
    """The book shows only its own run notebooks. A page runs in its own folder."""
    if path.suffix == ".py" and path.parent.name not in ("runs", "benchmarks"):
        return _code(path.relative_to(ROOT).as_posix())
    return f"[{text}](<{Path(os.path.relpath(path)).as_posix()}>)"


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace({"dataset": DATASET_TITLES})

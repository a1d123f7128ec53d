"""Where the book's pages find measured and published results."""

import os
from html import escape
from pathlib import Path

import pandas as pd
from IPython.display import HTML, display

from notebooks.lab.style import DATASET_TITLES
from wass.experiments.results import read_record, read_table

BOOK = Path(__file__).parents[2] / "book"


def folder_of(experiment: str) -> Path | None:
    """The folder of `make book RESULTS=…` if it has the experiment, else the book's own."""
    folders = [BOOK / "results" / profile for profile in ("cpu", "demo")]
    if chosen := os.environ.get("WASS_RESULTS"):
        folders.insert(0, Path(chosen))
    return next((folder for folder in folders if (folder / f"{experiment}.json").exists()), None)


def results(experiment: str, part: str | None = None) -> pd.DataFrame:
    """An experiment's rows, with data sets under their printed names."""
    if (folder := folder_of(experiment)) is None:
        raise FileNotFoundError(f"there are no results for {experiment}; `wass run` its grid")
    return _titled(read_table(folder, experiment, part))


def published(name: str = "wass") -> pd.DataFrame:
    return _titled(pd.read_csv(BOOK / "published" / f"{name}.csv"))


def class_weights(experiment: str, rows: pd.DataFrame) -> pd.DataFrame:
    """The weights of some rows of one data set, with a column for each class name."""
    names = class_names(experiment, rows["dataset"].iloc[0])
    pairs = zip(rows["source_classes"].str.split(), rows["weights"].str.split(), strict=True)
    records = [{names[int(c)]: float(w) for c, w in zip(*pair, strict=True)} for pair in pairs]
    return pd.DataFrame(records, index=rows.index).fillna(0.0)


def class_names(experiment: str, dataset: str) -> pd.Series:
    classes = results(experiment, "classes")
    return classes[classes["dataset"] == dataset].set_index("number")["name"]


def show_origin(*experiments: str) -> None:
    """The footer of a page: what made its results."""
    lines = []
    for experiment in experiments:
        if folder := folder_of(experiment):
            record = read_record(folder, experiment)
            commits, hardware = (escape("; ".join(record[key])) for key in ("commit", "hardware"))
            lines.append(
                f"<code>{escape(record['command'])}</code> at commit {commits} ({hardware})"
            )
    display(HTML(f'<p class="wass-origin">Made by {"<br>and ".join(lines)}.</p>'))


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace({"dataset": DATASET_TITLES})

"""The label-shift and PU results, laid out beside the talk's."""

import pandas as pd

from notebooks.lab.pages import plus_minus
from notebooks.lab.sources import folder_of, published, results
from notebooks.lab.statistics import by_unit, paired_tests

CELL = ["task", "setting"]
PAIR = ["source", "target"]


def whichever_ran(*experiments: str) -> pd.DataFrame:
    return pd.concat([results(name) for name in experiments if folder_of(name)], ignore_index=True)


def adaptation_rows() -> pd.DataFrame:
    return whichever_ran("digits", "shift_pacs", "shift_office", "shift_visda3", "shift_visda12")


def pu_rows() -> pd.DataFrame:
    """SURF alone is in one grid only, so no line comes twice."""
    return whichever_ran("pu_mnist", "pu_office", "pu_decaf")


def published_adaptation() -> pd.DataFrame:
    """The talk's table, with its settings under our names."""
    rows = published("mars")
    number = rows["setting"].str.removeprefix("setting ")
    prefix = rows["task"].map({"VisDA-3": "three-", "VisDA-12": "twelve-"})
    digits = number.replace({"1": "balanced", "2": "mid", "3": "high"})
    return rows.assign(setting=(prefix + number).fillna(digits))


def adaptation_table(task: str) -> pd.DataFrame:
    """A line for each method; for each setting our mean ± standard deviation, then the talk's."""
    ours = adaptation_rows().query("task == @task").groupby(["setting", "method"], sort=False)
    parts = {
        "ours": ours["accuracy"].agg(["mean", "std"]),
        "talk": published_adaptation().query("task == @task").set_index(["setting", "method"]),
    }
    cells = {
        (setting, who): pd.Series(
            map(plus_minus, part["mean"], part["std"]), part.index.get_level_values("method")
        )
        for who, table in parts.items()
        for setting, part in table.groupby("setting", sort=False)
    }
    settings = list(dict.fromkeys(setting for setting, _ in cells))
    order = sorted(cells, key=lambda column: settings.index(column[0]))
    return pd.concat({column: cells[column] for column in order}, axis=1).fillna("")


def gains_under_shift(rows: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """Paired tests on the shifted settings, which are averaged as they share most of their rows."""
    tests = paired_tests(by_unit(rows[rows["shift"] > 0.05], ["task", "seed"]), pairs)
    return tests.set_index(["first", "second"])


def pu_table(lines: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """For the given pairs: our accuracy with recall in brackets, above the talk's accuracy."""
    means = pu_rows().groupby([*PAIR, "method"])[["accuracy", "recall"]].mean()
    ours = pd.Series(map("{:.1f} ({:.0f})".format, means["accuracy"], means["recall"]), means.index)
    talk = published("partial_pu").set_index([*PAIR, "method"])["accuracy"].map("{:.1f}".format)
    tables = {"ours": ours.unstack(), "talk": talk.unstack()}
    cells = {}
    for pair in lines[PAIR].drop_duplicates().itertuples(index=False, name=None):
        title = pair[0] if "MNIST" in pair[0] else " → ".join(pair)
        cells[title, "ours"] = pd.Series({"P-GW": "not run"})
        for who, table in tables.items():
            if pair in table.index:
                cells[title, who] = table.loc[pair]
    table = pd.DataFrame(cells).T.reindex(columns=methods).fillna("")
    return table.rename(columns=lambda method: method.removeprefix("P-GW "))  # to fit the page

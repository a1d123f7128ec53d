"""The rules of the verdicts, and that no page's verdict holds on rows that do not show it."""

import runpy
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from notebooks.lab import pages
from notebooks.lab.comparisons import judge_best
from notebooks.lab.sources import ROOT
from notebooks.lab.statistics import judge, sole_winners
from tests.book.test_figures import write_own


@pytest.mark.parametrize(
    ("gain", "half_width", "claimed", "verdict"),
    [
        (3, 1, 0, "holds"),
        (3, 1, 3.5, "holds"),
        (3, 1, 5, "refuted"),  # a real gain, but short of the claim
        (-3, 1, 0, "refuted"),
        (-3, 4, 0, "not confirmed"),  # a loss within the noise refutes nothing
        (-3, 4, 2, "refuted"),
        (3, 4, 0, "not confirmed"),
        (30, np.nan, 0, "not confirmed"),  # one seed
        (-30, np.nan, 0, "not confirmed"),
        (np.nan, np.nan, 0, "not tested"),
    ],
)
def test_only_an_interval_settles_a_claim(gain, half_width, claimed, verdict):
    assert judge(gain, half_width, claimed) == verdict


def test_a_published_loss_is_no_size_to_reach():
    assert judge(-3, 1, claimed=-5) == "refuted"


def test_a_tie_is_no_win_and_neither_is_a_lone_score():
    tied = [(93.1034 + 100) / 2, 96.5517 + 1e-4]  # 56 of 58 images both, as files round them
    table = pd.DataFrame([[91, 90], tied, [91, np.nan], [np.nan, np.nan]])
    assert sole_winners(table).to_numpy().tolist() == [[True, False], *[[False, False]] * 3]


@pytest.mark.parametrize(
    ("ours", "lost", "verdict"),
    [
        ([2, 2, 2, 0], 1, "holds"),
        ([2, 2, 2], 0, "holds"),  # the case that was not run is the one to spare
        ([2, 2, 1, 0], 1, "not confirmed"),  # a tie
        ([2, 2, 2, 0, 0, 0], 0, "not confirmed"),  # further cases count too
        ([0], 1, "not confirmed"),
        ([2], 0, "not confirmed"),
        ([2, 2, 0, 0], 2, "refuted"),
        ([np.nan], 0, "not tested"),
    ],
)
def test_best_in_all_but_one_of_four(ours, lost, verdict):
    scores = pd.DataFrame({"ours": ours, "rival": 1})
    assert judge_best(scores, "ours", lost, cases=4, spare=1) == verdict


def ahead(rows, method):
    """The method wins everything, by about twenty points."""
    noise = np.random.default_rng(0).random(len(rows))
    return rows.assign(accuracy=70 + noise + 20 * (rows["method"] == method))


def tied(rows, method):
    return rows.assign(accuracy=100.0)


def on_one_case(rows, method):
    case = rows.filter(["dataset", "target_classes", "source", "target"])
    return ahead(rows[case.eq(case.iloc[0]).all(axis=1)], method)


def with_one_rival(rows, method):
    return ahead(rows[rows["method"].isin(["ALL", method])], method)


def on_one_dataset(rows, method):
    return ahead(rows[rows["dataset"] == rows["dataset"].iloc[0]], method)


@pytest.fixture
def verdicts(tmp_path, monkeypatch):
    """The verdicts that a page gives on a reader's rows: the book's, after a change."""

    def run(page, experiments, change):
        for experiment in experiments:
            write_own(tmp_path, experiment, change)
        found = {}
        monkeypatch.setenv("WASS_RESULTS", str(tmp_path))
        monkeypatch.setattr(pages, "claim", lambda key, _, said, *__: found.update({key: said}))
        monkeypatch.setattr(pages, "keep_figure", lambda _, figure: plt.close(figure))
        runpy.run_path(str(ROOT / "notebooks" / f"{page}.py"))
        return found

    return run


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("page", "experiment", "keys", "too_little"),
    [
        ("table1", "table1", ["table1-best", "table1-lead"], [on_one_case, with_one_rival]),
        ("table2", "table2", ["table2-office31"], [on_one_case, with_one_rival]),
        ("figure02", "open_set", ["figure2-accuracy"], [on_one_dataset]),
        ("figure10", "random_splits", ["figure10-sure"], [on_one_dataset, with_one_rival]),
    ],
)
def test_a_claim_holds_only_on_rows_that_show_it(verdicts, page, experiment, keys, too_little):
    for change in (ahead, tied, *too_little):
        found = verdicts(f"replication/{page}", [experiment], partial(change, method="WaSS"))
        assert {found[key] == "holds" for key in keys} == {change is ahead}, change.__name__


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_methods_that_all_find_nothing_confirm_no_claim(verdicts):
    experiments = ["pu_mnist", "pu_office", "pu_decaf_public"]
    found = verdicts("shift/pu_tables", experiments, lambda r: r.assign(accuracy=80, recall=0))
    assert len(found) == 4 and "holds" not in found.values()


def test_selectors_that_all_tie_win_no_random_split(verdicts):
    found = verdicts("replication/figure01", ["random_splits"], partial(tied, method="ALL"))
    assert found == {"figure1-others-win": "not confirmed"}

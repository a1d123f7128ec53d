"""The page toolkit, and the replication's pages on results that are not the book's."""

import hashlib
import json
import runpy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from statsmodels.stats.proportion import proportion_confint

from notebooks.lab import comparisons, pages, plots, sources, statistics, style, tables
from notebooks.lab.sources import BOOK, ROOT, Results
from wass.experiments.results import read_record, read_table, write_table

COMMITTED = BOOK / "results" / "cpu"
PAGES = sorted(
    path for path in (ROOT / "notebooks/replication").glob("*.py") if path.stem != "verdict"
)


@pytest.fixture
def shown(monkeypatch):
    """The HTML and Markdown that a page displays."""
    outputs = []

    def display(output, raw=False, metadata=None):
        outputs.append("" if raw else output.data)

    for module in (pages, sources):
        monkeypatch.setattr(module, "display", display)
    monkeypatch.delenv("WASS_RESULTS", raising=False)
    return outputs


def write_own(folder, experiment, change):
    """A user's results: the committed ones after `change`, with a record that matches."""
    record = read_record(COMMITTED, experiment)
    for name in record["sha256"]:
        content = (COMMITTED / name).read_bytes()
        if name == f"{experiment}.csv":
            content = change(read_table(COMMITTED, experiment)).to_csv(index=False).encode()
        (folder / name).write_bytes(content)
        record["sha256"][name] = hashlib.sha256(content).hexdigest()
    (folder / f"{experiment}.json").write_text(json.dumps(record))


def test_class_names_stay_text_in_plots():
    shares = pd.Series({r"$\nonsense$": 50.0, "<b>é": 50.0})
    figure = plots.rings({"a": (shares, shares)})
    figure.canvas.draw()  # would raise if the name were read as mathematics
    key = figure.axes[0].get_legend().get_texts()
    assert "$\\nonsense$: 50% → 50%" in [text.get_text() for text in key]
    plt.close(figure)


def test_a_class_has_one_colour_in_every_ring():
    target = pd.Series({"c": 100.0})
    figure = plots.rings({"a": (target, pd.Series({"a": 100.0})), "b": (target, target)})
    left, right = (axis.get_legend().get_patches() for axis in figure.axes)
    assert left[1].get_facecolor() == right[0].get_facecolor() != left[0].get_facecolor()
    plt.close(figure)


def test_names_stay_text_in_tables(shown):
    table = pd.DataFrame({"<i>": ["<u>", 1.25]}, index=["<b>", "x"])
    pages.show_table(table, "<s>", digits=2, bold=table == 1.25)
    for tag in "iubs":
        assert f"<{tag}>" not in shown[0] and f"&lt;{tag}&gt;" in shown[0]
    assert "<strong>1.25</strong>" in shown[0]


def test_formulas_are_defused_in_result_files(tmp_path):
    write_table({"name": ["=1+1", "-1", "@home"], "gain": [-1.5, 0, 1]}, tmp_path)
    assert (tmp_path / "rows.csv").read_text() == "name,gain\n'=1+1,-1.5\n-1,0\n'@home,1\n"


def test_splits_without_results_say_not_run():
    paper = sources.published().query("table == 2")
    rows = pd.DataFrame(
        {"dataset": "Office-31", "target_classes": "0 1 2", "method": "WaSS", "accuracy": [80, 82]}
    )
    table = tables.beside_published(rows, paper)[0]["WaSS"].sort_index()
    assert table["Office-31", "0 1 2"].tolist() == ["81.0 ± 12.7", "73.8"]
    assert table["VisDA-2017", "0 1 2", "ours"] == "not run"


def test_ties_are_all_marked():
    table = pd.DataFrame([[0.1 + 0.2, 0.3, 0.2, np.nan]])
    assert statistics.winners(table).to_numpy().tolist() == [[True, True, False, False]]


def test_a_test_that_cannot_be_made_does_not_count_in_holm():
    np.testing.assert_allclose(statistics.holm([0.01, np.nan, 0.04]), [0.02, np.nan, 0.04])


def test_unknown_methods_get_colours_of_their_own():
    found = style.colours(["mine", *style.METHOD_COLOURS, "yours"])
    assert found["WaSS"] == style.BLUE
    assert [list(found.values()).count(found[name]) for name in ("mine", "yours")] == [1, 1]


def test_a_false_conclusion_marks_the_page_and_goes_on(shown):
    pages.expect(True, "pigs walk")
    pages.expect(False, "pigs fly")
    assert len(shown) == 1 and "pigs fly" in shown[0]


def test_a_page_says_once_whose_rows_it_shows(shown, tmp_path):
    write_own(tmp_path, "table2", lambda rows: rows)
    results = Results(tmp_path)
    for name in ("table2", "table1", "table1"):
        results.rows(name)
    assert len(shown) == 2 and "table2 are yours" in shown[0] and "no table table1" in shown[1]
    marks = ["not yours" in comparisons.basis(results, name) for name in ("table2", "table1")]
    assert marks == [False, True]


def test_a_runs_own_folder_is_not_mistaken_for_results(tmp_path):
    write_table({"accuracy": [1]}, tmp_path)
    with pytest.raises(FileNotFoundError, match="wass gather"):
        Results(tmp_path)


def test_figures_and_tables_are_exported_for_a_paper(shown, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_exported", {})
    pages.export_to(tmp_path)
    pages.keep_figure("line", plt.figure())
    table = pd.DataFrame({"gain_%": [-0.01, "1.0 ± 0.2"]}, index=["a&b", "c"])
    pages.show_table(table, "50% of #1", bold=table == -0.01)
    assert (tmp_path / "line.pdf").read_bytes().startswith(b"%PDF")
    lines = (tmp_path / "table-1.tex").read_text().splitlines()
    expected = [r"\caption{50\% of \#1}", r" & gain\_\% \\", r"a\&b & \textbf{0.0} \\"]
    assert {*expected, r"c & 1.0 $\pm$ 0.2 \\"} <= set(lines)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        Results(tmp_path / "nowhere")


def with_a_new_method(rows):
    added = rows[rows["method"] == "ALL"].assign(method="mine", accuracy=100.0)
    return pd.concat([rows, added])


def one_run_of_a_new_method(rows):
    """With only the columns that a method without a source fills."""
    columns = [*rows.columns[: rows.columns.get_loc("accuracy")], "accuracy"]
    return with_a_new_method(rows).iloc[[-1]][columns]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("change", [with_a_new_method, one_run_of_a_new_method])
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_a_page_takes_whatever_methods_the_rows_hold(page, change, shown, tmp_path, monkeypatch):
    changed = "table1", "table2", "capped", "random_splits", "open_set", "ablations", "resnet18"
    for experiment in changed:
        write_own(tmp_path, experiment, change)
    monkeypatch.setenv("WASS_RESULTS", str(tmp_path))

    def read_figure(name, figure):
        shown.extend(text.get_text() for text in figure.findobj(plt.Text))
        plt.close(figure)

    monkeypatch.setattr(pages, "keep_figure", read_figure)
    runpy.run_path(str(page))
    assert "wass-origin" in shown[-1]
    # Figure 7 draws the one selector that its parameter names, and Figure 8 has no methods.
    if change is with_a_new_method and page.stem not in ("figure07", "figure08"):
        assert any("mine" in output for output in shown)


def one_split(test_images, **accuracies):
    runs = [(name, *run) for name, scores in accuracies.items() for run in enumerate(scores)]
    rows = pd.DataFrame(runs, columns=["method", "seed", "accuracy"])
    return rows.assign(dataset="d", target_classes="0 1 2", test_images=test_images)


def test_a_perfect_score_on_few_images_has_agresti_and_coulls_interval():
    low, _ = proportion_confint(31, 33)  # 29 of 29, with two of each answer added
    cell = tables.with_intervals(one_split(29, WaSS=[100.0] * 5)).iloc[0, 0]
    assert cell == f"100.0 ± {100 * (31 / 33 - low):.1f}"


def test_a_steady_loss_is_clear_only_on_a_large_test_set():
    scores = {"WaSS": [90.0, 91.0, 92.5, 89.0], "ALL": [94.0, 95.5, 96.0, 93.0]}
    assert [tables.clear_losses(one_split(n, **scores)) for n in (29, 2900)] == [0, 1]
    endless = tables.gains_by_split(one_split(10**12, **scores))
    assert endless["p"][0] == pytest.approx(ttest_rel(*scores.values()).pvalue, rel=1e-3)


@pytest.mark.parametrize(
    ("parts", "whole"),
    [
        (["holds", "holds"], "holds"),
        (["holds", "not tested"], "not confirmed"),
        (["holds", "not confirmed", "refuted"], "refuted"),
        ([], "not tested"),
    ],
)
def test_a_claim_holds_only_if_every_part_does(parts, whole):
    assert comparisons.all_of(parts) == whole


def test_capped_training_refutes_nothing():
    capped, ended = (pd.DataFrame({"finetune_stopped_early": [x, x, np.nan]}) for x in (0, 1))
    assert comparisons.if_fair("refuted", capped) == "not confirmed"
    assert comparisons.if_fair("refuted", ended) == "refuted"
    assert comparisons.if_fair("holds", capped) == "holds"

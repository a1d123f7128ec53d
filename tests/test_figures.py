import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab import plots, sources, tables
from wass.experiments.results import write_table


def test_class_names_stay_text_in_plots():
    shares = pd.Series({r"$\nonsense$": 0.5, "<b>é": 0.5})
    figure = plots.rings({"a": (shares, shares)})
    figure.canvas.draw()  # would raise if the name were read as mathematics
    assert "$\\nonsense$ 50%" in [text.get_text() for text in figure.axes[0].texts]
    plt.close(figure)


def test_formulas_are_defused_in_result_files(tmp_path):
    write_table({"name": ["=1+1", "-1", "@home"], "gain": [-1.5, 0, 1]}, tmp_path)
    assert (tmp_path / "rows.csv").read_text() == "name,gain\n'=1+1,-1.5\n-1,0\n'@home,1\n"


def test_splits_without_results_say_not_run():
    paper = sources.published().query("table == 2")
    rows = pd.DataFrame(
        {"dataset": "Office-31", "target_classes": "0 1 2", "method": "WaSS", "accuracy": [80, 82]}
    )
    table = tables.beside_published(rows, paper)[0]["WaSS"]
    assert table["Office-31", "0 1 2"].tolist() == ["81.0 ± 12.7", "73.8"]
    assert table["VisDA-2017", "0 1 2", "ours"] == "not run"

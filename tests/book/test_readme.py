"""Every figure in the README's findings is the one that the committed results give.

FIGURES pairs a phrase of the README, with format fields for its figures, with what computes them.
"""

import re

import pytest

from notebooks.lab.gains import STEPS, task_scores, whole_archive
from notebooks.lab.sources import BOOK, ROOT, Results
from notebooks.lab.statistics import SPLIT, by_unit

rows = Results(BOOK / "results" / "cpu").rows


def archive(shots):
    return task_scores(whole_archive(rows("archive")).query("shots == @shots"))[list(STEPS)]


def piles():
    return rows("whole_pile").query("labels == 200").groupby("method")["accuracy"].mean()


def table1():
    return by_unit(rows("table1"), SPLIT)


def added_by(variant):
    """On the first draw of the shots, which is the only one that every variant has."""
    means = rows("archive").query("seed == 0").groupby(["variant", "method"])["accuracy"].mean()
    return [means[variant, "WaSS"] - means["1 shot", "layers only"]]


FIGURES = {
    "200 chosen labels sort {:.1f}% of the pile": lambda: [piles()["ours"]],
    "ResNet-18 layers sort {:.1f}%": lambda: [piles()["ten lines"]],
    "with label spreading {:.1f}%": lambda: [piles()["label spreading"]],
    "On {} held-out tasks": lambda: [len(archive(1))],
    "an archive adds {:.1f} points": lambda: added_by("1 shot"),
    "Without those it adds {:.1f}": lambda: added_by("others 1"),
    "averages {:.1f}%, against {:.1f}% with every archive class and {:.1f}%": lambda: table1()[
        ["WaSS", "ALL", "target-only"]
    ].mean(),
}
NAMES = ["Table 1"]  # digits that are not measurements


def findings():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return " ".join(readme.split("\n## Findings")[1].split("\n## ")[0].split()).replace("−", "-")


@pytest.mark.parametrize("phrase", FIGURES)
def test_a_figure_is_what_the_results_give(phrase):
    assert phrase.format(*FIGURES[phrase]()) in findings()


def test_no_figure_goes_unchecked():
    rest = re.sub(r"\]\([^)]*\)", "", findings())  # addresses of links
    for phrase in [*FIGURES, *NAMES]:
        words = map(re.escape, re.split(r"\{[^}]*\}", phrase))
        rest = re.sub(r"\S+".join(words), "", rest)
    assert not re.findall(r".{0,30}\d.{0,30}", rest), "add these to FIGURES"


def test_the_pictures_bars_are_what_the_results_give():
    picture = (BOOK / "_static" / "archive.svg").read_text(encoding="utf-8")
    means = archive(1).groupby("collection", sort=False).mean()
    means.loc["all"] = archive(1).mean()
    expected = [f"{value:.0f}" for value in means.to_numpy().T.ravel()]
    found = re.findall(r">(\d+)</text>", picture)[-len(expected) :]
    assert found == expected, "run scripts/draw_picture.py"

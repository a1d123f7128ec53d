"""What `select` and `fit` say of classes that are not near, and of the source's help."""

import json
import re

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

import wass
from tests.recipe.test_layers import LETTERS, MIXED, NEW, PHOTOS, archive


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    def saved(name, source, target, *flags):
        source.save("source.npz")
        target.save("target.npz")
        return command(name, "source.npz", "target.npz", *flags)[1:]

    monkeypatch.chdir(tmp_path)
    return saved


@pytest.mark.parametrize("name", ["select", "fit"])
def test_an_unrelated_source_is_called_so(run, name):
    source = archive(LETTERS, classes=20)
    assert "nothing in the source is near" in run(name, source, PHOTOS(NEW, 2))[1]
    assert "nothing in the source" not in run(name, source, LETTERS(NEW, 2))[1]


def test_the_scale_on_a_line(run):
    source = wass.Features(np.array([[0.0], [2.0]]), np.array(["a", "b"]))
    target = wass.Features(np.array([[8.0], [12.0]]), np.array(["c", "d"]))
    scale = json.loads(run("select", source, target, "--json")[0])["scale"]
    assert scale == pytest.approx({"source": 8 / 2, "target": 8 / 4})


def test_classes_chosen_for_their_short_features_are_named(run):
    rng = np.random.default_rng(0)
    noise, signal = rng.normal(size=(3, 30, 64)), 5 * np.eye(64)[0]
    rows = np.vstack([signal + noise[0], noise[1] / 10])
    source = wass.Features(rows, np.repeat(["alike", "faint"], 30))
    target = wass.Features(signal + noise[2])
    assert "such as faint" in (errors := run("select", source, target)[1])
    assert "--metric cosine" in errors
    out, errors = run("select", source, target, "--metric", "cosine")
    assert re.search(r"alike +100.0% +0\n", out) and "--metric" not in errors


def test_one_shot_is_answered_by_rehearsal_and_a_test_set_overrules_it(run):
    out, _ = run("fit", MIXED, LETTERS(NEW, 1))
    assert "help? Probably." in out and "On practice tasks" in out
    LETTERS(NEW, 10, 5).save("test.npz")
    assert "help? Yes." in run("fit", MIXED, LETTERS(NEW, 1), "--test", "test.npz")[0]


def test_the_layers_gain_is_not_credited_to_the_source(run):
    out, _ = run("fit", archive(PHOTOS, classes=140), LETTERS(NEW, 8))
    assert "Yes." not in out and "practice tasks" not in out and "taken together" in out


def test_a_huge_source_is_selected_on_whole_and_its_yardstick_estimated(run, monkeypatch):
    monkeypatch.setattr("wass.app.report.matching._UNIFORM_ROWS", 400)
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [3000, 600, 400])
    rows, points = 4 * labels[:, None] + rng.normal(size=(4000, 3)), rng.normal(size=(4, 3))
    source, target = wass.Features(rows, labels), wass.Features(points)
    summary = json.loads(run("select", source, target, "--json")[0])
    costs = cdist(rows, points)
    assert summary["distance"] == pytest.approx(ot.emd2([], [], costs[labels == 0]))
    uniform = ot.emd2(1 / (3 * np.bincount(labels)[labels]), [], costs)
    assert summary["uniform_distance"] == pytest.approx(uniform, rel=0.03)
    assert not summary["uniform_is_exact"]
    assert "uniform weights: about" in run("select", source, target)[0]

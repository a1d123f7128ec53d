"""`fit`, `compare`, `predict --mark` and the report, on tables with known answers."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass
from wass.app.report.comparison import crossed_interval


def table(name, axes, labels=None, count=8, seed=0):
    """Each class lies along its own axis."""
    rng, rows = np.random.default_rng(seed), np.repeat(axes, count)
    features = 5 * np.eye(24)[rows] + rng.random((len(rows), 24))
    wass.Features(features, np.repeat(labels or axes, count).astype(str)).save(name)
    return wass.load(name)


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table("near.npz", [0, 1, 2, 3, 4, 5], seed=1)
    table("far.npz", [6, 7, 8, 9, 10, 11], [0, 1, 2, 3, 4, 5], seed=2)
    table("target.npz", [0, 1, 2], list("abc"), seed=3)
    # Half of the images labelled "a" are really of "b".
    table("test.npz", [0, 1, 1, 2], list("aabc"), count=5, seed=4)


def fit(command, line):
    status, out, error = command("fit", *line.split(), "--json")
    assert status == 0, error
    return json.loads(out)


def cells(page, kind):
    body = re.search(f'<table class="{kind}">.*?<tbody>(.*?)</tbody>', page, re.DOTALL)[1]
    rows = (re.split("<t[dh][^>]*>", row)[1:] for row in body.split("<tr>")[1:])
    return [[re.sub("<[^>]*>", "", cell).strip() for cell in row] for row in rows]


def test_several_sources_json_and_the_report_give_the_known_mistakes(command):
    found = fit(
        command, "near.npz far.npz target.npz --test test.npz --report r.html --resamples 2"
    )
    assert (found["accuracy"], found["accuracy_alone"]) == (0.75, 0.75)
    assert found["interval"][0] < 0 < found["interval"][1]
    assert found["by_class"][0] == {"label": "a", "images": 10, "accuracy": 0.5, "taken_for": "b"}
    page = Path("r.html").read_text(encoding="utf-8")
    assert cells(page, "matrix") == [
        ["1 a", "5", "5", ""],
        ["2 b", "", "5", ""],
        ["3 c", "", "", "5"],
    ]
    assert cells(page, "accuracies")[0] == ["a", "10", "50%", "", "b"]
    assert "<th>near<td>3<td>100.0%" in page


def test_the_weights_are_grouped_by_collection(command):
    table("one.npz", [0, 1], count=1)
    table("small.npz", [12, 13])
    fit(command, "near.npz small.npz one.npz --selector all --report r.html --resamples 2")
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.index("<th>near<td>6<td>75.0%") < page.index("<th>small<td>2<td>25.0%")
    assert "The heaviest collections are near (75%), small (25%)." in page


def test_a_fit_needs_no_source(command):
    found = fit(command, "target.npz --report r.html")
    assert (found["recipe"], found["accuracy"], found["weights"]) == ("layers-only", 1, [])
    assert "Confusion matrix" in Path("r.html").read_text(encoding="utf-8")
    assert wass.load("model.npz").score(wass.load("test.npz")) == 0.75


def test_the_flags_of_the_selection_reach_the_model(command):
    table("one.npz", [0, 1], count=1)
    loose = fit(command, "near.npz one.npz")["weights"][0]["weight"]
    capped = fit(command, "near.npz one.npz --max-weight 0.25 --metric cosine")["weights"]
    # Half of the weight follows the selection, and half is spread over the six classes.
    assert capped[0]["weight"] == pytest.approx((0.25 + 1 / 6) / 2) and loose > 0.3
    assert wass.load("model.npz").selector_options == {"metric": "cosine", "max_weight": 0.25}


def test_the_worst_mistake_is_the_mislabelled_image(command, write_folder):
    write_folder(Path("shots"), {"boot": 9, "trouser": 1})
    write_folder(Path("new"), {"boot": 9, "trouser": 1}, start=50)
    Path("new/trouser/0.png").rename("new/boot/astray.png")
    fit(command, "shots --test new --model resnet18.a1_in1k --size 64 --report r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert re.search('<img [^>]* alt="(.*?)"', page)[1] == "astray.png"
    assert "boot, taken for <strong>trouser" in page


def test_predict_marks_only_when_asked_and_in_the_last_columns(command):
    fit(command, "target.npz")
    strange = -np.eye(24)[20:22]
    wass.Features(np.vstack([wass.load("test.npz").features[:3], strange])).save("new.npz")
    _, plain, note = command("predict", "model.npz", "new.npz")
    marked = pd.read_csv(io.StringIO(command("predict", "model.npz", "new.npz", "--mark")[1]))
    assert marked.iloc[:, :-2].equals(pd.read_csv(io.StringIO(plain)))
    assert marked["unfamiliar"].tolist() == (marked["familiarity"] < 0).tolist() == [0, 0, 0, 1, 1]
    assert "2 of 5 are unlike any class" in note


def compare(command, line):
    status, out, error = command("compare", *line.split(), "--json")
    assert status == 0, error
    return json.loads(out)["methods"]


def test_compare_gives_every_method_the_same_draws_and_never_judges_on_them(command):
    rng = np.random.default_rng(0)
    wass.Features(rng.normal(size=(80, 64)), np.arange(80) % 2).save("noise.npz")
    first, same = compare(command, "noise.npz -m target-only -m layers-only --shots 30")
    assert first["accuracies"] == same["accuracies"] and len(set(first["accuracies"])) > 1
    assert same["gain"] == 0 and first["accuracy"] < 0.7  # its own shots would give 0.85


def test_compare_finds_a_source_that_teaches_what_to_ignore(command):
    rng = np.random.default_rng(0)
    centres, nuisance = rng.normal(size=(24, 48)), rng.normal(size=(3, 48))
    for name, codes in ("s.npz", np.arange(400) % 20), ("t.npz", 20 + np.arange(80) % 4):
        noise = rng.normal(size=(len(codes), 3)) @ nuisance + rng.normal(size=(len(codes), 48)) / 4
        wass.Features(20 + centres[codes] + 1.5 * noise, codes).save(name)
    alone, _, _, helped = compare(command, "s.npz t.npz --shots 1 --draws 5")
    assert helped["gain"] == pytest.approx(helped["accuracy"] - alone["accuracy"])
    assert 0.05 < helped["interval"][0] < helped["gain"] < helped["interval"][1]
    lines = command("compare", "s.npz", "t.npz", "--shots", 1, "--draws", 5)[1].splitlines()
    assert lines[-1].split()[1:3] == [f"{helped['accuracy']:.1%}", f"{100 * helped['gain']:+.1f}"]


def test_the_interval_allows_for_the_luck_of_both_draws_and_images():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        chance = 0.5 + rng.uniform(-0.1, 0.1, (10, 1)) + rng.uniform(-0.4, 0.4, 40)
        low, high = crossed_interval((rng.random((10, 40)) < chance).astype(float))
        covered.append(low < 0.5 < high and high - low < 0.35)
    assert np.mean(covered) > 0.93


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit target.npz --recipe auto", "needs a source"),
        ("fit near.npz target.npz --selector mn --metric cosine", "argument 'metric'"),
        ("fit target.npz --metric cosine", "for the selector wass"),
        ("fit near.npz target.npz --metric taxi", "'taxi'"),
        ("fit near.npz target.npz --max-weight 0.01", "max_weight"),
        ("compare near.npz target.npz -m auto", "at least twice"),
        ("compare near.npz target.npz -m auto -m auto:best", "'best'"),
        ("compare near.npz target.npz --shots 8", "'a' has 8 distinct images"),
        ("export near.npz", "holds features, not a model"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, monkeypatch, line, message):
    monkeypatch.setattr("wass.app.reading.Inputs.read", lambda *_: pytest.fail("embedded"))
    status, _, error = command(*line.split())
    assert (status, error.count("\n")) == (2, 1) and message in error

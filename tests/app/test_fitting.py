"""`wass.fit`, and what the command says of its result."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

import wass

SMALL = {"model": "resnet18.a1_in1k", "size": 32}


def rows(axes, labels, seed):
    """Each row lies along an axis, and has a file that exists."""
    features = 5 * np.eye(64)[axes] + np.random.default_rng(seed).random((len(axes), 64))
    paths = [Path(f"{seed}-{row}.png").absolute() for row in range(len(axes))]
    for path in paths:
        path.touch()
    return wass.Features(features, np.array(list(labels)), np.array(paths, str))


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sets = {
        "source": rows(np.repeat(range(4), 6), np.repeat(list("wxyz"), 6), 0),
        "target": rows([0, 0, 0, 1, 1], "aaabb", 1),
        "test": rows([0] * 10 + [1] * 10, "a" * 7 + "b" * 13, 2),  # three cannot be right
        "pile": rows([0, 1] * 15, "?" * 30, 3),
    }
    for name, features in sets.items():
        features.save(f"{name}.npz")
    return sets


def test_python_gives_what_the_command_does_and_saves_nothing(command, saved):
    model, found = wass.fit("source.npz", Path("target.npz"), test="test.npz", seed=3)
    assert not Path("model.npz").exists()
    line = "fit source.npz target.npz --test test.npz --seed 3 --json"
    printed = json.loads(command(*line.split())[1])
    assert printed == {"model": "model.npz"} | json.loads(json.dumps(found.summary()))
    expected = wass.load("model.npz").predict_proba(saved["test"])
    np.testing.assert_allclose(model.predict_proba(saved["test"]), expected)


def test_features_in_place_of_paths_are_refused(saved):
    with pytest.raises(ValueError, match="takes paths"):
        wass.fit(saved["target"])


def test_the_classes_are_listed_with_their_distinct_images(command, saved):
    slip = rows([1], ["bb"], 4)
    wass.Features.join([saved["target"], saved["target"][:1], slip]).save("slip.npz")
    out = command("fit", "slip.npz")[1]
    assert "a (3), b (2), bb (1)" in out and out.endswith("wass predict model.npz IMAGES\n")


def test_a_test_set_gives_an_interval():
    found = wass.fit("target.npz", test="test.npz").assessment
    expected = proportion_confint(17, 20, method="wilson")
    assert found.summary()["accuracy_interval"] == pytest.approx(expected)
    assert "85.0% right (95% interval 64.0% to 94.8%)" in str(found)


def test_classes_that_the_model_lacks_lower_the_overall_accuracy(saved):
    wass.Features.join([saved["test"], rows([5] * 14, "c" * 14, 4)]).save("more.npz")
    assert "counted as wrong: 50.0% right" in str(wass.fit("target.npz", test="more.npz")[1])


def test_test_images_that_are_in_the_pile_are_counted(saved):
    saved["test"][:6].save("some.npz")
    apart = wass.fit("target.npz", pile="pile.npz", test="test.npz").assessment
    inside = wass.fit("target.npz", pile=["pile.npz", "some.npz"], test="test.npz").assessment
    assert "do worse" not in str(apart)
    assert "6 of these 20 images are in the pile; new images may do worse" in str(inside)


def test_fit_says_what_a_pile_may_still_hold(command):
    assert "no label" not in command("fit", "target.npz")[1]
    line = "fit", "target.npz", "--pile", "pile.npz"
    out, printed = command(*line)[1], json.loads(command(*line, "--json")[1])
    model = wass.load("model.npz")
    assert printed["unseen_share"] == model.unseen_share_
    assert printed["label_gain"] == model.label_gain_
    assert f"About {model.unseen_share_:.0%} of the pile may be in classes with no label" in out
    assert ("would add little" in out) == (model.label_gain_ < 0.005)


def test_piles_are_joined_and_an_image_in_two_counts_once(command, write_folder):
    write_folder(Path("mine"), {"boot": 9, "trouser": 1}, count=2)
    write_folder(Path("heap"), {"monday": 9, "tuesday": 1}, count=3, start=5)
    wass.embed(write_folder(Path("more"), {"x": 9}, start=20), **SMALL).save("more.npz")
    piles = ["--pile", "heap/monday", "--pile", "more.npz", "--pile", "heap", "--pile", "more"]
    assert command("fit", "mine", *piles)[0] == 0
    assert wass.load("model.npz").pile_size_ == 6 + 4


@pytest.mark.parametrize("flags", ["--test test.npz --test pile.npz", "-o a.npz --out b.npz"])
def test_a_flag_of_one_value_is_refused_twice(command, flags):
    status, _, error = command("fit", "target.npz", *flags.split())
    assert status == 2 and re.fullmatch(r"error: --(test|out) is given 2 times.*\n", error)


def test_a_misspelt_label_column_is_refused():
    pd.DataFrame({"a": [1.5, 2], "b": [3.5, 4], "label": [0, 1]}).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match="speceis"):
        wass.read("t.csv", label_column="speceis")


def test_a_pile_leaves_out_what_is_excluded(write_folder):
    write_folder(Path("heap"), {"boot": 9, "trouser": 1, "thumbs": 1}, count=2)
    write_folder(Path("mine"), {"boot": 9, "trouser": 1}, count=1, start=5)
    assert wass.fit("mine", pile="heap", exclude="thumbs", **SMALL).model.pile_size_ == 4


def test_flags_that_are_not_given_follow_saved_features(command, write_folder):
    folder = write_folder(Path("mine"), {"boot": 9, "trouser": 1}, count=2)
    (embedded := wass.embed(folder, **SMALL)).save("mine.npz")
    for flags in {"size": 32}, {"model": SMALL["model"]}, {"model": "resnet18"}:
        found = wass.read("mine.npz", folder, **flags)
        assert found.backbone.fingerprint == embedded.backbone.fingerprint
    status, _, error = command("select", "mine.npz", folder, "--size", 64)
    assert status == 2 and re.search("resnet18.a1_in1k at 32 px.*leave out --size 64", error)


def test_a_saved_model_is_never_judged_on_an_image_that_it_was_given(saved):
    target, test = saved["target"], saved["test"]
    everything = wass.Features.join([target, test[5:10]])  # with the three that cannot be right
    wass.WassClassifier("target-only").fit(everything, everything.labels).save("model.npz")
    found = wass.assess(wass.load("model.npz"), target, test=test).summary()
    assert found["basis"] == "On 15 test images"


def test_labels_that_say_nothing_are_at_chance_everywhere():
    noise = wass.Features(np.random.default_rng(0).normal(size=(200, 64)), np.arange(200) % 2)
    model = wass.WassClassifier("target-only").fit(noise, noise.labels)
    assert wass.assess(model, noise).summary()["accuracy"] < 0.65
    with pytest.warns(UserWarning, match="also in the target"):
        assert wass.assess(model, noise, test=noise).summary()["accuracy"] is None
    compared = wass.compare(["target-only", "layers-only"], noise, shots=80, draws=2)
    assert compared.methods[0]["accuracy"] < 0.7  # with the images drawn, it would be 0.9


@pytest.mark.parametrize("name", ["fit", "select"])
def test_the_report_opens_with_an_unrelated_source(command, name):
    far = rows([20, 20, 21, 21], "aabb", 4)
    wass.Features(far.features + 9 * np.eye(64)[30], far.labels).save("far.npz")
    for target, is_far in ("far.npz", True), ("target.npz", False):
        command(name, "source.npz", target, "--report", f"{is_far}.html", "--resamples", 2)
        page = Path(f"{is_far}.html").read_text(encoding="utf-8")
        assert re.search("<h2>(.*?)</h2>", page)[1].startswith("Nothing in the source") == is_far
        assert not (is_far and "draws most" in page)


def test_the_traceback_is_shown_on_request(command, monkeypatch):
    monkeypatch.setenv("WASS_TRACEBACK", "1")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        command("fit", "nowhere")


def test_the_help_starts_with_a_few_flags(command):
    first, _, rest = command("fit", "--help")[1].partition("The method:")
    assert "--pile" in first and "--selector" in rest and "Reading the inputs:" in rest
    assert len(re.findall(r"^  -", first, re.MULTILINE)) <= 6


def sheet(name, images, labels, **columns):
    pd.DataFrame({"path": images.paths, "label": list(labels), **columns}).to_csv(name, index=False)
    return name


def test_checks_stay_out_of_the_fit_and_are_its_test(saved):
    # The pile's rows alternate between the classes. The third check is wrong by any model, and
    # those after the first that has no label are no random sample.
    labels = [*"abab", "", *"baab", "", "b"]
    marks = [""] * 4 + ["skip"] + ["check"] * 6
    file = sheet("labels.csv", saved["pile"][:11], labels, mark=marks)
    model, found = wass.fit(file, pile="pile.npz")
    assert (model.given_labels(saved["pile"]) >= 0).tolist() == [True] * 4 + [False] * 26
    assert "On 4 test images: 50.0% right" in str(found) and "chosen" not in str(found)
    assert "On 20 test" in str(wass.fit(file, pile="pile.npz", test="test.npz").assessment)


def test_one_spelling_serves_all_of_a_fits_sheets(saved):
    pile = saved["pile"]
    first = sheet("first.csv", pile[:4], ["crab", "sea star"] * 2)
    second = sheet("second.csv", pile[4:6], ["Crab", "sea  star"])
    test = sheet("test.csv", pile[6:8], ["CRAB", "Sea star"])
    with pytest.warns(UserWarning, match="Crab"):
        model, found = wass.fit(first, labels=second, test=test, pile="pile.npz")
    assert len(model.classes_) == 2 and found.summary()["accuracy"] == 1

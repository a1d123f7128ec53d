import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass
from wass.app.embedding.backbone import Backbone
from wass.recipe import shortlist

SMALL = ["--model", "resnet18.a1_in1k", "--size", 32]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch, write_folder):
    """Ten classes of 12 stand in for a large source: 6 make the short list, and 3 go deep."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shortlist, "SMALL_SOURCE", 100)
    monkeypatch.setattr(shortlist, "_FINALISTS", 3)
    monkeypatch.setattr(shortlist, "_IMAGES", 24)
    monkeypatch.setattr(shortlist, "_SHORT_LIST", 6)
    write_folder(Path("source"), {f"c{label}": label for label in range(10)}, count=12)
    write_folder(Path("target"), {"legs": 1, "feet": 7}, count=3, start=20)


@pytest.fixture
def answer(command):
    def run(*arguments):
        status, out, error = command(*arguments, *SMALL, "--json")
        assert status == 0, error
        assert "class sizes" not in error
        return json.loads(out)

    return run


def test_fit_embeds_only_its_sample_and_a_full_cache_changes_nothing(answer, embedded):
    cold = answer("fit", "source", "target", "-o", "cold.npz")
    # At this size there is no glance, so the full network saw the four other classes too.
    assert cold["sample"] == {"images": sum(embedded) - 6 - 4 * 4, "of": 120}
    assert sum(embedded) < 90

    assert answer("fit", "source", "target", "--no-sample")["sample"] is None
    assert sum(embedded) == 126
    warm = answer("fit", "source", "target", "-o", "warm.npz")
    assert warm["sample"] == cold["sample"]
    first, second = (wass.load(f"{name}.npz").predict_proba("target") for name in ("cold", "warm"))
    np.testing.assert_allclose(first, second, atol=1e-5)


@pytest.mark.parametrize("flags", [["--selector", "all"], ["--recipe", "paper"]])
def test_other_methods_get_the_whole_source(answer, embedded, flags, monkeypatch):
    monkeypatch.setattr("wass.transfer.paper.FIRST_WIDTH", 8)  # the command cannot train for less
    assert answer("fit", "source", "target", *flags)["sample"] is None
    assert sum(embedded) == 126


def test_select_samples_only_when_asked_and_says_what_it_certifies(command, answer):
    flags = ["--sample", "--report", "report.html", "--resamples", 2]
    status, out, _ = command("select", "source", "target", *flags, *SMALL)
    assert status == 0
    assert "This is for a sample" in out
    assert "of its 120 images" in Path("report.html").read_text()
    whole = answer("select", "source", "target")
    assert whole["sample"] is None
    assert {entry["rows"] for entry in whole["classes"]} == {12}


def test_the_manifest_draws_on_every_file_of_the_chosen_classes(answer):
    flags = ["--sample", "--manifest", "list.csv", "--distinct"]
    chosen = [c for c in answer("select", "source", "target", *flags)["classes"] if c["weight"]]
    assert max(entry["rows"] for entry in chosen) == 8
    listed = pd.read_csv("list.csv")
    files = [path for entry in chosen for path in Path("source", entry["label"]).iterdir()]
    assert sorted(listed["path"]) == sorted(str(path.absolute()) for path in files)
    assert [Path(path).parent.name for path in listed["path"]] == listed["label"].tolist()


def test_a_class_of_unreadable_images_is_skipped_on_request(command, answer):
    for path in Path("source/c0").iterdir():
        path.write_bytes(b"no image")
    status, _, error = command("select", "source", "target", "--sample", *SMALL)
    assert (status, "--skip-bad" in error) == (2, True)
    result = answer("select", "source", "target", "--sample", "--skip-bad", "--manifest", "m.csv")
    assert len(result["skipped"]) == 4
    assert {"label": "c0", "weight": 0, "score": None, "rows": 0} in result["classes"]
    assert "c0" not in set(pd.read_csv("m.csv")["label"])


def test_saved_features_may_be_the_target_but_are_never_sampled(command, answer):
    for name in ("source", "target"):
        assert command("embed", name, "-o", f"{name}.npz", *SMALL)[0] == 0
    assert answer("fit", "source", "target.npz")["sample"]["of"] == 120
    assert answer("fit", "source.npz", "target")["sample"] is None
    status, _, error = command("select", "source.npz", "target", "--sample")
    assert (status, "must be images" in error) == (2, True)


@pytest.fixture
def passes(monkeypatch):
    """Each picture that reaches a network: its side, and a hash of its pixels."""
    seen, move = [], Backbone._moved

    def noted(backbone, batch):
        seen.extend((len(one[0]), hash(one.numpy().tobytes())) for one in batch if one.std() > 0)
        return move(backbone, batch)

    monkeypatch.setattr(Backbone, "_moved", noted)
    monkeypatch.setattr("wass.app.embedding.backbone._GLANCE_SIDE", 24)
    return seen


def test_the_full_network_sees_only_the_sample_and_select_then_fit_repeats_no_pass(answer, passes):
    selected = answer("select", "source", "target", "--sample")
    sides = Counter(side for side, _ in passes)
    assert sides == {24: 6 + 4 * 10, 32: 6 + selected["sample"]["images"]}
    fitted = answer("fit", "source", "target")
    assert fitted["sample"] == selected["sample"] and fitted["layers_used"]
    assert len(passes) == len(set(passes)) == sides.total()
    assert wass.load("model.npz").backbone_.preprocessing["input_size"] == [3, 32, 32]


def test_a_saved_model_weighs_every_class_of_the_source(answer):
    fitted = answer("fit", "source", "target")
    model = wass.load("model.npz")
    assert model.source_classes_.tolist() == [f"c{label}" for label in range(10)]
    used = {name: w for name, w in zip(model.source_classes_, model.weights_, strict=True) if w}
    assert used == {entry["label"]: entry["weight"] for entry in fitted["weights"]}
    assert {"c1", "c7"} <= set(used) and len(used) < 10


def test_saved_features_whose_images_are_gone_do_without_the_glance(command, answer, passes):
    assert command("embed", "target", "-o", "target.npz", *SMALL)[0] == 0
    shutil.rmtree("target")
    assert answer("fit", "source", "target.npz")["sample"]["of"] == 120
    assert {side for side, _ in passes} == {32}


def test_with_a_pile_a_class_with_a_target_label_stays(answer, write_folder):
    far = next(
        c["label"] for c in answer("select", "source", "target", "--sample")["classes"][::-1]
    )
    write_folder(Path("named"), {far: 1, "feet": 7}, count=1, start=30)
    fitted = answer("fit", "source", "named", "--pile", "target")
    assert far in {entry["label"] for entry in fitted["weights"]}

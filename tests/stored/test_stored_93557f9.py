"""Files that commit 93557f9 wrote must open whole for ever. Its `write.py` made them."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wass
from tests.stored.test_stored_33f7fda import assert_alike

FOLDER = Path(__file__).with_name("93557f9")
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_models_answer_as_they_did_and_can_be_saved_again(name, tmp_path):
    expected = EXPECTED["models"][name]
    stored = wass.load(FOLDER / f"{name}.npz")
    stored.save(tmp_path / "again.npz")
    for model in stored, wass.load(tmp_path / "again.npz"):
        assert model.backbone_.framing == expected["framing"]
        assert str(getattr(model, "tuning_", None)) == expected["tuning"]
        for attribute, value in expected["attributes"].items():
            assert_alike(getattr(model, attribute), value)
        for method, answer in expected["answers"].items():
            assert_alike(getattr(model, method)(FOLDER / "pile"), answer, 3e-3)


def test_a_changed_recipe_keeps_its_changes():
    recipe = wass.load(FOLDER / "trained.npz").recipe_
    assert (recipe.training_steps, recipe.proxy_classes) == (6, 3)


@pytest.mark.parametrize("name", ["chosen", "padded_features"])
def test_features_keep_their_rows_and_their_origin(name, tmp_path):
    wass.load(FOLDER / f"{name}.npz").save(tmp_path / "again.npz")
    for path in FOLDER / f"{name}.npz", tmp_path / "again.npz":
        loaded = wass.load(path)
        with np.load(FOLDER / f"{name}.npz") as raw:
            assert_array_equal(loaded.features, raw["features"], strict=True)
            assert_array_equal(loaded.paths, raw["paths"])
            for layer, array in zip(loaded.layers, ("early_layer0", "early_layer1"), strict=True):
                assert_array_equal(layer, raw[array], strict=True)
        assert loaded.chosen == (name == "chosen")
        assert (loaded.backbone.fingerprint == EXPECTED["fingerprint"]) == (name != "chosen")


def sheet_here(name, folder):
    """The sheet, as it would have been written if the pile had been where it is now."""
    stored = (FOLDER / f"{name}.csv").read_bytes()
    (folder / "sheet.csv").write_bytes(stored.replace(b"/tmp/wass-93557f9", bytes(FOLDER)))
    return folder / "sheet.csv"


@pytest.mark.parametrize("name", EXPECTED["sheets"])
def test_sheets_give_the_labels_that_they_gave(name, tmp_path):
    model = wass.load(FOLDER / "with_pile.npz")
    read = wass.read(sheet_here(name, tmp_path), like=model, labelled=True)
    assert [Path(path).name for path in read.paths] == EXPECTED["sheets"][name]["files"]
    assert read.labels.tolist() == EXPECTED["sheets"][name]["labels"]
    assert read.chosen == (name != "check")


@pytest.mark.filterwarnings("ignore:only the first")
def test_a_check_sheet_still_corrects_counts(tmp_path):
    model = wass.load(FOLDER / "with_pile.npz")
    counts = wass.count(model, FOLDER / "pile", sheet_here("check", tmp_path))
    assert (counts.checked, sum(counts.counts)) == (5, 18)

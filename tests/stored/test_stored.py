"""Files that commit 0d041c9 wrote must open whole for ever. `write.py` says how they were made."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wass
from wass.experiments.results import read_record, read_table

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_bytes())
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


@pytest.mark.parametrize("name", ["source.npz", "target.npz", "images.npz"])
def test_features_hold_what_numpy_finds_in_the_file(name):
    loaded = wass.load(HERE / name)
    with np.load(HERE / name) as raw:
        for array in set(raw.files) - {"wass"}:
            assert_array_equal(getattr(loaded, array), raw[array], strict=True)


def test_features_keep_their_columns_backbone_and_skipped_files():
    assert wass.load(HERE / "source.npz").columns == tuple(f"f{n}" for n in range(16))
    images = wass.load(HERE / "images.npz")
    assert images.backbone.fingerprint == EXPECTED["fingerprint"]
    assert [Path(name).name for name in images.skipped] == ["broken.png"]


@pytest.mark.parametrize("recipe", EXPECTED["models"])
def test_models_predict_as_they_did_and_can_be_saved_again(recipe, tmp_path):
    expected = EXPECTED["models"][recipe]
    stored = wass.load(HERE / f"{recipe}.npz")
    stored.save(tmp_path / "again.npz")
    for model in stored, wass.load(tmp_path / "again.npz"):
        assert_allclose(model.predict_proba(EXPECTED["rows"]), expected["probabilities"], atol=1e-5)
        assert_allclose(model.weights_, expected["weights_"])
        assert model.get_params().items() >= expected["parameters"].items()
        for name in ("classes_", "source_classes_"):
            assert getattr(model, name).tolist() == expected[name]
        for name in ("source_used_", "training_"):
            assert getattr(model, name) == expected[name]
        with pytest.raises(ValueError, match="different orders"):
            model.predict(pd.DataFrame(EXPECTED["rows"]).add_prefix("f").iloc[:, ::-1])


def test_a_model_classifies_images_with_the_backbone_that_it_carries(command):
    status, out, _ = command("predict", HERE / "with_backbone.npz", HERE / "images")
    rows = pd.read_csv(io.StringIO(out))
    assert status == 0 and rows["prediction"].tolist() == ["dark", "dark", "light", "light"]
    assert_allclose(rows[["p(dark)", "p(light)"]], EXPECTED["image_probabilities"], atol=3e-4)


def test_the_auto_recipe_chooses_the_classes_that_it_did():
    source, target = (wass.load(HERE / name) for name in ("source.npz", "target.npz"))
    model = wass.WassClassifier(random_state=0).fit(target, target.labels, source, source.labels)
    assert_allclose(model.weights_, EXPECTED["models"]["auto"]["weights_"], atol=1e-6)


def test_results_open_whole():
    folder = HERE / "results"
    assert read_record(folder, "tiny") == json.loads((folder / "tiny.json").read_bytes())
    rows = read_table(folder, "tiny")
    assert rows.shape == (4, 13) and rows["method"].tolist() == ["auto", "target-only"] * 2
    assert rows["seed"].tolist() == [0, 0, 1, 1] and rows["accuracy"].tolist() == [100] * 4
    assert rows["source_classes"].tolist() == ["3 4 5 6 7 8 9 10 11", ""] * 2
    names = read_table(folder, "tiny", "classes")["name"].tolist()
    assert names == ["007", "=1+1", *"abcdefghi", "é袖"]

"""A model file does nothing but predict, holds together, and depends on no constant of today."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import timm
import torch

import wass
from wass.base.files import read_archive
from wass.shift import ShiftClassifier

STORED = Path(__file__).parents[2] / "stored"
RELEASED = STORED / "33f7fda"


@pytest.fixture
def edited(tmp_path):
    def write(original, change):
        header, arrays = read_archive(original)
        change(header, arrays)
        np.savez(tmp_path / "edited.npz", wass=json.dumps(header), **arrays)
        return tmp_path / "edited.npz"

    return write


@pytest.fixture
def no_timm(monkeypatch):
    """Every download and every checkpoint of a backbone goes through these two."""
    for name in "timm.create_model", "wass.app.embedding.networks.Architecture.of":
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("a backbone was sought"))


@pytest.mark.parametrize("name", ["exact_model", "fast_shift_auto"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"pretrained": True, "pretrained_cfg_overlay": {"hf_hub_id": "nobody/nothing"}},
        {"pretrained_cfg": {"file": "other.pth"}},
        {"checkpoint_path": "other.pth"},
    ],
)
def test_a_header_cannot_ask_for_other_weights(name, arguments, edited, command, no_timm):
    path = edited(RELEASED / f"{name}.npz", lambda h, _: h["backbone"].update(arguments=arguments))
    status, _, error = command("predict", path, STORED / "images")
    assert status == 2 and re.fullmatch(".*edited.npz.*would fetch or open a file\n", error)


def test_a_model_without_its_weights_does_not_seek_them(edited, command, no_timm):
    def strip(header, arrays):
        header["backbone"].update(origin="hf-hub:nobody/nothing", weights_file="other.pth")
        for name in [name for name in arrays if name.startswith("backbone.")]:
            del arrays[name]

    path = edited(RELEASED / "exact_model.npz", strip)
    status, _, error = command("predict", path, STORED / "images")
    assert status == 2 and re.fullmatch(".*edited.npz.*lacks its backbone's weights\n", error)


def test_a_backbone_without_its_preprocessing_is_refused(edited):
    path = edited(RELEASED / "exact_model.npz", lambda h, _: h["backbone"]["preprocessing"].clear())
    with pytest.raises(ValueError, match="edited.npz.*lacks its backbone's crop_pct"):
        wass.load(path)


def test_a_backbone_that_its_weights_do_not_fit_is_refused_in_one_line(edited, command):
    path = edited(RELEASED / "exact_model.npz", lambda h, _: h["backbone"].update(model="resnet18"))
    status, _, error = command("predict", path, STORED / "images")
    assert status == 2 and re.fullmatch(".*does not fit timm's resnet18.*\n", error)


class Acts:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_weights_are_never_unpickled_whatever_timms_default(tmp_path, monkeypatch):
    def as_in_older_timm(path, weights_only=False):
        return torch.load(path, weights_only=weights_only)

    monkeypatch.setattr(timm.models, "load_state_dict", as_in_older_timm)
    torch.save({"weight": Acts(tmp_path / "ran")}, tmp_path / "weights.pth")
    with pytest.raises(OSError, match="saved as tensors alone"):
        wass.embed(STORED / "images", model="test_vit", weights=tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


def damages(array):
    """Every way to shorten an axis, add an axis, or hold a NaN."""
    for axis, length in enumerate(array.shape):
        for kept in {1, length - 1} - {length}:
            yield array.take(range(kept), axis)
    yield array[None]
    if array.dtype.kind == "f":
        yield np.where(np.arange(array.size).reshape(array.shape) == 0, np.nan, array)


@pytest.mark.parametrize("name", ["auto", "paper", "shift_auto", "shift_otda", "exact_model"])
def test_no_array_can_be_misshapen_or_hold_nan(name, edited, tmp_path):
    wass.load(RELEASED / f"{name}.npz").save(tmp_path / "sound.npz")
    arrays = {key: a for key, a in read_archive(tmp_path / "sound.npz")[1].items() if a.size}
    if name == "exact_model":
        key = next(key for key in arrays if key.startswith("backbone.") and "weight" in key)
        cases = [(key, arrays[key][1:]), (key, arrays[key] * np.nan)]
    else:
        cases = [(key, damaged) for key, array in arrays.items() for damaged in damages(array)]
    assert len(cases) > 1
    for key, damaged in cases:
        path = edited(tmp_path / "sound.npz", lambda _, a: a.update({key: damaged}))  # noqa: B023
        with pytest.raises(ValueError, match="^[^\n]*edited.npz is not a whole model[^\n]*$"):
            wass.load(path)
            pytest.fail(f"{key} was taken with the shape {damaged.shape}")


def test_a_header_cannot_disagree_with_the_arrays(edited):
    for change in {"n_features_in_": 3}, {"columns": ["one"]}, {"feature_names_in_": ["one"]}:
        with pytest.raises(ValueError, match="edited.npz is not a whole model"):
            wass.load(edited(RELEASED / "auto.npz", lambda h, _: h.update(change)))  # noqa: B023


def test_each_stored_number_is_the_one_that_predicts(edited, tmp_path):
    wass.load(RELEASED / "auto.npz").save(tmp_path / "sound.npz")
    rows = wass.load(RELEASED / "probes.npz")
    sound = wass.load(tmp_path / "sound.npz").predict_proba(rows)
    names = [
        "shrinkage",
        "sharpness",
        *(f"posterior_{x}" for x in ("shrinkage", "sharpness", "weight")),
    ]
    for key in [f"last_layer.{name}" for name in names] + ["first_layer.shrinkage"]:
        path = edited(tmp_path / "sound.npz", lambda _, a: a.update({key: a[key] / 10}))  # noqa: B023
        assert np.abs(wass.load(path).predict_proba(rows) - sound).max() > 1e-5, key


def test_an_adapted_model_outlives_the_constants_that_made_it(tmp_path, monkeypatch):
    rng, codes = np.random.default_rng(0), np.arange(60) % 2
    rows = rng.normal(size=(60, 2)) + 4 * codes[:, None]
    new = rows + 0.1  # a model returns the labels of its own rows, whatever its constants
    usual = ShiftClassifier("auto", random_state=0).fit(rows, codes, rows).predict_proba(new)
    with monkeypatch.context() as edit:
        edit.setattr("wass.shift.auto.INVERSE_TEMPERATURE", 3.0)
        edit.setattr("wass.shift.auto.NEARNESS", 0.5)
        model = ShiftClassifier("auto", random_state=0).fit(rows, codes, rows)
        expected = model.predict_proba(new)
        model.save(tmp_path / "model.npz")
    assert np.abs(expected - usual).max() > 0.01
    np.testing.assert_array_equal(wass.load(tmp_path / "model.npz").predict_proba(new), expected)


def test_a_file_opens_though_its_parameters_have_since_been_removed(edited):
    def with_gone(header, _):
        for part in "parameters", "recipe", "tuning_", "backbone":
            header[part]["gone"] = 1

    original = STORED / "93557f9" / "trained.npz"
    model, same = wass.load(edited(original, with_gone)), wass.load(original)
    assert (model.recipe, model.tuning_, model.backbone_) == (
        same.recipe,
        same.tuning_,
        same.backbone_,
    )

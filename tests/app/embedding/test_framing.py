"""Oblong images are cropped, padded or squashed, and whatever is made from them records which."""

import json
import re

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from PIL import Image

import wass
from wass.app.embedding.backbone import Backbone
from wass.base.backbone_spec import DEFAULT_FRAMING, FRAMINGS
from wass.experiments.corpora import open_corpus, plan_corpus
from wass.experiments.grids import Grid

SMALL = {"model": "resnet18.a1_in1k", "size": 32}
FLAGS = ["--model", "resnet18.a1_in1k", "--size", 32]
WHOLE = ["pad", "squash"]
RED, BLUE, MEAN_COLOUR = [255, 0, 0], [0, 0, 255], [124, 116, 104]


@pytest.fixture(scope="module")
def backbones():
    return {name: Backbone.pretrained(**SMALL, framing=name) for name in FRAMINGS}


@pytest.fixture
def folder(tmp_path, write_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = sorted(write_folder(tmp_path / "images", {"a": 1, "b": 7}, count=2).rglob("*.png"))
    for path, size in zip(paths, [(90, 31), (47, 80), (64, 29), (15, 20)], strict=True):
        Image.open(path).resize(size).save(path)
    return tmp_path / "images"


def seen(backbone, picture):
    """The 8-bit pixels that reach the network."""
    steps = backbone.spec.preprocessing
    scaled = backbone.preprocess(picture).numpy().transpose(1, 2, 0)
    return np.rint(255 * (scaled * steps["std"] + steps["mean"]))


@pytest.mark.parametrize("turn", [0, 1])
def test_marks_at_the_ends_are_lost_only_by_the_crop(backbones, turn):
    picture = np.full((32, 128, 3), BLUE, np.uint8)
    picture[:, :12] = picture[:, -12:] = RED
    crop, pad, squash = (
        np.rot90(seen(backbones[name], np.rot90(picture, turn)), -turn) for name in ("crop", *WHOLE)
    )
    assert (crop == BLUE).all()
    assert (squash[:, [0, -1]] == RED).all() and (squash[:, 5:-5] == BLUE).all()
    assert (pad[12:20] == squash[:8]).all()
    assert (pad[:12] == MEAN_COLOUR).all() and (pad[20:] == MEAN_COLOUR).all()


@pytest.mark.parametrize("framing", WHOLE)
def test_an_image_of_the_right_size_keeps_every_pixel(backbones, framing):
    picture = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    np.testing.assert_array_equal(seen(backbones[framing], picture), picture)


def test_the_crop_is_timms_own_preprocessing(backbones):
    own = timm.data.resolve_model_data_config(backbones["crop"].network)
    own = json.loads(json.dumps(own | {"input_size": [3, 32, 32]}))
    assert backbones["crop"].spec.preprocessing == own
    assert [backbone.spec.framing for backbone in backbones.values()] == list(FRAMINGS)
    assert len({backbone.spec.fingerprint for backbone in backbones.values()}) == 4


@pytest.mark.parametrize(
    ("shape", "like"),
    [(shape, "crop") for shape in [(40, 40), (40, 60), (62, 40), (333, 500)]]
    + [(shape, "squash") for shape in [(40, 63), (80, 40), (1, 900)]],
)
def test_by_default_only_long_images_are_squashed(backbones, shape, like):
    picture = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    found = seen(backbones[DEFAULT_FRAMING], picture)
    np.testing.assert_array_equal(found, seen(backbones[like], picture))


def test_an_unknown_framing_is_refused(folder):
    with pytest.raises(ValueError, match="framing must be one of .*crop, pad, squash; got 'fit'"):
        wass.embed(folder, framing="fit")


def test_an_image_too_thin_to_pad_is_named(folder, backbones):
    assert (seen(backbones["pad"], np.full((1, 63, 3), RED, np.uint8))[15] == RED).all()
    Image.new("L", (64, 1)).save(folder / "a" / "thread.png")
    with pytest.raises(ValueError, match="thread.png is too thin to pad"):
        wass.embed(folder, framing="pad", **SMALL)
    assert len(wass.embed(folder, framing="squash", **SMALL)) == 5


@pytest.mark.parametrize("framing", WHOLE)
def test_fast_mode_decodes_enough_of_the_shorter_side(backbones, framing, tmp_path):
    Image.radial_gradient("L").resize((1600, 200)).save(path := tmp_path / "long.jpg")
    fast = Backbone.pretrained(**SMALL, fast=True, framing=framing)
    assert fast.decode(path).size == (800, 100)
    np.testing.assert_allclose(seen(fast, path), seen(backbones[framing], path), atol=3)


@pytest.mark.parametrize("framing", ["crop", *WHOLE])
def test_saved_features_and_models_embed_with_their_own_framing(folder, framing):
    usual, made = wass.embed(folder, **SMALL), wass.embed(folder, framing=framing, **SMALL)
    assert not np.allclose(made.features, usual.features, atol=0.1)  # the cache keeps them apart
    made.save("features.npz")
    wass.WassClassifier("target-only").fit(made[::2], made.labels[::2]).save("model.npz")
    features, model = wass.load("features.npz"), wass.load("model.npz")
    for like, flags in (features, SMALL), (model, {}), (model, {"framing": framing}):
        again = wass.read(folder, like=like, **flags)
        np.testing.assert_array_equal(again.features, made.features)
    np.testing.assert_allclose(model.predict_proba(folder), model.predict_proba(made))
    with pytest.raises(ValueError, match="32 px with the framing 'crop-or-squash'"):
        model.predict(usual)


def test_commands_refuse_to_mix_framings(folder, command):
    assert command("embed", folder, "-o", "pad.npz", *FLAGS, "--framing", "pad")[0] == 0
    assert command("embed", folder, "-o", "crop.npz", *FLAGS, "--framing", "crop")[0] == 0
    assert command("select", "pad.npz", folder)[0] == 0
    for arguments, message in [
        (["pad.npz", "crop.npz"], "32 px with the framing 'pad'"),
        (["pad.npz", folder, "--framing", "crop"], "'pad'.*leave out --framing crop"),
        (["crop.npz", folder, "--framing", "squash"], "'crop'.*leave out --framing squash"),
    ]:
        status, _, error = command("select", *arguments)
        assert (status, error.count("\n")) == (2, 1) and re.search(message, error)


def test_a_run_may_ask_for_a_framing(folder):
    open_corpus("images", backbone=SMALL)  # must not be taken for the padded one
    corpus = open_corpus("images", backbone=SMALL | {"framing": "pad"})
    expected = wass.embed(folder, framing="pad", **SMALL).features
    assert sorted(corpus.features.tolist()) == sorted(expected.tolist())


def test_a_grid_may_ask_for_a_framing(folder, tmp_path):
    cell = '# %% tags=["parameters"]\ndataset = features = output = None\n'
    (tmp_path / "note.py").write_text(cell)
    grid = {"notebook": "note.py", "backbone": SMALL | {"framing": "pad"}}
    (tmp_path / "grid.yml").write_text(json.dumps(grid | {"datasets": {"images": {}}}))
    (run,) = Grid(tmp_path / "grid.yml").runs(plan_corpus)
    assert "with the framing 'pad'" in run.corpora["features"].backbone


@pytest.mark.skipif(torch.__version__ < (2, 11), reason="export needs torch 2.11")
def test_an_exported_model_says_how_to_pad(folder, backbones):
    made = wass.embed(folder, framing="pad", **SMALL)
    model = wass.WassClassifier("target-only").fit(made[::2], made.labels[::2])
    model.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    steps = {"mode": "border", "interpolation": "bicubic", "crop": [32, 32], "fill": MEAN_COLOUR}
    assert json.loads(metadata["preprocessing"]) == steps
    assert "longer side to 32" in metadata["input"] and "Pad it to 32 × 32" in metadata["input"]

    pixels = []
    for path in sorted(folder.rglob("*.png")):
        image, frame = Image.open(path), Image.new("RGB", (32, 32), tuple(MEAN_COLOUR))
        size = [round(32 * side / max(image.size)) for side in image.size]
        margins = [(32 - side) // 2 for side in size]
        frame.paste(image.resize(size, Image.Resampling.BICUBIC), margins)
        np.testing.assert_array_equal(frame, seen(backbones["pad"], path))
        pixels.append(frame)
    (found,) = session.run(["probabilities"], {"pixels": np.stack(pixels)})
    np.testing.assert_allclose(found[1::2], model.predict_proba(made[1::2]), atol=1e-3)

import json
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import wass
from tests.conftest import needs_gpu
from tests.pretend_gpu import pretend_gpus
from wass.app.embedding import backbone as backbones
from wass.app.embedding.backbone import Backbone
from wass.app.io.images import open_rgb
from wass.app.models.export import describe
from wass.base.backbone_spec import BackboneSpec
from wass.base.devices import half_precision
from wass.experiments.corpora import plan_corpus
from wass.experiments.grids import Grid
from wass.shift import ShiftClassifier

CLASSES = {"a": 1, "b": 7}
SMALL = {"model": "resnet18.a1_in1k", "size": 64}
FLAGS = ["--model", "resnet18.a1_in1k", "--size", 64]


@pytest.fixture
def folder(tmp_path, write_folder, monkeypatch):
    """JPEG files that are large enough to be decoded at a reduced size."""
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    for path in list(write_folder(tmp_path / "images", CLASSES).rglob("*.png")):
        Image.open(path).resize((600, 560)).save(path.with_suffix(".jpg"))
        path.unlink()
    return tmp_path / "images"


def moved(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def header(path):
    return json.loads(str(np.load(path)["wass"]))


def untrained(name, device="cpu", fast=True):
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=0)
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):  # timm starts each block's last at zero
            torch.nn.init.uniform_(norm.weight, 0.5, 1)
            torch.nn.init.normal_(norm.bias, std=0.1)
    preprocessing = timm.data.resolve_model_data_config(network)
    return Backbone(network, BackboneSpec(name, preprocessing, "", fast=fast), device)


def test_fast_features_are_near_the_exact_ones_and_cached_apart(folder, embedded, device):
    exact, fast, again = (
        wass.embed(folder, layers=True, fast=fast, device=device, **SMALL)
        for fast in (False, True, True)
    )
    assert sum(embedded) == 16 and np.array_equal(fast, again)
    for ours, theirs in zip(
        [fast.features, *fast.layers], [exact.features, *exact.layers], strict=True
    ):
        assert 1e-4 < moved(ours, theirs) < 0.1 and ours.dtype == theirs.dtype
    with pytest.raises(ValueError, match="64 px in fast mode"):
        wass.select(exact, exact.labels, fast)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_reduced_jpeg_is_upright_and_no_smaller_than_asked(tmp_path, mode):
    exif = Image.Exif()
    exif[274] = 6  # a quarter turn
    Image.linear_gradient("L").resize((800, 400)).convert(mode).save(tmp_path / "a.jpg", exif=exif)
    whole = open_rgb(tmp_path / "a.jpg")
    for side, factor in (50, 8), (51, 4), (200, 2), (201, 1), (900, 1):
        reduced = open_rgb(tmp_path / "a.jpg", side)
        assert reduced.size == (400 // factor, 800 // factor)
        np.testing.assert_allclose(np.array(reduced, float), whole.reduce(factor), atol=4)


@pytest.mark.parametrize("name", ["resnet10t", "test_efficientnet", "resnet14t", "test_resnet"])
def test_a_tuned_network_agrees_with_timms_at_any_batch_size(name):
    backbone = untrained(name, fast=False)
    for count in (3, 1, 8):
        batch = torch.randn(count, 3, 64, 64)
        with torch.no_grad():
            assert moved(backbone(batch), backbone.network(batch)) < 1e-4


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("name", ["resnet14t", "test_resnet", "test_vit", "test_convnext"])
def test_each_family_computes_in_half_precision_and_keeps_its_weights(name, place):
    if not half_precision(torch.device(place)):
        pytest.skip("needs a processor with bfloat16")
    fast, exact = untrained(name, place), untrained(name, fast=False)
    batch = torch.randn(2, 3, 160, 160)
    for ours, theirs in zip(fast.with_layers(batch), exact.with_layers(batch), strict=True):
        assert 1e-5 < moved(ours, theirs) < 0.05
    np.testing.assert_equal(fast.state(), exact.state())


@pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_batch_that_overflows_float16_is_done_again_in_float32(place):
    fast, exact = untrained("test_efficientnet", place), untrained("test_efficientnet", fast=False)
    fast.precision, batch = torch.float16, 1e6 * torch.randn(2, 3, 32, 32)
    assert moved(fast(batch), exact(batch)) < 1e-3


def test_a_gpu_is_asked_for_float16(monkeypatch):
    asked, autocast = [], torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda *given: asked.append(given) or autocast(*given))
    with pretend_gpus() as used:
        untrained("test_resnet", "cuda:0")(torch.randn(1, 3, 32, 32))
    assert asked == [("cuda", torch.float16)] and used == {"cuda:0"}


def test_a_fast_model_stays_fast_and_moves_to_a_processor_without_bfloat16(
    folder, write_folder, command, tmp_path, monkeypatch
):
    labelled = write_folder(tmp_path / "labelled", CLASSES, start=4)
    assert command("fit", labelled, "-o", tmp_path / "model.npz", "--fast", *FLAGS)[0] == 0
    model = wass.load(tmp_path / "model.npz")
    here = model.predict_proba(wass.embed(folder, fast=True, layers=True, **SMALL))
    np.testing.assert_array_equal(model.predict_proba(folder), here)
    assert "fast mode" in describe(model.graph())["input"]
    with pytest.raises(ValueError, match="fast mode"):
        model.predict(wass.embed(folder, layers=True, **SMALL))

    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(backbones, "half_precision", lambda _: None)
    status, _, messages = command("predict", tmp_path / "model.npz", folder)
    assert status == 0 and "8 of 8 agree" in messages
    there = wass.load(tmp_path / "model.npz").predict_proba(folder)
    np.testing.assert_allclose(there, here, atol=0.05)


def test_images_follow_the_mode_of_saved_features(folder, command, embedded, tmp_path):
    for name, mode in ("exact", []), ("fast", ["--fast"]):
        assert command("embed", folder, "-o", tmp_path / f"{name}.npz", *mode, *FLAGS)[0] == 0
    for flags in [], FLAGS, ["--fast"]:
        assert command("select", tmp_path / "fast.npz", folder, *flags)[0] == 0
    status, _, messages = command("select", tmp_path / "exact.npz", folder, "--fast")
    assert status == 2 and "leave out --fast" in messages and sum(embedded) == 16


@pytest.mark.parametrize("fast", [False, True])
def test_saved_features_and_models_keep_the_mode(folder, tmp_path, fast):
    images = wass.embed(folder, fast=fast, **SMALL)
    model = wass.WassClassifier("target-only").fit(images, images.labels)
    shifted = ShiftClassifier("source", epochs=1).fit(images, images.labels)
    for item in images, model, shifted:
        item.save(path := tmp_path / f"{type(item).__name__}.npz")
        assert header(path)["backbone"]["fast"] == fast
        loaded = wass.load(path)
        assert (loaded.backbone if item is images else loaded.backbone_) == images.backbone


def test_an_exact_fingerprint_is_the_one_that_names_existing_caches():
    spec = BackboneSpec("resnet18.a1_in1k", {"crop_pct": 0.95}, "0")
    assert spec.fingerprint == "d0f788d7a258a12466bc19c4c493291d"
    assert replace(spec, fast=True).fingerprint != spec.fingerprint


def test_a_grid_may_ask_for_fast_mode(folder, tmp_path):
    cell = '# %% tags=["parameters"]\ndataset = features = output = None\n'
    (tmp_path / "note.py").write_text(cell)
    corpora = []
    for fast in (False, True):
        grid = {"notebook": "note.py", "backbone": SMALL | {"fast": fast}}
        (tmp_path / "grid.yml").write_text(json.dumps(grid | {"datasets": {"images": {}}}))
        corpora += [
            run.corpora["features"] for run in Grid(tmp_path / "grid.yml").runs(plan_corpus)
        ]
    exact, fast = corpora
    assert exact.identity != fast.identity and "fast mode" in fast.backbone
    expected = wass.embed(folder, fast=True, **SMALL).features
    assert sorted(fast.compute().features.tolist()) == sorted(expected.tolist())

import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import wass
from wass.embedding.backbone import Backbone

SMALL = {"model": "resnet18.a1_in1k", "size": 64}


@pytest.fixture
def folder(tmp_path, write_folder, monkeypatch):
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    return write_folder(tmp_path / "images", {"a": 0, "b": 1}, count=10)


def test_features_are_those_of_a_plain_timm_loop(folder, device):
    path = folder / "a" / "0.png"
    network = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.no_grad():
        expected = network(transform(Image.open(path).convert("RGB"))[None])
    np.testing.assert_allclose(wass.embed(path, device=device).features, expected, atol=1e-3)


def test_the_cache_is_keyed_by_content_weights_and_preprocessing(folder, embedded, tmp_path):
    first = wass.embed(folder, **SMALL)
    moved = shutil.copytree(folder, tmp_path / "moved")
    np.testing.assert_array_equal(wass.embed(moved, **SMALL).features, first.features)
    assert sum(embedded) == 20
    Image.new("L", (28, 28), 99).save(folder / "a" / "0.png")
    wass.embed(folder, **SMALL)
    assert sum(embedded) == 21
    wass.embed(folder, **SMALL | {"size": 48})
    assert sum(embedded) == 41
    torch.save(timm.create_model("resnet18").state_dict(), tmp_path / "mine.pth")
    mine = wass.embed(folder, weights=tmp_path / "mine.pth", **SMALL)
    assert sum(embedded) == 61
    with pytest.raises(ValueError, match="embed both with the same model"):
        wass.select(first, first.labels, mine)


@pytest.mark.parametrize("length", [0, 200])
def test_a_broken_image_is_named_or_skipped_and_no_work_is_lost(folder, embedded, length):
    broken = folder / "b" / "9.png"
    broken.write_bytes(broken.read_bytes()[:length])
    with pytest.raises(ValueError, match=f"{broken}.*--skip-bad"):
        wass.embed(folder, **SMALL)
    with pytest.warns(UserWarning, match="9.png"):
        images = wass.embed(folder, skip_bad=True, **SMALL)
    assert images.skipped == (str(broken),) and sum(embedded) == 19
    assert len(images.features) == len(images.labels) == len(images.paths) == 19


def test_an_interrupted_embedding_resumes(folder, embedded, monkeypatch):
    def interrupt(backbone, picture):
        if picture.parent.name == "b":
            raise KeyboardInterrupt
        return preprocess(backbone, picture)

    preprocess = Backbone.preprocess
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Backbone, "preprocess", interrupt)
        wass.embed(folder, device="cpu", **SMALL)
    assert sum(embedded) == 8
    assert len(wass.embed(folder, **SMALL)) == sum(embedded) == 20


def test_missing_weights_are_an_error_that_says_how_to_supply_them(folder, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(OSError, match="no route.*save it as .*resnet50.a1_in1k.safetensors"):
        wass.embed(folder)


def test_saved_features_come_back_whole(folder, tmp_path):
    images = wass.embed(folder, **SMALL)
    images.save(tmp_path / "images.features")
    loaded = wass.load(tmp_path / "images.features")
    for name in ("features", "labels", "paths"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(images, name))
    assert loaded.backbone == images.backbone

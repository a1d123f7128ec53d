import json
import re
import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

import wass
from wass.app.embedding.backbone import Backbone

SMALL = {"model": "resnet18.a1_in1k", "size": 64}


TINY = {"model": "test_resnet", "size": 32}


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
    found = wass.embed(path, model="resnet50.a1_in1k", device=device)
    np.testing.assert_allclose(found.features, expected, atol=1e-3)


def test_the_default_is_a_model_with_a_size_and_a_named_model_keeps_its_own(folder):
    found = wass.embed(folder / "a" / "0.png", layers=True)
    assert str(found.backbone).startswith("convnext_tiny.fb_in22k at 128 px")
    assert [layer.shape[1] for layer in (found, *found.layers)] == [768, 9 * 192, 9 * 384]
    named = Backbone.pretrained(found.backbone.model).spec
    assert named.preprocessing["input_size"] == [3, 224, 224]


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


@pytest.fixture
def offline(monkeypatch, tmp_path):
    def fail(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", fail)
    monkeypatch.setenv("WASS_DATA", str(tmp_path / "data"))


def test_missing_weights_are_an_error_whose_advice_works(folder, state, offline, tmp_path):
    supplied = tmp_path / "data" / "weights" / "test_resnet.r160_in1k.safetensors"
    advice = "no route.*huggingface.co/timm/test_resnet.r160_in1k and save it as "
    with pytest.raises(OSError, match=advice + re.escape(str(supplied))):
        wass.embed(folder, **TINY)
    supplied.parent.mkdir(parents=True)
    save_file({key: state[key] for key in state if "fc." not in key}, supplied)
    found = wass.embed(folder, **TINY).backbone
    assert found == Backbone.pretrained(weights=tmp_path / "plain.pth", **TINY).spec
    assert found.weights_file is None


def test_weights_that_timm_does_not_know_are_refused(folder):
    with pytest.raises(ValueError, match="no weights called 'resnet18.a9'.*resnet18.a1_in1k"):
        wass.embed(folder, model="resnet18.a9", size=32)


def test_saved_features_find_their_weights_or_are_given_them(folder, state, tmp_path):
    wass.embed(folder, weights=tmp_path / "plain.pth", **TINY).save(tmp_path / "images.npz")
    spec = wass.load(tmp_path / "images.npz").backbone
    assert Backbone.restore(spec, None).spec == spec
    moved = (tmp_path / "plain.pth").rename(tmp_path / "moved.pth")
    with pytest.raises(FileNotFoundError, match="plain.pth; give its path as --weights"):
        Backbone.restore(spec, None)
    assert Backbone.restore(spec, None, weights=moved).spec.weights_file == str(moved)
    torch.save(timm.create_model(TINY["model"]).state_dict(), moved)
    with pytest.raises(ValueError, match="not those of test_resnet"):
        Backbone.restore(spec, None, weights=moved)


def test_saved_features_come_back_whole(folder, tmp_path):
    images = wass.embed(folder, **SMALL)
    images.save(tmp_path / "images.features")
    loaded = wass.load(tmp_path / "images.features")
    for name in ("features", "labels", "paths"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(images, name))
    assert loaded.backbone == images.backbone


@pytest.fixture
def state(tmp_path):
    torch.manual_seed(0)
    state = timm.create_model(TINY["model"], num_classes=7).state_dict()
    torch.save(state, tmp_path / "plain.pth")
    return state


def test_a_saved_model_does_not_name_its_file_of_weights(folder, state, tmp_path):
    images = wass.embed(folder, weights=tmp_path / "plain.pth", **TINY)
    images.save(tmp_path / "images.npz")
    wass.WassClassifier("target-only").fit(images, images.labels).save(tmp_path / "model.npz")
    assert "plain.pth" in str(np.load(tmp_path / "images.npz")["wass"])
    assert "plain.pth" not in str(np.load(tmp_path / "model.npz")["wass"])
    (tmp_path / "plain.pth").unlink()
    shutil.rmtree(tmp_path / "cache")
    again = wass.read(folder, like=wass.load(tmp_path / "model.npz"))
    np.testing.assert_allclose(again.features, images.features, atol=1e-5)


def prefixed(state, prefix):
    return {prefix + key: tensor for key, tensor in state.items()}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: {"state_dict": prefixed(state, "model."), "epoch": 3},
        lambda state: {"model_state_dict": prefixed(state, "module._orig_mod."), "loss": 0.1},
        lambda state: prefixed(state, "net.encoder.") | {"net.projector.weight": torch.ones(2)},
        lambda state: {key: state[key] for key in state if not key.endswith("batches_tracked")},
    ],
)
def test_weights_are_found_inside_a_checkpoint(state, tmp_path, wrap):
    torch.save(wrap(state), tmp_path / "wrapped.ckpt")
    loaded = Backbone.pretrained(weights=tmp_path / "wrapped.ckpt", **TINY).state()
    assert all(np.array_equal(loaded[key], state[key]) for key in state if "fc." not in key)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda state: {k: state[k] for k in state if k != "bn1.bias"},
            "missing, such as bn1.bias",
        ),
        (lambda state: {"other.weight": torch.ones(2)}, "are missing"),
        (lambda state: {"epoch": 3}, "no tensors"),
        (lambda state: state | {"layer1.9.conv1.weight": torch.ones(2)}, "no place.*layer1.9"),
        (lambda state: {"student": state, "teacher": state}, "student. and teacher."),
    ],
)
def test_weights_that_do_not_fill_the_network_are_refused(state, tmp_path, spoil, message):
    torch.save(spoil(state), tmp_path / "spoilt.pth")
    with pytest.raises(ValueError, match=f"spoilt.pth.*{message}"):
        Backbone.pretrained(weights=tmp_path / "spoilt.pth", **TINY)


def test_a_damaged_row_of_the_cache_is_embedded_again(folder, embedded, state, tmp_path):
    options = TINY | {"weights": tmp_path / "plain.pth"}
    first = wass.embed(folder, **options).features
    (cache,) = (tmp_path / "cache").rglob("*.sqlite")
    part = first[3].tobytes()[:64]
    cache.write_bytes(cache.read_bytes().replace(part, b"\x3f" * len(part)))
    for _ in range(2):
        np.testing.assert_allclose(wass.embed(folder, **options).features, first, atol=1e-5)
        assert sum(embedded) == 21


def test_the_callers_torch_state_neither_matters_nor_changes(folder, state, tmp_path, monkeypatch):
    options = TINY | {"weights": tmp_path / "plain.pth"}
    clean = wass.embed(folder, **options).features
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32", raising=False)
    generator = torch.get_rng_state()
    with torch.autocast("cpu"), torch.inference_mode():
        features = wass.embed(folder, **options | {"size": np.int64(32)}).features
    np.testing.assert_allclose(features, clean, atol=1e-5)
    assert torch.backends.fp32_precision == "tf32" and torch.equal(generator, torch.get_rng_state())


def test_a_model_from_a_folder_takes_a_size_and_is_saved_whole(folder, tmp_path, monkeypatch):
    network = timm.create_model("test_vit", depth=1)
    (tmp_path / "vit").mkdir()
    torch.save(network.state_dict(), tmp_path / "vit" / "pytorch_model.bin")
    config = {"architecture": "test_vit", "model_args": {"depth": 1}}
    config["pretrained_cfg"] = network.pretrained_cfg
    (tmp_path / "vit" / "config.json").write_text(json.dumps(config))
    monkeypatch.chdir(tmp_path)
    images = wass.embed(folder, model="local-dir:vit", size=64)
    assert images.backbone.preprocessing["input_size"] == [3, 64, 64]

    monkeypatch.chdir(folder)
    wass.WassClassifier("target-only").fit(images, images.labels).save(tmp_path / "model.npz")
    shutil.rmtree(tmp_path / "vit")
    assert str(tmp_path).encode("utf-32-le") not in (tmp_path / "model.npz").read_bytes()
    model = wass.load(tmp_path / "model.npz")
    backbone = Backbone.restore(model.backbone_, model.backbone_state_)
    row = backbone(backbone.preprocess(folder / "a" / "0.png")[None])
    np.testing.assert_allclose(row[0], images.features[0], atol=1e-4)


def test_a_size_that_the_network_cannot_take_is_refused():
    with pytest.raises(ValueError, match="size of 100 .* 160, or try a multiple of 16"):
        Backbone.pretrained("test_vit", 100)

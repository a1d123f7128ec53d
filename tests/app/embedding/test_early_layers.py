import numpy as np
import pytest
import timm
import torch
from scipy.stats import norm

import wass
from wass.app.embedding.backbone import Backbone
from wass.app.embedding.layers import POOLING, pool
from wass.base.backbone_spec import BackboneSpec

SMALL = {"model": "resnet18.a1_in1k", "size": 64}


def untrained(name, **options):
    network = timm.create_model(name, num_classes=0, **options)
    preprocessing = timm.data.resolve_model_data_config(network) | {"input_size": (3, 64, 64)}
    return Backbone(network, BackboneSpec(name, preprocessing, ""), "cpu")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("resnet10t", {}),
        ("convnext_atto", {}),
        ("mobilenetv3_small_050", {}),
        ("vit_tiny_patch16_224", {"img_size": 64}),
    ],
)
def test_any_family_gives_two_layers_and_its_usual_features(name, options):
    backbone, batch = untrained(name, **options), torch.rand(3, 3, 64, 64)
    with torch.no_grad():
        expected = backbone.network(batch).numpy()
    last, *early = backbone.with_layers(batch)
    np.testing.assert_allclose(last, expected, atol=1e-3 * np.abs(expected).max())
    assert [layer.shape for layer in early] == [(3, width) for width in backbone.layers.values()]
    assert len(early) == 2


def test_pooling_is_a_gaussian_mean_over_each_ninth():
    maps = torch.rand(1, 2, 6, 9)
    down, across = (
        norm.pdf((np.arange(n) + 0.5) * 3 / n, c, 0.55) for n, c in ((6, 0.5), (9, 2.5))
    )
    window = np.outer(down, across)
    top_right = (maps[0].numpy() * window).sum(axis=(1, 2)) / window.sum()
    np.testing.assert_allclose(pool(maps, POOLING).reshape(3, 3, 2)[0, 2], top_right, rtol=1e-4)


def test_layers_are_cached_and_leave_the_features_alone(
    write_folder, tmp_path, embedded, monkeypatch
):
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    folder = write_folder(tmp_path / "images", {"a": 0, "b": 1})
    plain = wass.embed(folder, **SMALL)
    first, second = (wass.embed(folder, layers=True, **SMALL) for _ in range(2))
    assert sum(embedded) == 16 and plain.layers == ()
    np.testing.assert_allclose(first.features, plain.features, atol=1e-4)
    assert [layer.shape for layer in second.layers] == [(8, 9 * 128), (8, 9 * 256)]
    np.testing.assert_array_equal(second[3:].layers[1], first.layers[1][3:])


def test_a_network_without_layers_says_so(write_folder, tmp_path, monkeypatch):
    monkeypatch.delattr(timm.models.ResNet, "forward_intermediates")
    with pytest.warns(UserWarning, match="gives its last layer alone"):
        assert wass.embed(write_folder(tmp_path, {"a": 0}), layers=True, **SMALL).layers == ()


@pytest.mark.parametrize("edit", [{"blur": 0.2}, {"grid": 2}, {"depths": (1 / 4, 3 / 4)}])
def test_edited_pooling_reaches_new_features_and_no_saved_model(
    tmp_path, write_folder, monkeypatch, edit
):
    folder = write_folder(tmp_path / "images", {"a": 1, "b": 7}, count=2)
    options = SMALL | {"size": 32, "layers": True}

    def fitted():
        features = wass.embed(folder, **options)
        model = wass.WassClassifier("layers-only").fit(features[::2], features.labels[::2])
        model.save(tmp_path / "model.npz")
        return features, model.predict_proba(features), wass.load(tmp_path / "model.npz")

    with monkeypatch.context() as patch:
        usual, *before = fitted()
        patch.setattr("wass.app.embedding.backbone.POOLING", POOLING._replace(**edit))
        edited, *after = fitted()  # beside a cache that holds the usual layers
        assert not np.array_equal(edited.layers[0], usual.layers[0])
        monkeypatch.setenv("WASS_CACHE", str(tmp_path / "empty"))
        np.testing.assert_allclose(before[1].predict_proba(folder), before[0], atol=1e-3)
    np.testing.assert_allclose(after[1].predict_proba(folder), after[0], atol=1e-3)
    with pytest.raises(ValueError, match="pooled as"):
        before[1].predict(edited)


@pytest.mark.parametrize("layers", [False, True])
def test_a_batch_that_does_not_fit_the_gpu_is_done_in_smaller_ones(layers, monkeypatch):
    def embed(room):
        def move(batch):
            if len(batch) > room:
                raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 392.00 MiB")
            return batch

        monkeypatch.setattr(backbone, "_moved", move)
        backbone.batch_size = 8
        batches = list(backbone.embed(pictures, layers))
        assert [key for batch in batches for key in batch.keys] == list(pictures)
        return [np.concatenate(part) for part in zip(*(b.outputs for b in batches), strict=True)]

    backbone, rng = untrained("test_resnet"), np.random.default_rng(0)
    pictures = {bytes([n]): rng.integers(256, size=(8, 8, 3), dtype="u1") for n in range(19)}
    for small, whole in zip(embed(room=3), embed(room=8), strict=True):
        np.testing.assert_allclose(small, whole, atol=1e-2 * whole.max())
    with pytest.raises(OSError, match="no room for test_resnet .* even one image"):
        embed(room=0)

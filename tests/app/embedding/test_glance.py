import numpy as np
import pytest
import timm
import torch

from wass.app.embedding.backbone import Backbone
from wass.base.backbone_spec import BackboneSpec


def untrained(name, size, **arguments):
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=0, **arguments)
    steps = timm.data.resolve_model_data_config(network) | {"input_size": [3, size, size]}
    return Backbone(network, BackboneSpec(name, steps, "none"), "cpu")


@pytest.mark.parametrize(
    ("name", "arguments", "side"),
    [("resnet10t", {}, 64), ("vit_tiny_patch16_224", {"img_size": 96, "depth": 1}, 80)],
)
def test_a_glance_is_small_has_its_own_cache_and_leaves_the_backbone_alone(name, arguments, side):
    backbone = untrained(name, 96, **arguments)
    picture = np.random.default_rng(0).integers(256, size=(100, 120, 3), dtype=np.uint8)
    weights, small = backbone.state(), backbone.for_a_glance()
    pixels = small.preprocess(picture)
    assert pixels.shape == (3, side, side) and small.spec.fast
    assert small(pixels[None]).shape == backbone(backbone.preprocess(picture)[None]).shape
    assert small.spec.fingerprint != backbone.spec.fingerprint
    np.testing.assert_equal(backbone.state(), weights)


@pytest.mark.parametrize(
    ("name", "size", "arguments"), [("resnet10t", 64, {}), ("mixer_s32_224", 96, {"img_size": 96})]
)
def test_a_network_that_takes_no_smaller_size_has_no_glance(name, size, arguments):
    assert untrained(name, size, **arguments).for_a_glance() is None

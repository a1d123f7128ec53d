"""The training loop, on other families of network and on pretended GPUs."""

import threading

import numpy as np
import pytest
import timm
import torch

import wass
from tests.pretend_gpu import pretend_gpus
from wass.app.embedding.backbone import Backbone
from wass.app.embedding.embed import embed_images
from wass.app.models import pretraining
from wass.base.backbone_spec import BackboneSpec
from wass.base.task import Labelled, Task, last_first


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_folder):
    return write_folder(tmp_path_factory.mktemp("clothes"), {"a": 1, "b": 7}, count=2)


def untrained(name, size, device="cpu"):
    torch.manual_seed(0)
    network = timm.create_model(name, num_classes=0)
    steps = timm.data.resolve_model_data_config(network) | {"input_size": [3, size, size]}
    return Backbone(network, BackboneSpec(name, steps, "none"), device)


def train(backbone, folder, steps=2, batch=4):
    images = embed_images(folder, backbone, layers=bool(backbone.layers))
    classes, codes = np.unique(images.labels, return_inverse=True)
    rows = Labelled(last_first(images.features, images.layers), codes, classes, images.paths)
    recipe = wass.Recipe(training_steps=steps, training_batch=batch)
    trained = pretraining.pretrain(backbone, Task(rows, rows, 0), np.full(2, 0.5), recipe)
    return [weights.detach().cpu() for weights in trained.parameters()]


@pytest.mark.parametrize(
    ("name", "side"), [("poolformer_s12", 80), ("hrnet_w18_small", 96), ("dla34", 96)]
)
def test_networks_with_no_stages_or_with_awkward_sizes_are_trained(name, side, folder):
    backbone = untrained(name, 128)
    assert pretraining.training_size(backbone) == [side, side]
    after = train(backbone, folder, batch=2)
    pairs = zip(backbone.network.parameters(), after, strict=True)
    moved = [not torch.equal(*pair) for pair in pairs]
    assert not moved[0] and moved[-1] and all(weights.isfinite().all() for weights in after)


def test_a_network_that_refuses_to_name_its_stages_is_partly_frozen():
    with torch.device("meta"):
        first, *_, last = pretraining._partly_frozen(timm.create_model("rdnet_tiny")).parameters()
    assert last.requires_grad and not first.requires_grad


@pytest.mark.parametrize(("gpu", "is_quick"), [("cuda:0", False), ("cuda:1", True)])
def test_bfloat16_is_asked_of_the_chosen_gpu(gpu, is_quick, folder, monkeypatch):
    asked, autocast = set(), torch.autocast

    def recorded(kind, dtype=None, enabled=True):
        asked.add((kind, dtype, enabled))
        return autocast("cpu", enabled=False)

    monkeypatch.setattr(torch, "autocast", recorded)
    with pretend_gpus() as used:
        train(untrained("test_resnet", 32, gpu), folder)
    assert used == {gpu} and asked == {("cuda", torch.bfloat16, is_quick)}


def test_a_batch_that_does_not_fit_is_learnt_in_parts(folder, monkeypatch):
    forward, done = pretraining._forward, []

    def with_room(images):
        def limited(network, pixels, backbone):
            if len(pixels) > images:
                raise torch.OutOfMemoryError("CUDA out of memory")
            done.append(len(pixels))
            return forward(network, pixels, backbone)

        monkeypatch.setattr(pretraining, "_forward", limited)

    with pretend_gpus():
        backbone = untrained("test_resnet", 32, "cuda:0")
        with_room(7)
        train(backbone, folder, steps=2, batch=24)
        assert done == [6] * 8
        with_room(1)
        with pytest.raises(torch.OutOfMemoryError):
            train(backbone, folder, batch=24)


def test_a_failed_part_leaves_no_gradient_behind():
    weight, failures = torch.zeros(1, requires_grad=True), [False, True, True]

    def add_gradients(pixels, _):
        (weight * pixels.sum()).backward()
        if failures and failures.pop():
            raise torch.OutOfMemoryError("CUDA out of memory")

    pixels = torch.arange(8.0)
    assert pretraining._in_parts(add_gradients, torch.optim.SGD([weight]), pixels, pixels, 1) == 4
    assert weight.grad == 28


def test_the_next_batch_is_decoded_while_a_gpu_has_this_one():
    decoded = [threading.Event() for _ in range(3)]

    def decode(number):
        decoded[number].set()
        return -number

    with pretend_gpus():
        batches = untrained("test_resnet", 32, "cuda:0").in_threads(decode, [[0], [1], [2]])
        assert next(batches) == [0]
        assert decoded[1].wait(60) and not decoded[2].is_set()
        assert list(batches) == [[-1], [-2]]

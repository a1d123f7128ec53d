from unittest.mock import Mock

import pytest
import torch

from tests.pretend_gpu import pretend_gpus
from tests.torch_states import STATES, settings
from wass.base.devices import gpu_name, own_torch_state, pick_device


@own_torch_state()
def gradient():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 64)
    layer(torch.randn(64, 64)).square().sum().backward()
    return layer.weight.grad, settings()


@pytest.mark.parametrize("state", STATES)
def test_the_callers_state_neither_matters_nor_changes(state):
    clean, _ = gradient()
    with STATES[state]():
        before = settings()
        found, inside = gradient()
        assert settings() == before
    assert found.dtype == torch.float32 and torch.equal(found, clean)
    assert set(inside["precisions"]) <= {"ieee", "highest", False}


def test_the_state_comes_back_after_an_error():
    before = settings()
    with pytest.raises(KeyError), own_torch_state():
        raise KeyError(torch.rand(1))
    assert settings() == before


def test_cuda_means_the_callers_current_gpu():
    with pretend_gpus():
        assert pick_device() == pick_device("cuda") == torch.device("cuda:1")
        assert pick_device("cuda:0") == torch.device("cuda:0")
        with pytest.raises(ValueError, match="'cuda:2' .* no such GPU"):
            pick_device("cuda:2")


@pytest.mark.parametrize(
    ("owner", "call", "message"),
    [
        (torch.cuda, "current_device", "The NVIDIA driver on your system is too old"),
        (torch, "ones", "CUDA error: no kernel image is available for execution on the device"),
    ],
)
def test_a_gpu_that_torch_cannot_use_gives_one_line_or_the_cpu(monkeypatch, owner, call, message):
    with pretend_gpus(), monkeypatch.context() as patch:
        patch.setattr(owner, call, Mock(side_effect=RuntimeError(f"{message}\nFor debugging…")))
        with pytest.raises(ValueError, match=rf"cannot use the GPU 'cuda' \({message}\)$"):
            pick_device("cuda")
        with pytest.warns(UserWarning, match=f"{message}.*the CPU is used"):
            assert pick_device() == torch.device("cpu") and gpu_name() == ""


@pytest.mark.parametrize("device", ["xla", "meta", "gpu", 1.5])
def test_devices_that_cannot_work_are_refused(device):
    with pytest.raises(ValueError, match=f"device must be .*{device}"):
        pick_device(device)


def test_a_device_without_float64_is_refused_only_where_that_is_needed():
    with pretend_gpus():
        assert pick_device("mps") == torch.device("mps")
        assert pick_device("xpu:1", float64=True) == torch.device("xpu:1")
        with pytest.raises(ValueError, match="float64.*'mps'.*wass embed"):
            pick_device("mps", float64=True)


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_autocast_is_off_on_every_kind_of_gpu(kind):
    torch.set_autocast_enabled(kind, True)
    try:
        with own_torch_state():
            assert not torch.is_autocast_enabled(kind)
        assert torch.is_autocast_enabled(kind)
    finally:
        torch.set_autocast_enabled(kind, False)

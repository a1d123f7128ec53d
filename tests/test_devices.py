import pytest
import torch

from tests.pretend_gpu import pretend_gpus
from tests.torch_states import STATES, settings
from wass.devices import own_torch_state, pick_device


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


def test_cuda_means_the_callers_current_gpu(monkeypatch):
    for name, value in {"is_available": True, "device_count": 2, "current_device": 1}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    assert pick_device() == pick_device("cuda") == torch.device("cuda:1")
    assert pick_device("cuda:0") == torch.device("cuda:0")
    with pytest.raises(ValueError, match="'cuda:2' .* no such GPU"):
        pick_device("cuda:2")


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

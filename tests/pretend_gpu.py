"""Two GPUs that compute on the CPU, and object to what real ones object to.

There is also an "mps", which has no float64, as torch's notes on that backend say.
A tensor is "on a GPU" if its storage is marked so, which views and `Module.to` then inherit.
This checks where tensors are. It says nothing of a real GPU's kernels, rounding or memory.
"""

import threading
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "_parse_to", "device"}


def place(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "pretended", CPU)


def tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


CHOSEN = threading.local()


def current_device():
    """As after `torch.cuda.set_device(1)`, which other threads know nothing of."""
    return getattr(CHOSEN, "index", int(threading.current_thread() is threading.main_thread()))


@contextmanager
def as_current(device):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CHOSEN, "index", numbered(device).index, raising=False)
        yield


def is_bf16_supported(including_emulation=True):
    """Of the current GPU. The first is the older, and only emulates bfloat16."""
    return including_emulation or current_device() == 1


def numbered(device):
    device = torch.device(device)
    is_vague = device.type == "cuda" and device.index is None
    return torch.device("cuda", current_device()) if is_vague else device


class PretendGpu(TorchFunctionMode):
    def __init__(self, used):
        super().__init__()
        self.used = used

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        if name == "__get__":
            return self.attribute(func.__self__.__name__, args[0], func(*args))
        if name in CROSSING:
            return func(*args, **kwargs)
        if name in ("to", "cpu", "cuda"):
            return self.move(name, *args, **kwargs)
        if name in ("numpy", "__array__") and place(args[0]) != CPU:
            raise TypeError(f"a tensor on {place(args[0])} went to NumPy")
        if str(kwargs.get("device")) == "meta":  # a layer's shape, before it has memory
            return func(*args, **kwargs)
        if kwargs.get("device") is not None:
            device, kwargs["device"] = numbered(kwargs["device"]), CPU
            made = func(*args, **kwargs)
            if name in ("as_tensor", "asarray") and place(made) != device:
                made = made.clone()  # it may share its argument's memory
        else:
            device = self.common_place(name, args, kwargs)
            made = func(*args, **kwargs)
        if device != CPU and "generator" in kwargs and kwargs["generator"] is not None:
            raise RuntimeError(f"{name} on {device} was given a generator of the CPU")
        return self.mark(made, device)

    def common_place(self, name, args, kwargs):
        operands = tensors((args, kwargs))
        if name in ("__getitem__", "__setitem__"):  # indices may stay on the CPU
            indices = [index for index in tensors(args[1]) if place(index) != CPU]
            operands = [args[0], *indices, *tensors(args[2:])]
        places = {place(tensor) for tensor in operands if tensor.ndim or place(tensor) != CPU}
        if len(places) > 1:
            raise RuntimeError(f"tensors of two devices met in {name}: {sorted(map(str, places))}")
        return places.pop() if places else CPU

    def attribute(self, name, tensor, value):
        device = place(tensor)
        answers = {"device": device, "is_cuda": device != CPU, "is_cpu": device == CPU}
        return answers[name] if name in answers else self.mark(value, device)

    def move(self, name, tensor, *args, **kwargs):
        if name != "to":
            args, kwargs = (name if not args else torch.device(name, args[0]),), {}
        copy = kwargs.pop("copy", False)
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], Tensor):
            device = place(args[0])
        device = place(tensor) if device is None else numbered(device)
        copy, layout = copy or device != place(tensor), layout or torch.preserve_format
        return self.mark(tensor.to(dtype or tensor.dtype, copy=copy, memory_format=layout), device)

    def mark(self, values, device):
        for tensor in tensors(values) if device != CPU else ():
            if device.type == "mps" and tensor.dtype == torch.float64:
                raise TypeError("MPS has no float64")
            tensor.untyped_storage().pretended = device
            if tensor.numel() > 1:  # not the one number with which a device is tried
                self.used.add(str(device))
        return values


@contextmanager
def pretend_gpus():
    """Yields the set of the GPUs that have held a tensor."""
    used, run = set(), threading.Thread.run

    def run_pretending(thread):
        with PretendGpu(used):
            run(thread)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threading.Thread, "run", run_pretending)
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "device_count", lambda: 2)
        patch.setattr(torch.cuda, "current_device", current_device)
        patch.setattr(torch.cuda, "device", as_current)
        patch.setattr(torch.cuda, "is_bf16_supported", is_bf16_supported)
        for name in dir(torch.optim.Optimizer):
            if name.endswith("graph_capture_health_check"):  # it asks the driver
                patch.setattr(torch.optim.Optimizer, name, lambda _: None)
        patch.setattr(torch.cuda, "manual_seed_all", lambda seed: None)
        patch.setattr(torch.cuda, "is_initialized", lambda: False)
        with PretendGpu(used):
            yield used

"""The choice of torch device, and of the torch settings under which the package computes."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

Device = str | torch.device | None


def pick_device(device: Device = None, float64: bool = False) -> torch.device:
    """The device asked for, or CUDA when none is named and there is one that works.

    A GPU comes back with its number, since each thread has its own idea of the current one.
    Pass `float64` if the work needs that type on the device, which Apple's MPS lacks.
    """
    if device is None:
        return _default()
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device must be like 'cpu' or 'cuda:0', got {device!r}") from error
    if chosen.type == "cpu":
        return torch.device("cpu")
    if chosen.type != "cuda":
        return _tried(chosen, float64)
    if (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device {device!r} was asked for, but torch finds no such GPU")
    try:
        chosen = (
            torch.device("cuda", torch.cuda.current_device()) if chosen.index is None else chosen
        )
        # A GPU may be listed although its driver is too old, or torch has no kernels for it.
        torch.ones(1, device=chosen).cpu()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"torch cannot use the GPU {device!r} ({reason})") from error
    return chosen


def _default() -> torch.device:
    try:
        return pick_device("cuda" if torch.cuda.is_available() else "cpu")
    except ValueError as error:
        warnings.warn(f"{error}, so the CPU is used", stacklevel=3)
        return torch.device("cpu")


def gpu_name() -> str:
    """Of the default device; empty if that is the CPU."""
    device = pick_device()
    return torch.cuda.get_device_name(device) if device.type == "cuda" else ""


def _tried(device: torch.device, float64: bool) -> torch.device:
    """Other backends share no way of saying what they can do, so ask for one number and see."""
    try:
        probe = torch.ones(1, dtype=torch.float64 if float64 else torch.float32, device=device)
        probe.cpu()
    except Exception as error:  # each backend has its own
        need = " in float64, as this work needs" if float64 else ""
        advice = ". `wass embed` needs only float32: save features there first" if float64 else ""
        raise ValueError(
            f"device must be one on which torch can compute{need}, such as 'cpu'; "
            f"got '{device}'{advice}"
        ) from error
    return probe.device


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device computes in faster than in float32, if it has one."""
    if device.type == "cuda":
        return torch.float16
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return None
    # oneDNN's word is not enough: it also emulates bfloat16, slowly.
    is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native and torch.ops.mkldnn._is_mkldnn_bf16_supported() else None


def has_quick_bfloat16(device: torch.device) -> bool:
    """Older GPUs, and most processors, only emulate it."""
    if device.type != "cuda":
        return half_precision(device) == torch.bfloat16
    with torch.cuda.device(device):  # torch answers for the current GPU
        return torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def own_torch_state() -> Iterator[None]:
    """Compute with gradients on, in full float32, making new tensors on the CPU.

    The caller's settings and random generators come back afterwards; a GPU's generator does if
    `pick_device` was called first. Gradient modes and autocast belong to a thread, so enter this
    in the thread that computes. As a decorator it is `@own_torch_state()`.
    """
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.empty(0).device.type != "cpu":  # only then, as it slows every operation
            stack.enter_context(torch.device("cpu"))
        if torch.get_default_dtype() != torch.float32:
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
        gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        stack.enter_context(torch.random.fork_rng(gpus))
        _full_precision(stack)
        yield


def _full_precision(stack: ExitStack) -> None:
    """Turn off TF32 and bfloat16 inside float32 products, until `stack` closes."""
    backends: Any = torch.backends
    if hasattr(backends.cudnn, "conv"):
        # Parents first: a switch that follows its parent is then left alone, and still follows it.
        switches = [backends, backends.cudnn, backends.cudnn.conv, backends.cudnn.rnn]
        switches += [backends.cuda.matmul, backends.mkldnn.matmul]
        switches += [backends.mkldnn.conv, backends.mkldnn.rnn]
        for switch in switches:
            if switch.fp32_precision != "ieee":
                stack.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
                switch.fp32_precision = "ieee"
    else:  # before torch 2.9
        stack.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
        stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        backends.cudnn.allow_tf32 = False
        torch.set_float32_matmul_precision("highest")

"""States that a caller may have put torch in, and a record of the present one."""

from contextlib import contextmanager
from functools import partial

import torch

backends = torch.backends
HAS_SWITCHES = hasattr(backends, "fp32_precision")


@contextmanager
def changed(setter, value, usual):
    setter(value)
    try:
        yield
    finally:
        setter(usual)


def matmul_precision(value):
    torch.set_float32_matmul_precision(value)
    if HAS_SWITCHES and value == "highest":
        backends.cuda.matmul.fp32_precision = backends.mkldnn.matmul.fp32_precision = "none"


STATES = {
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "autocast": partial(torch.autocast, "cpu"),
    "default device": partial(torch.device, "meta"),
    "default dtype": partial(changed, torch.set_default_dtype, torch.float64, torch.float32),
    "matmul precision": partial(changed, matmul_precision, "medium", "highest"),
}
if HAS_SWITCHES:
    for value in ("tf32", "bf16"):
        STATES[value] = partial(
            changed, partial(setattr, backends, "fp32_precision"), value, "none"
        )


def settings():
    if HAS_SWITCHES:
        switches = [backends, backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul]
        precisions = [switch.fp32_precision for switch in [*switches, backends.mkldnn.conv]]
    else:
        precisions = [torch.get_float32_matmul_precision(), backends.cudnn.allow_tf32]
    return {
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
        "autocast": torch.is_autocast_enabled("cpu"),
        "defaults": (torch.get_default_dtype(), torch.get_default_device()),
        "generator": torch.get_rng_state().tolist(),
        "precisions": precisions,
    }

"""The choice of torch device."""

import torch

Device = str | torch.device | None


def pick_device(device: Device = None) -> torch.device:
    """The device asked for, or CUDA when none is named and there is one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except RuntimeError as error:
        raise ValueError(f"device must be like 'cpu' or 'cuda:0', got {device!r}") from error
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device {device!r} was asked for, but torch finds no such GPU")
    return chosen

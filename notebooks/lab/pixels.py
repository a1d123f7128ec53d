"""A small convolutional network trained from pixels: the case where features must be learned."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad

from wass.devices import Device, pick_device

BATCH = 64
CHANNELS = (3, 16, 32, 64)


def learn_features(
    images: np.ndarray,
    labels: np.ndarray,
    queries: np.ndarray,
    epochs: int,
    seed: int,
    device: Device = None,
) -> np.ndarray:
    """Train on uint8 `images` (n, height, width, 3), and return the features of `queries`."""
    device = pick_device(device)
    torch.manual_seed(seed)
    blocks: list[nn.Module] = []
    for inputs, outputs in zip(CHANNELS, CHANNELS[1:], strict=False):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        blocks += [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()]
    body = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(2), nn.Flatten())
    classes, codes = np.unique(labels, return_inverse=True)
    network = nn.Sequential(body, nn.Linear(4 * CHANNELS[-1], len(classes))).to(device)
    pixels, answers = _tensor(images, device), torch.tensor(codes, device=device)

    steps = epochs * -(-len(images) // BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=max(steps, 10))
    for _ in range(epochs):
        for rows in torch.randperm(len(images)).split(BATCH):
            optimiser.zero_grad()
            cross_entropy(network(_jitter(pixels[rows])), answers[rows]).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        return body.eval()(_tensor(queries, device)).cpu().numpy()


def _tensor(images: np.ndarray, device: torch.device) -> torch.Tensor:
    return (torch.tensor(images, device=device).permute(0, 3, 1, 2) - 120.0) / 64


def _jitter(batch: torch.Tensor) -> torch.Tensor:
    """One random shift and flip for the whole batch."""
    top, left, flip = torch.randint(6, (3,)).tolist()
    height, width = batch.shape[2:]
    moved = pad(batch, (3, 3, 3, 3), "reflect")[..., top : top + height, left : left + width]
    return (moved.flip(3) if flip % 2 else moved).contiguous(memory_format=torch.channels_last)

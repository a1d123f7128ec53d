"""Two early layers of a backbone, pooled so that they keep a rough layout of the picture."""

from math import ceil
from typing import Any, NamedTuple

import torch

_LARGEST = torch.finfo(torch.float16).max


class Pooling(NamedTuple):
    """How deep the early layers lie, and the grid × grid Gaussian windows that pool them."""

    depths: tuple[float, float]
    grid: int
    blur: float  # a window's standard deviation, in cells: a small shift should change little


# For new features. In a ResNet, these depths are the two stages before the last.
POOLING = Pooling(depths=(1 / 2, 3 / 4), grid=3, blur=0.55)
# Part of the file formats, so never to be changed: that of a backbone which records no other.
UNSTATED_POOLING = Pooling(depths=(1 / 2, 3 / 4), grid=3, blur=0.55)


def find_layers(network: Any, probe: torch.Tensor, pooling: Pooling) -> dict[int, int]:
    """Each early layer's position and pooled width, deepest first; none if timm lacks them."""
    try:
        last, maps = network.forward_intermediates(probe, norm=True)
        difference = network.forward_head(last) - (features := network(probe))
    except (AttributeError, AssertionError, TypeError):
        return {}
    if difference.norm() > 1e-4 * features.norm() or len(maps) < 4:
        return {}
    places = [ceil(depth * len(maps)) - 1 for depth in reversed(pooling.depths)]
    return {place: maps[place].shape[1] * pooling.grid**2 for place in places}


def forward_with_layers(
    network: Any, batch: torch.Tensor, places: list[int], pooling: Pooling
) -> list[torch.Tensor]:
    """The network's usual features, then the early layers at `places`, pooled: deepest first."""
    if not places:
        return [network(batch)]
    last, (*early, _) = network.forward_intermediates(
        batch, indices=[*sorted(places), -1], norm=True
    )
    return [network.forward_head(last), *(pool(maps, pooling) for maps in reversed(early))]


def as_stored(layers: list[torch.Tensor]) -> list[torch.Tensor]:
    """The last layer in float32, and the wide early ones in float16."""
    last, *early = (layer.float() for layer in layers)
    return [last, *(layer.clamp(-_LARGEST, _LARGEST).half() for layer in early)]


def pool(maps: torch.Tensor, pooling: Pooling) -> torch.Tensor:
    """(images, channels, height, width) to each channel's mean under each window."""
    windows = torch.kron(*(_windows(side, pooling, maps.device) for side in maps.shape[2:]))
    return (windows @ maps.flatten(2).mT).flatten(1)


def _windows(side: int, pooling: Pooling, device: torch.device) -> torch.Tensor:
    _, grid, blur = pooling
    centres, places = ((torch.arange(n, device=device) + 0.5) * grid / n for n in (grid, side))
    return (-(((centres[:, None] - places) / blur) ** 2) / 2).softmax(dim=1)

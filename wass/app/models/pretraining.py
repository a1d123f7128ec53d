"""The step `train` of the recipe "tuned": the backbone learns to tell the chosen classes apart."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from wass.app.embedding.backbone import Backbone
from wass.app.embedding.layers import forward_with_layers
from wass.app.embedding.networks import takes_size
from wass.base.arrays import some_rows
from wass.base.class_weights import draw
from wass.base.devices import has_quick_bfloat16, own_torch_state
from wass.base.progress import progress_bar
from wass.base.task import Labelled, Task

# Chosen on the mixed archive's development tasks.
_FROZEN_SHARE = 0.4  # of the network's stages, from the first
_SIDE, _LEAST_SIDE = 5 / 8, 64  # for the same time, more steps on smaller images taught more
_INVERSE_TEMPERATURE, _SMOOTHING, _WARM_UP = 12, 0.1, 0.15
_TURN, _ZOOM, _STRETCH, _SHIFT, _CONTRAST, _BRIGHTNESS = 0.25, 0.2, 0.08, 0.15, 0.3, 0.4
_WITHOUT_BATCH_NORM = 0.05  # of the rate
_ROWS_PER_MEAN, _CACHED_BYTES = 40, 2**30


@own_torch_state()
def pretrain(backbone: Backbone, task: Task, weights: np.ndarray, recipe: Any) -> nn.Module:
    torch.default_generator.manual_seed(task.seed % 2**63)
    device, steps, chosen = backbone.device, recipe.training_steps, np.flatnonzero(weights)
    network = _partly_frozen(backbone.network).to(device, memory_format=torch.channels_last)
    vectors = nn.ParameterList(_class_means(task.source, chosen, task.seed)).to(device)
    rate = recipe.training_rate * _usual_weight(network)
    if not any(isinstance(module, nn.BatchNorm2d) for module in network.modules()):
        rate *= _WITHOUT_BATCH_NORM
    optimiser = torch.optim.AdamW([*network.parameters(), *vectors], rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=_WARM_UP)

    def add_gradients(pixels: Tensor, labels: Tensor) -> None:
        layers = _forward(network, _augment(pixels.to(device).float(), size), backbone)
        losses = [_loss(layer, own, labels) for layer, own in zip(layers, vectors, strict=False)]
        (torch.stack(losses).sum() * (len(pixels) / recipe.training_batch)).backward()

    batches, size, parts = _batches(backbone, task, weights, recipe), training_size(backbone), 1
    for pixels, codes in progress_bar(batches, "Training", steps, unit="step"):
        labels = torch.tensor(np.searchsorted(chosen, codes), device=device)
        parts = _in_parts(add_gradients, optimiser, pixels, labels, parts)
        optimiser.step()
        schedule.step()
    return network


def _loss(features: Tensor, vectors: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy on the cosines between standardised features and a vector for each class."""
    standard = functional.batch_norm(features.float(), None, None, training=True)
    cosines = functional.normalize(standard) @ functional.normalize(vectors).T
    logits = _INVERSE_TEMPERATURE * cosines
    return functional.cross_entropy(logits, labels, label_smoothing=_SMOOTHING)


def _augment(pixels: Tensor, size: list[int]) -> Tensor:
    """Turn, zoom, shift and relight each image. A flip would change a sign or a letter."""

    def jitter(limit: float, *shape: int) -> Tensor:
        return (limit * (2 * torch.rand(len(pixels), *shape) - 1)).to(pixels.device)

    angle, zoom = jitter(_TURN), (jitter(_ZOOM, 1, 1) + jitter(_STRETCH, 1, 2)).exp()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    maps = torch.cat([turn * zoom, jitter(_SHIFT, 2, 1)], dim=2)
    grid = functional.affine_grid(maps, [len(pixels), 3, *size], align_corners=False)
    moved = functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
    contrast = jitter(_CONTRAST, 1, 1, 1) * (moved - moved.mean(dim=(1, 2, 3), keepdim=True))
    return moved + contrast + jitter(_BRIGHTNESS, 1, 1, 1)


def _in_parts(
    add_gradients: Callable[[Tensor, Tensor], None],
    optimiser: torch.optim.Optimizer,
    pixels: Tensor,
    labels: Tensor,
    parts: int,
) -> int:
    """Find a batch's gradients afresh, in as many parts as the GPU needs. Returns that number."""
    while True:
        optimiser.zero_grad()
        try:
            for part in zip(pixels.tensor_split(parts), labels.tensor_split(parts), strict=True):
                add_gradients(*part)
            return parts
        except torch.OutOfMemoryError:
            # The next try comes after this block, since the exception holds the failed tensors.
            parts *= 2
            if len(pixels) < 2 * parts:  # batch normalisation needs two images
                raise


def training_size(backbone: Backbone) -> list[int]:
    """The first size that the network takes, from five eighths of its own upwards."""
    _, *own = backbone.spec.preprocessing["input_size"]
    config: Any = backbone.network.pretrained_cfg
    if config.get("fixed_input_size"):
        return own
    size = [min(side, max(_LEAST_SIDE, 16 * round(_SIDE * side / 16))) for side in own]
    while size != own and not takes_size(backbone.network, *size):
        size = [min(most, side + 16) for side, most in zip(size, own, strict=True)]
    return size


def _forward(network: Any, pixels: Tensor, backbone: Backbone) -> list[Tensor]:
    """The layers that the recipe reads, the last first."""
    pixels, device = pixels.contiguous(memory_format=torch.channels_last), backbone.device
    # Not float16, which would need its gradients scaled.
    with torch.autocast(device.type, torch.bfloat16, enabled=has_quick_bfloat16(device)):
        return forward_with_layers(network, pixels, list(backbone.layers), backbone.pooling)


def _partly_frozen(original: Any) -> Any:
    """A copy whose first stages keep their weights, and their batch statistics."""
    network = deepcopy(original).train()
    stages = _stages(network)
    for stage in stages[: int(_FROZEN_SHARE * len(stages))]:
        for parameter in stage:
            parameter.requires_grad_(False)
    for module in network.modules():
        own = list(module.parameters())
        if own and not any(parameter.requires_grad for parameter in own):
            module.eval()
    return network


def _stages(network: Any) -> list[list[nn.Parameter]]:
    """From the input on. Where timm names no stages, each layer is one."""
    with suppress(AttributeError, AssertionError):
        matcher = network.group_matcher(coarse=True)
        return list(timm.models.group_parameters(network, matcher, True).values())
    return [own for module in network.modules() if (own := list(module.parameters(recurse=False)))]


def _usual_weight(network: nn.Module) -> float:
    """Adam's steps ignore the weights' size, which differs tenfold between published ResNets."""
    matrices = [p.detach() for p in network.parameters() if p.requires_grad and p.ndim > 1]
    return float(np.median([float(matrix.std()) for matrix in matrices]))


def _class_means(source: Labelled, chosen: np.ndarray, seed: int) -> list[Tensor]:
    """Of each frozen layer, standardised. Random vectors would first undo what it knows."""
    rows = some_rows(source.codes, chosen, _ROWS_PER_MEAN, seed)
    members = torch.tensor(source.codes[rows] == chosen[:, None], dtype=torch.float32)
    layers = (torch.tensor(layer[rows], dtype=torch.float32) for layer in source.layers)
    standard = (functional.batch_norm(layer, None, None, training=True) for layer in layers)
    return [functional.normalize(members @ layer) for layer in standard]


def _batches(
    backbone: Backbone, task: Task, weights: np.ndarray, recipe: Any
) -> Iterator[tuple[Tensor, np.ndarray]]:
    """Pixels and class codes, drawn in proportion to the weights."""

    @lru_cache(_CACHED_BYTES // (2 * prod(backbone.spec.preprocessing["input_size"])))
    def load(row: int) -> Tensor:
        return backbone.preprocess(Path(task.source.paths[row])).half()

    count = recipe.training_steps * recipe.training_batch
    rng = np.random.default_rng(task.seed)
    order = draw(task.source.codes, weights, count, rng, task.source.shares)
    batches = order.reshape(recipe.training_steps, -1)
    for rows, pixels in zip(batches, backbone.in_threads(load, batches.tolist()), strict=True):
        yield torch.stack(pixels), task.source.codes[rows]

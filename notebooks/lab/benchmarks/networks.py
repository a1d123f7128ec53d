"""Embedding and training, beside the loops that a PyTorch tutorial would give."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from notebooks.lab.benchmarks.measure import timed_in_turn
from wass.data.images import Picture
from wass.embedding.backbone import Backbone
from wass.transfer.network import initial_layers, side_by_side
from wass.transfer.training import BATCH, FOLDS, LEARNING_RATE, make_folds, train

Row = dict[str, Any]
ROUNDS = 4


def compare_embedding(backbone: Backbone, pictures: Sequence[Picture]) -> Iterator[Row]:
    """From pictures to features, with no cache. The plain loop tries several batch sizes."""

    def loop(network: Any, size: int) -> np.ndarray:
        batches = (pictures[start : start + size] for start in range(0, len(pictures), size))
        return np.concatenate(
            [network(torch.stack([*map(backbone.preprocess, b)])) for b in batches]
        )

    @torch.no_grad()
    def eager(batch: torch.Tensor) -> np.ndarray:
        return backbone.network.to(backbone.device)(batch.to(backbone.device)).cpu().numpy()

    common = {"task": "embedding", "device": backbone.device.type, "items": len(pictures)}
    calls = {f"plain, batch {size}": partial(loop, eager, size) for size in (4, 8, 32, 64)}
    runs = timed_in_turn(calls | {"wass": partial(loop, backbone, backbone.batch_size)}, ROUNDS)
    for method, (features, seconds) in runs.items():
        difference = np.abs(features - runs["plain, batch 64"][0]).max()
        yield common | {"method": method, "seconds": seconds, "difference": difference}


def compare_training(features: np.ndarray, codes: np.ndarray, device: str) -> Iterator[Row]:
    """Five folds of each stage, for as many epochs as cannot yet trigger the early stop."""
    stages = {
        "pre-training": (features, codes, [features.shape[1], 512, 256, codes.max() + 1]),
        "fine-tuning": (features[:300, :256], codes[:300], [256, codes.max() + 1]),
    }
    for task, (inputs, labels, widths) in stages.items():
        rng = np.random.default_rng(0)
        folds = make_folds(labels, np.arange(len(labels)), FOLDS, rng)
        calls = {
            "plain": partial(_plain_folds, inputs, labels, widths, folds, device),
            "wass, folds in turn": partial(_our_folds, inputs, labels, widths, folds, device, 1),
            "wass, folds together": partial(
                _our_folds, inputs, labels, widths, folds, device, FOLDS
            ),
        }
        common = {"task": task, "device": device, "items": len(inputs)}
        for method, (_, seconds) in timed_in_turn(calls, ROUNDS).items():
            yield common | {"method": method, "seconds": seconds}


def _our_folds(
    inputs: np.ndarray, codes: np.ndarray, widths: list[int], folds: Any, device: str, group: int
) -> None:
    rng = np.random.default_rng(0)
    for start in range(0, FOLDS, group):
        layers = side_by_side([initial_layers(widths, rng) for _ in range(group)])
        own = folds[0][start : start + group], folds[1][start : start + group]
        train(layers, inputs[None], codes, own, 5, [rng] * group, torch.device(device))


def _plain_folds(
    inputs: np.ndarray, codes: np.ndarray, widths: list[int], folds: Any, device: str
) -> None:
    x, y = torch.tensor(inputs), torch.tensor(codes)
    for rows, held in zip(*folds, strict=True):
        pairs = [(nn.Linear(a, b), nn.ReLU()) for a, b in zip(widths, widths[1:], strict=False)]
        network = nn.Sequential(*[layer for pair in pairs for layer in pair][:-1]).to(device)
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
        for _ in range(5):
            for batch, labels in DataLoader(TensorDataset(x[rows], y[rows]), BATCH, shuffle=True):
                optimiser.zero_grad()
                nn.functional.cross_entropy(network(batch.to(device)), labels.to(device)).backward()
                optimiser.step()
            with torch.no_grad():
                nn.functional.cross_entropy(network(x[held].to(device)), y[held].to(device)).item()

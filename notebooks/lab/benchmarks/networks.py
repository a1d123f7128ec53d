"""Embedding, beside the loop that a PyTorch tutorial would give."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from notebooks.lab.benchmarks.measure import timed_in_turn
from wass.data.images import Picture
from wass.embedding.backbone import Backbone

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

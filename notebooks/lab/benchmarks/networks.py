"""Embedding, beside the loop that a PyTorch tutorial would give."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import timm
import torch
from PIL import Image

from notebooks.lab.benchmarks.measure import timed_in_turn
from wass.app.embedding.backbone import Backbone
from wass.app.embedding.extract import embed_pictures
from wass.app.io.images import Picture

# On a processor, larger batches fall out of its cache and only get slower.
BATCH_SIZES = {"cpu": (2, 4, 8), "cuda": (32, 128, 256)}


def plain_loop(backbone: Backbone) -> Callable[[Sequence[Picture], int], np.ndarray]:
    """A function of pictures and a batch size, with timm's own network and transform."""
    network = deepcopy(backbone.network).to(backbone.device)
    transform = timm.data.create_transform(**backbone.timm_preprocessing)

    def prepare(picture: Picture) -> torch.Tensor:
        image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else Image.open(picture)
        return transform(image.convert("RGB"))

    @torch.inference_mode()
    def loop(pictures: Sequence[Picture], size: int) -> np.ndarray:
        parts = (pictures[start : start + size] for start in range(0, len(pictures), size))
        batches = (torch.stack([*map(prepare, part)]).to(backbone.device) for part in parts)
        return torch.cat([network(batch) for batch in batches]).cpu().numpy()

    return loop


def modes(exact: Backbone) -> dict[str, Backbone]:
    """The last is fast mode as it runs on a device with no 16-bit arithmetic."""
    spec = replace(exact.spec, fast=True)
    fast, wide = (Backbone(exact.network, spec, exact.device) for _ in range(2))
    wide.precision = None
    return {"exact": exact, "fast": fast, "fast, float32": wide}


def embed_cold(pictures: Sequence[Picture], backbone: Backbone) -> np.ndarray:
    """All that `wass.embed` does once the network is loaded, down to filling an empty cache."""
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, WASS_CACHE=empty):
        return embed_pictures(pictures, backbone, progress=False).features


def moved(features: Any, reference: np.ndarray) -> float:
    """How far features are from the reference, as a share of its length."""
    return float(np.linalg.norm(features - reference) / np.linalg.norm(reference))


def compare_embedding(
    backbone: Backbone, pictures: Sequence[Picture], rounds: int = 3
) -> Iterator[dict[str, Any]]:
    """From pictures to features: the plain loop at several batch sizes, and each of our modes."""
    device, loop = backbone.device.type, plain_loop(backbone)
    calls = {f"plain, batch {size}": partial(loop, pictures, size) for size in BATCH_SIZES[device]}
    calls |= {name: partial(embed_cold, pictures, mode) for name, mode in modes(backbone).items()}
    runs = timed_in_turn(calls, rounds)
    reference, _ = next(iter(runs.values()))
    common = {"task": "embedding", "device": device, "items": len(pictures)}
    for method, (features, seconds) in runs.items():
        difference = moved(features, reference)
        yield common | {"method": method, "seconds": seconds, "difference": difference}

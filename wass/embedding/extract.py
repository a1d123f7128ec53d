"""Pictures to features, through the cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from wass.data.images import BadImageError, Picture, digest
from wass.embedding.backbone import Backbone
from wass.embedding.cache import FeatureCache
from wass.progress import progress_bar


class Extracted(NamedTuple):
    """Rows for the readable pictures, in order, and the positions of the others."""

    features: np.ndarray
    skipped: list[int]
    layers: tuple[np.ndarray, ...]


def extract(
    pictures: Sequence[Picture],
    backbone: Backbone,
    skip_bad: bool = False,
    progress: bool = True,
    layers: bool = False,
) -> Extracted:
    """With `layers`, also the early layers, if the backbone has any."""

    def refuse(error: BadImageError) -> None:
        if not skip_bad:
            raise BadImageError(
                f"{error}. To leave such files out, pass --skip-bad (skip_bad=True)"
            ) from error

    def identify(picture: Picture) -> bytes:
        try:
            return digest(picture)
        except BadImageError as error:
            refuse(error)
            return b""

    def decode(picture: Picture) -> torch.Tensor | BadImageError:
        try:
            return backbone.preprocess(picture)
        except BadImageError as error:
            return error

    name, places = backbone.spec.fingerprint, backbone.layers if layers else {}
    caches = [FeatureCache(name), *(FeatureCache(f"{name}-layer{p}", "<f2") for p in places)]
    keys = [identify(picture) for picture in pictures]
    stored = [cache.get(keys) for cache in caches]
    done = set(keys).intersection(*stored)
    todo = {key: item for key, item in zip(keys, pictures, strict=True) if key and key not in done}
    pending = list(todo)
    # A GPU outruns one decoder; on a CPU the network has all the cores.
    decoders = 1 if backbone.device.type == "cpu" else None
    bar = progress_bar(None, "Embedding", len(todo), show=progress and bool(todo), unit="image")
    with bar, ThreadPoolExecutor(decoders) as pool:
        for start in range(0, len(pending), backbone.batch_size):
            batch = pending[start : start + backbone.batch_size]
            decoded = dict(zip(batch, pool.map(decode, map(todo.get, batch)), strict=True))
            good = {key: item for key, item in decoded.items() if isinstance(item, torch.Tensor)}
            if good:
                pixels = torch.stack(list(good.values()))
                outputs = backbone.with_layers(pixels) if places else [backbone(pixels)]
                for cache, rows, output in zip(caches, stored, outputs, strict=True):
                    cache.put(list(good), output)
                    rows.update(zip(good, output, strict=True))
                done.update(good)
            for item in decoded.values():
                if isinstance(item, BadImageError):
                    refuse(item)
            bar.update(len(batch))
    if not done:
        raise ValueError(f"none of the {len(pictures)} images could be read")
    skipped = [position for position, key in enumerate(keys) if key not in done]
    features, *early = (np.stack([rows[key] for key in keys if key in done]) for rows in stored)
    return Extracted(features, skipped, tuple(early))

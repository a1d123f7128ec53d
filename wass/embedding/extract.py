"""Pictures to features, through the cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from tqdm import tqdm

from wass.data.images import BadImageError, Picture, digest
from wass.embedding.backbone import Backbone
from wass.embedding.cache import FeatureCache


def extract(
    pictures: Sequence[Picture], backbone: Backbone, skip_bad: bool = False, progress: bool = True
) -> tuple[np.ndarray, list[int]]:
    """The features of the readable pictures, in order, and the positions of the others."""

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

    cache = FeatureCache(backbone.spec.fingerprint)
    keys = [identify(picture) for picture in pictures]
    rows = cache.get(keys)
    todo = {key: item for key, item in zip(keys, pictures, strict=True) if key and key not in rows}
    pending = list(todo)
    # A GPU outruns one decoder; on a CPU the network has all the cores.
    decoders = 1 if backbone.device.type == "cpu" else None
    bar = tqdm(total=len(todo), desc="Embedding", unit="image", disable=not (progress and todo))
    with bar, ThreadPoolExecutor(decoders) as pool:
        for start in range(0, len(pending), backbone.batch_size):
            batch = pending[start : start + backbone.batch_size]
            decoded = dict(zip(batch, pool.map(decode, map(todo.get, batch)), strict=True))
            good = {key: item for key, item in decoded.items() if isinstance(item, torch.Tensor)}
            if good:
                features = backbone(torch.stack(list(good.values())))
                cache.put(list(good), features)
                rows.update(zip(good, features, strict=True))
            for item in decoded.values():
                if isinstance(item, BadImageError):
                    refuse(item)
            bar.update(len(batch))
    if not rows:
        raise ValueError(f"none of the {len(pictures)} images could be read")
    skipped = [position for position, key in enumerate(keys) if key not in rows]
    return np.stack([rows[key] for key in keys if key in rows]), skipped

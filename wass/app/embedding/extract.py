"""Pictures to features, through the cache."""

from collections.abc import Sequence
from contextlib import closing
from time import monotonic
from typing import NamedTuple

import numpy as np

from wass.app.embedding.backbone import Backbone
from wass.app.embedding.cache import FeatureCache
from wass.app.io.images import BadImageError, Picture, digest
from wass.base.progress import progress_bar

# A commit waits for the disk, so rows are stored this often. A process killed outright loses them.
_SECONDS_UNSAVED = 5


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

    def save() -> None:
        if not unsaved:
            return
        for cache, rows in zip(caches, stored, strict=True):
            cache.put(unsaved, np.stack([rows[key] for key in unsaved]))
        unsaved.clear()

    name, places = backbone.spec.fingerprint, backbone.layers if layers else {}
    caches = [FeatureCache(name), *(FeatureCache(f"{name}-layer{p}", "<f2") for p in places)]
    keys = [identify(picture) for picture in pictures]
    stored = [cache.get(keys) for cache in caches]
    done = set(keys).intersection(*stored)
    todo = {key: item for key, item in zip(keys, pictures, strict=True) if key and key not in done}
    unsaved: list[bytes] = []
    saved_at = monotonic()
    bar = progress_bar(None, "Embedding", len(todo), show=progress and bool(todo), unit="image")
    with bar, closing(backbone.embed(todo, bool(places))) as batches:
        try:
            for good, outputs, errors in batches:
                for rows, output in zip(stored, outputs, strict=False):
                    rows.update(zip(good, output, strict=True))
                done.update(good)
                unsaved += good
                for error in errors:
                    refuse(error)
                bar.update(len(good) + len(errors))
                if monotonic() - saved_at >= _SECONDS_UNSAVED:
                    save()
                    saved_at = monotonic()
        finally:
            save()
    if not done:
        raise ValueError(f"none of the {len(pictures)} images could be read")
    skipped = [position for position, key in enumerate(keys) if key not in done]
    features, *early = (np.stack([rows[key] for key in keys if key in done]) for rows in stored)
    return Extracted(features, skipped, tuple(early))

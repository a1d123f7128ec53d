"""Pictures to features, through the cache."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from time import monotonic

import numpy as np

from wass.app.embedding.backbone import Backbone
from wass.app.embedding.cache import FeatureCache
from wass.app.io.images import BadImageError, Picture, digest
from wass.base.features import Features
from wass.base.progress import progress_bar

# A commit waits for the disk, so rows are stored this often. A process killed outright loses them.
_SECONDS_UNSAVED = 5


def short_hashes(digests: Iterable[bytes]) -> np.ndarray:
    """What `Features.hashes` holds. Models store these, so they must never change."""
    return np.array([one[:8].hex() for one in digests], "U16")


def embed_pictures(
    pictures: Sequence[Picture],
    backbone: Backbone,
    skip_bad: bool = False,
    progress: bool = True,
    layers: bool = False,
) -> Features:
    """A row for each readable picture, in order. With `layers`, also any early layers."""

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
    skipped = tuple(str(item) for key, item in zip(keys, pictures, strict=True) if key not in done)
    readable = [key for key in keys if key in done]
    features, *early = (np.stack([rows[key] for key in readable]) for rows in stored)
    return Features(
        features,
        backbone=backbone.spec,
        skipped=skipped,
        layers=tuple(reversed(early)),  # users and files have the first layer first
        hashes=short_hashes(readable),
    )

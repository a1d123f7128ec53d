"""Embedding on dask workers. They only compute: the command keeps the cache, so none is shared."""

import ctypes
import json
import platform
import uuid
from collections.abc import Callable, Generator, Mapping
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path

import torch
from distributed import KilledWorker

from wass.app.cluster import ADVICE, as_finished, connect, find_share, thread_limit
from wass.app.embedding.backbone import Backbone, Embedded
from wass.app.io.images import BadImageError, digest
from wass.base.backbone_spec import BackboneSpec
from wass.base.devices import pick_device

_TASK_IMAGES = 512  # the most that a killed worker loses


class SpreadBackbone:
    """Stands in for `backbone` in `extract`. `device` is the workers', and `wait` is in minutes."""

    def __init__(
        self,
        backbone: Backbone,
        device: str | None,
        scheduler: str | None,
        workers: int | None,
        wait: float,
        say: Callable[[str], None],
    ) -> None:
        self.spec, self.layers, self.device = backbone.spec, backbone.layers, device
        self._connect = partial(connect, scheduler, workers)
        self._as_finished = partial(as_finished, wait=wait, say=say)

    def embed(self, files: Mapping[bytes, Path], layers: bool) -> Generator[Embedded, None, None]:
        """In the order that they finish. Dask gives a dead worker's tasks to the others."""
        if not files:
            return
        items = [(key, path.absolute()) for key, path in files.items()]
        parts = [dict(items[at : at + _TASK_IMAGES]) for at in range(0, len(items), _TASK_IMAGES)]
        spec = json.dumps(asdict(self.spec))
        options = layers, spec, self.device, thread_limit()
        with self._connect(len(parts)) as client:
            tasks = (partial(_embed_part, part, *options) for part in parts)
            futures = [client.submit(task, key=f"embed-{uuid.uuid4()}") for task in tasks]
            for future in self._as_finished(client, futures):
                try:
                    yield from future.result()
                except KilledWorker as error:
                    raise OSError(
                        f"several workers died on the same images, perhaps for memory. {ADVICE}"
                    ) from error
                future.release()


def _embed_part(
    files: dict[bytes, Path], layers: bool, spec: str, device: str | None, most_threads: int | None
) -> list[Embedded]:
    for key, path in files.items():
        _check_same(key, path)
    # Asked for each task, since a worker's place changes as others come and go.
    share = find_share(most_threads)
    torch.set_num_threads(share.threads)
    if device in (None, "cuda") and torch.cuda.is_available():
        torch.cuda.set_device(share.turn % torch.cuda.device_count())
        device = str(pick_device(device))
    return list(_loaded(spec, device).embed(files, layers))


def _check_same(key: bytes, path: Path) -> None:
    """Or --skip-bad would drop a good image, and the cache take another's features for it."""
    try:
        is_same = digest(path) == key
    except BadImageError:
        is_same = False
    if not is_same:
        raise OSError(
            f"the worker on {platform.node()} finds no file, or another, at {path}; workers must "
            "see the images at the same paths as the command does"
        )


@lru_cache(maxsize=1)
def _loaded(spec: str, device: str | None) -> Backbone:
    if platform.libc_ver()[0] == "glibc":
        # Dask has its workers give freed memory back at once, so each batch would map its pages
        # anew. These are M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, as high as glibc lets them drift.
        ctypes.CDLL(None).mallopt(-1, 64 * 2**20)
        ctypes.CDLL(None).mallopt(-3, 32 * 2**20)
    return Backbone.restore(BackboneSpec(**json.loads(spec)), None, device)

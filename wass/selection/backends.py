"""Where the dense arithmetic runs: NumPy on a pool of threads, or torch on a device."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


class NumpyBackend:
    """Blocks go to threads, so that the work around each matrix product is parallel too."""

    xp: Any = np
    precisions: tuple[type, ...] = (np.float32, np.float64)
    sparse_kernels = True
    cached_cells = 2**18  # a block of the table that stays in the processor's cache

    def __init__(self) -> None:
        self.threads = max((library["num_threads"] for library in _blas().info()), default=1)
        self._map: Callable[..., Iterator[Any]] = map

    @contextmanager
    def running(self) -> Iterator[None]:
        with _blas().limit(limits=1), ThreadPoolExecutor(self.threads) as pool:
            self._map = pool.map if self.threads > 1 else map
            yield

    def map(self, work: Callable[[slice], T], blocks: Iterable[slice]) -> Iterator[T]:
        return self._map(work, blocks)

    def table(self, rows: int, columns: int) -> Any:
        return np.empty((rows, columns), np.float32)

    def put(self, array: np.ndarray, dtype: Any = None) -> Any:
        return np.asarray(array, dtype)

    def get(self, array: Any) -> np.ndarray:
        return array


class TorchBackend(NumpyBackend):
    """The table of distances and the entropic kernels live on a torch device."""

    # A driver may run a float32 product as TF32, which would void its error bound.
    precisions = (np.float64,)
    sparse_kernels = False
    cached_cells = 2**24

    def __init__(self, device: Any) -> None:
        import torch

        super().__init__()
        self.xp = torch
        self.device = device

    @contextmanager
    def running(self) -> Iterator[None]:
        from wass.base.devices import own_torch_state

        with super().running(), own_torch_state():
            try:
                yield
            except self.xp.cuda.OutOfMemoryError as error:
                raise MemoryError from error

    def table(self, rows: int, columns: int) -> Any:
        return self.xp.empty((rows, columns), dtype=self.xp.float32, device=self.device)

    def put(self, array: np.ndarray, dtype: Any = None) -> Any:
        return self.xp.from_numpy(np.array(array, dtype)).to(self.device)

    def get(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()


def pick_backend(device: Any) -> NumpyBackend:
    """With no device named, a GPU is used only by programs that have already loaded torch."""
    if device == "cpu" or (device is None and "torch" not in sys.modules):
        return NumpyBackend()
    from wass.base.devices import pick_device

    chosen = pick_device(device, float64=True)
    return NumpyBackend() if chosen.type == "cpu" else TorchBackend(chosen)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")

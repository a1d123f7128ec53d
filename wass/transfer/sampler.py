"""The draw by class weight, for a user's own PyTorch training."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch.utils.data import Sampler

from wass.base.checks import encode_labels
from wass.base.class_weights import check_weights, draw


class ClassSampler(Sampler[int]):
    """A PyTorch sampler that draws source rows by class weight, afresh in each epoch.

    Its first epoch is the manifest that ``wass select --manifest`` writes with the same seed.
    On several GPUs, give each process another ``seed`` and its part of the ``size``.

    Args:
        labels: The class of each item of the data set.
        weights: One weight for each class, by sorted label, as in ``Selection.weights``.
        size: The number of items in an epoch.
        seed: Fixes the sequence of epochs.
    """

    def __init__(self, labels: Any, weights: Any, size: int, *, seed: int = 0) -> None:
        if size < 1:
            raise ValueError(f"size must be at least 1, got {size}")
        classes, self._codes = encode_labels(labels, None, "labels")
        self._weights = check_weights(weights, len(classes), "weights")
        self._size = size
        self._seed = seed
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Make the next draw depend on the seed and this number alone, as after a restart."""
        self._rng = np.random.default_rng([self._seed, epoch] if epoch else self._seed)

    def __iter__(self) -> Iterator[int]:
        yield from draw(self._codes, self._weights, self._size, self._rng).tolist()

    def __len__(self) -> int:
        return self._size

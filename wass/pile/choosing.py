"""Which images to label next: a transport problem, with doubt as its mass."""

import numpy as np

from wass.base.arrays import blocks

_BLOCK_ROWS = 128  # a block of the kernel stays in the processor's cache


def cheapest_additions(
    kernel: np.ndarray, mass: np.ndarray, labelled: np.ndarray, is_free: np.ndarray, count: int
) -> np.ndarray:
    """Greedily lowers Σᵢ massᵢ · minⱼ (1 - Kᵢⱼ), where j runs over labelled and chosen images.

    That is the cost of transporting the mass to those images, if their weights are free: WaSS's
    problem with an image for a class. Uncertainty Herding (Bae et al. 2025) is close to it. The
    kernel is (n, n), and `mass` and `is_free`, which marks the candidates, are (n,).

    >>> kernel = np.kron(np.eye(2), np.full((2, 2), 0.5)) + np.eye(4) / 2
    >>> cheapest_additions(kernel, np.array([1, 1, 2, 1]), np.array([0]), np.ones(4, bool), 1)
    array([2])
    """
    mass = mass.astype(kernel.dtype)
    reached = kernel[labelled].max(axis=0, initial=0)

    def savings(rows: np.ndarray, most: np.ndarray) -> np.ndarray:
        """What each candidate saves on these rows, up to the similarity `most`."""
        total = np.zeros(len(kernel))
        for block in blocks(len(rows), _BLOCK_ROWS):
            part = rows[block]
            floor = reached[part, None]
            total += mass[part] @ (kernel[part].clip(floor, most[part, None]) - floor)
        return total

    gains = np.where(is_free, savings(np.flatnonzero(mass), np.ones_like(reached)), -np.inf)
    chosen = []
    for _ in range(min(count, int(is_free.sum()))):
        chosen.append(best := int(gains.argmax()))
        gains -= savings(np.flatnonzero(kernel[best] > reached), kernel[best])
        gains[best] = -np.inf
        reached = np.maximum(reached, kernel[best])
    return np.array(chosen, int)

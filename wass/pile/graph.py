"""How easily a label flows from one image to another, along the graph of neighbours."""

import numpy as np
from scipy.linalg import lapack

# Chosen on the development collections.
ONWARD, ONE_WAY = 0.95, 0.2


def diffusion(neighbours: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """K = (I - 0.95 D^-½ W D^-½)⁻¹, scaled to a unit diagonal (Zhou et al. 2004).

    W links each point to its neighbours by their cubed cosine, and D holds its row sums. A link
    that is not mutual counts less, so that a hub joins no groups. The inputs are (n, k), K (n, n).

    >>> kernel = diffusion(np.array([[1], [0], [1], [4], [3]]), np.ones((5, 1)))
    >>> (kernel[0] > 0.1).tolist()
    [True, True, True, False, False]
    """
    links = np.zeros((len(cosines), len(cosines)), np.float32)
    np.put_along_axis(links, neighbours, cosines.clip(min=1e-3) ** 3, axis=1)
    links[:] = (1 - ONE_WAY) * np.minimum(links, links.T) + ONE_WAY * np.maximum(links, links.T)
    system = np.eye(len(cosines), dtype=np.float32) - ONWARD * _scaled(links, links.sum(axis=1))
    upper = lapack.spotri(lapack.spotrf(system)[0])[0]  # half the work of a general inverse
    kernel = upper + np.triu(upper, 1).T
    return np.ascontiguousarray(_scaled(kernel, np.diag(kernel)))


def _scaled(matrix: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    factors = sizes**-0.5
    return matrix * factors * factors[:, None]

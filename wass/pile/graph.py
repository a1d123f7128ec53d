"""How easily a label flows from one image to another, along the graph of neighbours."""

import numpy as np
from scipy.linalg import lapack

from wass.pile.space import nearest

# Chosen on the development collections.
NEIGHBOURS, ONWARD, ONE_WAY = 12, 0.95, 0.2


def diffusion(points: np.ndarray) -> np.ndarray:
    """K = (I - 0.95 D^-½ W D^-½)⁻¹, scaled to a unit diagonal (Zhou et al. 2004).

    W links each of the (n, d) points to its neighbours by their cubed cosine, and D holds its row
    sums. A link that is not mutual counts less, so that a hub joins no groups. K is (n, n).

    >>> angles = np.r_[np.linspace(0, 0.5, 20), np.linspace(2, 2.5, 20)]
    >>> kernel = diffusion(np.column_stack([np.cos(angles), np.sin(angles)]))
    >>> bool(kernel[0, 19] > 0.1), bool(kernel[19, 20] < 0.01)
    (True, True)
    """
    neighbours, cosines = nearest(points, NEIGHBOURS)
    links = np.zeros((len(points), len(points)), np.float32)
    np.put_along_axis(links, neighbours, cosines.clip(min=1e-3) ** 3, axis=1)
    links = (1 - ONE_WAY) * np.minimum(links, links.T) + ONE_WAY * np.maximum(links, links.T)
    system = np.eye(len(points), dtype=np.float32) - ONWARD * _scaled(links, links.sum(axis=1))
    upper = lapack.spotri(lapack.spotrf(system)[0])[0]  # half the work of a general inverse
    kernel = upper + np.triu(upper, 1).T
    return np.ascontiguousarray(_scaled(kernel, np.diag(kernel)))


def _scaled(matrix: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    factors = sizes**-0.5
    return matrix * factors * factors[:, None]

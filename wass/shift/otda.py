"""Courty et al.'s adaptation: move the source onto the target, and classify there."""

import warnings
from typing import NamedTuple

import numpy as np
import ot

from wass.base.arrays import Rows, closeness, namespace

ENTROPY = 0.1
GROUP_LASSO = 0.1
_MOST_ROWS = 1000  # POT's group lasso holds rows × rows × classes numbers


class NearestNeighbour(NamedTuple):
    """Source rows where transport has put them, and their classes."""

    rows: np.ndarray
    codes: np.ndarray
    classes: int

    def probabilities(self, embeddings: Rows) -> Rows:
        """All on the class of the nearest row."""
        xp = namespace(embeddings)
        nearest = self.codes[closeness(embeddings, self.rows).argmax(axis=1)]
        return xp.where(nearest[:, None] == xp.arange(self.classes), 1.0, 0.0)


def move_source(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> NearestNeighbour:
    order = rng.permutation(len(source))
    one_of_each = order[np.unique(codes[order], return_index=True)[1]]
    rows = np.union1d(order[:_MOST_ROWS], one_of_each)
    moved = transported(source[rows], codes[rows], rng.permutation(target)[:_MOST_ROWS])
    return NearestNeighbour(moved, codes[rows], len(one_of_each))


def transported(source: np.ndarray, codes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """n P @ target, where P minimises Σ P_ij (‖x_i - t_j‖² + ε log P_ij) + η Σ_jc ‖P[class c, j]‖.

    So each row x of `source` (n, d) goes to its mean destination in `target` (m, d). The last term
    asks each target row to take from one class only (Courty et al. 2017).

    >>> transported(np.c_[[0.0, 1]], np.r_[0, 1], np.c_[[0.2, 1.2]]).round(1).ravel().tolist()
    [0.2, 1.2]
    """
    source = source.astype(float)
    transport = ot.da.SinkhornL1l2Transport(ENTROPY, GROUP_LASSO, norm="max")
    with warnings.catch_warnings():
        # The inner iteration is capped by design; the outer one corrects it.
        warnings.filterwarnings("ignore", "Sinkhorn did not converge")
        plan = transport.fit(source, codes, target.astype(float)).coupling_
    unmet = sum(np.abs(plan.sum(axis) - 1 / plan.shape[1 - axis]).sum() for axis in (0, 1))
    if not unmet < 0.01:
        raise ValueError("otda's transport did not converge on these rows; try another method")
    return transport.transform(source)

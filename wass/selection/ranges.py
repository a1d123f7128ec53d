"""Finding rows so far from the rest that they drown them, as a fill value of 1e20 does."""

import numpy as np

from wass.base.arrays import blocks

FAR = 1e6
LONE = 1e3  # enough for one row to take over a cluster, a class's mean or a column's scale
_LARGEST = 1e300  # sums of larger numbers overflow


def check_range(*, lone: float = FAR, **matrices: np.ndarray) -> None:
    if fault := range_fault(matrices, lone=lone):
        raise ValueError(fault)


def rescaled(*matrices: np.ndarray) -> list[np.ndarray]:
    """Float64 copies whose squares and means are safe, with distances in the same proportions."""
    copies = [matrix.astype(float) for matrix in matrices]
    for copy in copies:
        alike = [other for other in matrices if other.shape[1] == copy.shape[1]]
        low = np.min([other.min(axis=0) for other in alike], axis=0).astype(float)
        high = np.max([other.max(axis=0) for other in alike], axis=0)
        copy -= np.where(np.abs(low) / LONE > high - low, low, 0)
    _, exponent = np.frexp(max(np.abs(copy).max() for copy in copies))
    return [np.ldexp(copy, -exponent, out=copy) for copy in copies]  # which rounds nothing


def range_fault(matrices: dict[str, np.ndarray], excused: str = "", lone: float = FAR) -> str:
    """What is out of range in matrices of one width, if anything outside the `excused` one is.

    A row is, if it is among the larger half and a jump of `FAR` times parts it from the smaller
    rows. For the last few rows, a jump of `lone` times is enough. Heavy tails make no such jump.
    """
    lows = np.array([matrix.min(axis=0) for matrix in matrices.values()], float)
    highs = np.array([matrix.max(axis=0) for matrix in matrices.values()], float)
    offset = np.clip(0, lows.min(axis=0), highs.max(axis=0))  # what all rows share
    sizes = {name: _row_sizes(matrix, offset) for name, matrix in matrices.items()}
    ordered = np.sort(np.concatenate([*sizes.values()]))
    upper = ordered[ordered > 0][(np.count_nonzero(ordered > 0) - 1) // 2 :]
    few = np.arange(len(upper) - 1, 0, -1) <= max(2, len(ordered) / 100)
    jumps = np.flatnonzero(upper[1:] / np.where(few, lone, FAR) > upper[:-1])
    usual = upper[jumps[0]] if len(jumps) else _LARGEST
    for name, matrix in matrices.items():
        if name != excused and (far := sizes[name] > usual).any():
            row = far.argmax()
            column = np.abs(matrix[row] - offset).argmax()
            return (
                f"{name} row {row} holds {matrix[row, column]:.3g} in column {column}, so far from "
                "the other rows that it would drown them. If it stands for a missing value, "
                "replace it or drop the row"
            )
    apart, widest = (lows / 2).max(axis=0) - (highs / 2).min(axis=0), (highs / 2 - lows / 2).max()
    if apart.max() / FAR > widest > 0:
        column = apart.argmax()
        held = (f"{name} row 0 holds {rows[0, column]:.3g}" for name, rows in matrices.items())
        return (
            f"in column {column}, {' but '.join(held)}, and all rows are as far apart, so their "
            "other differences would be lost in rounding. Put both on one scale, or drop the column"
        )
    return ""


def _row_sizes(matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
    parts = blocks(len(matrix), max(1, 2**16 // matrix.shape[1]))
    return np.concatenate([np.abs(matrix[part] - offset).max(axis=1) for part in parts])

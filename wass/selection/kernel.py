"""The Gibbs kernel of one entropic stage, and Sinkhorn's iteration on it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wass.selection.backends import blocks
from wass.selection.problem import Problem, capped_shares

REACH = 12.0  # arcs dearer than a row's best by this many ε are left out of a sparse kernel
_DRIFT = 6.0  # the kernel is rebuilt before a potential has moved this many ε
_COARSE = 0.2  # above this ε over the spread, even a sparse kernel needs only some of the rows
_HISTORY = 8
_STRIDE = 16  # iterations between looks at whether the imbalance is still falling


class Sweep(NamedTuple):
    """One pass of Sinkhorn's two steps from a given column scaling."""

    weights: np.ndarray
    received: np.ndarray
    objective: float


class Balance(NamedTuple):
    """Where Sinkhorn stopped. If the potential has `outgrown` the kernel, a new one must go on."""

    shift: np.ndarray  # the potential's move, in units of ε
    weights: np.ndarray
    iterations: int
    imbalance: float
    outgrown: bool


class Kernel:
    """exp((g_j - D_ij) / ε) on the rows of some classes, each scaled to a largest entry of 1."""

    def __init__(
        self, problem: Problem, classes: np.ndarray, potential: np.ndarray, epsilon: float
    ) -> None:
        self.problem = problem
        costs = problem.costs
        rows = problem.rows_of(classes)
        probe, _ = costs.reduced(
            rows[:: max(1, len(rows) // 64)], costs.backend.put(potential, np.float32)
        )
        density = float(np.mean(costs.backend.get(probe) <= REACH * epsilon))
        self.is_sparse = costs.backend.sparse_kernels and density < 0.08
        if not self.is_sparse or epsilon > _COARSE * problem.spread:
            rows = _thinned(problem, rows, epsilon)
        build = self._sparse if self.is_sparse else self._dense
        self.matrix, least = build(rows, potential, epsilon)
        self.transpose = self.matrix.T
        _, self.codes, self.sizes = np.unique(
            problem.codes[rows], return_inverse=True, return_counts=True
        )
        # The row scaling must come back in the class means, or the weights are biased.
        self.offsets = -np.bincount(self.codes, least) / self.sizes / epsilon
        self.offsets -= self.offsets.max()

    def sweep(self, shift: np.ndarray) -> Sweep:
        """Fit the rows and the weights to column scalings exp(shift)."""
        scaling = np.exp(shift)
        sums = self._times(self.matrix, scaling)
        logits = np.bincount(self.codes, np.log(sums)) / self.sizes + self.offsets
        weights = capped_shares(logits, self.problem.cap)
        row_mass = np.where(weights > 1e-12, weights, 0) / self.sizes  # denormals are slow
        received = scaling * self._times(self.transpose, row_mass[self.codes] / sums)
        objective = self.problem.mass @ shift + weights @ (np.log(weights.clip(1e-300)) - logits)
        return Sweep(weights, received, float(objective))

    def balance(self, tolerance: float, limit: int) -> Balance:
        """Sinkhorn with Anderson acceleration, kept only where it raises the dual objective."""
        mass = self.problem.mass
        shift = np.zeros(len(mass))
        state = self.sweep(shift)
        earlier_shift, earlier_imbalance = shift, np.inf
        images: list[np.ndarray] = []
        steps: list[np.ndarray] = []
        for used in range(1, limit + 1):
            if (imbalance := np.abs(state.received - mass).sum()) <= tolerance:
                break
            if np.abs(shift).max() >= _DRIFT:
                return Balance(shift, state.weights, used, imbalance, True)
            if used % _STRIDE == 0:
                if imbalance > 0.9 * earlier_imbalance:
                    shift, state = self._stride(shift, state, shift - earlier_shift)
                earlier_shift, earlier_imbalance = shift, imbalance
            step = np.log(mass / state.received.clip(1e-30)).clip(-_DRIFT / 2, _DRIFT / 2)
            images, steps = [*images[-_HISTORY:], shift + step], [*steps[-_HISTORY:], step]
            proposal = _extrapolate(np.array(images), np.array(steps)).clip(-_DRIFT, _DRIFT)
            trial = self.sweep(proposal)
            if len(steps) > 1 and trial.objective < state.objective - 1e-7:
                proposal, images, steps = images[-1], [], []
                trial = self.sweep(proposal)
            shift, state = proposal, trial
        outgrown = self.is_sparse and bool(np.ptp(shift) > _DRIFT)
        return Balance(shift, state.weights, used, imbalance, outgrown)

    def _stride(
        self, shift: np.ndarray, state: Sweep, move: np.ndarray
    ) -> tuple[np.ndarray, Sweep]:
        """Repeat a move, twice as far each time, while the dual objective rises.

        Where costs tie, the objective has long straight ridges. Sinkhorn's steps along one are
        short and all alike, so Anderson's differences between them are only rounding.
        """
        while 0 < np.abs(move).max() <= _DRIFT and np.abs(shift + move).max() <= 1.5 * _DRIFT:
            trial = self.sweep(shift + move)
            if trial.objective <= state.objective:
                break
            shift, state, move = shift + move, trial, 2 * move
        return shift, state

    def _times(self, matrix: Any, vector: np.ndarray) -> np.ndarray:
        if self.is_sparse:
            return matrix @ vector
        backend = self.problem.costs.backend
        return backend.get(matrix @ backend.put(vector, np.float32)).astype(float)

    def _dense(self, rows: np.ndarray, potential: np.ndarray, epsilon: float) -> tuple[Any, Any]:
        costs, backend = self.problem.costs, self.problem.costs.backend
        matrix = backend.table(len(rows), costs.shape[1])
        shift = backend.put(potential, np.float32)

        def fill(part: slice) -> np.ndarray:
            excess, least = costs.reduced(rows[part], shift)
            excess *= -1 / epsilon
            backend.xp.exp(backend.xp.clip(excess, -30, None, out=excess), out=matrix[part])
            return backend.get(least)

        least = backend.map(fill, blocks(len(rows), costs.budget.block_rows))
        return matrix, np.concatenate([*least], dtype=float)

    def _sparse(self, rows: np.ndarray, potential: np.ndarray, epsilon: float) -> tuple[Any, Any]:
        costs = self.problem.costs
        arcs = costs.near(rows, potential, REACH * epsilon)
        starts, _ = arcs.runs()
        entries = np.exp(arcs.values / -epsilon, dtype=float)
        layout = (entries, arcs.columns, np.append(starts, len(entries)))
        first = arcs.columns[starts]
        least = costs.table[rows, first] - potential[first] - arcs.values[starts]
        return sparse.csr_array(layout, shape=(len(rows), costs.shape[1])), least


def _thinned(problem: Problem, rows: np.ndarray, epsilon: float) -> np.ndarray:
    """Every few rows of each class: while ε is large, the sampling noise is smaller still."""
    targets = len(problem.mass)
    wanted = targets * max(8.0, 0.1 * (problem.spread / epsilon) ** 2)
    wanted = max(1.0, min(max(wanted, 2048), problem.costs.budget.spare / (8 * targets)))
    if len(rows) <= 1.5 * wanted:
        return rows
    grouped = rows[np.argsort(problem.codes[rows], kind="stable")]
    codes = problem.codes[grouped]
    rank = np.arange(len(rows)) - np.searchsorted(codes, codes)
    stride = np.minimum(int(np.ceil(len(rows) / wanted)), (problem.sizes[codes] // 32).clip(1))
    return np.sort(grouped[rank % stride == 0])


def _extrapolate(images: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The mix of the latest iterates whose steps most nearly cancel."""
    changes = np.diff(steps, axis=0)
    gram = changes @ changes.T
    gram += (1e-9 * np.trace(gram) + 1e-30) * np.eye(len(gram))
    return images[-1] - np.linalg.solve(gram, changes @ steps[-1]) @ np.diff(images, axis=0)

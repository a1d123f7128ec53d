"""Source-to-target costs: a float32 table with an error bound, and float64 values on demand."""

from typing import Any, NamedTuple

import numpy as np

from wass.base.arrays import blocks
from wass.base.checks import check_finite, is_finite
from wass.base.progress import progress_bar
from wass.selection.backends import NumpyBackend
from wass.selection.memory import Budget
from wass.selection.ranges import check_range

_EPS32 = float(np.finfo(np.float32).eps)
_TINY32, TINY = float(np.finfo(np.float32).tiny), float(np.finfo(float).tiny)
_BYTES_PER_ARC = 96


class Arcs(NamedTuple):
    """Pairs of a source row and a target column, sorted by row, with a number for each."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def where(self, keep: np.ndarray) -> "Arcs":
        return Arcs(self.rows[keep], self.columns[keep], self.values[keep])

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each row's arcs start, and for each arc the number of its run."""
        starts = self.starts()
        return starts, np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self.rows)))

    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.append(True, self.rows[1:] != self.rows[:-1]))


class Costs:
    """The n × m costs, in multiples of `unit`.

    `table[i, j]` is within `error[i]` of the true cost, apart from its own float32 rounding.
    The table only rules arcs out. Whatever enters a certificate comes from `exact`.
    """

    def __init__(
        self,
        source: np.ndarray,
        target: np.ndarray,
        metric: str,
        backend: NumpyBackend,
        budget: Budget,
    ) -> None:
        self.source, self.backend, self.budget = source, backend, budget
        self.cosine = metric == "cosine"
        self.target = unit_length(target, "target") if self.cosine else target
        self.shape = (len(source), len(target))
        self.width = source.shape[1]
        small = np.can_cast(source.dtype, np.float32) and not self.cosine
        self._dtype = np.float32 if small else np.float64
        # Clipped, or the mean's rounding would leave a large constant column far from zero.
        centre = self.target.mean(axis=0).clip(self.target.min(axis=0), self.target.max(axis=0))
        self._centre = centre.astype(self._dtype)
        self._shrink = self._power_of_two_scale()
        self._as_given = self._dtype == np.float32 and self._is_tame()
        if self._as_given:
            self._centre, self._shrink = np.zeros_like(self._centre), 1.0
        self.unit = 0.5 / self._shrink**2 if self.cosine else 1 / self._shrink
        centred = (self.target - self._centre) * self._shrink
        squares = np.einsum("ij,ij->i", centred, centred)
        self._radius = float(np.sqrt(squares.max()))
        self._factors = {
            precision: (backend.put(-2 * centred.T, precision), backend.put(squares, precision))
            for precision in backend.precisions
        }
        self.table = backend.table(*self.shape)
        self.error = np.empty(len(source))
        self._known_keys, self._known_values = np.array([-1]), np.zeros(1)
        self._last_potential = self._last_minima = np.empty(0)
        parts = blocks(len(source), budget.block_rows)
        done = backend.map(self._fill, parts)
        for _ in progress_bar(
            done, "Distances", len(parts), leave=False, unit="block", delay=3, mininterval=1
        ):
            pass

    def reduced(self, rows: np.ndarray, potential: Any) -> tuple[Any, Any]:
        """On the backend: cost minus potential, and each row's least."""
        block = self.table[self.backend.put(rows)]
        block -= potential
        return block, self.backend.xp.amin(block, 1)

    def row_minima(self, potential: np.ndarray) -> np.ndarray:
        """min_j (D_ij - g_j) for every row, as far as the table knows. The last answer is kept."""
        if np.array_equal(potential, self._last_potential):
            return self._last_minima
        shift = self.backend.put(potential, np.float32)

        def least(part: slice) -> np.ndarray:
            return self.backend.get(self.backend.xp.amin(self.table[part] - shift, 1))

        minima = np.concatenate([*self.backend.map(least, self.parts(self.shape[0]))], dtype=float)
        self._last_potential, self._last_minima = potential, minima
        return minima

    def parts(self, rows: int) -> list[slice]:
        """Blocks for a pass over so many rows of the table."""
        cached = max(16, self.backend.cached_cells // self.shape[1])
        return blocks(rows, min(cached, self.budget.block_rows))

    def doubt(self, rows: Any, minima: np.ndarray, potential: np.ndarray) -> np.ndarray:
        """How far a reduced cost near a row's least may be from the truth."""
        return self.error[rows] + 4 * _EPS32 * (np.abs(minima) + np.abs(potential).max()) + _TINY32

    def near(
        self, rows: np.ndarray, potential: np.ndarray, width: float, certain: bool = False
    ) -> Arcs:
        """Arcs whose reduced cost is within `width` of their row's least, with that excess.

        With `certain`, the net is widened so that rounding cannot hide such an arc.
        """
        backend = self.backend
        shift = backend.put(potential, np.float32)
        found: list[int] = []

        def scan(part: slice) -> Arcs:
            block, least = self.reduced(rows[part], shift)
            reach = np.full(len(least), width * (1 + 8 * _EPS32))
            if certain:
                reach += 2 * self.doubt(rows[part], backend.get(least), potential)
            inside = block <= (least + backend.put(reach, np.float32))[:, None]
            flat = backend.xp.where(inside.reshape(-1))[0]
            found.append(len(flat))
            self.budget.check(_BYTES_PER_ARC * sum(found))
            row, column = np.divmod(backend.get(flat), self.shape[1])
            excess = backend.get(block.reshape(-1)[flat]) - backend.get(least)[row]
            return Arcs(rows[part][row], column, excess)

        parts = list(backend.map(scan, self.parts(len(rows))))
        return Arcs(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def exact(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """True costs of the given arcs, from float64 differences. Each is computed once."""
        keys = rows.astype(np.int64) * self.shape[1] + columns
        seen = self._known_keys[np.searchsorted(self._known_keys, keys, "right") - 1] == keys
        new = np.sort(keys[~seen])
        if len(new):
            values = self.backend.map(lambda part: self._measure(new[part]), blocks(len(new), 512))
            places = np.searchsorted(self._known_keys, new)
            self._known_keys = np.insert(self._known_keys, places, new)
            self._known_values = np.insert(self._known_values, places, np.concatenate([*values]))
        return self._known_values[np.searchsorted(self._known_keys, keys)]

    def _measure(self, keys: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(keys, self.shape[1])
        lengths = np.empty(len(keys))
        for part in self._in_cache(len(keys), 8):
            difference = self.target[columns[part]]
            difference -= self._read(rows[part])
            with np.errstate(over="ignore", under="ignore"):
                found = np.sqrt(difference[:, None] @ difference[:, :, None]).ravel()
            unsafe = (found < 1e-140) | (found > 1e140)  # their squares leave float64's range
            found[unsafe] = np.hypot.reduce(difference[unsafe], axis=1, initial=0)
            lengths[part] = found
        scaled = np.maximum(lengths * self._shrink, TINY * (lengths > 0))  # only a copy is free
        return scaled**2 if self.cosine else scaled

    def _read(self, rows: np.ndarray) -> np.ndarray:
        block = self.source[rows]
        if self.cosine:
            return unit_length(block, "source", rows[0])
        return widen(block) if block.dtype == np.float16 else block

    def _power_of_two_scale(self) -> float:
        """A factor that brings the nearest rows' differences near 1, and rounds nothing."""
        reach = np.abs(self.target - self._centre).max()
        if not self.cosine:
            probe = self.source[:: max(1, len(self.source) // 16)].astype(float)
            reaches = np.sort(np.abs(probe - self._centre).max(axis=1))
            if len(reaches := reaches[(reaches > 0) & np.isfinite(reaches)]):
                reach = max(reach, reaches[0], 1e-20 * reaches[(len(reaches) - 1) // 2])
        limit = 32 if self.cosine else 120 if self._dtype == np.float32 else 1000
        return float(2.0 ** -np.clip(np.frexp(reach)[1], -limit, limit))

    def _is_tame(self) -> bool:
        """Whether the rows are so near the origin and to size 1 that centring would gain little."""
        if not 2**-8 <= self._shrink <= 2**8:
            return False
        radius = np.linalg.norm(self.target - self._centre, axis=1).max()
        return bool(np.linalg.norm(self._centre.astype(float)) <= radius)

    def _fill(self, part: slice) -> None:
        """Fill a block of the table, redoing in float64 the rows that float32 blurs."""
        backend, xp = self.backend, self.backend.xp
        rows = np.arange(part.start, part.stop)
        with np.errstate(over="ignore", invalid="ignore"):
            for precision in backend.precisions:
                centred = backend.put(self._centred(rows, precision), precision)
                out = self.table[part] if precision == np.float32 else None  # saves a copy
                costs, self.error[rows], blurred = self._expand(centred, precision, out)
                if out is None:
                    self.table[backend.put(rows)] = xp.asarray(costs, dtype=xp.float32)
                if not blurred.any():
                    return
                rows = rows[blurred]
        check_finite(self.source[part], "source", part.start)
        if len(huge := rows[~(self.error[rows] < 1e12)]):
            check_range(source=self.source, target=self.target)
            raise ValueError(f"source row {huge[0]} is too far from the target to be measured")

    def _centred(self, rows: np.ndarray, precision: type) -> np.ndarray:
        dtype = np.result_type(self._dtype, precision)
        # Float32 comes first, so its rows are a whole block, which needs no copy to be read.
        run = self.source[rows[0] : rows[-1] + 1] if dtype == np.float32 else None
        if self._as_given and run is not None and run.dtype == dtype:
            return run
        centred = np.empty((len(rows), self.width), dtype)
        for part in self._in_cache(len(rows), centred.itemsize):
            if run is not None and run.dtype == np.float16:
                block = widen(run[part], centred[part])
            else:
                block = self._read(rows[part])
            if self._as_given:
                centred[part] = block  # nothing to do, if it was widened there
                continue
            np.subtract(block, self._centre, centred[part], dtype=centred.dtype)
            centred[part] *= self._shrink
        return centred

    def _in_cache(self, rows: int, itemsize: int) -> list[slice]:
        """Runs of rows that stay in the CPU's cache. Shorter ones make threads wait for the GIL."""
        return blocks(rows, max(16, min(2**20 // itemsize // self.width, self.budget.block_rows)))

    def _expand(
        self, centred: Any, precision: type, out: Any
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """Costs by the expanded square, each row's error bound, and the rows where it is poor."""
        backend, xp = self.backend, self.backend.xp
        target, target_squares = self._factors[precision]
        own_squares = xp.einsum("ij,ij->i", centred, centred)
        squares = xp.matmul(centred, target, out=out)
        squares += target_squares
        squares += own_squares[:, None]
        least = backend.get(xp.amin(squares, 1)).astype(float).clip(0)
        if not least.all():
            xp.clip(squares, 0, None, out=squares)
        # Higham's bound on a sum of `width` products, whatever the order of summation.
        number = np.finfo(precision)
        growth = (self.width + 8) * float(number.eps) / 2
        reach = np.sqrt(backend.get(own_squares).astype(float)) + self._radius
        error = growth / max(1 - 2 * growth, 1e-9) * reach**2 + self.width * float(number.tiny)
        blurred = ~(error < 0.01 * least) | (least > 1e60)  # or too large for the table
        if not self.cosine:
            xp.sqrt(squares, out=squares)
            # |√a - √b| is |a - b| / (√a + √b), and at most √|a - b|.
            error /= np.sqrt(np.maximum(least, error)) + np.sqrt((least - error).clip(0))
        return squares, error, blurred


def unit_length(block: np.ndarray, name: str, first_row: int = 0) -> np.ndarray:
    """Rows scaled to length 1, in float64. The cosine cost is half their squared distance."""
    rows = block.astype(float)
    largest = np.abs(rows).max(axis=1, keepdims=True)
    check_finite(largest, name, first_row)
    if not largest.all():
        row = first_row + largest.argmin()
        raise ValueError(f"{name} row {row} is all zeros, so it has no cosine distance")
    rows /= largest
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def widen(block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """float16 to float32 by moving bits, several times faster than NumPy's own cast."""
    if not is_finite(block):
        return block.astype(np.float32)
    bits = (np.empty(block.shape, np.float32) if out is None else out).view(np.int32)
    bits[:] = block.view(np.int16)
    bits <<= 13
    bits &= np.int32(-0x70000001)
    wide = bits.view(np.float32)
    wide *= np.float32(2.0**112)
    return wide

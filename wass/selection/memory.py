"""The memory limit of a selection, and how it is shared out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

DEFAULT_LIMIT = "4GiB"
_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_BYTES_PER_ROW = 96  # labels, error bounds, row minima and the plan


class MemoryLimitError(ValueError):
    """A problem that cannot be solved within `memory_limit`."""


def parse_size(size: int | float | str) -> int:
    """Bytes, from a number or from text such as "500MB" or "4 GiB"."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) *([kmgt]?)(i?)b?", str(size).strip().lower())
    if match is None or float(match[1]) == 0:
        raise ValueError(f"memory_limit must be bytes or a size such as '4GiB', got {size!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS[match[2]])


def show_size(size: float) -> str:
    power = min(int(max(size, 1)).bit_length() // 10, 4)
    return f"{size / 1024**power:.3g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


class Budget:
    """The table of distances comes first; blocks in flight and lists of arcs share the rest."""

    def __init__(self, limit: int, rows: int, targets: int, width: int, threads: int) -> None:
        self.limit = limit
        self._shape = f"{rows:,} source rows by {targets:,} target rows"
        self._fixed = rows * (4 * targets + _BYTES_PER_ROW) + 32 * targets * width
        row_in_flight = threads * 24 * (width + targets)
        self.check(16 * row_in_flight)
        self.spare = limit - self._fixed
        self.block_rows = min(self.spare // row_in_flight, 1024)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """The system may allow less than `limit`, as under ulimit or a job scheduler."""
        try:
            yield
        except MemoryError as error:
            raise MemoryLimitError(
                f"selecting among {self._shape} needs over {show_size(self._fixed)}, and the "
                "memory ran out. Run it where there is more, or use fewer target rows or fewer "
                "source rows in each class"
            ) from error

    def check(self, extra: float) -> None:
        """Refuse if `extra` bytes do not fit beside the table."""
        if self._fixed + extra > self.limit:
            raise MemoryLimitError(
                f"selecting among {self._shape} needs at least {show_size(self._fixed + extra)}, "
                f"past the memory limit of {show_size(self.limit)}. Raise memory_limit "
                "(--memory-limit), or use fewer target rows or fewer source rows in each class"
            )

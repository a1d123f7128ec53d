"""A pile that is embedded in stages, so that labelling can start on a sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

import numpy as np

from wass.base.features import Features

_CHUNK = 64  # images between two looks at the clock
_FIRST_SECONDS = 4  # of embedding, before the first picture is chosen
_GROWTH = 2  # so that preparing all the stages takes about twice as long as the last


class Stage(NamedTuple):
    """The pictures that have features so far, in the pile's order."""

    numbers: np.ndarray
    features: Features
    source: Features | None
    is_whole: bool


@dataclass
class Stages:
    """Iterate over it for ever larger stages. Other threads may read `done` and `task`.

    Args:
        size: How many pictures the pile has.
        embed: Gives the numbers and features of the readable ones among some pictures.
        read_source: Gives the source's features, for the whole pile's.
        is_ready: Whether `embed` only looks the features up, so that one stage will do.
    """

    size: int
    embed: Callable[[np.ndarray], tuple[np.ndarray, Features | None]]
    read_source: Callable[[Features], Features] | None = None
    is_ready: bool = False
    done: int = 0
    task: str = "Reading the pictures"
    stopped: bool = False

    def run(self, first: list[int], seed: int) -> Iterator[Stage]:
        """The pictures `first` have labels, so every stage has them. The others come at random."""
        rest = np.random.default_rng(seed).permutation(np.setdiff1d(np.arange(self.size), first))
        order = np.r_[np.array(first, int), rest]
        step = self.size if self.is_ready else _CHUNK
        numbers, parts = np.empty(0, int), list[Features]()
        due, least = monotonic() + _FIRST_SECONDS, len(first) + _CHUNK
        for start in range(0, self.size, step):
            if self.stopped:
                return
            if len(numbers) >= least and monotonic() >= due:
                numbers, parts = _in_order(numbers, parts)
                yield Stage(numbers, parts[0], None, is_whole=False)
                least = _GROWTH * len(numbers)
            readable, features = self.embed(order[start : start + step])
            if features is not None:
                numbers, parts = np.r_[numbers, readable], [*parts, features]
            self.done = min(start + step, self.size)
        if not parts:
            raise ValueError(f"none of the pile's {self.size:,} images could be read")
        self.task = "Comparing the pictures"
        numbers, parts = _in_order(numbers, parts)
        if self.read_source:
            yield Stage(numbers, parts[0], None, is_whole=False)
            self.task = "Reading the source"
        source = self.read_source(parts[0]) if self.read_source else None
        yield Stage(numbers, parts[0], source, is_whole=True)


def _in_order(numbers: np.ndarray, parts: list[Features]) -> tuple[np.ndarray, list[Features]]:
    order = np.argsort(numbers)
    return numbers[order], [Features.join(parts)[order]]

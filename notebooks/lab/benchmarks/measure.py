"""Time and peak memory of a call."""

import ctypes
import platform
import threading
import tracemalloc
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

import psutil


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result, and the least wall-clock time in seconds."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return result, min(times)


def timed_in_turn(
    calls: Mapping[str, Callable[[], Any]], rounds: int
) -> dict[str, tuple[Any, float]]:
    """`timed` for each call. They take turns, so that a slow spell of the machine favours none."""
    runs = [{name: timed(call) for name, call in calls.items()} for _ in range(rounds)]
    return {name: (runs[0][name][0], min(run[name][1] for run in runs)) for name in calls}


def measured(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, dict[str, float]]:
    """The result, with `seconds` and the peak `mebibytes` beyond the inputs and mapped files.

    Sampling resident memory misses brief peaks, and Python's tracing misses compiled solvers,
    so the larger is reported. Tracing slows a call, so it is left to an extra, untimed repeat;
    slow calls, which run once, go without it.
    """
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(private_bytes())

    trim_heap()  # or a call would reuse its forerunner's heap unseen
    readings, watcher = [private_bytes()], threading.Thread(target=watch)
    watcher.start()
    try:
        traced = traced_peak(call) if repeats > 1 else 0
        result, seconds = timed(call, max(1, repeats - 1))
    finally:
        done.set()
        watcher.join()
    peak = max(max(readings) - readings[0], traced)
    return result, {"seconds": seconds, "mebibytes": peak / 2**20}


def private_bytes() -> int:
    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def trim_heap() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def traced_peak(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

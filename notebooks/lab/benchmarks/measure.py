"""Time and peak memory of a call."""

import ctypes
import platform
import threading
import time
import tracemalloc
from collections.abc import Callable, Mapping
from typing import Any

import psutil


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """The result, and the least wall-clock time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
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
    process, done = psutil.Process(), threading.Event()

    def private() -> int:
        memory = process.memory_info()
        return memory.rss - getattr(memory, "shared", 0)

    def watch() -> None:
        while not done.wait(0.02):
            readings.append(private())

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # or a call would reuse its forerunner's heap unseen
    readings, traced = [private()], 0
    threading.Thread(target=watch, daemon=True).start()
    try:
        if repeats > 1:
            tracemalloc.start()
            call()
            traced = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        result, seconds = timed(call, max(1, repeats - 1))
    finally:
        done.set()
    peak = max(max(readings) - readings[0], traced)
    return result, {"seconds": seconds, "mebibytes": peak / 2**20}

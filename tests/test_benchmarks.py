"""The measuring tools. No test here looks at a time."""

import gc
import platform
import time

import numpy as np
import pytest

from notebooks.lab.benchmarks.measure import measured, timed_in_turn


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heap can be trimmed")
def test_peak_memory_counts_a_heap_that_an_earlier_call_left():
    def fill():
        # Small pieces come from the heap, and keeping a few stops it from shrinking.
        pieces = [np.ones(2**13) for _ in range(1600)]
        time.sleep(0.3)
        return pieces[::100], pieces[-1]

    gc.collect()  # or other tests' garbage may be freed during the measurement
    first, second = measured(fill), measured(fill)
    assert first[1]["mebibytes"] > 80 and second[1]["mebibytes"] > 80  # of 100


def test_timed_calls_take_turns():
    order = []
    calls = {name: lambda name=name: order.append(name) or name.upper() for name in "ab"}
    runs = timed_in_turn(calls, 3)
    assert order == [*"ababab"]
    assert {name: result for name, (result, _) in runs.items()} == {"a": "A", "b": "B"}

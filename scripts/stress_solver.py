"""Audit `wass.select` on many small problems with extreme cells, and count how each kind ends.

    python -m scripts.stress_solver FIRST_SEED COUNT [--torch]

Set OPENBLAS_CORETYPE and OPENBLAS_NUM_THREADS to try other kernels and thread counts.
"""

import sys
from collections import Counter

from tests.selection.extremes import extreme_problem, outcome
from wass.selection import backends, solve

if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    if "--torch" in sys.argv:
        from wass.base.devices import pick_device

        solve.pick_backend = lambda _: backends.TorchBackend(pick_device())
    counts = Counter()
    for seed in range(first, first + count):
        problem, options, kind = extreme_problem(seed)
        try:
            ending = outcome(problem, options)
        except Exception as error:
            ending = "WRONG"
            print(f"seed {seed}: {error!r:.200}")
        if ending in ("unconverged", "WRONG"):
            print(f"seed {seed}: {ending}, {kind}, {options}")
        counts[ending] += 1
    print(dict(counts))
    sys.exit(counts["WRONG"] > 0)

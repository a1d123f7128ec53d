"""The timings that `make bench` and `scripts/bench_gpu.py` share."""

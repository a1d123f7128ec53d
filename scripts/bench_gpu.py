"""Do all that needs a GPU within ten minutes, with no network and no data sets, and record it.

    python -m scripts.bench_gpu [DEVICE] [--out FOLDER]

With the device `cpu` it rehearses the same steps at tiny sizes, and may download ResNet-18's
weights. See book/solver.md.
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import psutil
import torch

ROOT = Path(__file__).resolve().parents[1]
SMALL_MODEL = "resnet18.a1_in1k"  # the only weights that any step needs


def steps(rehearsal: bool, out: Path, work: str) -> dict[str, tuple[int, list[str]]]:
    """Each step's limit in seconds, and its arguments to Python. The limits add up to 580."""
    run = ["-m", "wass", "run", "--workers", "1", "--out", str(out), "--work", work]
    grid = f"notebooks/runs/grids/{'canary' if rehearsal else 'sample'}.yml"
    solver = ["notebooks/benchmarks/grids/optional/bench_gpu.yml"]
    training = ["notebooks/benchmarks/grids/bench_training.yml"]
    profile = ["--profile", "demo" if rehearsal else "cpu"]
    again = ["-m", "scripts.bench_gpu", "cpu" if rehearsal else "cuda", "--out", str(out)]
    return {
        # test_device_paths.py only pretends to have GPUs, and `make test` covers it.
        "tests": (130, ["-m", "pytest", "-q", "-k", "cuda and not test_device_paths"]),
        "grid": (120, [*run, grid]),
        "solver": (190, [*run, *solver, *profile]),
        "training": (70, [*run, *training, *profile]),
        "embedding": (70, [*again, "--embedding-only"]),
    }


def attempt(arguments: list[str], limit: float | None, log: Path) -> dict[str, object]:
    """A step that fails or overruns is recorded, and leaves the others their time."""
    start = perf_counter()
    with log.open("w") as file:
        step = psutil.Popen([sys.executable, *arguments], cwd=ROOT, stdout=file, stderr=file)
        try:
            outcome = "failed" if step.wait(limit) else "passed"
        except psutil.TimeoutExpired:
            for process in [step, *step.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            outcome = "out of time"
    return {"outcome": outcome, "seconds": round(perf_counter() - start, 1)}


def time_embedding(device: str, out: Path) -> None:
    import timm

    from notebooks.lab.benchmarks.networks import compare_embedding
    from wass.app.embedding.backbone import Backbone
    from wass.base.backbone_spec import DEFAULT_MODEL, DEFAULT_SIZE
    from wass.data.datasets import SAMPLE, load_dataset
    from wass.experiments.results import write_table

    count, size, rounds = (4, 32, 1) if device == "cpu" else (2000, DEFAULT_SIZE, 2)
    pictures, rows = load_dataset(SAMPLE).pictures[:count], []
    with tempfile.TemporaryDirectory() as folder:
        # Random weights take as long as the real ones, and spare a machine with no network 180 MB.
        untrained = Path(folder, "untrained.pth")
        torch.save(timm.create_model(DEFAULT_MODEL).state_dict(), untrained)
        for model, weights in {SMALL_MODEL: None, DEFAULT_MODEL: untrained}.items():
            backbone = Backbone.pretrained(model, size, device, weights)
            about = {"model": model, "size": size, "is_pretrained": weights is None}
            rows += [row | about for row in compare_embedding(backbone, pictures, rounds)]
    print(write_table(rows, out, "embedding"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", nargs="?", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--out", type=Path, help="default: book/results/gpu, or …/rehearsal")
    parser.add_argument("--embedding-only", action="store_true", help="take just the last step")
    options = parser.parse_args()
    rehearsal = options.device == "cpu"
    if not rehearsal and not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU; to rehearse without one, give the device cpu")
    out = (options.out or ROOT / "book/results" / ("rehearsal" if rehearsal else "gpu")).resolve()
    out.mkdir(parents=True, exist_ok=True)
    if options.embedding_only:
        time_embedding(options.device, out)
        return 0

    os.environ.update({"CUDA_VISIBLE_DEVICES": ""} if rehearsal else {"HF_HUB_OFFLINE": "1"})
    device = "cpu (a rehearsal)" if rehearsal else torch.cuda.get_device_name()
    done = {}
    # In an empty cache, so that the device computes every feature and row.
    with tempfile.TemporaryDirectory() as work:
        os.environ["WASS_CACHE"] = work
        for name, (limit, arguments) in steps(rehearsal, out, work).items():
            log = out / f"{name}.log"
            done[name] = attempt(arguments, None if rehearsal else limit, log)
            print(
                "{}: {outcome} after {seconds} s; see {}".format(name, log, **done[name]),
                flush=True,
            )
            record = {"device": device, "torch": torch.__version__, "steps": done}
            (out / "steps.json").write_text(json.dumps(record, indent=1) + "\n")
    return any(step["outcome"] != "passed" for step in done.values())


if __name__ == "__main__":
    sys.exit(main())

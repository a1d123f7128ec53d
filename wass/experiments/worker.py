"""What a dask worker does with one run."""

import errno
import json
import os
import platform
import shutil
import subprocess
import uuid
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jupytext
import papermill
from dask.system import CPU_COUNT
from distributed import get_client, get_worker
from filelock import FileLock

from wass.experiments.results import ORIGIN

_LIBRARIES = ("wass", "numpy", "scipy", "torch", "timm", "scikit-learn", "pot")


def execute(
    notebook: str, parameters: dict[str, Any], folder: Path, destination: Path, commit: str
) -> None:
    """Run a notebook in `folder`. `destination` appears, complete, only if it succeeds.

    A killed kernel still leaves a notebook that looks finished, so only the rename is proof.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(destination.with_name(f".{destination.name}.lock")):
        if destination.exists():  # another runner got there first
            return
        if (features := parameters.get("features")) and not Path(features).exists():
            raise FileNotFoundError(errno.ENOENT, "--work must be a shared folder", features)
        gpu = _claim_share()
        failed = destination.with_name(f"{destination.name}.failed")
        # A name of its own, since the kernel of a killed attempt may still be writing.
        scratch = destination.with_name(f".{destination.name}.{uuid.uuid4().hex}")
        for stale in (failed, *destination.parent.glob(f".{destination.name}.*/")):
            shutil.rmtree(stale, ignore_errors=True)
        scratch.mkdir()
        try:
            _run_notebook(notebook, parameters | {"output": str(scratch)}, folder, scratch)
            (scratch / ORIGIN).write_text(json.dumps(_origin(commit, gpu)), encoding="utf-8")
            for path in filter(Path.is_file, scratch.iterdir()):
                with path.open("rb+") as written:
                    os.fsync(written.fileno())
        except BaseException:
            scratch.rename(failed)
            raise
        scratch.rename(destination)


def _run_notebook(notebook: str, parameters: dict[str, Any], folder: Path, scratch: Path) -> None:
    try:
        papermill.execute_notebook(
            jupytext.reads(notebook, "py:percent"),
            str(scratch / "notebook.ipynb"),
            parameters,
            kernel_name="python3",
            language="python",
            cwd=str(folder),
            progress_bar=False,
            request_save_on_cell_execute=False,
            extra_arguments=["--log-level=ERROR", "--HistoryManager.enabled=False"],
        )
    except papermill.PapermillExecutionError as error:
        raise RuntimeError(f"{error.ename}: {error.evalue}") from None
    if not (scratch / "rows.csv").exists():
        raise RuntimeError("the notebook wrote no rows.csv into its `output` folder")


def share(position: int, peers: int, cores: int, gpus: list[str]) -> dict[str, str]:
    """The environment that gives one of a machine's workers its threads and its GPU."""
    threads = str(max(1, cores // peers))
    variables = dict.fromkeys(
        ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads
    )
    # Threads that spin while they wait slow a run twentyfold once anything else needs a core.
    if peers > 1:
        variables["OMP_WAIT_POLICY"] = os.environ.get("OMP_WAIT_POLICY", "PASSIVE")
    return variables | ({"CUDA_VISIBLE_DEVICES": gpus[position % len(gpus)]} if gpus else {})


def _claim_share() -> bool:
    """Set the environment that the kernel inherits, and say whether it has a GPU."""
    worker = get_worker()
    if worker.state.nthreads > 1:
        raise RuntimeError("papermill needs a process to itself; start workers with --nthreads 1")
    workers = get_client().scheduler_info(n_workers=-1)["workers"]
    peers = sorted(
        a for a, info in workers.items() if info["host"] == workers[worker.address]["host"]
    )
    if "SLURM_JOB_ID" in os.environ:  # the job has its cores and GPUs to itself
        peers = [worker.address]
    gpus = os.environ.setdefault("WASS_GPUS", ",".join(visible_gpus()))
    variables = share(
        peers.index(worker.address), len(peers), CPU_COUNT, gpus.split(",") * bool(gpus)
    )
    os.environ.update(variables)
    # Dask sets this for its own workers. In a kernel it would have every array's pages mapped anew.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    return bool(gpus)


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    return _ask_gpus("uuid")


def _ask_gpus(what: str) -> list[str]:
    if shutil.which("nvidia-smi") is None:
        return []
    command = ["nvidia-smi", f"--query-gpu={what}", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True)
    return answer.stdout.splitlines() if answer.returncode == 0 else []


def _origin(commit: str, gpu: bool) -> dict[str, Any]:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    hardware = f"{names[0] if names else platform.machine()}, {CPU_COUNT} cores"
    hardware += f", {os.environ['OMP_NUM_THREADS']} for each run"
    hardware += "".join(f", {name}" for name in _ask_gpus("name")[:1]) if gpu else ", no GPU"
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    return {"commit": commit, "hardware": hardware, "versions": versions}

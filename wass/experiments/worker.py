"""What a dask worker does with one run."""

import errno
import json
import os
import platform
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from dask.system import CPU_COUNT
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from wass.app.cluster import THREAD_COUNTS, find_share, stop_spinning
from wass.experiments.digests import LIBRARIES
from wass.experiments.memory import RUN
from wass.experiments.results import is_finished, locked, write_receipt

# Another process can take a kernel's ports before the kernel binds them. It then never starts.
_STARTS = 3
_NOT_STARTED = ("Kernel died before replying", "Kernel didn't respond")


@dataclass(frozen=True)
class Job:
    """All that a worker needs. `files` are the parameters that name prepared data."""

    notebook: nbformat.NotebookNode
    parameters: dict[str, Any]
    files: dict[str, str]
    folder: Path
    project: Path | None
    destination: Path
    remembered: Path
    commit: str
    rerun: bool
    most_threads: int | None
    wait: float  # minutes, for another runner that has the same run


class Outcome(NamedTuple):
    recalled: int = 0  # remembered rows
    has_unusable_gpu: bool = False


class _OwnKernel(AsyncKernelManager):
    """This interpreter's, although the user may have registered another under the same name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def execute(job: Job) -> Outcome:
    """Run a notebook in its folder.

    The destination appears, complete, only on success. A killed kernel still leaves a notebook that
    looks finished, so only the rename is proof.
    """
    destination = job.destination
    destination.parent.mkdir(parents=True, exist_ok=True)
    with locked(destination.with_name(f".{destination.name}.lock"), job.wait):
        if is_finished(destination):  # another runner got there first
            return Outcome()
        for file in job.files.values():
            if not Path(file).exists():
                raise FileNotFoundError(errno.ENOENT, "--work must be a shared folder", file)
        listed = _claim_share(job.most_threads)
        gpu = _gpu_name(listed) if listed else ""
        origin = _origin(job.commit, gpu)
        failed = destination.with_name(f"{destination.name}.failed")
        # A name of its own, since the kernel of a killed attempt may still be writing.
        scratch = destination.with_name(f".{destination.name}.{uuid.uuid4().hex}")
        for stale in (destination, failed, *destination.parent.glob(f".{destination.name}.*/")):
            shutil.rmtree(stale, ignore_errors=True)
        scratch.mkdir()
        (reused := scratch / "reused.jsonl").touch()
        run = {"parameters": job.parameters, "remembered": job.remembered, "rerun": job.rerun}
        os.environ[RUN] = json.dumps(run | {"origin": origin, "reused": reused}, default=str)
        try:
            _run_notebook(job, scratch)
            earlier = reused.read_text().splitlines()
            reused.unlink()
            write_receipt(scratch, [*map(json.loads, dict.fromkeys(earlier)), origin])
            for path in filter(Path.is_file, scratch.iterdir()):
                with path.open("rb+") as written:
                    os.fsync(written.fileno())
        except BaseException:
            scratch.rename(failed)
            raise
        scratch.rename(destination)
        return Outcome(len(earlier), has_unusable_gpu=bool(listed) and not gpu)


def _run_notebook(job: Job, scratch: Path) -> None:
    kernel = {"kernel_name": "python3", "language": "python"}
    parameters = job.parameters | job.files | {"output": str(scratch)}
    # Injected beforehand, since execute_notebook warns of parameters that it merely failed to read.
    notebook = parameterize_notebook(load_notebook_node(job.notebook), parameters, **kernel)
    # Last on the path, so that a project's copy of a package never hides the installed one.
    reach = f"--IPKernelApp.exec_lines=__import__('sys').path.append({str(job.project)!r})"
    quiet = ["--log-level=ERROR", "--HistoryManager.enabled=False"]
    for start in range(1, _STARTS + 1):
        try:
            papermill.execute_notebook(
                notebook,
                str(scratch / "notebook.ipynb"),
                cwd=str(job.folder),
                progress_bar=False,
                request_save_on_cell_execute=False,
                extra_arguments=[*quiet, reach] if job.project else quiet,
                kernel_manager_class=_OwnKernel,
                **kernel,
            )
            return
        except papermill.PapermillExecutionError as error:
            raise RuntimeError(f"{error.ename}: {error.evalue}") from None
        except RuntimeError as error:
            if start == _STARTS or not str(error).startswith(_NOT_STARTED):
                raise


def _claim_share(most_threads: int | None) -> str | None:
    """Set the environment that the kernel inherits, and return its GPU, if one is listed."""
    share = find_share(most_threads)
    os.environ.update(dict.fromkeys(THREAD_COUNTS, str(share.threads)))
    stop_spinning()
    # Dask sets this for its own workers. In a kernel it would have every array's pages mapped anew.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    if not share.gpus:
        return None
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu = share.gpus[share.turn % len(share.gpus)]
    return gpu


@cache
def _gpu_name(gpu: str) -> str:
    """Empty if torch cannot use it. Asked in another process, so that this one holds none of it."""
    ask = [sys.executable, "-c", "from wass.base.devices import gpu_name; print(gpu_name())"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": gpu}
    return subprocess.run(ask, env=environment, capture_output=True, text=True).stdout.strip()


def _origin(commit: str, gpu: str) -> dict[str, Any]:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    cores = "1 core" if CPU_COUNT == 1 else f"{CPU_COUNT} cores"
    hardware = f"{names[0] if names else platform.machine()}, {cores}"
    hardware += f", {os.environ['OMP_NUM_THREADS']} for each run"
    hardware += f", {gpu or 'no GPU'}"
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return {"commit": commit, "hardware": hardware, "versions": versions}

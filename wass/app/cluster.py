"""Dask workers, for `wass run` and `wass embed`: reaching them, and sharing out a machine."""

import logging
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import dask
import psutil
from dask.system import CPU_COUNT
from distributed import Client, Future, LocalCluster, get_client, get_worker

ADVICE = "Finished work is kept, and the same command does the rest"
THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Threads that spin while they wait slow a run twentyfold once anything else needs a core.
# OpenBLAS spins for 2 to the power of its timeout cycles, and takes no less than 4.
NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}


class Share(NamedTuple):
    """A worker's part of its machine: threads, and which of the GPUs that it was given."""

    threads: int
    gpus: list[str]
    turn: int  # its place among the workers that were given the same GPUs


def as_finished(
    client: Client, futures: list[Future], wait: float, say: Callable[[str], None]
) -> Iterator[Future]:
    """dask's `as_completed` would wait for ever once a queue has ended the last worker's job."""
    alone_since = None
    while futures:
        time.sleep(0.2)
        try:
            workers = client.nthreads()
        except Exception as error:  # dask has several words for a closed connection
            raise ConnectionError(f"the dask scheduler has gone. {ADVICE}") from error
        for future in filter(Future.done, futures.copy()):
            futures.remove(future)
            yield future
        if workers or not futures:
            alone_since = None
        elif alone_since is None:
            alone_since = time.monotonic()
            say(f"The scheduler has no workers; waiting up to {wait:g} minutes for one (--wait).")
        elif time.monotonic() - alone_since > 60 * wait:
            raise TimeoutError(
                f"no worker came in {wait:g} minutes: their jobs may be queued, or past their "
                f"walltime. {ADVICE}"
            )


@contextmanager
def connect(scheduler: str | None, workers: int | None, tasks: int) -> Iterator[Client]:
    """To `scheduler`, or else to workers that start here: by default, one a GPU or core."""
    with ExitStack() as stack:
        settings = {
            # Profiling would take a twentieth of each core, to watch a process that waits.
            "distributed.worker.profile.enabled": False,
            "distributed.admin.tick.interval": "1s",
            # On a busy machine a killed worker takes longer than dask's 15 seconds to return.
            "distributed.deploy.lost-worker-timeout": "10 minutes",
            # Dask would set one thread here too, which would later pass for the user's limit.
            "distributed.nanny.pre-spawn-environ": NO_SPINNING,
        }
        stack.enter_context(dask.config.set(settings))
        cluster = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=min(tasks, workers or len(visible_gpus()) or core_count()),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        )
        yield stack.enter_context(Client(cluster))


def stop_spinning() -> None:
    """For libraries that are yet to be loaded, here or in a child. The user's own choice stays."""
    for name, value in NO_SPINNING.items():
        os.environ.setdefault(name, value)


def thread_limit() -> int | None:
    """The user's. Ask in the command: dask gives its workers a limit of 1 that nobody chose."""
    counts = (os.environ.get(name, "").partition(",")[0] for name in THREAD_COUNTS)
    return min((int(count) for count in counts if count.isdecimal() and int(count)), default=None)


def find_share(most_threads: int | None) -> Share:
    """In a task. Workers of a machine that were given the same cores, or GPUs, must share them."""
    worker = get_worker()
    if worker.state.nthreads > 1:
        raise ValueError("a task needs a process to itself; start workers with --nthreads 1")
    workers = get_client().scheduler_info(n_workers=-1)["workers"]
    host = [a for a, info in workers.items() if info["host"] == workers[worker.address]["host"]]
    given = get_client().run(_allocation, workers=host, on_error="ignore")
    given[worker.address] = own = _allocation()
    job = {address: theirs for address, theirs in given.items() if theirs["job"] == own["job"]}
    same_cores = [address for address in job if job[address]["cores"] == own["cores"]]
    same_gpus = sorted(address for address in job if job[address]["gpus"] == own["gpus"])
    threads = max(1, core_count() // len(same_cores))
    gpus = own["gpus"].split(",") if own["gpus"] else []
    return Share(min(threads, most_threads or threads), gpus, same_gpus.index(worker.address))


def _allocation() -> dict[str, str]:
    if "WASS_GPUS" not in os.environ:  # noted once, since a share narrows CUDA_VISIBLE_DEVICES
        os.environ["WASS_GPUS"] = ",".join(visible_gpus())
    cores: Any = getattr(psutil.Process(), "cpu_affinity", list)()  # macOS has none
    job = os.environ.get("SLURM_JOB_ID", "")
    return {"job": job, "gpus": os.environ["WASS_GPUS"], "cores": str(cores)}


def core_count() -> int:
    return min(CPU_COUNT, int(os.environ.get("SLURM_CPUS_ON_NODE", CPU_COUNT)))


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    if shutil.which("nvidia-smi") is None:
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True)
    return answer.stdout.splitlines() if answer.returncode == 0 else []

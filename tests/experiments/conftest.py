import os
import subprocess
import sys
from unittest import mock

import dask
import pytest
from distributed import Client

from tests.experiments.in_process import local_cluster, run_notebook
from wass.experiments import worker

# Left to its defaults, each idle process spends its time measuring itself.
IDLE = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}


def pytest_addoption(parser):
    parser.addoption("--remake", action="store_true", help="write the canary rows anew")


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory, private_folders):
    """A scheduler and two worker processes, started apart from `wass run`, on loopback."""
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    roles = ["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"]
    idle = {"DASK_" + key.upper().replace(".", "__"): str(value) for key, value in IDLE.items()}
    options = {"env": os.environ | idle, "stderr": subprocess.DEVNULL}
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *role, *common], **options)
        for role in roles
    ]
    try:
        with Client(scheduler_file=str(file), set_as_default=False, timeout=180) as client:
            client.wait_for_workers(2, timeout=180)
            yield client.scheduler.address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


@pytest.fixture
def scheduler_here(monkeypatch):
    """Its worker runs notebooks in this process, where torch and the rest are imported already."""
    monkeypatch.setattr(worker, "_run_notebook", run_notebook)
    monkeypatch.setattr(worker, "_claim_share", lambda _: None)
    environment = mock.patch.dict(os.environ, OMP_NUM_THREADS="1")  # a run adds to it
    with (
        environment,
        dask.config.set(IDLE),
        local_cluster(1, processes=False) as cluster,
    ):
        yield cluster.scheduler_address

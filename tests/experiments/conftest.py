import subprocess
import sys

import pytest
from distributed import Client


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory, private_folders):
    """A scheduler and two worker processes, started apart from `wass run`, on loopback."""
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    roles = ["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *role, *common], stderr=subprocess.DEVNULL)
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

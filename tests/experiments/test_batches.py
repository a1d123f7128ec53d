"""`wass run` on real dask workers and real kernels, with a notebook that misbehaves on request."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import dask
import filelock
import jupytext
import pandas as pd
import pytest
import yaml
from distributed import Client

import wass.app.cluster
from tests.experiments.in_process import local_cluster
from wass.experiments import worker
from wass.experiments.results import read_table

ROOT = Path(__file__).parents[2]
NOTEBOOK = """
# %% tags=["parameters"]
fault = "none"
output = "."

# %%
import os, pathlib, signal, time
with open("log", "a") as log:
    print(fault, file=log)
armed = pathlib.Path("armed").exists()
pathlib.Path(output, "rows.csv").write_text("fault\\nhalf-written")
if armed and fault == "kernel":
    os.kill(os.getpid(), signal.SIGKILL)
if armed and fault == "worker" and not pathlib.Path("killed").exists():
    pathlib.Path("killed").touch()
    os.kill(os.getppid(), signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGKILL)
if armed and fault == "disk":
    raise OSError(28, "No space left on device")
while fault == "slow" and pathlib.Path("armed").exists():
    time.sleep(0.1)
pathlib.Path(output, "rows.csv").write_text("fault\\n" + fault)
"""


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def log():
    return sorted(Path("log").read_text().split()) if Path("log").exists() else []


@pytest.fixture
def grid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("note.py").write_text(NOTEBOOK)

    def write(*faults, **content):
        content = content or {"notebook": "note.py", "each": {"fault": list(faults)}}
        Path("grid.yml").write_text(yaml.safe_dump(content))
        return ["run", "grid.yml", "--out", "out", "--work", "work"]

    return write


def test_failures_are_named_and_the_same_command_finishes_the_rest(grid, command, scheduler):
    arguments = [*grid("kernel", "disk", "worker", "none"), "--scheduler", scheduler]
    Path("armed").touch()
    status, _, error = command(*arguments)
    assert status == 1 and not Path("out").exists()
    assert "grid: kernel failed" in error and "grid: disk failed: OSError" in error
    assert log() == ["disk", "kernel", "none", "worker", "worker"]
    Path("armed").unlink()
    assert command(*arguments)[0] == 0
    assert log() == ["disk", "disk", "kernel", "kernel", "none", "worker", "worker"]
    assert read_table(Path("out"), "grid")["fault"].tolist() == ["kernel", "disk", "worker", "none"]
    assert len(list(Path("work").rglob("notebook.ipynb"))) == 4


def test_a_killed_worker_that_is_slow_to_return_is_waited_for():
    impatient = dask.config.set({"distributed.deploy.lost-worker-timeout": "0s"})
    with impatient, wass.app.cluster.connect(None, workers=1, tasks=1) as client:
        killed = client.submit(os.getpid, pure=False).result()
        os.kill(killed, signal.SIGKILL)
        assert client.submit(os.getpid, pure=False).result(timeout=120) != killed


def test_a_killed_runner_loses_no_finished_run(grid, command, scheduler):
    arguments = grid("none", "slow")
    Path("armed").touch()
    runner = subprocess.Popen([sys.executable, "-m", "wass", *arguments, "--workers", "1"])
    wait_for(lambda: "slow" in log())
    finished = log().count("none")
    runner.kill()
    runner.wait()
    Path("armed").unlink()
    assert command(*arguments, "--scheduler", scheduler)[0] == 0
    assert finished == log().count("none") == 1
    assert read_table(Path("out"), "grid")["fault"].tolist() == ["none", "slow"]


def test_two_runners_at_once_run_nothing_twice(grid, scheduler):
    line = [sys.executable, "-m", "wass", *grid("a", "b", "c"), "--scheduler", scheduler]
    runners = [subprocess.Popen(line) for _ in range(2)]
    assert [runner.wait() for runner in runners] == [0, 0]
    assert log() == read_table(Path("out"), "grid")["fault"].tolist() == ["a", "b", "c"]


def test_a_full_disk_leaves_earlier_results_whole(grid, command, scheduler, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    command(*grid("a"), "--scheduler", scheduler)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        status, _, error = command(*grid("a", "b"), "--scheduler", scheduler)
    assert status == 2 and "No space" in error and len(read_table(Path("out"), "grid")) == 1
    assert command(*grid("a", "b"))[0] == 0 and log() == ["a", "b"]
    assert command(*grid("b", "c"), "--dry-run")[1] == "finished  grid: b\nto run    grid: c\n"
    Path("out/grid.csv").write_text("fault\na\n")
    with pytest.raises(ValueError, match="changed after it was made"):
        read_table(Path("out"), "grid")


def test_the_guides_examples_run_on_a_worker_and_repeat_exactly(grid, command, scheduler):
    examples = [ROOT / "examples" / name for name in ("digits.yml", "price_of_breadth.yml")]
    assert command("run", *examples, "--out", "a", "--work", "a", "--scheduler", scheduler)[0] == 0
    rows = read_table(Path("a"), "digits")
    own = rows[rows["method"] == "lab:three_nearest_means"]
    assert own["weights"].tolist() == ["0.3333 0.3333 0.3333"] * 2 and (rows["accuracy"] > 50).all()
    free, capped = read_table(Path("a"), "price_of_breadth")["distance"]
    assert free < capped
    assert json.loads(Path("a/digits.json").read_text())["versions"][0]["torch"]
    command("run", examples[0], "--out", "b", "--work", "b", "--scheduler", scheduler)
    assert Path("a/digits.csv").read_bytes() == Path("b/digits.csv").read_bytes()


def test_a_notebook_also_runs_through_plain_papermill(tmp_path):
    convert = [sys.executable, "-m", "jupytext", "--to", "ipynb", "-o", "-", "price_of_breadth.py"]
    execute = [sys.executable, "-m", "papermill", "-", tmp_path / "done.ipynb"]
    notebook = subprocess.check_output(convert, cwd=ROOT / "examples")
    options = ["-p", "output", tmp_path, "-p", "max_weight", "0.5"]
    subprocess.run([*execute, *options], input=notebook, cwd=ROOT / "examples", check=True)
    assert pd.read_csv(tmp_path / "rows.csv")["max_weight"].tolist() == [0.5]


def test_kernels_keep_the_allocators_defaults(grid, command, scheduler):
    arguments = grid("none")
    note = NOTEBOOK.replace("print(fault,", 'print(os.environ.get("MALLOC_TRIM_THRESHOLD_"),')
    Path("note.py").write_text(note)
    assert command(*arguments, "--scheduler", scheduler)[0] == 0
    assert log() == ["None"]


@pytest.fixture(scope="module")
def pair():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize(
    ("jobs", "cores", "limit", "expected"),
    [
        ("77", "aa", None, [("0", "4"), ("1", "4")]),
        ("78", "aa", None, [("0", "8"), ("0", "8")]),  # each job numbers its own GPUs from 0
        ("77", "ab", None, [("0", "8"), ("1", "8")]),  # bound to cores, as by srun or taskset
        ("77", "aa", 3, [("0", "3"), ("1", "3")]),
        ("77", "aa", 6, [("0", "4"), ("1", "4")]),
    ],
)
def test_workers_share_the_cores_and_gpus_that_they_have_in_common(
    pair, jobs, cores, limit, expected
):
    def enter(job, own):
        os.environ.update(SLURM_JOB_ID=job, SLURM_CPUS_ON_NODE="8", CUDA_VISIBLE_DEVICES="0,1")
        wass.app.cluster.CPU_COUNT = 64
        wass.app.cluster.psutil = Mock(**{"Process.return_value.cpu_affinity.return_value": own})

    def claim():
        worker._claim_share(limit)
        worker._claim_share(limit)  # a second run must still know of both GPUs
        return os.environ["CUDA_VISIBLE_DEVICES"], os.environ["OMP_NUM_THREADS"]

    addresses = list(pair.nthreads())
    for address, *given in zip(addresses, jobs, cores, strict=True):
        pair.run(enter, *given, workers=[address])
    shares = [pair.submit(claim, workers=[a], pure=False).result() for a in addresses]
    assert sorted(shares) == expected


def test_a_lone_worker_keeps_the_users_limit_and_never_spins(grid, command, monkeypatch):
    names = [*wass.app.cluster.THREAD_COUNTS, *wass.app.cluster.NO_SPINNING]
    for name in names:
        monkeypatch.setenv(name, "")  # so that it is put back afterwards
        monkeypatch.delenv(name)
    shown = f'print("/".join(os.environ[name] for name in {names}),'
    Path("note.py").write_text(NOTEBOOK.replace("print(fault,", shown))
    assert command(*grid("free"), "--workers", 1)[0] == 0
    assert wass.app.cluster.thread_limit() is None
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert command(*grid("limited"), "--workers", 1)[0] == 0
    free = "{0}/{0}/{0}/PASSIVE/4".format(wass.app.cluster.core_count())
    assert Path("log").read_text().split() == [free, "1/1/1/PASSIVE/4"]


def test_make_stops_threads_from_spinning():
    show = ["make", "--silent", "--eval", "show: ; env", "show"]
    printed = subprocess.check_output(show, cwd=ROOT, env={"PATH": os.environ["PATH"]}, text=True)
    assert {f"{k}={v}" for k, v in wass.app.cluster.NO_SPINNING.items()} <= set(
        printed.splitlines()
    )


def test_a_listed_gpu_that_torch_cannot_use_is_not_recorded(grid, command, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-that-torch-does-not-find")
    status, _, messages = command(*grid("none"))
    assert status == 0 and "torch cannot use a GPU" in messages
    assert json.loads(Path("out/grid.json").read_text())["hardware"][0].endswith(", no GPU")


def test_a_lock_that_a_killed_worker_left_is_named_after_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(filelock, "FileLock", filelock.SoftFileLock)  # as where there is no flock
    (tmp_path / ".run.lock").write_text("1234\nanother-node\n")
    with pytest.raises(TimeoutError, match=r"delete .*\.run\.lock"):
        worker.execute(SimpleNamespace(destination=tmp_path / "run", wait=0.001))


def run_here(folder, code):
    notebook = jupytext.reads(f'# %% tags=["parameters"]\n{code}\n', "py:percent")
    job = SimpleNamespace(notebook=notebook, parameters={}, files={}, folder=folder, project=None)
    worker._run_notebook(job, folder)


def test_a_users_own_python3_kernel_is_not_used(tmp_path, monkeypatch):
    (spec := tmp_path / "kernels" / "python3" / "kernel.json").parent.mkdir(parents=True)
    spec.write_text('{"argv": ["/no/such/python"], "display_name": "Mine", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    run_here(tmp_path, "import pathlib, sys; pathlib.Path('ran').write_text(sys.executable)")
    assert (tmp_path / "ran").read_text() == sys.executable


@pytest.mark.parametrize("failures", [1, 3])
def test_a_kernel_that_dies_as_it_starts_is_started_again(tmp_path, monkeypatch, failures):
    """As one does whose port was taken."""
    starts, usual = [], worker._OwnKernel.format_kernel_cmd

    def launch(manager, *arguments, **named):
        starts.append(manager)
        return ["false"] if len(starts) <= failures else usual(manager, *arguments, **named)

    monkeypatch.setattr(worker._OwnKernel, "format_kernel_cmd", launch)
    with pytest.raises(RuntimeError, match="died before" if failures == 3 else "ZeroDivision"):
        run_here(tmp_path, "1 / 0")  # whose own error is no reason to start again
    assert len(starts) == min(failures + 1, 3)


def test_with_no_worker_left_the_runner_stops_and_says_why(grid, command):
    with local_cluster(0) as cluster:
        status, said, error = command(
            *grid("a"), "--scheduler", cluster.scheduler_address, "--wait", 0
        )
    assert status == 2 and "no workers" in said and "walltime" in error


def test_a_damaged_run_is_done_again(grid, command, scheduler):
    arguments = [*grid("a", "b", "c"), "--scheduler", scheduler]
    command(*arguments)
    first, second, _ = sorted(Path("work").rglob("rows.csv"))
    first.write_text("fault\n")
    second.write_text("")
    status, said, error = command(*arguments)
    assert status == 0 and log() == [*"aabbc"]
    assert read_table(Path("out"), "grid")["fault"].tolist() == [*"abc"]
    assert str(first.parents[1]) in said and "Runs" not in error  # no bar, as this is no terminal


def test_an_ipynb_finds_its_project_and_gets_every_parameter(grid, command, scheduler):
    Path("pyproject.toml").touch()
    Path("shared").mkdir()
    Path("shared/tools.py").write_text("FACTOR = 1000")
    Path("deep").mkdir()
    text = """
# %% tags=["parameters"]
rate = output = "a=b"

# %% tags=["checks"]
# %time import pathlib
from shared.tools import FACTOR

# %%
pathlib.Path(output, "rows.csv").write_text(f"method,accuracy\\nmine,{FACTOR * rate}")
"""
    jupytext.write(jupytext.reads(text, "py:percent"), "deep/note.ipynb")
    Path("deep/grid.yml").write_text("notebook: note.ipynb\neach: {rate: [1e-3, 2e-3]}")
    status, said, _ = command(
        "run", "deep/grid.yml", "--out", "out", "--work", "work", "--scheduler", scheduler
    )
    assert status == 0 and read_table(Path("out"), "grid")["accuracy"].tolist() == [1, 2]
    assert ["mine", "1.5"] in [line.split() for line in said.splitlines()]


def test_papermill_does_not_warn_of_a_parameter_that_it_cannot_read(tmp_path, caplog):
    text = '# %% tags=["parameters"]\nrule = output = "a=b"\n\n# %%\nassert rule == "c"\n'
    notebook = jupytext.reads(text, "py:percent")
    given = {"parameters": {"rule": "c"}, "files": {}, "folder": tmp_path, "project": None}
    worker._run_notebook(SimpleNamespace(notebook=notebook, **given), tmp_path)
    assert "unknown parameter" not in caplog.text

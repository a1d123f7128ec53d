"""`wass run` on real dask workers and real kernels, with a notebook that misbehaves on request."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from distributed import Client

from wass.experiments import digests, grids
from wass.experiments.corpora import plan_corpus
from wass.experiments.results import read_table
from wass.experiments.worker import share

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


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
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
        wait_for(file.exists)
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
            yield client.scheduler.address
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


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


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": {"protocl": {}}}, "unknown parameter 'protocl'; did you mean 'protocol'"),
        ({"parameters": {"protocol": {"shot": 1}}}, "unknown option 'shot'"),
        ({"parameters": {"variants": {"v": {"methods": ["Wass"]}}}}, "unknown method 'Wass'"),
        ({"parameters": {"protocol": {"methods": ["no_such:f"]}}}, "cannot import 'no_such:f'"),
        ({"datasets": {"cifar-10": ["0 1 2"]}}, "did you mean 'cifar10'"),
        ({"datasets": {"data.npz": ["0 1 9"]}}, "numbers below 4"),
        ({"dataset": {}}, "unknown key 'dataset'"),
    ],
)
def test_mistakes_stop_the_batch_before_anything_runs(grid, command, change, message):
    np.savez("data.npz", features=np.eye(8), labels=np.arange(8) % 4)
    content = {"notebook": str(ROOT / "notebooks/runs/split.py"), "datasets": {"data.npz": ["0 1"]}}
    status, _, error = command(*grid(**content | change))
    assert status == 2 and message in error and not Path("work").exists()


def test_a_run_is_stale_when_anything_that_it_depends_on_changes(grid, tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "wass", tmp_path / "package")
    monkeypatch.setattr(digests, "PACKAGE", package)
    shutil.copy(ROOT / "notebooks/runs/split.py", "split.py")
    Path("rules.py").write_text("def rule(*_): ...\n")

    def key(shots=5, scale=1, edit=None):
        if edit:
            Path(edit).write_text(Path(edit).read_text() + "\nedited = True\n")
        np.savez("data.npz", features=scale * np.eye(8), labels=np.arange(8) % 4)
        parameters = {"protocol": {"shots": shots, "methods": ["rules:rule"]}}
        grid(notebook="split.py", parameters=parameters, datasets={"data.npz": ["0 1"]})
        return grids.Grid(Path("grid.yml")).runs(plan_corpus)[0].key

    assert key() == key(edit=package / "cli" / "output.py")
    edits = "split.py", "rules.py", package / "selection" / "exact.py"
    keys = [key(), key(shots=6), key(scale=2), *(key(edit=path) for path in edits)]
    assert len(set(keys)) == 6


def test_a_notebook_without_target_classes_gets_each_data_set_whole(grid):
    Path("whole.py").write_text('# %% tags=["parameters"]\ndataset = features = output = None\n')
    np.savez("data.npz", features=np.eye(8), labels=np.arange(8) % 4)
    grid(notebook="whole.py", datasets={"data.npz": None})
    (run,) = grids.Grid(Path("grid.yml")).runs(plan_corpus)
    assert run.parameters == {"dataset": "data.npz"} and len(run.corpora["features"].outline.numbers) == 8
    grid(notebook="whole.py", datasets={"data.npz": ["0 1"]})
    with pytest.raises(ValueError, match="must define target_classes"):
        grids.Grid(Path("grid.yml"))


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


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_every_shipped_grid_is_valid(profile):
    paths = list((ROOT / "notebooks").rglob("*.yml"))
    assert len(paths) > 10 and {grids.Grid(path, profile).profile for path in paths} == {profile}


def test_kernels_keep_the_allocators_defaults(grid, command, scheduler):
    arguments = grid("none")
    note = NOTEBOOK.replace("print(fault,", 'print(os.environ.get("MALLOC_TRIM_THRESHOLD_"),')
    Path("note.py").write_text(note)
    assert command(*arguments, "--scheduler", scheduler)[0] == 0
    assert log() == ["None"]


def test_workers_share_out_threads_and_gpus():
    assert share(1, 4, 16, [])["OMP_NUM_THREADS"] == "4"
    assert [share(n, 3, 2, ["a", "b"])["CUDA_VISIBLE_DEVICES"] for n in range(3)] == [*"aba"]

"""`wass embed` on a cluster of two worker processes, which these tests start on loopback."""

import os
import shutil
import signal
from pathlib import Path
from unittest.mock import Mock

import dask
import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster

import wass
from wass.app.embedding import spread

SMALL = {"model": "resnet18.a1_in1k", "size": 32}
FLAGS = ["--model", "resnet18.a1_in1k", "--size", 32]


@pytest.fixture(scope="module")
def client():
    """Its workers have nannies, which replace them when they die."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with (
        # A busy machine takes longer than dask's 15 seconds to replace one.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def embed(client, command, write_folder, tmp_path, monkeypatch):
    """Twelve images, in six tasks, by a relative path that the workers do not share."""
    write_folder(tmp_path / "images", {"a": 1, "b": 7}, count=6)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(spread, "_TASK_IMAGES", 2)
    line = "embed", "images", *FLAGS, "--scheduler", client.scheduler.address
    return lambda *flags: command(*line, *flags)


def before_each_task(monkeypatch, action):
    """`action` is called in the worker, with the names of the task's files."""

    def task(files, *rest):
        action({f"{path.parent.name}/{path.stem}" for path in files.values()})
        return spread._embed_part(files, *rest)

    monkeypatch.setattr(spread, "_embed_part", task)


def assert_as_one_process(monkeypatch, tmp_path, tolerance=1e-3, **options):
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "apart"))
    found, expected = wass.load("images.npz"), wass.embed("images", **SMALL, **options)
    assert found.backbone == expected.backbone and found.skipped == expected.skipped
    assert found.paths.tolist() == expected.paths.tolist()
    for ours, theirs in zip(
        [found.features, *found.layers], [expected.features, *expected.layers], strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=tolerance * theirs.max())


def test_workers_give_what_one_process_gives(embed, embedded, monkeypatch, tmp_path):
    Path("images/a/broken.png").write_text("no image")
    status, _, messages = embed()
    assert status == 2 and "broken.png" in messages and "--skip-bad" in messages
    assert embed("--skip-bad", "--layers", "--fast")[0] == 0 and not embedded
    with pytest.warns(match="broken.png"):
        assert_as_one_process(monkeypatch, tmp_path, 0.03, skip_bad=True, layers=True, fast=True)


def test_a_killed_workers_images_go_to_another(embed, monkeypatch, tmp_path):
    def die_once(names):
        if "b/0" in names and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    before_each_task(monkeypatch, die_once)
    assert embed()[0] == 0 and Path("killed").exists()
    assert_as_one_process(monkeypatch, tmp_path)


def test_the_same_command_does_only_what_a_failed_one_left(embed, monkeypatch, tmp_path):
    def fail(names):
        if "b/5" in names:
            raise OSError("the disk has gone")

    def in_order(client, futures, **_):
        return iter(futures)

    monkeypatch.setattr(spread, "as_finished", in_order)
    before_each_task(monkeypatch, fail)
    status, _, messages = embed()
    assert status == 2 and "the disk has gone" in messages and not Path("images.npz").exists()
    before_each_task(monkeypatch, lambda names: (tmp_path / min(names).replace("/", "-")).touch())
    assert embed()[0] == 0 and [path.name for path in tmp_path.glob("?-?")] == ["b-4"]
    assert_as_one_process(monkeypatch, tmp_path)


@pytest.mark.parametrize("change", [os.remove, lambda path: shutil.copy(path.with_stem("1"), path)])
def test_a_file_that_a_worker_sees_otherwise_is_not_skipped(embed, monkeypatch, tmp_path, change):
    path = tmp_path / "images/a/0.png"
    before_each_task(monkeypatch, lambda names: "a/0" in names and change(path))
    status, _, messages = embed("--skip-bad")
    assert status == 2 and str(path) in messages and "same paths" in messages


@pytest.mark.parametrize(
    ("asked", "expected"),
    [(None, ["cuda:0", "cuda:1"]), ("cuda", ["cuda:0", "cuda:1"]), ("cpu", ["cpu", "cpu"])],
)
def test_each_worker_of_a_machine_takes_its_own_gpu(client, asked, expected):
    def device():
        def set_device(index):
            patch.setattr(torch.cuda, "current_device", lambda: index)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch.cuda, "is_available", lambda: True)
            patch.setattr(torch.cuda, "device_count", lambda: 2)
            patch.setattr(torch.cuda, "set_device", set_device)
            patch.setattr(torch, "ones", Mock())
            patch.setattr(spread, "_loaded", lambda _, device: Mock(embed=lambda *_: [device]))
            return spread._embed_part({}, False, "", asked, None)[0]

    client.wait_for_workers(2, timeout=600)
    futures = [client.submit(device, workers=[one], pure=False) for one in client.nthreads()]
    assert sorted(client.gather(futures)) == expected


def test_cached_images_need_no_worker(embed, monkeypatch):
    wass.embed("images", **SMALL)
    monkeypatch.setattr(spread, "connect", Mock(side_effect=AssertionError))
    assert embed()[0] == 0 and len(wass.load("images.npz")) == 12

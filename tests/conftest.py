import gc
import os
import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings
from PIL import Image

from wass.base.paths import data_dir
from wass.data.datasets import SAMPLE, load_dataset

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# A kernel's ports are chosen before it binds them, so two that start at once could collide.
TAKE_PORTS = (
    "app/embedding/test_spread.py",
    "experiments",
    "book/test_benchmarks.py",
    "book/test_book.py",
    "book/test_guides.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `make test`, a file's tests share a process, as do all that take ports."""
    taking = [Path(__file__).parent / name for name in TAKE_PORTS]
    for item in items:
        takes_ports = any(map(item.path.is_relative_to, taking))
        item.add_marker(pytest.mark.xdist_group("ports" if takes_ports else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests see no user's data or cache, apart from hand-supplied weights."""
    root = tmp_path_factory.mktemp("home")
    if (weights := data_dir() / "weights").is_dir():
        shutil.copytree(weights, root / "data" / "weights")
    os.environ.update(WASS_CACHE=str(root / "cache"), WASS_DATA=str(root / "data"))


@pytest.fixture(scope="module", autouse=True)
def private_cache(private_folders, tmp_path_factory):
    """So that it does not matter which files a process ran before this one."""
    os.environ["WASS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Spare the collector what is imported by now. statsmodels calls it at each Holm correction."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def small_network_built_once():
    """Building the ResNet-18 that most tests use takes longer than embedding their images."""
    import timm

    from wass.app.embedding.networks import Architecture

    def once(method):
        answers = {}

        def recall(architecture, size, *origin_and_weights):
            if architecture != Architecture("resnet18.a1_in1k") or any(origin_and_weights):
                return method(architecture, size, *origin_and_weights)
            key = size, timm.create_model  # which a test may have replaced
            if key not in answers:
                answers[key] = method(architecture, size, *origin_and_weights)
            return deepcopy(answers[key])

        return recall

    with pytest.MonkeyPatch.context() as patch:
        for name in ("check_size", "load"):
            patch.setattr(Architecture, name, once(getattr(Architecture, name)))
        yield


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def sample():
    return load_dataset(SAMPLE)


@pytest.fixture(scope="session")
def fashion(sample):
    """Pretrained ResNet-50 features of 20 real images a class, and their labels."""
    from wass.app.embedding.backbone import Backbone
    from wass.app.embedding.extract import embed_pictures

    images, backbone = sample.subsample(20), Backbone.pretrained("resnet50.a1_in1k", 96)
    return embed_pictures(images.pictures, backbone).features, images.labels


@pytest.fixture(scope="session")
def task():
    """Eight source classes, each along its own axis of 48 noisy ones. The target's two lie beside
    "b" and "f", so only those teach a network which axes tell the target's classes apart."""
    rng = np.random.default_rng(0)
    centres = 4 * np.eye(8, 48)
    codes = np.repeat(np.arange(8), [90, 75, 120, 90, 60, 105, 90, 90])
    y = np.tile([0, 1], 220)
    target = centres[np.where(y, 5, 1)] + 0.1 + rng.normal(size=(440, 48))
    return {
        "X": target[:40],
        "y": y[:40],
        "X_source": centres[codes] + rng.normal(size=(720, 48)),
        "y_source": np.array(list("abcdefgh"))[codes],
    }, (target[40:], y[40:])


@pytest.fixture(scope="session")
def write_folder(sample):
    """Write real images into class folders: {folder name: Fashion-MNIST class}."""

    def write(root, classes, count=4, start=0):
        for name, label in classes.items():
            (root / name).mkdir(parents=True, exist_ok=True)
            for number, row in enumerate(np.flatnonzero(sample.labels == label)[start:][:count]):
                Image.fromarray(sample.pictures[row]).save(root / name / f"{number}.png")
        return root

    return write


@pytest.fixture
def embedded(monkeypatch):
    """The sizes of the batches that reach a backbone."""
    from wass.app.embedding.backbone import Backbone

    sizes, move = [], Backbone._moved

    def counted(backbone, batch):
        if batch.std() > 0:  # not the blank picture that finds the early layers
            sizes.append(len(batch))
        return move(backbone, batch)

    monkeypatch.setattr(Backbone, "_moved", counted)
    return sizes


@pytest.fixture
def command(capsys):
    """Run `wass` in this process, and return its exit status, output and messages."""
    from wass.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run

"""The recipe "tuned", on made-up letters and small networks with random weights."""

import json
import pickle
import shutil
import signal
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from PIL import Image, ImageDraw

import wass
from wass.app.embedding.backbone import Backbone
from wass.base.task import Labelled, Task

SMALL = {"proxy_classes": 5, "most_strangeness": 1.0, "training_batch": 16}


def write_letters(root, letters, count, seed):
    """A letter is three strokes. The blots behind it hide it from an untrained network."""
    rng = np.random.default_rng(seed)
    for letter in letters:
        corners = np.random.default_rng(letter).uniform(4, 28, (4, 2))
        (root / str(letter)).mkdir(parents=True)
        for number in range(count):
            image = Image.new("RGB", (32, 32), tuple(rng.integers(0, 110, 3)))
            line = (corners + rng.uniform(-2, 2, 2)).ravel().tolist()
            for _ in range(3):
                left, top = rng.uniform(0, 24, 2)
                blot = left, top, left + 8, top + 8
                ImageDraw.Draw(image).ellipse(blot, (255, 0, int(rng.integers(256))))
            ImageDraw.Draw(image).line(line, tuple(rng.integers(150, 256, 3)), 3)
            image.save(root / str(letter) / f"{number}.png")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    root = tmp_path_factory.mktemp("letters")
    write_letters(root / "source", range(40), 24, 0)
    for seed, (name, count) in enumerate({"target": 2, "test": 24, "pile": 6}.items(), 1):
        write_letters(root / name, range(50, 55), count, seed)
    for model in ("test_resnet", "test_vit"):
        torch.manual_seed(0)
        torch.save(timm.create_model(model).state_dict(), root / f"{model}.pt")
    return root


def read(home, model):
    options = {"model": model, "size": 32, "weights": home / f"{model}.pt", "layers": True}
    return [wass.embed(home / name, **options) for name in ("source", "target", "test", "pile")]


@pytest.fixture(scope="module")
def images(home):
    return read(home, "test_resnet")


def fit(images, pile=None, device="cpu", **changes):
    source, target, *_ = images
    model = wass.WassClassifier(wass.Recipe(**SMALL | changes), random_state=0, device=device)
    return model.fit(target, target.labels, source, pile=pile)


@pytest.fixture(scope="module")
def model(images):
    return fit(images, training_steps=250)


def lend(model):
    """A step that gives the network of a model that is already trained."""
    return lambda *_: deepcopy(model._loaded_backbone().network)


def test_training_on_other_letters_helps_with_new_ones(images, model, device):
    if device != "cpu":
        model = fit(images, device=device, training_steps=250)
    assert model.tuning_.kept and model.recipe_name == "tuned"
    assert model.score(images[2]) > fit(images).score(images[2]) + 0.1


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_the_loop_trains_the_later_stages_of_a_copy_on_the_weighted_classes(
    home, name, device, monkeypatch
):
    source = read(home, name)[0]
    backbone, opened = Backbone.restore(source.backbone, None, device), []
    classes, codes = np.unique(source.labels, return_inverse=True)
    rows = Labelled([source.features, *source.layers[::-1]], codes, classes, source.paths)
    prepare, before, state = backbone.preprocess, backbone.state(), torch.get_rng_state()
    monkeypatch.setattr(backbone, "preprocess", lambda path: opened.append(path) or prepare(path))
    recipe, weights = wass.Recipe(training_steps=3), np.isin(classes, ["3", "7"]) / 2

    after = backbone.with_network(recipe.train(backbone, Task(rows, rows, 0), weights, recipe))
    assert {path.parent.name for path in opened} == {"3", "7"}
    moved = [not np.array_equal(before[k], v) for k, v in after.state().items()]
    assert not any(moved[:6]) and all(moved[-2:])
    assert all(np.array_equal(before[k], v) for k, v in backbone.state().items())
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("steps", [1, 2, 7, 20])
def test_any_budget_can_be_scheduled(images, steps):
    assert np.isfinite(fit(images, training_steps=steps).tuning_.trained_accuracy)


def test_a_gpu_with_no_room_to_train_is_named(images):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(OSError, match="no room to train test_resnet"):
        fit(images, training_steps=1, train=fail)


def test_a_harmful_training_is_judged_on_classes_it_never_saw_and_dropped(images):
    taught = []

    def ruin(backbone, task, weights, recipe):
        taught.extend(task.source.classes[weights > 0])
        network = deepcopy(backbone.network)
        network.conv1[0].weight.data.zero_()
        return network

    model, frozen = fit(images, training_steps=1, train=ruin), fit(images)
    assert len(model.tuning_.held_out) == 5
    assert sorted(taught + model.tuning_.held_out) == model.source_classes_.tolist()
    assert not model.tuning_.kept and model.backbone_ == frozen.backbone_
    np.testing.assert_array_equal(model.predict_proba(images[2]), frozen.predict_proba(images[2]))
    assert "Training did not help" in repr(wass.assess(model, images[1], images[0]))


@pytest.mark.parametrize("change", [{"proxy_classes": 21}, {"most_strangeness": 0.0}])
def test_nothing_is_trained_without_enough_classes_like_the_target(images, sample, home, change):
    source, target, *_ = images
    if "most_strangeness" in change:  # clothes
        options = {"model": "test_resnet", "size": 32, "weights": home / "test_resnet.pt"}
        clothes = wass.embed([*map(Image.fromarray, sample.pictures[:10])], layers=True, **options)
        target = replace(clothes, labels=target.labels, paths=target.paths)
    model = fit([source, target], training_steps=1, train=pytest.fail, **change)
    assert "was not trained" in str(model.tuning_) and not model.tuning_.kept


def test_the_saved_model_holds_the_trained_weights(model, images, home, tmp_path, monkeypatch):
    model.save(tmp_path / "model.npz")
    expected = model.predict_proba(images[2]), model.familiarity(images[2])
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "empty"))
    loaded = wass.load(tmp_path / "model.npz")
    assert loaded.tuning_ == model.tuning_ and loaded.recipe_.training_steps == 250
    for given in (home / "test", images[2], wass.read(home / "test", like=loaded)):
        np.testing.assert_allclose(loaded.predict_proba(given), expected[0], atol=0.01)
        np.testing.assert_allclose(loaded.familiarity(given), expected[1], atol=0.01)


def test_a_pickle_holds_them_too(model, images):
    twin = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(twin.predict_proba(images[2]), model.predict_proba(images[2]))


def test_the_exported_model_is_the_trained_one(model, images, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    if torch.__version__ < "2.11":
        pytest.skip("export needs a newer torch")
    model.export(tmp_path / "model.onnx")
    test, backbone = images[2][::12], model._loaded_backbone()
    pixels = np.stack([backbone._resize(Image.open(path)) for path in test.paths])
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (exported,) = session.run(["probabilities"], {"pixels": pixels.transpose(0, 2, 3, 1)})
    np.testing.assert_allclose(exported, model.predict_proba(test), atol=0.01)


def test_trained_and_frozen_features_never_mix(model, images, home):
    frozen, trained = images[2], wass.read(home / "test", like=model)
    assert np.abs(frozen.features - trained.features).mean() > 0.1 * np.abs(frozen.features).mean()
    np.testing.assert_array_equal(read(home, "test_resnet")[2].features, frozen.features)
    with pytest.raises(ValueError, match="comes from"):
        wass.Features.join([frozen, trained])
    with pytest.raises(ValueError, match="comes from"):
        fit(images).predict(trained)
    with pytest.raises(ValueError, match="bare features"):
        model.predict(frozen.features)
    with pytest.raises(ValueError, match="needs image files"):
        model.predict(replace(frozen, paths=None))
    repeated = [5, 5, 0, 30]
    np.testing.assert_array_equal(model.predict(frozen[repeated]), model.predict(trained)[repeated])


def test_a_pile_is_seen_by_the_trained_backbone_too(model, images, home):
    piles = []

    def choose_mix(task, *rest):
        piles.append(task.pile[0])
        return wass.Recipe.choose_mix(task, *rest)

    changes = {"training_steps": 1, "train": lend(model), "choose_mix": choose_mix}
    assert fit(images, pile=images[3], **changes).pile_size_ == 30
    np.testing.assert_array_equal(piles[0][:30], wass.read(home / "pile", like=model).features)


def test_a_second_fit_forgets_the_training(model, images):
    again = deepcopy(model).set_params(recipe="auto").fit(images[1], images[1].labels, images[0])
    assert again.tuning_ is None and again.backbone_ == images[1].backbone
    assert len(again.predict(images[2].features)) == len(images[2])


def test_features_without_their_images_are_refused(images, tmp_path, command):
    source, target, *_ = images
    with pytest.raises(ValueError, match="needs image files, but the source has features alone"):
        wass.WassClassifier("tuned").fit(target, target.labels, source.features, source.labels)
    moved = replace(source, paths=np.char.add(source.paths, ".gone"))
    with pytest.raises(FileNotFoundError, match=r"0\.png\.gone is not there"):
        wass.WassClassifier("tuned").fit(target, target.labels, moved)
    replace(source, paths=None).save(tmp_path / "source.npz")
    target.save(tmp_path / "target.npz")
    paths = tmp_path / "source.npz", tmp_path / "target.npz", "-o", tmp_path / "model.npz"
    status, _, error = command("fit", *paths, "--recipe", "tuned")
    assert status and "source.npz has features alone" in error
    assert "--steps is for" in command("fit", *paths, "--steps", 5)[2]


@pytest.fixture
def arguments(home, tmp_path):
    backbone = "--model", "test_resnet", "--size", 32, "--weights", home / "test_resnet.pt"
    paths = home / "source", home / "target", "-o", tmp_path / "model.npz"
    return "fit", *paths, *backbone, "--recipe", "tuned"


def test_the_command_trains_and_says_what_came_of_it(arguments, home, tmp_path, command):
    report = "--test", home / "test", "--report", tmp_path / "report.html", "--resamples", 2
    status, said, error = command(*arguments, "--steps", 200, "--json", *report)
    assert status == 0, error
    assert "on 28 classes for 200 steps will take" in error
    found = json.loads(said)
    assert found["recipe"] == "tuned" and found["tuning"]["kept"]
    assert "The backbone was trained" in (tmp_path / "report.html").read_text()
    status, _, error = command("predict", tmp_path / "model.npz", home / "test")
    assert status == 0 and f"{round(120 * found['accuracy'])} of 120" in error


def test_a_killed_fit_leaves_the_old_model(arguments, model, tmp_path):
    model.save(tmp_path / "model.npz")
    shutil.copy(tmp_path / "model.npz", tmp_path / "old")
    line = [sys.executable, "-m", "wass", *map(str, arguments), "--steps", "100000"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        assert any("will take" in message for message in process.stderr)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.npz", "old"]
    assert (tmp_path / "model.npz").read_bytes() == (tmp_path / "old").read_bytes()

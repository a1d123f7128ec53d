"""A fitted model reads images itself, and knows when one is unlike its classes."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from torchvision.datasets import ImageFolder

import wass
from wass.app.embedding.backbone import Backbone

SMALL = {"model": "resnet18.a1_in1k", "size": 64, "layers": True}
CLASSES = {"boot": 9, "pullover": 2, "trouser": 1}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, write_folder):
    root = tmp_path_factory.mktemp("images")
    shots = wass.embed(write_folder(root / "shots", CLASSES), **SMALL)
    new = write_folder(root / "new", CLASSES, count=5, start=50)
    return wass.WassClassifier("layers-only").fit(shots, shots.labels), new


def test_images_in_any_form_give_what_their_features_give(fitted, monkeypatch):
    model, folder = pickle.loads(pickle.dumps(fitted[0])), fitted[1]
    features = wass.embed(folder, **SMALL)
    expected, paths = model.predict_proba(features), features.paths.tolist()
    assert np.abs(expected - model.predict_proba(features.features)).max() > 0.004
    loads, restore = [], Backbone.restore
    monkeypatch.setattr(Backbone, "restore", lambda *given: loads.append(1) or restore(*given))
    for images in (folder, str(folder), paths, list(map(Image.open, paths)), ImageFolder(folder)):
        np.testing.assert_allclose(model.predict_proba(images), expected, atol=1e-3)
    for image in (paths[7], Image.open(paths[7])):
        np.testing.assert_allclose(model.predict_proba(image), expected[7:8], atol=1e-3)
    assert len(loads) == 1
    assert model.score(folder) == np.mean(model.predict(paths) == features.labels) > 0.8
    assert model.score(paths, ["boot"] * 15) < 0.5


def test_a_model_that_has_read_images_pickles_clones_and_refits(fitted):
    model, folder = pickle.loads(pickle.dumps(fitted[0])), fitted[1]
    guesses, pickled = model.predict(folder), pickle.dumps(model)
    assert len(pickled) < 1e6 and (pickle.loads(pickled).predict(folder) == guesses).all()
    assert not hasattr(clone(model), "classes_")
    other = wass.embed(folder, **SMALL | {"size": 32})
    assert model.fit(other, other.labels).score(folder) == model.score(other)


def test_what_cannot_take_images_says_so(fitted):
    model, folder = wass.WassClassifier("target-only").fit(np.eye(2), [0, 1]), fitted[1]
    with pytest.raises(ValueError, match="fitted on bare features"):
        model.predict(folder)
    with pytest.raises(ValueError, match="fit takes features"):
        model.fit(folder, [0, 1])
    with pytest.raises(ValueError, match="score needs y"):
        fitted[0].score(folder / "boot")


def test_familiarity_is_a_cosine_above_that_between_the_classes():
    # After square roots the two shots are (1, 1, 0, 0) and (0, 1, 1, 0), at a cosine of a half.
    model = wass.WassClassifier("target-only").fit([[4, 4, 0, 0], [0, 9, 9, 0]], ["a", "b"])
    found = model.familiarity([[1, 1, 0, 0], [0, 0, 0, 1], [0, 0, 16, 9]])
    np.testing.assert_allclose(found, [0.5, -0.5, 0.8 / 2**0.5 - 0.5], atol=1e-6)


def test_noise_is_marked_and_real_images_are_not(fitted, tmp_path):
    fitted[0].save(tmp_path / "model.npz")
    model = wass.load(tmp_path / "model.npz")
    noise = np.random.default_rng(0).integers(256, size=(5, 16, 16, 3), dtype=np.uint8)
    assert model.familiarity(list(map(Image.fromarray, noise))).max() < 0
    real = wass.embed(fitted[1], **SMALL)
    for given in (real, real.features):
        np.testing.assert_array_equal(model.familiarity(given), fitted[0].familiarity(given))
        assert np.mean(model.familiarity(given) > 0) > 0.8


def test_a_model_of_format_1_has_no_familiarity(command):
    stored = Path(__file__).parents[2] / "stored"
    with pytest.raises(ValueError, match="earlier wass"):
        wass.load(stored / "auto.npz").familiarity(wass.load(stored / "target.npz"))
    status, _, error = command("predict", stored / "auto.npz", stored / "target.npz", "--mark")
    assert status == 2 and "fit it again" in error

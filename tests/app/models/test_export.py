"""The ONNX file against `predict_proba`, fed by Pillow from nothing but the file's own metadata."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from PIL import ExifTags, Image

import wass
from wass.app.models.export import _graph_bytes
from wass.base.backbone_spec import FRAMINGS
from wass.shift import ShiftClassifier

pytestmark = pytest.mark.skipif(torch.__version__ < (2, 11), reason="export needs torch 2.11")
ROOT = Path(__file__).parents[3]
QUICK = {"folds": 2, "pretrain_epochs": 2, "finetune_epochs": 20, "learning_rate": 0.01}


def opened(path):
    session = onnxruntime.InferenceSession(path)
    return session, session.get_modelmeta().custom_metadata_map


def books_snippet():
    page = (ROOT / "book" / "models.md").read_text(encoding="utf-8")
    return re.search(r"```python\n(import json\n.*?)```", page, re.DOTALL)[1]


def run_snippet(paths):
    """The book's program where neither wass nor torch can be imported, and then its pixels."""
    before = "import sys; sys.modules.update(wass=None, torch=None, timm=None)\n"
    after = "np.save('pixels.npy', np.stack([pixels(path) for path in sys.argv[1:]]))"
    shutil.copy(paths[0], "photo.png")
    program = [sys.executable, "-X", "utf8", "-c", before + books_snippet() + after, *paths]
    printed = subprocess.run(program, check=True, capture_output=True, encoding="utf-8").stdout
    return printed.strip(), np.load("pixels.npy")


@pytest.mark.parametrize(
    "framing",
    [FRAMINGS["crop-or-squash"], FRAMINGS["pad"], {}, {"crop_mode": "squash"}],
    ids=["either", "border", "center", "squash"],
)
def test_the_snippet_gives_the_very_pixels_that_wass_does(framing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = with_preprocessing(**{"crop_mode": "center", "crop_pct": 0.9} | framing)
    model.export("model.onnx")
    rng, paths = np.random.default_rng(0), []
    sizes = [(40, side) for side in range(40, 52)] + [(97, 33), (20, 300), (333, 500)]
    sizes += [(62, 40), (63, 40)]  # on either side of the default's limit
    for number, size in enumerate(sizes):
        image = Image.fromarray(rng.integers(256, size=(*size, 3 + number % 2), dtype=np.uint8))
        exif = image.getexif()
        exif[ExifTags.Base.Orientation] = 1 + number % 8
        image.save(f"{number}.png", exif=exif)
        paths.append(f"{number}.png")
    steps = model.backbone_.preprocessing
    normalised = np.stack([model._loaded_backbone().preprocess(Path(path)) for path in paths])
    expected = 255 * (normalised.transpose(0, 2, 3, 1) * steps["std"] + steps["mean"])
    np.testing.assert_array_equal(run_snippet(paths)[1], expected.round())


def with_preprocessing(**steps):
    model = wass.load(ROOT / "tests/stored/with_backbone.npz")
    model.backbone_ = replace(model.backbone_, preprocessing=model.backbone_.preprocessing | steps)
    return model


@pytest.mark.parametrize(
    ("steps", "most_bytes", "message"),
    [
        ({"crop_pct": 1.15}, 10**9, "pads its images"),
        ({"crop_mode": "border"}, 10**9, "pads its images"),
        ({}, 1000, "an ONNX file holds 2 GB"),
    ],
)
def test_what_cannot_be_exported_is_refused_before_the_work(
    steps, most_bytes, message, command, tmp_path, monkeypatch
):
    with_preprocessing(**steps).save(tmp_path / "model.npz")
    monkeypatch.setattr("wass.app.models.export._MOST_BYTES", most_bytes)
    monkeypatch.setattr(torch.onnx, "export", lambda *_, **__: pytest.fail("traced"))
    status, _, error = command("export", tmp_path / "model.npz")
    assert (status, error.count("\n")) == (2, 1) and message in error


@pytest.mark.parametrize("recipe", ["auto", "paper", "target-only"])
def test_a_model_of_features_starts_from_features(recipe, task, tmp_path):
    data, (test, _) = task
    shared = np.array(["b", "f"])[data["y"]]  # labels in common, so that their prior counts
    model = wass.WassClassifier(recipe, random_state=0, **QUICK).fit(**data | {"y": shared})
    assert recipe != "auto" or model.predictor_.layers[0].shared_label_prior.any()
    model.export(tmp_path / "model.onnx")
    session, metadata = opened(tmp_path / "model.onnx")
    rows = np.vstack([test, np.zeros(48)]).astype(np.float32)
    found, familiarity = session.run(["probabilities", "familiarity"], {"features": rows})
    np.testing.assert_allclose(familiarity, model.familiarity(rows), atol=1e-4)
    np.testing.assert_allclose(found, model.predict_proba(rows), atol=1e-4)
    assert json.loads(metadata["labels"]) == ["b", "f"]


def test_a_class_named_in_latin_1_is_exported(tmp_path):
    names = np.array([os.fsdecode("méduse".encode("latin-1")), "袖"])
    model = wass.WassClassifier("target-only").fit(np.eye(4, 128), names[[0, 0, 1, 1]])
    model.export(tmp_path / "model.onnx")
    text = opened(tmp_path / "model.onnx")[1]["labels"]
    assert json.loads(text) == model.classes_.tolist() and "袖" in text


def test_a_recipe_without_whitening_is_saved_and_exported(task, tmp_path):
    data, (test, _) = task
    recipe = wass.Recipe(directions=0, drop_margin=0)
    model = wass.WassClassifier(recipe, random_state=0).fit(**data)
    assert model.predictor_.layers[0].whitening.directions.shape == (0, 48)
    model.save(tmp_path / "model.npz")
    wass.load(tmp_path / "model.npz").export(tmp_path / "model.onnx")
    found, _ = opened(tmp_path / "model.onnx")[0].run(None, {"features": test.astype(np.float32)})
    np.testing.assert_allclose(found, model.predict_proba(test), atol=1e-4)


@pytest.fixture
def folders(tmp_path, write_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "source", {"dress": 3, "coat": 4, "sneaker": 7, "shirt": 6}, count=8)
    write_folder(tmp_path / "target", {"pull à 袖": 2, "boot": 9, "sandal": 5}, count=1)
    write_folder(tmp_path / "new", {"pull à 袖": 2, "boot": 9, "sandal": 5}, count=2, start=50)
    for number, path in enumerate(sorted(Path("new").rglob("*.png"))):  # oblong, and in colour
        grey = np.asarray(Image.open(path).resize([(90, 61), (47, 80)][number % 2]))
        Image.fromarray(np.dstack([grey, grey // 2, 255 - grey])).save(path)


@pytest.mark.parametrize(
    ("name", "recipe"),
    [("resnet18.a1_in1k", "auto"), ("resnet18.a1_in1k", "untrained"), ("test_vit", "layers-only")],
)
def test_a_model_of_images_starts_from_pixels(name, recipe, folders, command):
    flags = ["--model", name, "--size", 64, "--recipe", recipe]
    if name == "test_vit":
        torch.manual_seed(0)
        torch.save(timm.create_model(name).state_dict(), "vit.pth")
        flags += ["--weights", "vit.pth"]
    assert command("fit", "source", "target", *flags)[0] == 0
    assert wass.load("model.npz").layers_used_ == (recipe != "untrained")
    status, out, error = command("export", "model.npz")
    assert (status, error) == (0, "")
    session, metadata = opened("model.onnx")
    assert _graph_bytes(wass.load("model.npz").graph()) == pytest.approx(
        Path("model.onnx").stat().st_size, rel=0.1
    )
    assert all(text in out for text in metadata.values())
    assert str(Path(wass.__file__).parent).encode() not in Path("model.onnx").read_bytes()

    header, *rows = (
        row.split(",") for row in command("predict", "model.npz", "new", "--mark")[1].splitlines()
    )
    assert header[2:5] == [f"p({label})" for label in json.loads(metadata["labels"])]
    guess, pixels = run_snippet([row[0] for row in rows])
    assert guess == rows[0][1]
    expected = np.array([row[2:6] for row in rows], float)
    for batch in (1, 6):
        found = np.column_stack(session.run(None, {"pixels": pixels[:batch]}))
        np.testing.assert_allclose(found, expected[:batch], atol=1e-3)


def test_a_model_of_format_1_is_exported_without_familiarity(tmp_path):
    stored = Path(__file__).parents[2] / "stored"
    model, rows = wass.load(stored / "auto.npz"), wass.load(stored / "target.npz").features
    model.export(tmp_path / "model.onnx")
    (found,) = opened(tmp_path / "model.onnx")[0].run(None, {"features": rows.astype(np.float32)})
    np.testing.assert_allclose(found, model.predict_proba(rows), atol=1e-4)


@pytest.mark.parametrize(
    ("method", "shape"), [("auto", (80,)), ("auto", (2, 3)), ("dann", (2, 3)), ("otda", (6,))]
)
def test_an_adapted_model_is_exported_with_familiarity(method, shape, tmp_path):
    rng, codes = np.random.default_rng(0), np.arange(90) % 3
    centres = 30 + 3 * rng.normal(size=(3, *shape))
    source, target, rows = (centres[codes] + rng.normal(n, size=(90, *shape)) for n in (0, 1, 1))
    model = ShiftClassifier(method, epochs=4, warmup=1, batch_size=30, random_state=0)
    model.fit(source, codes, target).export(tmp_path / "model.onnx")
    found = opened(tmp_path / "model.onnx")[0].run(None, {"features": rows.astype(np.float32)})
    np.testing.assert_allclose(found[0], model.predict_proba(rows), atol=1e-4)
    np.testing.assert_allclose(found[1], model.familiarity(rows), atol=1e-4)


def test_an_adapted_model_of_an_earlier_format_is_exported_but_cannot_mark(tmp_path):
    stored = Path(__file__).parents[2] / "stored" / "33f7fda"
    model, rows = wass.load(stored / "shift_auto.npz"), wass.load(stored / "probes.npz").features
    model.export(tmp_path / "model.onnx")
    (found,) = opened(tmp_path / "model.onnx")[0].run(None, {"features": rows.astype(np.float32)})
    np.testing.assert_allclose(found, model.predict_proba(rows), atol=1e-4)
    with pytest.raises(ValueError, match="earlier wass.*fit it again"):
        model.familiarity(rows)


def test_without_the_extra_export_says_what_to_install(task, command, tmp_path, monkeypatch):
    wass.WassClassifier().fit(**task[0]).save(tmp_path / "model.npz")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    status, _, error = command("export", tmp_path / "model.npz")
    assert error == "error: export needs onnxscript; install wass with its `onnx` extra\n"
    assert status == 2 and not (tmp_path / "model.onnx").exists()

"""An output replaces only an untouched file of its own kind."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wass

# Each is followed by the name of its output.
COMMANDS = {
    "model.npz": "fit shots.npz --recipe target-only -o",
    "report.html": "select source.npz shots.npz --resamples 2 --report",
    "manifest.csv": "select source.npz shots.npz --manifest",
    "predictions.csv": "predict fitted.npz pile.npz -o",
    "sheet.csv": "predict fitted.npz pile.npz --review",
    "ranking.csv": "find shots.npz pile.npz --prior 0.5 -o",
}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.tile(["a", "b"], 20)
    rows = np.random.default_rng(0).normal(size=(40, 40)) + (labels == "a")[:, None]
    data = wass.Features(rows, labels, np.array([str(tmp_path / f"{n}.png") for n in range(40)]))
    data[:8].save("shots.npz")
    data[8:24].save("source.npz")
    replace(data[24:], labels=None).save("pile.npz")
    model = wass.WassClassifier("target-only").fit(data[:8], labels[:8])
    model.save("fitted.npz")
    return model


def others_work():
    Path("todo.csv").write_text("path,label\n1.png,cat\n")
    Image.new("RGB", (4, 4)).save("photo.png")
    np.savez("theirs.npz", features=np.eye(2))
    return [Path("todo.csv"), Path("photo.png"), Path("theirs.npz")]


def test_each_command_replaces_its_own_output_and_no_other(command):
    for name, line in COMMANDS.items():
        for _ in range(2):
            status, _, error = command(*line.split(), name)
            assert status == 0, error
    wass.Features(np.eye(2)).save("features.npz")
    files = [*others_work(), Path("features.npz"), *map(Path, COMMANDS)]
    before = [file.read_bytes() for file in files]
    for name, line in COMMANDS.items():
        for file in set(files) - {Path(name)}:
            status, _, error = command(*line.split(), file)
            assert status == 2 and "no untouched" in error, (line, file)
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("name", ["predictions.csv", "sheet.csv"])
def test_a_correction_in_any_column_is_kept(command, name):
    command(*COMMANDS[name].split(), name)
    corrected = Path(name).read_bytes().replace(b",a,", b",b,", 1)
    Path(name).write_bytes(corrected)
    assert command(*COMMANDS[name].split(), name)[0] == 2
    assert Path(name).read_bytes() == corrected


def test_python_keeps_the_same_rule(model):
    features, files = wass.load("shots.npz"), others_work()
    before = [file.read_bytes() for file in files]
    for save, wrong in (model.save, "pile.npz"), (features.save, "fitted.npz"):
        for file in *files, wrong:
            with pytest.raises(FileExistsError, match="no untouched"):
                save(file)
    assert [file.read_bytes() for file in files] == before
    Path("empty.npz").touch()  # as tempfile leaves it
    for _ in range(2):
        model.save("empty.npz")
    assert wass.load("empty.npz").classes_.tolist() == ["a", "b"]

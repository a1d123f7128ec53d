"""Stored files outlive releases. The archives here are written by hand to pin version 1."""

import errno
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import wass

LENS = {"centre": [0, 0], "directions": [[1, 0]], "shares": [0], "prototypes": [[1, 0], [0, 1]]}
PROBE = {"bias": [0, 0], "sharpness": 5}
NETWORK = {f"weight{layer}": [np.eye(2)] for layer in (1, 2, 3)}
NETWORK |= {f"bias{layer}": [[[0, 0]]] for layer in (1, 2, 3)}


def write(path, header, **arrays):
    np.savez(path, wass=json.dumps({"version": 1} | header), **arrays)
    return path


@pytest.mark.parametrize(
    ("kind", "arrays", "logit"),
    [
        ("probe", PROBE | {"weight": np.eye(2)}, 5 * (0.8 - 0.6)),
        ("network", NETWORK, 16 - 9),
        (
            "lens",
            LENS | PROBE | {"weight": np.eye(4, 2) + np.eye(4, 2, -2), "loans": np.eye(2)},
            5 * (0.2 + (0.15 * 0.802184) ** 0.5 - (0.15 * 0.197816) ** 0.5 + 0.604368),
        ),
    ],
)
def test_version_1_models_predict_as_they_did(tmp_path, kind, arrays, logit):
    header = {"kind": "model", "parameters": {}, "predictor": kind, "backbone": None}
    header |= {"columns": None, "feature_names_in_": [], "n_features_in_": 2}
    header |= {"source_used_": False, "training_": {}}
    stored = {f"predictor.{name}": np.array(array, float) for name, array in arrays.items()}
    stored |= {"classes_": ["a", "b"], "source_classes_": [], "weights_": []}
    ((first, second),) = wass.load(write(tmp_path / "m.npz", header, **stored)).predict_proba(
        [[16, 9]]
    )
    assert np.log(first / second) == pytest.approx(logit, abs=1e-4)


def test_version_1_features_open(tmp_path):
    backbone = {
        "model": "resnet18",
        "preprocessing": {},
        "weights_sha256": "0",
        "weights_file": None,
    }
    header = {"kind": "features", "backbone": backbone, "skipped": ["x.png"], "columns": None}
    images = wass.load(write(tmp_path / "f.npz", header, features=[[1]], labels=["a"], paths=["p"]))
    assert (images.backbone.model, images.skipped, images.labels) == ("resnet18", ("x.png",), ["a"])


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match="version 99 .* upgrade"):
        wass.load(write(tmp_path / "f.npz", {"kind": "features", "version": 99}))


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    wass.Features(np.eye(2)).save(tmp_path / "f.npz")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space.*f.npz"):
        wass.Features(np.eye(3)).save(tmp_path / "f.npz")
    assert [len(wass.load(path)) for path in tmp_path.iterdir()] == [2]


def test_a_truncated_file_is_refused(tmp_path):
    wass.Features(np.eye(20)).save(tmp_path / "f.npz")
    (tmp_path / "f.npz").write_bytes((tmp_path / "f.npz").read_bytes()[:900])
    with pytest.raises(ValueError, match="f.npz is damaged"):
        wass.load(tmp_path / "f.npz")


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file.f.npz"):
        wass.Features(np.eye(2)).save(tmp_path / "file" / "f.npz")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_save_clears_up_after_a_killed_writer_but_not_a_living_one(tmp_path):
    program = (
        "import sys; from wass.base.paths import replacing\n"
        "with replacing(sys.argv[1]) as scratch: scratch.touch(); print(flush=True); input()"
    )
    arguments = [sys.executable, "-c", program, tmp_path / "f.npz"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        wass.Features(np.eye(2)).save(tmp_path / "f.npz")
        assert len(list(tmp_path.iterdir())) == 2
        writer.kill()
    wass.Features(np.eye(2)).save(tmp_path / "f.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["f.npz"]


def test_no_flipped_bit_in_a_header_or_the_directory_goes_unnoticed(tmp_path):
    path, rows = tmp_path / "f.npz", np.arange(3000.0).reshape(3, 1000)
    wass.Features(rows, np.array(["a", "b", "c"]), skipped=("x.png",)).save(path)
    sound = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        places = [*range(200), *range(archive.start_dir, len(sound))]
    for place in places:
        for bit in range(8):
            damaged = bytearray(sound)
            damaged[place] ^= 1 << bit
            path.write_bytes(damaged)
            try:
                loaded = wass.load(path)
            except ValueError as error:
                assert "f.npz" in str(error)
            else:  # a field that nothing reads, such as a date
                assert np.array_equal(loaded.features, rows)
                assert (list(loaded.labels), loaded.skipped) == (["a", "b", "c"], ("x.png",))


@pytest.mark.parametrize("header", [{"kind": "model"}, {"kind": "model", "version": "one"}])
def test_an_incomplete_file_is_named(tmp_path, header):
    with pytest.raises(ValueError, match="m.npz"):
        wass.load(write(tmp_path / "m.npz", header))

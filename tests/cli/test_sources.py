import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass
import wass.app.report.manifest  # here, so that importing it counts as no memory below

SMALL = ["--model", "resnet18.a1_in1k", "--size", 32]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def weights(command):
    def run(*arguments):
        status, out, error = command("select", *arguments, "--json")
        assert status == 0, error
        return {c["label"]: round(c["weight"], 6) for c in json.loads(out)["classes"]}

    return run


@pytest.fixture
def table(tmp_path):
    """The target is 3/4 class a, of 4 files, and 1/4 class b, of 12."""
    labels = np.repeat(["a", "=b", "c"], [4, 12, 5])
    rows = np.repeat(np.eye(3), [4, 12, 5], axis=0)
    paths = [str(tmp_path / "images" / f"{number}.png") for number in range(21)]
    np.savez("s.npz", features=rows, labels=labels, paths=paths)
    np.save("t.npy", np.eye(3)[[0, 0, 0, 1]])
    return labels


def test_sources_of_every_kind_keep_their_classes_apart(command, weights, write_folder):
    write_folder(Path("a/train"), {"x": 1, "y": 5}, count=3)
    write_folder(Path("b/train"), {"x": 8, "deep/y": 9}, count=3)
    write_folder(Path("c"), {"x": 2}, count=3)
    Path("c/list.txt").write_text("x/0.png x\nx/1.png x\nx/2.png x\n")
    Path("t.txt").write_text("".join(f"b/train/deep/y/{n}.png\n" for n in range(3)))
    names = ["a-train/x", "a-train/y", "b-train/x", "list/x"]
    expected = dict.fromkeys(names, 0) | {"b-train/deep/y": 1}
    leaf = ["--classes", "leaf", *SMALL]
    assert weights("a/train", "b/train", "c/list.txt", "t.txt", *leaf) == expected
    assert weights("b/train", "t.txt", *SMALL) == {"deep": 1, "x": 0}

    assert command("embed", "b/train", "-o", "b.npz", *leaf)[0] == 0
    assert weights("a/train", "b.npz", "t.txt") == {"b/deep/y": 1} | dict.fromkeys(
        ["b/x", "train/x", "train/y"], 0
    )


def test_the_target_and_the_test_set_agree_on_their_leaves(command, write_folder):
    write_folder(Path("train"), {"Veg/Cap": 1, "Fruit/Apple/Gala": 8}, count=2)
    write_folder(Path("test"), {"Veg/Mushroom/Cap": 1, "Fruit/Apple/Gala": 8}, count=2, start=9)
    status, _, error = command("fit", "train", "--test", "test", "--classes", "leaf", *SMALL)
    assert status == 0 and "Veg/Mushroom/Cap of test is taken to be Veg/Cap" in error
    assert wass.load("model.npz").classes_.tolist() == ["Fruit/Apple/Gala", "Veg/Cap"]


def test_tables_are_joined_by_the_names_of_their_columns(command, weights):
    Path("a.csv").write_text("u,v,label\n9,0,k\n")
    Path("b.csv").write_text("v,u,label\n9,0,k\n")
    Path("t.csv").write_text("u,v\n0,9\n")
    assert weights("a.csv", "b.csv", "t.csv") == {"a/k": 0, "b/k": 1}
    np.save("c.npy", np.ones((1, 3)))
    assert "c_labels.npy" in command("select", "a.csv", "c.npy", "t.csv")[2]
    Path("c_labels.txt").write_text("k\n")
    assert (
        "a.csv has 2 features in a row but c.npy" in command("select", "a.csv", "c.npy", "t.csv")[2]
    )
    status, _, error = command("select", "c.npy", "c.npy", "--manifest", "c_labels.txt")
    assert status == 2 and "would replace" in error and Path("c_labels.txt").read_text() == "k\n"


def test_a_missing_file_stops_a_list_or_is_skipped(command, write_folder):
    write_folder(Path("s"), {"x": 1}, count=2)
    Path("l.txt").write_text("s/x/0.png a\ngone.png b\ns/x/1.png c\n")
    status, _, error = command("embed", "l.txt", *SMALL)
    assert (status, error.count("\n")) == (2, 1) and "line 2" in error
    status, _, error = command("embed", "l.txt", "--skip-bad", *SMALL)
    assert status == 0 and "line 2" in error and "Embedding" not in error
    assert wass.load("l.npz").labels.tolist() == ["a", "c"]


def test_select_never_holds_mapped_sources(weights, monkeypatch):
    sources = ["a.npy", "b.npy"]
    monkeypatch.setattr(
        "wass.app.report.scale._SOURCE_ROWS", 500
    )  # the sample, shrunk with the source
    rng, labels = np.random.default_rng(0), np.arange(20_000 // len(sources)) % 10
    centres = rng.random((len(sources), 10, 2048), np.float32)
    for name, own in zip(sources, centres, strict=True):
        np.save(name, own[labels] + rng.random((len(labels), 2048), np.float32) / 10)
        np.save(name.replace(".", "_labels."), labels)
    np.save("t.npy", centres[-1, [3] * 4] + rng.random((4, 2048), np.float32) / 10)

    tracemalloc.start()
    try:
        found = weights(*sources, "t.npy", "--memory-limit", "48MiB")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found["b/3"] == 1 and peak < 20_000 * 2048 * 4


def manifest(command, *flags, name="m.csv"):
    status, _, error = command("select", "s.npz", "t.npy", "--manifest", name, *flags)
    assert status == 0, error
    return pd.read_csv(name), error


def test_a_plain_manifest_is_the_samplers_first_epoch(command, table):
    rows, _ = manifest(command, "--budget", 40)
    drawn = wass.ClassSampler(table, [0.25, 0.75, 0], 40)
    assert list(rows) == ["path", "label"]
    assert rows["path"].tolist() == np.load("s.npz")["paths"][list(drawn)].tolist()


@pytest.mark.parametrize(("budget", "counts"), [(4, [1, 3]), (10, [6, 4]), (500, [12, 4])])
def test_a_distinct_manifest_fills_its_budget_and_keeps_the_weights(command, table, budget, counts):
    rows, error = manifest(command, "--budget", budget, "--distinct", "--sample-weights")
    by_class = rows.groupby("label")["sample_weight"]
    assert rows["path"].is_unique and by_class.size().tolist() == counts
    assert by_class.sum().to_dict() == pytest.approx({"'=b": 0.25, "a": 0.75}, abs=1e-5)
    assert ("hold 16 distinct images" in error) == (budget > 16)


def test_relative_paths_start_at_the_manifest(command, table, tmp_path):
    Path("deep/down").mkdir(parents=True)
    Path("link").symlink_to("deep/down")
    absolute = manifest(command)[0]["path"].tolist()
    for name in ("m.csv", "out/m.csv", "link/m.csv"):
        paths = manifest(command, "--relative", name=name)[0]["path"]
        assert not paths.str.startswith("/").any()
        assert [str((Path(name).parent / path).resolve()) for path in paths] == absolute
    assert "need --manifest" in command("select", "s.npz", "t.npy", "--relative")[2]

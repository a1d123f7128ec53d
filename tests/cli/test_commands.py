import csv
import errno
import io
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import ot
import pandas as pd
import pytest
import timm
import torch
from scipy.spatial.distance import cdist

import wass
from wass.app.report.judging import paired_interval

SMALL = ["--model", "resnet18.a1_in1k", "--size", 64]
SOURCE = {"<b>dress": 3, "$x$ coat": 4, "=1+1": 7, "chemise à 袖": 6}
TARGET = {"pullover": 2, "@boot": 9}


@pytest.fixture(autouse=True)
def folders(tmp_path, write_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "source", SOURCE, count=12)
    write_folder(tmp_path / "target", TARGET, count=4)
    write_folder(tmp_path / "new", TARGET, count=10, start=50)


@pytest.fixture
def tables(tmp_path):
    rng = np.random.default_rng(0)
    for name, labels in (("s.csv", np.arange(40) % 4), ("t.csv", 1 + np.arange(12) % 2)):
        noise = rng.integers(1024, size=(len(labels), 4)) / 1024  # exact in text, for any parser
        values = 5 * np.eye(4)[labels] + noise
        pd.DataFrame(values).add_prefix("f").assign(label=labels).to_csv(
            tmp_path / name, index=False
        )
    return pd.read_csv("s.csv"), pd.read_csv("t.csv")


def test_select_prints_names_as_text_and_embeds_once(command, embedded, tmp_path, monkeypatch):
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    status, out, _ = command("select", "source", "target", *SMALL)
    assert status == 0 and all(name in out for name in SOURCE) and "uniform weights" in out
    assert command("select", "source", "target", *SMALL)[1] == out
    assert sum(embedded) == 56


def test_json_agrees_with_the_library_and_with_pot(command, tables):
    source, target = (table.drop(columns="label") for table in tables)
    summary = json.loads(command("select", "s.csv", "t.csv", "--json")[1])
    selection = wass.select(source, tables[0]["label"], target)
    assert summary["distance"] == pytest.approx(selection.distance)
    assert summary["uniform_distance"] == pytest.approx(ot.emd2([], [], cdist(source, target)))
    assert [round(entry["weight"], 9) for entry in summary["classes"]] == [0.5, 0.5, 0, 0]


def test_columns_are_matched_by_name(command, tables):
    clean = command("select", "s.csv", "t.csv")
    tables[1].iloc[:, ::-1].to_csv("reversed.csv")
    assert command("select", "s.csv", "reversed.csv")[:2] == clean[:2]
    command("fit", "s.csv", "t.csv")
    predicted = command("predict", "model.npz", "t.csv")
    assert command("predict", "model.npz", "reversed.csv")[:2] == predicted[:2]


def test_the_manifest_is_the_samplers_draw_and_safe_in_a_spreadsheet(command):
    command(
        "select", "source", "target", *SMALL, "--manifest", "m.csv", "--budget", 30, "--seed", 4
    )
    source, target = (wass.embed(name, model=SMALL[1], size=64) for name in ("source", "target"))
    weights = wass.select(source, source.labels, target).weights
    manifest = pd.read_csv("m.csv")
    drawn = list(wass.ClassSampler(source.labels, weights, 30, seed=4))
    assert manifest["path"].tolist() == source.paths[drawn].tolist()
    assert "'=1+1" in set(manifest["label"])


def test_select_copies_the_images_of_a_distinct_manifest_into_class_folders(command):
    line = "select", "source", "target", *SMALL, "--budget", 8
    command(*line, "--manifest", "m.csv", "--distinct")
    assert command(*line, "--folder", "chosen")[0] == 0
    listed = sorted(Path(path).read_bytes() for path in pd.read_csv("m.csv")["path"])
    assert sorted(path.read_bytes() for path in Path("chosen").rglob("*.png")) == listed
    status, _, error = command(*line, "--folder", "chosen")
    assert status == 2 and "not empty" in error


def test_an_epoch_of_the_sampler_depends_on_its_number_alone():
    first, second = (wass.ClassSampler(np.arange(90) % 3, [1, 2, 0], 30) for _ in range(2))
    zero = list(first)
    first.set_epoch(7), second.set_epoch(7)
    assert list(first) == list(second) != zero
    first.set_epoch(0)
    assert list(first) == zero


def test_an_unlabelled_target_suits_select_but_not_fit(command):
    assert command("select", "source", "target/pullover", *SMALL)[0] == 0
    status, _, error = command("fit", "source", "target/pullover", *SMALL)
    assert (status, error.count("\n")) == (2, 1) and "subfolder for its class" in error


def test_fit_reports_and_predict_needs_only_the_model(command, tmp_path):
    weights = tmp_path / "weights.pth"
    torch.save(timm.create_model(SMALL[1], pretrained=True).state_dict(), weights)
    command("embed", "source", *SMALL, "--weights", weights)
    status, out, _ = command("fit", "source.npz", "target", "--report", "r.html", "--resamples", 5)
    assert status == 0 and "Did the source help?" in out and "95% interval" in out
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;dress" in page and "<b>" not in page and "chemise à 袖" in page
    assert {link[:10] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}

    weights.unlink()
    status, out, _ = command("predict", "model.npz", "new")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert (
        status == 0 and [row["prediction"] for row in rows] == ["'@boot"] * 10 + ["pullover"] * 10
    )


def test_one_shot_cannot_say_whether_the_source_helped_without_a_test_set(command, tables):
    tables[1][:2].to_csv("one.csv", index=False)
    assert "It cannot be measured" in command("fit", "s.csv", "one.csv")[1]
    assert "On 10 test images" in command("fit", "s.csv", "one.csv", "--test", "t.csv")[1]


def test_the_interval_covers_the_true_difference():
    rng = np.random.default_rng(0)
    outcomes = rng.choice(4, (2000, 40), p=[0.7, 0.15, 0.05, 0.1])  # both, first, second, neither
    limits = np.array([paired_interval(row <= 1, row % 2 == 0) for row in outcomes])
    assert 0.93 < np.mean((limits[:, 0] <= 0.1) & (limits[:, 1] >= 0.1)) < 0.98


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("select nowhere target", "no file or folder nowhere"),
        ("select s.csv target", "name it with --model"),
        ("select s.csv t.csv --memory-limit 1kB", "memory limit .*--memory-limit"),
        ("select s.csv t.csv --manifest s.csv", "would replace"),
        ("select source target --model resnet5000", "no model 'resnet5000'"),
        ("fit s.csv t.csv --recipe magic", "'magic'"),
        ("fit s.csv t.csv --memory-limit 1kB", "memory limit .*--memory-limit"),
        ("predict s.csv t.csv", "s.csv is damaged or is no NPZ"),
    ],
)
def test_bad_input_is_one_line_and_status_2(command, tables, arguments, message):
    status, _, error = command(*arguments.split())
    assert (status, error.count("\n")) == (2, 1) and re.search(message, error)


def test_help_loads_no_heavy_library():
    program = "import sys, wass.cli; print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit source target --test source", "class that the target lacks"),
        ("fit source target -o s.csv/model.npz", "cannot write s.csv/model.npz"),
        ("fit source target --memory-limit lots", "'lots'"),
        ("fit source target --report r.html --memory-limit 1kB", "memory limit"),
        ("fit source target --device gpu", "'gpu'"),
        ("select source target --memory-limit 1kB", "memory limit"),
        ("select source target --max-weight 0.1", "max_weight"),
        ("select source target --solver quick", "'quick'"),
        ("embed source -o s.csv/f.npz", "cannot write s.csv/f.npz"),
    ],
)
def test_a_command_is_checked_before_any_work(command, tables, monkeypatch, arguments, message):
    monkeypatch.setattr("wass.app.reading.embed_images", lambda *_, **__: pytest.fail("embedded"))
    command("fit", "t.csv")
    before = files()
    status, _, error = command(*arguments.split())
    assert (status, error.count("\n")) == (2, 1) and message in error and files() == before


def test_a_full_disk_changes_no_file_and_names_the_users(command, tables, monkeypatch):
    def fill_the_disk(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    command("fit", "t.csv")
    before = files()
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    status, _, error = command("fit", "s.csv", "t.csv", "--report", "r.html", "--resamples", 2)
    assert status == 2 and "No space left on device: 'r.html'" in error and files() == before


def test_a_kill_while_saving_leaves_no_litter(command, tables, monkeypatch):
    before = files()
    monkeypatch.setattr(np, "savez", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    assert command("embed", "s.csv")[0] == 143 and files() == before


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA out of memory.\nTried")])
def test_running_out_of_memory_is_one_line(command, tables, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("wass.app.io.opening.read_features", fail)
    status, _, message = command("select", "s.csv", "t.csv")
    assert (status, message.count("\n")) == (2, 1) and "Use fewer rows" in message


def test_control_characters_in_a_label_stay_text(command, tables):
    names = {0: "plain", 1: "a\r=2+2", 2: "\x1b[2Jb", 3: "other"}
    for table, name in zip(tables, ("s.csv", "t.csv"), strict=True):
        table.assign(label=table["label"].map(names)).to_csv(name, index=False, quoting=1)
    printed = [
        *command("select", "s.csv", "t.csv", "--manifest", "m.csv")[1:],
        *command("fit", "s.csv", "t.csv", "--report", "r.html", "--resamples", 2)[1:],
        *command("predict", "model.npz", "t.csv")[1:],
        Path("r.html").read_bytes().decode(),
    ]
    assert not any(re.search("\x1b\\[2J|\r=", text) for text in printed)
    assert r"a\r=2+2" in printed[0] and len(printed[4].splitlines()) == 13
    command("predict", "model.npz", "t.csv", "-o", "p.csv")
    assert set(pd.read_csv("m.csv")["label"]) == {names[1], names[2]}
    assert pd.read_csv("p.csv")["prediction"].tolist() == [names[1], names[2]] * 6


def test_output_is_utf8_under_an_ascii_locale(tables):
    tables[0].assign(label="é袖").to_csv("s.csv", index=False)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = [sys.executable, "-m", "wass", "select", "s.csv", "t.csv"]
    assert "é袖".encode() in subprocess.check_output(arguments, env=os.environ | locale)


def test_a_misspelt_label_is_warned_of_once(command, tables):
    tables[0].assign(label=["Cat", *["cat", "dog"] * 19, "dog"]).to_csv("s.csv", index=False)
    assert command("fit", "s.csv", "t.csv")[2].count("'Cat' and 'cat'") == 1


def test_a_renamed_column_is_refused(command, tables):
    tables[1].rename(columns={"f0": "g0"}).to_csv("t.csv", index=False)
    status, _, error = command("select", "s.csv", "t.csv")
    assert status == 2 and "'f0' is on one side only" in error

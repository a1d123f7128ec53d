"""Sorting into folders, and the sheet for review, on models whose predictions are known."""

import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass
from tests.app.labelling.small_pile import sheet_in
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(predictions):
    """Save a model, and a pile of files that hold their own names and get these predictions."""
    classes = sorted(set(predictions.values()))
    model = wass.WassClassifier("target-only").fit(np.eye(len(classes), 40), classes)
    for name in predictions:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    rows = np.eye(40)[[classes.index(label) for label in predictions.values()]]
    rows[:, -1] = np.linspace(0.01, 0.02, len(rows))  # no copies of what the model was given
    pile = wass.Features(rows, paths=np.array([str(Path(name).absolute()) for name in predictions]))
    model.save("model.npz")
    pile.save("pile.npz")
    return model, pile


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


PILE = {"pile/x/1.png": "cat", "pile/y/2.png": "dog", "pile/y/3.png": "cat"}
SORTED = {"cat/1.png": "pile/x/1.png", "dog/2.png": "pile/y/2.png", "cat/3.png": "pile/y/3.png"}
PREDICT = "predict", "model.npz", "pile.npz"


@pytest.mark.parametrize("flags", [[], ["--link"]])
def test_images_are_sorted_and_the_originals_stay(command, flags):
    make(PILE)
    before, plain = contents("pile"), command(*PREDICT)[1]
    status, _, _ = command(*PREDICT, "--sort", "out/sorted", "-o", "table.csv", *flags)
    assert status == 0 and contents("out/sorted") == SORTED and contents("pile") == before
    assert Path("out/sorted/cat/1.png").is_symlink() == bool(flags)
    assert Path("table.csv").read_text() == plain


def test_equal_names_keep_their_subfolders():
    wass.sort(*make({"pile/x/1.png": "cat", "pile/y/1.png": "cat", "pile/2.png": "dog"}), "out")
    assert contents("out") == {
        "cat/x/1.png": "pile/x/1.png",
        "cat/y/1.png": "pile/y/1.png",
        "dog/2.png": "pile/2.png",
    }


@pytest.mark.filterwarnings("ignore:the labels")
def test_any_class_gets_a_folder_of_its_own():
    folders = {"a/b": "a_b (2)", "a_b": "a_b", "..": "__", "Cat": "Cat", "cat": "cat (2)"}
    folders |= {".hidden": "_hidden", "NUL": "_NUL", "é" * 200: "é" * 120, "what?": "what_"}
    with pytest.warns(UserWarning, match="cannot name a folder"):
        wass.sort(*make({f"pile/{n}.png": label for n, label in enumerate(folders)}), "out")
    assert set(contents("out")) == {f"{name}/{n}.png" for n, name in enumerate(folders.values())}


def test_a_second_sorting_is_refused_and_changes_nothing(command):
    wass.sort(*make(PILE), "out")
    make(PILE | {"pile/x/1.png": "dog"})
    status, _, error = command(*PREDICT, "--sort", "out", "-o", "table.csv")
    assert status == 2 and "not empty" in error
    assert contents("out") == SORTED and not Path("table.csv").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sort", "pile/y/sorted"], "inside the pile"),
        (["--sort", "model.npz"], "model.npz"),
        (["--sort", "out", "-o", "out"], "both a folder and a file"),
        (["--link"], "needs --sort"),
        (["--unsure-below", 0.5], "needs --sort"),
    ],
)
def test_bad_places_are_refused(command, flags, message):
    make(PILE)
    before = set(Path().rglob("*"))
    status, _, error = command(*PREDICT, *flags)
    assert status == 2 and message in error and set(Path().rglob("*")) == before


@pytest.mark.parametrize("link", [False, True])
def test_a_missing_file_leaves_nothing_half_sorted(link):
    model, pile = make(PILE)
    Path("pile/y/3.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"3\.png"):
        wass.sort(model, pile, "out", link)
    assert not list(Path("out").rglob("*"))


def test_a_failed_copy_leaves_nothing_half_sorted(monkeypatch):
    def copy_until_full(file, copy):
        if file.name == "3.png":
            raise OSError("the disk is full")
        shutil.copyfile(file, copy)

    monkeypatch.setattr(shutil, "copy2", copy_until_full)
    with pytest.raises(OSError, match="full"):
        wass.sort(*make(PILE), "out")
    assert not list(Path("out").iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_sorting_is_in_sight_and_the_next_clears_it_away():
    model, pile = make(PILE)
    if not (child := os.fork()):
        shutil.copy2 = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        try:
            wass.sort(model, pile, "out")
        finally:
            os._exit(1)
    os.waitpid(child, 0)
    (left,) = Path("out").iterdir()
    assert left.name.startswith("unfinished") and left.stat().st_mode == Path("out").stat().st_mode
    wass.sort(model, pile, "out")
    assert contents("out") == SORTED


def test_a_terminated_sorting_leaves_nothing(command, monkeypatch):
    make(PILE)
    monkeypatch.setattr(shutil, "copy2", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert command(*PREDICT, "--sort", "out")[0] == 128 + signal.SIGTERM
    assert not list(Path("out").iterdir())


@pytest.mark.filterwarnings("ignore:some classes")
def test_the_unsure_have_a_folder_of_their_own(command):
    model, pile = make({"pile/1.png": "cat", "pile/2.png": "_unsure", "pile/3.png": "cat"})
    pile.features[2, 0] = 0.9
    pile.save("pile.npz")
    bar = np.sort(model.predict_proba(pile).max(axis=1))[:2].mean()
    assert "1 are less sure" in command(*PREDICT, "--sort", "out", "--unsure-below", bar)[1]
    assert set(contents("out")) == {"cat/1.png", "_unsure (2)/2.png", "_unsure/3.png"}
    with pytest.raises(ValueError, match="from 0 to 1"):
        wass.sort(model, pile, "other", unsure_below=80)


def test_several_piles_are_sorted_as_one(command):
    _, pile = make(PILE)
    pile[:1].save("one.npz")
    pile[1:].save("two.npz")
    assert command("predict", "model.npz", "one.npz", "two.npz", "--sort", "out")[0] == 0
    assert contents("out") == SORTED


def test_a_user_s_label_stands_and_nothing_is_asked_twice():
    _, pile = make({f"pile/{n}.png": "cat" if n < 10 else "dog" for n in range(20)})
    pile.features[[7, 8, 9]] = pile.features[7] + 0.9 * np.eye(40)[1]  # copies of a doubtful one
    pile.features[6] = pile.features[0]
    given = [0, 1, 2, 3, 4, 10, 11, 12]
    model = wass.WassClassifier("target-only").fit(pile[given], ["dog", *["cat"] * 4, *["dog"] * 3])
    wass.sort(model, pile, "out", unsure_below=1)
    assert {"dog/0.png", "dog/6.png", "cat/1.png", "_unsure/5.png"} <= set(contents("out"))
    assert sorted(wass.review(model, pile, 20).rows) == [5, 7, *range(13, 20)]
    with pytest.raises(ValueError, match="has a label already"):
        wass.review(model, pile[given])


def test_the_doubtful_are_listed_and_read_back_as_labels(command):
    model, pile = make({f"pile/{n}.png": str(n % 2) for n in range(4)})
    pile.features[1, 0], pile.features[2, 1] = 0.7, 0.9
    pile.save("pile.npz")
    assert command(*PREDICT, "--review", "doubts.csv", "-n", 2)[0] == 0
    sheet = pd.read_csv("doubts.csv")
    assert list(sheet) == ["path", "label", "prediction", "confidence"]
    assert sheet["path"].tolist() == pile.paths[[2, 1]].tolist()
    assert sheet["prediction"].tolist() == [0, 1] and sheet["label"].isna().all()
    expected = model.predict_proba(pile[[2, 1]]).max(axis=1)
    np.testing.assert_allclose(sheet["confidence"], expected, atol=1e-4)

    sheet.assign(label=["", "fox"]).to_csv("doubts.csv", index=False)
    with pytest.warns(UserWarning, match="left out"):
        read = open_path(Path("doubts.csv"), ReadingFlags(), labelled=True)
    assert read.images == [Path(pile.paths[1])] and read.labels.tolist() == ["fox"] and read.chosen
    status, _, error = command(*PREDICT, "--review", "doubts.csv", "--sort", "out")
    assert status == 2 and "may hold labels" in error and not Path("out").exists()
    assert "fox" in Path("doubts.csv").read_text()


def test_real_images_are_sorted_as_they_are_counted(command, write_folder, embedded):
    write_folder(Path("pile"), {"day 1": 1, "day 2": 8})
    write_folder(Path("known"), {"trouser": 1, "bag": 8}, start=4)
    known = wass.embed("known", model="resnet18.a1_in1k", size=32)
    model = wass.WassClassifier("target-only").fit(known, known.labels)
    model.save("model.npz")
    embedded.clear()
    _, _, error = command("predict", "model.npz", "pile", "--sort", "pile/sorted")
    assert "inside the pile" in error and not embedded
    assert command("predict", "model.npz", "pile", "--sort", "out", "--review", "look.html")[0] == 0
    counts = wass.count(model, "pile")
    sizes = [len(list(Path("out", name).rglob("*.png"))) for name in counts.classes]
    assert sizes == counts.counts and sum(sizes) == 8
    assert len(sheet_in("look.html")["cards"]) == 8


def test_the_page_for_review_gives_the_models_guess_and_names_the_sheet_to_fit_on(command):
    model, pile = make({"pile/1.png": "cat", "pile/2.png": "<dog>"})
    status, printed, _ = command("predict", "model.npz", "pile.npz", "--review", "look.html")
    assert status == 0 and "--labels look.csv" in printed
    (card,) = (card for card in sheet_in("look.html")["cards"] if card["name"] == "2.png")
    confidence = pytest.approx(model.predict_proba(pile).max(), abs=1e-4)
    assert card["guesses"] == [{"name": "<dog>", "chance": confidence}]
    assert not card["others"]  # a doubtful image stands for no others

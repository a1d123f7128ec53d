import shutil
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import wass
from tests.app.labelling.small_pile import colour_of, features_of, labels_in, rows_of, write_pile
from wass.app.labelling import stages

FILE = Path("labels.csv")
SMALL = {"model": "resnet18.a1_in1k", "size": 32}


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as pages:

        def started(pile, **options):
            page = pages.enter_context(wass.label(pile, browser=False, **options))
            page.session.learner.wait(whole=True)
            return page

        yield started


@pytest.fixture
def pile(tmp_path):
    return write_pile(tmp_path / "pile")


def settled(session):
    session.state()
    session.learner.wait()
    return session.state()


def give(session, cards, mark="", label=None, passed=()):
    changes = [
        {
            "id": card["id"],
            "label": colour_of(card["name"]) if label is None else label,
            "mark": mark,
            "was": card["label"],
        }
        for card in cards
    ]
    return session.label(changes, passed)


def answer(session, count, queue="to_name"):
    cards = []
    for _ in range(count):
        cards.append(settled(session)[queue][0])
        give(session, cards[-1:], "check" if queue == "to_check" else "")
    session.learner.wait()
    return [card["name"] for card in cards]


def test_a_few_names_give_folders_counts_and_a_model(start, pile, tmp_path):
    page = start(pile)
    originals = {path: path.read_bytes() for path in (tmp_path / "pile").iterdir()}
    answer(page.session, 6)
    answer(page.session, 10, "to_check")
    assert len(rows_of(FILE)) == 16  # and no guess
    shown = {line["name"]: line for line in page.session.counts()["classes"]}
    folder = page.finish()
    assert folder == tmp_path / "results"
    copies = list(folder.glob("sorted/*/*"))
    assert len(copies) == 60
    assert all(colour_of(path) == path.parent.name for path in copies)
    for row in rows_of(folder / "counts.csv"):
        assert int(row["low"]) <= int(row["count"]) == 20 <= int(row["high"])
        assert shown[row["class"]]["interval"] == [int(row["low"]), int(row["high"])]
    guesses = wass.load(folder / "model.npz").predict(pile)
    assert guesses.tolist() == list(map(colour_of, pile.paths))
    assert page.finish() == tmp_path / "results-2"
    assert {path: path.read_bytes() for path in (tmp_path / "pile").iterdir()} == originals


def test_the_check_is_neither_learnt_from_nor_chosen_but_is_sorted_as_named(start, pile):
    page = start(pile)
    answer(session := page.session, 4)
    card = settled(session)["to_check"][0]
    assert card["guesses"] == []
    give(session, [card], "check", "odd")
    assert card["name"] not in answer(session, 55)
    assert settled(session)["to_name"] == []
    assert "odd" not in session.learner.learnt.classes
    folder = page.finish()
    assert "odd" not in wass.load(folder / "model.npz").classes_
    assert [path.name for path in folder.glob("sorted/odd/*")] == [card["name"]]
    assert "odd" not in wass.read(FILE, labelled=True, **SMALL).labels


def test_a_skip_lasts(start, pile):
    session = start(pile).session
    card = settled(session)["to_name"][0]
    give(session, [card], "skip", "")
    session = start(pile).session
    assert card["name"] not in answer(session, 59)
    assert card["id"] not in [c["id"] for c in session.screen(colour_of(card["name"]), 60)["cards"]]


def test_a_screenful_is_the_most_doubtful_and_takes_its_check_pictures_along(start, pile):
    session = start(pile).session
    answer(session, 6)
    ranked = session.screen("red", 60)["cards"]
    chances = [card["guesses"][0]["chance"] for card in ranked]
    assert chances == sorted(chances)
    checked = answer(session, 20, "to_check")
    screen = session.screen("red", 5)
    assert not {card["name"] for card in screen["cards"]} & set(checked)
    last = [card["id"] for card in ranked].index(screen["cards"][-1]["id"])
    among = {card["id"] for card in ranked[:last] if card["name"] in checked}
    assert among and among <= set(screen["passed"])
    give(session, screen["cards"], "confirmed", passed=screen["passed"])
    state = settled(session)
    assert state["checked"] == 20 - len(screen["passed"])
    assert state["labelled"] == 11 + len(screen["passed"])
    assert all(label == colour_of(name) for name, label in labels_in(FILE).items())


def test_a_grown_pile_gets_the_check_that_it_would_have_had_from_the_start(start, pile, tmp_path):
    early = answer(start(pile).session, 12, "to_check")
    grown = write_pile(tmp_path / "pile", 60, start=60)
    session = start(grown).session
    assert settled(session)["checked"] < 12
    assert "random sample" in settled(session)["notices"][0]
    while settled(session)["notices"]:
        answer(session, 1, "to_check")
    afresh = answer(start(grown, labels="other.csv").session, len(rows_of(FILE)), "to_check")
    assert set(early) < set(labels_in(FILE)) == set(afresh)


def test_copies_of_one_picture_enter_the_check_one_by_one(start, pile, tmp_path):
    for number in range(60):
        shutil.copy(pile.paths[0], tmp_path / "pile" / f"copy{number}-red.png")
    checked = answer(start(features_of(tmp_path / "pile")).session, 30, "to_check")
    assert 6 <= sum(name.startswith("copy") for name in checked) <= 24


def test_copies_with_different_labels_are_sorted_as_they_were_named(start, pile, tmp_path):
    shutil.copy(pile.paths[0], tmp_path / "pile" / "copy-red.png")
    page = start(pile := features_of(tmp_path / "pile"))
    answer(page.session, 5)
    give(page.session, [page.session.card(0)], label="red")
    give(page.session, [page.session.card(60)], label="junk")
    folder = page.finish()
    assert (folder / "sorted" / "junk" / "copy-red.png").exists()
    assert (folder / "sorted" / "red" / "0-red.png").exists()


def test_labels_follow_their_pictures_and_never_pass_to_others(start, pile, tmp_path):
    first, second, third, gone = answer(start(pile).session, 4)
    moved = (tmp_path / "pile").rename(tmp_path / "moved")
    start(features_of(moved))
    assert [row["path"] for row in rows_of(FILE)][:2] == [f"moved/{first}", f"moved/{second}"]

    (moved / first).rename(moved / "renamed.png")
    (moved / second).rename(moved / first)
    write_pile(tmp_path / "more", 1, start=99)
    (tmp_path / "more" / "99-red.png").replace(moved / gone)
    session = start(features_of(moved)).session
    labels = {tile["name"]: tile["label"] for tile in settled(session)["recent"]}
    expected = {"renamed.png": first, first: second, third: third}
    assert labels == {name: colour_of(old) for name, old in expected.items()}
    assert gone in settled(session)["notices"][0]
    assert len(rows_of(FILE)) == 4


def test_renaming_reaches_the_check_and_merging_can_be_undone(start, pile):
    session = start(pile).session
    answer(session, 6)
    answer(session, 9, "to_check")
    before = rows_of(FILE)
    revision = session.rename("red", "blue")
    assert set(labels_in(FILE).values()) == {"green", "blue"}
    assert Counter(row["mark"] for row in rows_of(FILE)) == {"": 6, "check": 9}
    assert {line["name"]: line["size"] for line in session.counts()["classes"]}["blue"] == 40
    session.undo(revision)
    assert [row["label"] for row in rows_of(FILE)] == [row["label"] for row in before]


def test_results_stay_out_of_the_pile(start, pile, tmp_path):
    with pytest.raises(ValueError, match="inside the pile"):
        start(pile, out="pile/out")
    page = start(pile, labels="pile/labels.csv")
    with pytest.raises(ValueError, match="two classes"):
        page.finish()
    answer(page.session, 5)
    assert page.finish() == tmp_path / "pile-results"
    assert "/" not in rows_of(tmp_path / "pile" / "labels.csv")[0]["path"]


def test_stages_grow_from_a_random_sample_that_has_the_labelled_pictures(monkeypatch):
    def embed(numbers):
        readable = numbers[numbers != 7]
        return readable, wass.Features(readable[:, None].astype(float))

    monkeypatch.setattr(stages, "_FIRST_SECONDS", 0)
    found = list(stages.Stages(1000, embed).run([999, 3], seed=0))
    assert [stage.is_whole for stage in found] == [False] * (len(found) - 1) + [True]
    assert len(found[0].numbers) < 200 and {3, 999} <= set(found[0].numbers)
    assert 400 < found[0].numbers.mean() < 600
    assert found[-1].numbers.tolist() == [n for n in range(1000) if n != 7]
    for stage in found:
        np.testing.assert_array_equal(stage.features.features[:, 0], stage.numbers)


def test_images_resume_with_their_backbone_and_a_source(start, write_folder, tmp_path):
    write_pile(tmp_path / "pile", 12)
    (tmp_path / "pile" / "broken.png").write_bytes(b"no image")
    answer(start("pile", framing="pad", **SMALL).session, 5)
    source = write_folder(tmp_path / "source", {"a": 0, "b": 1, "c": 2})
    page = start("pile", source=source)
    assert settled(page.session)["notices"] == ["Left out, as unreadable: broken.png."]
    model = wass.load(page.finish() / "model.npz")
    assert str(model.backbone_).startswith("resnet18.a1_in1k at 32 px with the framing 'pad'")
    assert len(list(tmp_path.glob("results/sorted/*/*"))) == 12

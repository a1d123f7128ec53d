"""`wass.count` and `wass proportions MODEL`, on a model whose predictions the test dictates."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wass

NAMES = np.array(list("abcdefghij"))


def model_of(classes):
    """It predicts the class at the place of a row's 1."""
    return wass.WassClassifier("target-only").fit(np.eye(len(classes), 40), classes)


def rows_for(guesses):
    """Near the rows that the model was given, but no copies of them."""
    rows = np.eye(40, dtype=np.float32)[guesses]
    rows[:, -1] = np.linspace(1e-3, 2e-3, len(rows))
    return rows


@pytest.fixture
def pile(tmp_path, monkeypatch):
    """Thirty predictions of a, twenty of b and ten of c, saved with their model."""
    monkeypatch.chdir(tmp_path)
    paths = np.array([str(tmp_path / f"{row}.png") for row in range(60)])
    pile = wass.Features(rows_for(np.repeat(range(3), [30, 20, 10])), paths=paths)
    pile.save("pile.npz")
    model_of(NAMES[:3]).save("model.npz")
    return pile


def write_sheet(labels, header="path,label,share,check", notes="0.5,1"):
    lines = [f"{row}.png,{label},{notes}" for row, label in labels]
    Path("check.csv").write_text("\n".join([header, *lines]))


def test_without_a_check_the_predictions_are_counted(pile, command):
    status, output, _ = command("proportions", "model.npz", "pile.npz", "--json")
    found = json.loads(output)
    assert status == 0 and found["counts"] == found["predicted"] == [30, 20, 10]
    assert found["intervals"] is None and found["unfamiliar"] == 0
    assert "no intervals" in command("proportions", "model.npz", "pile.npz")[1]


def test_strangers_are_told_and_names_stay_text():
    model, rows = model_of(["<b>", "c\x1b[2J"]), rows_for([0, 0, 1, 1])
    model._familiar = [model._familiar[0]._replace(bar=0.5)]
    counts = wass.count(model, np.r_[rows, rows_for([30])])
    assert counts.unfamiliar == 1 and "1 of the 5 images (20.0%)" in repr(counts)
    assert "\x1b" not in repr(counts) and "&lt;b&gt;</th>" in counts._repr_html_()


def test_a_check_of_the_whole_pile_gives_the_truth(pile):
    truth = np.repeat(["a", "b", "junk"], [25, 31, 4])
    counts = wass.count(wass.load("model.npz"), pile, dict(enumerate(truth)))
    assert counts.classes == ["a", "b", "c", "junk"] and counts.predicted == [30, 20, 10, 0]
    assert counts.counts == [25, 31, 0, 4] and counts.agreed == 45
    assert counts.intervals == [[n, n] for n in counts.counts] and counts.unmet_limit == 0


def test_every_form_of_check_gives_the_same(pile, command):
    labels = {3: "a", 50: "b", 31: "b", 7: "junk", 12: "a"}
    write_sheet(labels.items(), notes="0.2,1")
    model = wass.load("model.npz")
    expected = wass.count(model, pile, labels).summary()
    assert sum(expected["counts"]) == 60 and expected["counts"][3] > 1
    some = wass.Features(np.empty((5, 0)), list(labels.values()), pile.paths[list(labels)])
    for check in ("check.csv", some):
        assert wass.count(model, pile, check).summary() == expected
    _, output, _ = command("proportions", "model.npz", "pile.npz", "--check", "check.csv", "--json")
    assert json.loads(output) == expected | {"skipped": []}


def test_the_check_that_suggest_draws_may_be_filled_from_the_top(pile, command):
    command("suggest", "pile.npz", "--check", "-n", 10, "-o", "check.csv")
    sheet = Path("check.csv")
    sheet.write_text(sheet.read_text().replace(",,", ",a,", 4))
    assert (
        "of the 4 checked" in command("proportions", "model.npz", "pile.npz", "--check", sheet)[1]
    )


def drawn(pile, n, labelled=None, rows=None):
    """A check sheet whose first `rows` have the label a."""
    wass.suggest(pile, n, labelled=labelled, check=True).save("check.csv")
    sheet = pd.read_csv("check.csv", dtype=str)
    sheet.loc[sheet.index[:rows], "label"] = "a"
    return sheet


def counted(sheet, pile, model=None):
    sheet.to_csv("check.csv", index=False)
    return wass.count(model or wass.load("model.npz"), pile, "check.csv")


def as_it_was(sheet):
    """In the columns of the release before rows were numbered."""
    return sheet.drop(columns="drawn").assign(share=f"{1 / len(sheet):.6f}")


def fitted_on(pile, rows):
    """It was given those rows with the labels that it would have guessed."""
    shots = np.r_[np.eye(3, 40, dtype=np.float32), pile.features[rows]]
    return wass.WassClassifier("target-only").fit(shots, NAMES[shots.argmax(axis=1)])


def rows_of(sheet):
    return [int(Path(path).stem) for path in sheet["path"]]


def test_a_model_is_never_judged_on_what_it_was_given(pile):
    sheet = drawn(pile, 20)
    rows = rows_of(sheet)
    with pytest.raises(ValueError, match="fitted on every image of the check"):
        counted(sheet, pile, fitted_on(pile, rows))
    with pytest.raises(ValueError, match="fitted on 8 of the 20 images"):
        counted(sheet, pile, fitted_on(pile, rows[5::2]))
    for learnt in rows[:12], [rows[7]]:  # a check that was extended, and an overlap by chance
        found = counted(sheet, pile, fitted_on(pile, learnt))
        assert (found.given, found.checked) == (len(learnt), 20 - len(learnt))
        assert found.agreed == sum(row < 30 for row in rows if row not in learnt)


@pytest.mark.filterwarnings("ignore:only the first")
def test_a_label_that_came_filled_in_is_no_sign_of_skipping(pile):
    row = wass.suggest(pile, 40, check=True).rows[28]
    sheet = drawn(pile, 40, replace(pile[row], labels=np.array(["b"])), rows=25)
    assert sheet["label"][28] == "b" and counted(sheet, pile).checked == 25
    assert counted(as_it_was(sheet), pile, fitted_on(pile, [row])).checked == 25
    sheet.loc[26, "label"] = "a"
    with pytest.raises(ValueError, match="line 27 has no label"):
        counted(sheet, pile)


def test_dropped_rows_are_noticed_and_moved_ones_put_back(pile):
    sheet = drawn(pile, 30, rows=20)
    expected = counted(sheet, pile)
    assert counted(sheet[::-1], pile) == counted(sheet[:20], pile) == expected
    with pytest.raises(ValueError, match="lost 2 of its first 20 rows"):
        counted(sheet.drop([3, 11]), pile)
    with pytest.raises(ValueError, match="lost 1 of its 30 rows"):
        counted(as_it_was(sheet).drop(3), pile)
    with pytest.warns(UserWarning, match="kept its order"):
        assert counted(as_it_was(sheet), pile) == expected


def test_a_pile_that_has_grown_is_noticed(pile):
    sheet = drawn(pile[:40], 30)
    with pytest.raises(ValueError, match="drawn from 40 images, and the pile has grown to 41"):
        counted(sheet, pile[:41])
    with pytest.raises(ValueError, match="must have grown"):
        counted(as_it_was(sheet), pile)
    assert counted(sheet, pile[:40]).checked == 30


def test_a_file_of_all_labels_gives_its_check_and_counts_the_others_exactly(pile):
    marks = dict.fromkeys(range(0, 60, 4), "check") | {1: "skip"}
    labels = np.repeat(["a", "b", "c"], [30, 20, 10])
    labels[[2, 3]] = "d"
    sheet = pd.DataFrame(
        {"path": pile.paths, "label": labels, "mark": list(map(marks.get, range(60)))}
    )
    sheet.loc[1, "label"] = ""
    found = counted(sheet, pile)
    assert (found.given, found.checked, found.agreed) == (44, 15, 15)
    assert found.counts == [28, 20, 10, 2] and found.predicted == [30, 20, 10, 0]
    assert all(high - low <= 1 for low, high in found.intervals)
    with pytest.raises(ValueError, match="marked as a check"):
        counted(sheet[sheet["mark"] != "check"], pile)


def test_a_check_does_not_resolve_the_whole_pile(pile, monkeypatch):
    paths = np.array([str(Path(f"day {row}/{row}.png").absolute()) for row in range(2000)])
    large, resolved, resolve = wass.Features(rows_for([0] * 2000), paths=paths), [], Path.resolve
    sheet = drawn(large, 10)
    monkeypatch.setattr(Path, "resolve", lambda path: resolved.append(path) or resolve(path))
    assert counted(sheet, large).checked == 10
    assert wass.count(wass.load("model.npz"), large, {"day 7/../day 7/7.png": "a"}).checked == 1
    assert len(resolved) < 100


def test_several_piles_are_counted_as_one(pile, command):
    pile[:25].save("one.npz")
    pile[25:].save("two.npz")
    command("suggest", "one.npz", "--pile", "two.npz", "--check", "-n", 40, "-o", "check.csv")
    sheet = Path("check.csv")
    sheet.write_bytes(sheet.read_bytes().replace(b",,", b",a,"))
    whole = command("proportions", "model.npz", "pile.npz", "--check", sheet)[1]
    assert "of the 40 checked" in whole
    assert command("proportions", "model.npz", "one.npz", "two.npz", "--check", sheet)[1] == whole


def test_a_check_is_spelt_as_the_model_s_classes_are():
    with pytest.warns(UserWarning, match="one class is made of"):
        counts = wass.count(model_of(["001", "crab"]), rows_for([0, 0, 1]), {0: "1", 2: "Crab"})
    assert counts.classes == ["001", "crab"] and counts.agreed == 2


def test_numbers_as_classes_match_their_text():
    counts = wass.count(model_of([1.0, 2.0]), rows_for([0, 0, 1]), {0: "1", 2: 2})
    assert counts.classes == ["1", "2"] and counts.agreed == 2


def test_an_unreadable_image_leaves_the_check_too(pile):
    pile = wass.Features(pile.features, paths=pile.paths, skipped=("bad.png",))
    assert wass.count(wass.load("model.npz"), pile, {"bad.png": "a", "0.png": "a"}).checked == 1


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (([(0, "a")], "path,label,share", "0.5"), "were chosen"),
        (([(0, "a")], "path,label,prediction,confidence", "b,0.5"), "were chosen"),
        (([(0, "a"), (1, ""), (2, "a")],), "line 3 has no label"),
        (([(0, ""), (1, "")],), "has no labels"),
        (([(0, "a"), (0, "b")],), "an image twice"),
        (([(0, "a"), (99, "a")],), "99.png is not in the pile"),
    ],
)
def test_what_is_no_random_sample_of_the_pile_is_refused(pile, command, sheet, message):
    Path("99.png").touch()
    write_sheet(*sheet)
    status, output, error = command("proportions", "model.npz", "pile.npz", "--check", "check.csv")
    assert status == 2 and not output and message in error


@pytest.mark.parametrize("check", [{}, {60: "a"}, {-1: "a"}, {0: None}, {0: np.nan}, ["a"]])
def test_a_bad_check_from_python_is_refused(pile, check):
    with pytest.raises(ValueError, match="check"):
        wass.count(wass.load("model.npz"), pile, check)


def test_flags_of_the_other_form_are_refused(pile, command):
    for flag in ("--method", "em"), ("--size", 32), ("--framing", "pad"):
        assert "not for a fitted model" in command("proportions", "model.npz", "pile.npz", *flag)[2]
    assert "needs a model" in command("proportions", "pile.npz", "pile.npz", "--check", "x.csv")[2]


MODELS = {
    "good": lambda truth, rng: np.where(rng.random(500) < 0.85, truth, rng.integers(8, size=500)),
    "perfect": lambda truth, rng: truth,
    "lacks two classes": lambda truth, rng: np.where(truth < 6, truth, 0),
    "guesses": lambda truth, rng: rng.integers(8, size=500),
    "one answer": lambda truth, rng: 0 * truth,
    "always wrong": lambda truth, rng: (truth + 1) % 8,
}


@pytest.mark.parametrize("size", [30, 100])
@pytest.mark.parametrize("kind", MODELS)
def test_intervals_hold_the_true_counts(kind, size):
    rng, model = np.random.default_rng(0), model_of(NAMES[: 6 if "lacks" in kind else 8])
    held, widths, alone = [], [], []
    for _ in range(20):
        truth = rng.choice(8, 500, p=rng.dirichlet(np.ones(8)))
        check = rng.permutation(500)[:size]
        labels = dict(zip(check, NAMES[truth[check]], strict=True))
        counts = wass.count(model, rows_for(MODELS[kind](truth, rng)), labels)
        assert sum(counts.counts) == 500
        intervals = dict(zip(counts.classes, counts.intervals, strict=True))
        for code, name in enumerate(NAMES[:8]):
            low, high = intervals.get(name, (0, counts.unmet_limit))
            held.append(low <= (truth == code).sum() <= high)
            widths.append((high - low) / 500)
            wilson = stats.binomtest((truth[check] == code).sum(), size).proportion_ci(
                0.9, "wilson"
            )
            alone.append((wilson.high - wilson.low) * np.sqrt(1 - size / 500))
    assert np.mean(held) >= 0.85
    is_useful = kind in ("good", "perfect", "lacks two classes")
    assert np.mean(widths) < (0.8 if is_useful else 1.05) * np.mean(alone)

"""`wass.count` and `wass proportions MODEL`, on a model whose predictions the test dictates."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import wass

NAMES = np.array(list("abcdefghij"))


def model_of(classes):
    """It predicts the class at the place of a row's 1."""
    return wass.WassClassifier("target-only").fit(np.eye(len(classes), 40), classes)


def rows_for(guesses):
    return np.eye(40, dtype=np.float32)[guesses]


@pytest.fixture
def pile(tmp_path, monkeypatch):
    """Thirty predictions of a, twenty of b and ten of c, saved with their model."""
    monkeypatch.chdir(tmp_path)
    paths = np.array([str(tmp_path / f"{row}.png") for row in range(60)])
    pile = wass.Features(rows_for(np.repeat(range(3), [30, 20, 10])), paths=paths)
    pile.save("pile.npz")
    model_of(NAMES[:3]).save("model.npz")
    return pile


def write_sheet(labels, header="path,label,share,check", notes="0.1,1"):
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
    assert "\x1b" not in repr(counts) and "&lt;b&gt;</td>" in counts._repr_html_()


def test_a_check_of_the_whole_pile_gives_the_truth(pile):
    truth = np.repeat(["a", "b", "junk"], [25, 31, 4])
    counts = wass.count(wass.load("model.npz"), pile, dict(enumerate(truth)))
    assert counts.classes == ["a", "b", "c", "junk"] and counts.predicted == [30, 20, 10, 0]
    assert counts.counts == [25, 31, 0, 4] and counts.agreed == 45
    assert counts.intervals == [[n, n] for n in counts.counts] and counts.unmet_limit == 0


def test_every_form_of_check_gives_the_same(pile, command):
    labels = {3: "a", 50: "b", 31: "b", 7: "junk", 12: "a"}
    write_sheet(labels.items())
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
    _, output, messages = command("proportions", "model.npz", "pile.npz", "--check", sheet)
    assert "of the 4 checked" in output and "only the first 4 of the 10 rows" in messages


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
    for _ in range(40):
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

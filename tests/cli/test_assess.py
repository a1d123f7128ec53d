"""`wass.assess`, `wass.compare` and `wass.Matching`, and the commands on awkward targets."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import wass
from wass.app.report.comparison import crossed_interval

METHODS = ["target-only", "layers-only"]


def clusters(sizes, seed=0, noise=0.3):
    """{label: (axis, images)}: each class lies along an axis."""
    axes, counts = zip(*sizes.values(), strict=True)
    rows = 5 * np.eye(128)[np.repeat(axes, counts)]
    rows += noise * np.random.default_rng(seed).random(rows.shape)
    return wass.Features(rows, np.repeat(list(sizes), counts))


def fitted(target, source=None, recipe="auto", **parameters):
    model = wass.WassClassifier(recipe if source else "target-only", random_state=0, **parameters)
    return model.fit(target, target.labels, source and wass.Source(source))


SOURCE = clusters({f"s{axis}": (axis, 8) for axis in range(6)}, seed=1)
TARGET = clusters({"<b>": (0, 4), "$x$": (1, 4), "c": (2, 4)}, seed=2)


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """A command's output and messages, on features that are saved under their keywords."""
    monkeypatch.chdir(tmp_path)

    def saved(line, **files):
        for name, data in ({"source": SOURCE, "target": TARGET} | files).items():
            data.save(f"{name}.npz")
        status, out, error = command(*line.split())
        assert status == 0, error
        return json.loads(out) if "--json" in line else out, error

    return saved


def as_json(value):
    return json.loads(json.dumps(value))


def test_assess_gives_what_the_command_does(run):
    found = wass.assess(fitted(TARGET, SOURCE), TARGET, SOURCE)
    printed, _ = run("fit source.npz target.npz --json")
    assert printed == {"model": "model.npz"} | as_json(found.summary())
    assert str(found) in run("fit source.npz target.npz")[0]
    assert "Did the source help? These images cannot tell." in found._repr_html_()
    found.save("report.html", resamples=2)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page and "The nearest mixture" in page
    assert page.count('<td class="right"') == 3 and "`" not in page


def test_the_answer_and_the_warning_need_no_selection(monkeypatch):
    far = clusters({"a": (20, 3), "b": (21, 3)})
    far = wass.Features(far.features + 9 * np.eye(128)[30], far.labels)
    models = fitted(TARGET, SOURCE), fitted(far, SOURCE)
    monkeypatch.setattr("wass.app.report.matching.select", lambda *_, **__: pytest.fail("selected"))
    near, unrelated = wass.assess(models[0], TARGET, SOURCE), wass.assess(models[1], far, SOURCE)
    assert (near.source_is_unrelated, unrelated.source_is_unrelated) == (False, True)
    assert "Warning: nothing in the source is near" in str(unrelated)


def test_a_saved_model_is_assessed_by_cross_validation(tmp_path):
    fitted(TARGET, SOURCE).save(tmp_path / "model.npz")
    summary = wass.assess(wass.load(tmp_path / "model.npz"), TARGET, SOURCE).summary()
    assert summary["basis"].startswith("By 4-fold") and summary["accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TARGET[1:], SOURCE), "not fitted to this target"),
        ((SOURCE, TARGET), "not fitted to this target"),
        ((TARGET,), "source="),
        ((TARGET.features, SOURCE), "target must have labels"),
        ((TARGET, SOURCE, wass.Features(np.eye(2), ["c", "c"])), "test has 2 features"),
    ],
)
def test_assess_refuses_other_data_than_the_models(arguments, message):
    with pytest.raises(ValueError, match=message):
        wass.assess(fitted(TARGET, SOURCE), *arguments)


def test_compare_takes_names_or_models_and_gives_what_the_command_does(run):
    target = clusters({"a": (0, 6), "b": (1, 6)}, noise=12)
    by_name = wass.compare(["target-only", "auto:all"], target, SOURCE, draws=3)
    line = "compare source.npz target.npz -m target-only -m auto:all --draws 3"
    assert run(f"{line} --json", target=target)[0] == as_json(by_name.summary())
    assert run(line, target=target)[0] == f"{by_name}\n"
    model = wass.WassClassifier(selector="all")
    mixed = wass.compare({"alone": "target-only", "<$ours$>": model}, target, SOURCE, draws=3)
    assert mixed.methods[1]["accuracies"] == by_name.methods[1]["accuracies"]
    assert "<th>&lt;<span>$</span>ours" in mixed._repr_html_() and not hasattr(model, "classes_")


def test_matching_gives_what_select_does(run):
    matching = wass.Matching(SOURCE, TARGET, {"metric": "cosine"})
    line = "select source.npz target.npz --metric cosine"
    flags = "--json --manifest m.csv --budget 9 --sample-weights --seed 3"
    assert run(f"{line} {flags}")[0] == as_json(matching.summary())
    assert run(line)[0] == f"{matching}\n"
    manifest = pd.DataFrame(matching.manifest(9, sample_weights=True, seed=3))
    pd.testing.assert_frame_equal(manifest, pd.read_csv("m.csv"))
    matching.save("report.html", resamples=2)
    assert "A mixture of 3 of the classes" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "line",
    ["fit", "select source.npz", "compare --draws 2", "fit source.npz"],
)
def test_the_same_images_under_two_names_are_named(run, line):
    twins = wass.Features(TARGET.features[:4], np.array(["twin"] * 4))
    target = wass.Features.join([TARGET, twins])
    found, messages = run(f"{line} target.npz --json", target=target)
    assert "'<b>' and 'twin' share 4" in messages
    if not line.startswith("select"):
        assert found["unjudged_classes"] == ["<b>", "twin"]


def test_a_test_image_that_the_target_has_under_another_name_is_named(run):
    test = wass.Features(TARGET.features[:1], np.array(["c"]))
    assert "'<b>' and 'c' share 1" in run("fit target.npz --test test.npz", test=test)[1]


def test_twelve_images_on_which_methods_agree_say_little():
    test = clusters({"<b>": (0, 4), "$x$": (1, 4), "c": (2, 4)}, seed=3)
    _, second = wass.compare(METHODS, TARGET, test=test).methods
    low, high = second["interval"]
    # A method that won on a fifth of all images would win on none of twelve 7% of the time.
    assert second["gain"] == 0 and -0.3 < low < -0.2 and 0.2 < high < 0.3


@pytest.mark.parametrize("images", [12, 20])
@pytest.mark.parametrize(("win", "loss"), [(0.02, 0), (0.1, 0), (0.2, 0), (0.3, 0.1), (0.9, 0)])
def test_the_interval_covers_the_gain_when_every_draw_is_alike(images, win, loss):
    """The hardest case, and one in which the chance of every outcome is known."""
    law, coverage = stats.multinomial(images, [win, loss, 1 - win - loss]), 0
    for wins in range(images + 1):
        for losses in range(images + 1 - wins if loss else 1):
            counts = [wins, losses, images - wins - losses]
            low, high = crossed_interval(np.tile(np.repeat([1.0, -1, 0], counts), (10, 1)))
            coverage += law.pmf(counts) * (low <= win - loss <= high)
    assert coverage > 0.94


def test_test_images_of_another_class_are_counted_apart(run):
    # Of the eight that can be right, two labelled "c" lie with "$x$".
    test = clusters({"<b>": (0, 4), "c": (2, 2), "C": (1, 2), "new": (9, 5)}, seed=3)
    test.labels[test.labels == "C"] = "c"
    found, _ = run("fit target.npz --test test.npz --json --report r.html", test=test)
    assert (found["accuracy"], found["unknown_images"]) == (6 / 8, 5)
    assert found["unjudged_classes"] == ["$x$"]
    found, _ = run("compare target.npz --test test.npz --json", test=test)
    assert (found["methods"][0]["accuracy"], found["unknown_images"]) == (6 / 8, 5)
    assert "5 test images of classes the target lacks (new)" in " ".join(found["details"])


def test_a_class_of_one_image_leaves_the_evidence_of_ninety_others(run):
    target = clusters({f"c{axis}": (axis, 5) for axis in range(90)} | {"lone": (90, 1)})
    target.features[0] = target.features[5] + np.eye(128)[100]  # of c0, but like c1
    found, _ = run("fit target.npz --json --report r.html", target=target)
    assert found["accuracy"] == pytest.approx(449 / 450) and found["unjudged_classes"] == ["lone"]
    assert found["basis"] == "Leaving out each of the 450 target images in turn"
    assert found["by_class"][0] == {"label": "c0", "images": 5, "accuracy": 0.8, "taken_for": "c1"}
    page = Path("r.html").read_text(encoding="utf-8")
    assert "1 of the 91 classes had no image to judge on (lone)" in page
    assert "Confusion matrix" in page


def test_the_papers_network_is_judged_beside_a_class_of_one_image():
    target = clusters({"a": (0, 3), "b": (1, 3), "lone": (2, 1)})
    quick = {"folds": 1, "source_budget": 50, "finetune_epochs": 30, "learning_rate": 0.01}
    summary = wass.assess(fitted(target, SOURCE, "paper", **quick), target, SOURCE).summary()
    assert summary["basis"] == "By 3-fold cross-validation on the 6 target images"
    assert (summary["accuracy"], summary["unjudged_classes"]) == (1, ["lone"])


def test_compare_draws_what_a_small_class_can_give(run):
    target = clusters({"a": (0, 8), "b": (1, 2), "lone": (2, 1)})
    found, _ = run("compare target.npz --shots 3 --json", target=target)
    assert (found["images"], found["unjudged_classes"]) == (10, ["lone"])
    assert found["methods"][0]["accuracy"] == 1
    assert "2 of the 3 classes are too small" in found["details"][1]


def test_the_mean_over_classes_is_said_where_it_differs():
    test = clusters({"<b>": (0, 18), "c": (1, 2)}, seed=3)  # every "c" is taken for "$x$"
    model = fitted(TARGET)
    found = wass.assess(model, TARGET, test=test)
    with pytest.warns(UserWarning, match="y_pred contains classes"):
        expected = balanced_accuracy_score(test.labels, model.predict(test))
    assert found.summary()["balanced_accuracy"] == expected == 0.5
    assert "90.0% right" in str(found) and "over classes is 50.0%" in str(found)
    assert "target-only 50.0%" in str(wass.compare(METHODS, TARGET, test=test, draws=2))
    assert "over classes" not in str(wass.assess(model, TARGET))


@pytest.mark.filterwarnings("ignore:.*embeddings")
def test_noise_does_not_help_two_columns_of_measurements():
    rng, codes = np.random.default_rng(0), np.arange(150) % 3
    target = wass.Features(20.0 * (codes[:, None] + 1) + rng.normal(size=(150, 2)), codes)
    source = wass.Features(rng.normal(size=(200, 2)), np.arange(200) % 10)
    found = wass.assess(fitted(target, source), target, source)
    assert found.answer == "It cannot be measured." and "have 2 columns" in found.details[0]


def test_a_changed_recipe_is_assessed_and_compared_as_auto():
    model = fitted(TARGET, SOURCE, wass.Recipe())
    expected = wass.assess(fitted(TARGET, SOURCE), TARGET, SOURCE).summary()
    assert wass.assess(model, TARGET, SOURCE).summary() == expected
    first, second = wass.compare({"a": "auto", "b": model}, TARGET, SOURCE, draws=2).methods
    assert first["accuracies"] == second["accuracies"]


def test_the_class_prior_reaches_the_model(run):
    target, odds = clusters({"a": (0, 12), "b": (1, 3)}, noise=12), []
    for flags in ("", "--class-prior labels"):
        run(f"fit target.npz {flags}", target=target)
        a, b = wass.load("model.npz").predict_proba(target.features[:1] + 0.1)[0]
        odds.append(a / b)
    assert odds[1] / odds[0] == pytest.approx(12 / 3, rel=1e-3)


def test_the_untrained_network_is_not_said_to_have_used_the_source():
    model = fitted(TARGET, SOURCE, "untrained", folds=1, finetune_epochs=2)
    assert wass.assess(model, TARGET, SOURCE, clusters({"c": (2, 2)})).answer == "It was not used."


def test_of_classes_with_equal_weights_the_nearest_are_named_first(run):
    source = clusters({f"s{axis:02}": (axis, 4) for axis in range(30)}, seed=1)
    target = clusters({"a": (28, 1), "b": (29, 1)})
    out, _ = run(
        "fit source.npz target.npz --selector all --report r.html --resamples 2",
        source=source,
        target=target,
    )
    assert set(re.search("source classes (s..), (s..),.* and 25 more", out).groups()) == {
        "s28",
        "s29",
    }
    page = Path("r.html").read_text(encoding="utf-8")
    assert re.search('class="weights">.*?<th>(s2[89])<td>3.3%<td>[^%]*width: 3.3%', page, re.DOTALL)

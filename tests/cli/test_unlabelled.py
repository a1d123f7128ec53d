"""`wass proportions`, `wass adapt` and `wass find`."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image

import wass
from wass.shift.proportions import METHODS

NAMES = np.array(["=1+1", "b\x1b[2J", "é"])
BRIEF = ["--epochs", 6, "--warmup", 3, "--batch-size", 20]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """A balanced source, and a target of 60%, 30% and 10% with and without its labels."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)

    def draw(*sizes):
        codes = np.repeat(range(3), sizes)
        rows = 10 * np.eye(3)[codes] + rng.normal(size=(len(codes), 3))
        return pd.DataFrame(rows, columns=list("xyz")).assign(label=NAMES[codes])

    draw(20, 20, 20).to_csv("source.csv", index=False)
    draw(0, 12, 0).to_csv("positives.csv", index=False)
    (target := draw(30, 15, 5)).to_csv("labelled.csv", index=False)
    target[list("zxy")].to_csv("target.csv", index=False)
    target.assign(label=target.label[::-1].to_numpy()).to_csv("mislabelled.csv", index=False)
    return target


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_every_estimator_finds_known_shares(command):
    methods = [part for name in METHODS for part in ("--method", name)]
    status, output, messages = command(
        "proportions", "source.csv", "target.csv", "--json", *methods
    )
    found = json.loads(output)
    assert status == 0 and found["classes"] == NAMES.tolist() and found["errors"] is None
    for name in METHODS:
        np.testing.assert_allclose(found["proportions"][name], [0.6, 0.3, 0.1], atol=0.05)
    low, high = np.transpose(found["intervals"])
    assert (low < [0.6, 0.3, 0.1]).all() and (high > [0.6, 0.3, 0.1]).all()
    assert (
        found["warnings"] == []
        and "equal shares" in found["caveat"]
        and found["caveat"] in messages
    )


def test_a_targets_labels_judge_the_estimate(command):
    _, output, _ = command("proportions", "source.csv", "labelled.csv")
    assert re.search(r"\n=1\+1 +60.0% +\d+% to \d+%\n", output) and "\x1b" not in output
    assert "auto 0.0%, equal shares 26.7%" in output
    _, output, messages = command("proportions", "source.csv", "labelled.csv", "labelled.csv")
    assert "2 sources have a class" in messages and "the source has no '=1+1'" in messages
    assert "labelled/é" in output and "equal shares" not in output


@pytest.mark.parametrize("line", [["proportions"], ["adapt"]])
def test_doubt_reaches_the_terminal_and_the_json(line, command):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(300, 100))).add_prefix("x")
    noise[:150].assign(label=list("abcde") * 30).to_csv("known.csv", index=False)
    noise[150:].to_csv("wanted.csv", index=False)
    status, output, messages = command(*line, "known.csv", "wanted.csv", "--json")
    (warning,) = json.loads(output)["warnings"]
    assert status == 0 and "cannot be trusted" in warning and f"warning: {warning}" in messages


def test_adapt_is_set_against_no_adaptation_and_never_sees_labels(command, tables):
    runs = {}
    for name in ("labelled", "mislabelled"):
        line = ["adapt", "source.csv", f"{name}.csv", "-o", f"{name}.npz", "--json"]
        status, output, messages = command(*line)
        assert status == 0 and "can do worse than not adapting" in messages
        runs[name] = json.loads(output), command("predict", f"{name}.npz", "target.csv")[1]
    (right, guesses), (wrong, same_guesses) = runs.values()
    assert guesses == same_guesses
    assert table(guesses).prediction.str[-1].tolist() == tables.label.str[-1].tolist()
    assert right["accuracies"] == {"auto": 1, "source": 1} and right["changed"] == 0
    assert wrong["accuracies"]["auto"] == pytest.approx(0.2)
    np.testing.assert_allclose(right["proportions"], [0.6, 0.3, 0.1], atol=0.05)


def test_adapt_says_when_the_network_learned_nothing(command):
    line = ["adapt", "source.csv", "target.csv", *BRIEF, "--learning-rate", 0, "--method"]
    assert "It may need more steps" in command(*line, "dann")[2]
    assert "can do worse" not in command(*line, "source", "-o", "plain.npz")[2]


def test_adapt_counts_what_it_changed_beside_the_method_that_it_names(command):
    rng, codes = np.random.default_rng(0), np.arange(200) % 4
    centres, labels = rng.normal(size=(4, 100)), np.array(list("abcd"))[codes]
    for name, move in {"source": 0, "moved": 3 * centres[0] ** 2}.items():
        rows = pd.DataFrame(rng.normal(centres[codes] + move, 3)).add_prefix("x")
        rows.assign(label=labels).to_csv(f"{name}.csv", index=False)
    _, output, messages = command("adapt", "source.csv", "moved.csv", "--epochs", 1)
    assert "(--method probe)" in messages and "makes no use of epochs" in messages
    assert command("adapt", "source.csv", "moved.csv", "--method", "probe", "-o", "p.npz")[0] == 0
    ours, plain = (
        table(command("predict", name, "moved.csv")[1]).prediction
        for name in ("adapted.npz", "p.npz")
    )
    assert (ours != plain).any() and f"changed {(ours != plain).sum()} of" in output
    assert f"unadapted {(plain == labels).mean():.1%}" in output


def test_an_adapted_model_is_exported_and_marks(command):
    assert command("adapt", "source.csv", "target.csv", "--method", "source", *BRIEF)[0] == 0
    marked = table(command("predict", "adapted.npz", "target.csv", "--mark")[1])
    model = wass.load("adapted.npz")
    expected = model.familiarity(wass.read("target.csv", like=model))
    np.testing.assert_allclose(marked["familiarity"], expected, atol=1e-4)
    if torch.__version__ < "2.11":
        pytest.skip("export needs torch 2.11")
    assert command("export", "adapted.npz")[0] == 0 and Path("adapted.onnx").exists()


def test_find_lists_the_best_first(command, tables):
    status, output, messages = command("find", "positives.csv", "target.csv", "--prior", 0.3)
    found = table(output)
    assert status == 0 and "Marked 15 of 50" in messages and "no evidence" in messages
    assert found.score.is_monotonic_decreasing and found.positive.tolist() == [1] * 15 + [0] * 35
    assert sorted(found.row[:15]) == list(range(30, 45))

    tables[list("xy")].to_csv("narrow.csv", index=False)
    line = ["find", "positives.csv", "narrow.csv", "--prior", 0.3, "-o", "found.csv"]
    assert command(*line)[0] == 2
    assert "at chance" in command(*line, "--method", "gromov")[2]
    assert pd.read_csv("found.csv").positive.sum() == 15


def test_find_estimates_the_prior_and_says_when_not_to_trust_it(command):
    rows = np.random.default_rng(0).normal(size=(500, 2))
    rows[250:] += 8
    for name, part in {"known": rows[:150], "pool": rows[150:], "none": rows[250:]}.items():
        pd.DataFrame(part, columns=["x", "y"]).to_csv(f"{name}.csv", index=False)
    status, output, messages = command("find", "known.csv", "pool.csv")
    marked = table(output).query("positive == 1").row
    assert status == 0 and "95% interval" in messages and "warning" not in messages
    assert 70 < len(marked) < 130 and (marked < 100).sum() > 70
    status, output, messages = command("find", "known.csv", "none.csv")
    assert status == 0 and "Estimated prior: 0 " in messages and "cannot be trusted" in messages


def test_images_go_in_and_the_model_carries_its_backbone(command, write_folder, tmp_path):
    torch.manual_seed(0)
    torch.save(timm.create_model("test_resnet").state_dict(), "weights.pt")
    flags = ["--model", "test_resnet", "--size", 32, "--weights", "weights.pt"]
    write_folder(tmp_path / "source", {"a": 1, "b": 7}, 6)
    write_folder(tmp_path, {"pool": 1}, 4, 10)
    assert command("adapt", "source", "source", *flags)[0] == 0
    found = table(command("find", "pool", "source", "--prior", 0.5, *flags)[1])
    assert sorted(found.path) == sorted(map(str, tmp_path.glob("source/*/*")))
    rows = wass.embed("pool", model="test_resnet", size=32, weights="weights.pt")

    (tmp_path / "weights.pt").unlink()
    model, printed = wass.load("adapted.npz"), table(command("predict", "adapted.npz", "pool")[1])
    expected = model.predict_proba(rows)
    np.testing.assert_allclose(printed[["p(a)", "p(b)"]], expected, atol=1e-4)
    for images in ("pool", [Image.open(path).copy() for path in rows.paths]):
        np.testing.assert_allclose(model.predict_proba(images), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("proportions two two --method best", "method must be one of"),
        ("proportions two two --method wass --memory-limit lots", "lots"),
        ("proportions two two --memory-limit 1GB", "only for --method wass"),
        ("proportions one two", "one must hold at least two classes"),
        ("proportions two/a two", "needs labels"),
        ("adapt two two --method best", "method must be one of"),
        ("adapt two two --method dann --epochs 5", "leaves none to adapt"),
        ("adapt source.csv two -o source.csv", "would replace"),
        ("find one two", "takes 10 positives"),
        ("find one two --method gromov", "needs --prior"),
        ("find one two --prior 10", "between 0 and 1"),
        ("find one two --prior 0.01", "leaves no positive"),
        ("find one two --prior 0.5 --method auto", "method must be one of"),
        ("find one/a/0.png two --prior 0.5 --method gromov", "two or more"),
    ],
)
def test_bad_input_is_refused_first(line, message, command, write_folder, embedded, tmp_path):
    write_folder(tmp_path / "one", {"a": 2}, 2)
    write_folder(tmp_path / "two", {"a": 3, "b": 4}, 2)
    status, output, messages = command(*line.split())
    assert (status, output, embedded) == (2, "", []) and message in messages

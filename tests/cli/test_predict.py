"""What `wass predict` writes and says, on a model whose answers are known."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_class_that_the_model_lacks_is_counted_apart(command):
    model = wass.WassClassifier("target-only").fit(np.eye(2, 3), ["a", "b"])
    model.save("model.npz")
    test = wass.Features(np.eye(3)[[0, 0, 1, 0, 2, 2]] + 0.01, np.array(list("aabbzy")))
    test.save("test.npz")
    status, _, messages = command("predict", "model.npz", "test.npz")
    assert status == 0 and "3 of 4 agree with their labels (75.0%)" in messages
    assert "2 of 6 are not scored, as the model lacks their class, such as 'y'" in messages
    with pytest.warns(UserWarning, match="2 of 6 are of a class that the model lacks"):
        assert model.score(test) == 0.5


def test_the_rows_that_a_model_was_given_do_not_flatter_it(command):
    wass.WassClassifier("target-only").fit(np.eye(2, 3), ["a", "b"]).save("model.npz")
    rows = np.r_[np.eye(2, 3), np.eye(2, 3) + 0.01]
    wass.Features(rows, np.array(list("abaa"))).save("test.npz")
    messages = command("predict", "model.npz", "test.npz")[2]
    assert "1 of 2 agree" in messages and "2 of 4 are not scored, as the model was fit" in messages


def test_rows_are_written_in_blocks_that_add_up_to_the_whole(command, monkeypatch):
    rng, classes = np.random.default_rng(0), 200
    centres, codes = rng.normal(size=(classes, 8)), rng.integers(classes, size=3000)
    model = wass.WassClassifier("target-only").fit(centres, np.arange(classes))
    model.save("model.npz")
    rows = centres[codes] + rng.normal(size=(len(codes), 8))
    wass.Features(rows, codes).save("new.npz")
    monkeypatch.setattr("wass.cli.predict._BLOCK_CELLS", 70 * classes)
    line = "predict", "model.npz", "new.npz", "--mark"
    printed = command(*line)[1]

    tracemalloc.start()
    messages = command(*line, "-o", "out.csv")[2]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    expected, margins = model.predict_proba(rows), model.familiarity(rows)
    assert peak < expected.nbytes and Path("out.csv").read_text() == printed
    table = pd.read_csv("out.csv", index_col="row")
    assert table.index.tolist() == list(range(len(rows)))
    assert table["prediction"].tolist() == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(table.iloc[:, 1:], np.c_[expected, margins, margins < 0], atol=1e-4)
    assert f"{(model.predict(rows) == codes).sum()} of 3000 agree" in messages

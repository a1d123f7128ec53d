import numpy as np
import pandas as pd
import pytest
import torch

import wass
from wass.base.checks import encode_labels, is_finite

LABELS = np.arange(24) % 3
ROWS = np.eye(3)[LABELS] * 5 + np.random.default_rng(0).random((24, 3))
TARGET = ROWS[LABELS == 0] + 0.01


def selecting(first, second):
    return wass.select(first, LABELS, second).weights


def fitting(first, second):
    return wass.WassClassifier(random_state=0).fit(first, LABELS, second, LABELS).weights_


def predicting(first, second):
    return wass.WassClassifier("target-only").fit(first, LABELS).predict_proba(second)


@pytest.mark.parametrize("use", [selecting, fitting, predicting])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("abc", "cba"),
        ("abc", "cbx"),
        ("abc", "CBA"),
        ("aab", "aba"),
        ([0, 1, 2], [2, 1, 0]),
        ([0, 1, 2], ["2", "1", "0"]),
        (["f0", "f1", "f2"], ["x2", "x1", "x0"]),
    ],
)
def test_columns_that_disagree_are_never_matched_by_position(use, first, second):
    with pytest.raises(ValueError, match="column"):
        use(pd.DataFrame(ROWS, columns=list(first)), pd.DataFrame(ROWS, columns=list(second)))


@pytest.mark.parametrize(
    ("first", "second"),
    [("abc", "abc"), ("abc", [0, 1, 2]), (["f0", "f1", "f2"], ["V1", "V2", "V3"])],
)
def test_names_that_agree_or_only_count_give_the_result_of_arrays(first, second):
    frames = pd.DataFrame(ROWS, columns=list(first)), pd.DataFrame(TARGET, columns=list(second))
    np.testing.assert_allclose(selecting(*frames), [1, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    "labels",
    [
        list(torch.tensor(LABELS)),
        list(torch.tensor(LABELS)[:, None]),
        [np.array(label) for label in LABELS],
        list(torch.tensor(LABELS, dtype=float, requires_grad=True)),
    ],
)
def test_lists_of_tensors_give_the_clean_result(labels):
    rows = list(torch.tensor(ROWS, requires_grad=True))
    target = [tuple(row) for row in torch.tensor(TARGET, requires_grad=True)]
    selection = wass.select(rows, labels, target)
    assert selection.classes.tolist() == [0, 1, 2]
    assert selection.distance == pytest.approx(0.01 * 3**0.5)


@pytest.mark.parametrize("odd", ["Big cat", "big cat.", "big cat ", "big_cat", "big cat\u200b"])
def test_two_spellings_of_a_label_are_warned_of(odd):
    with pytest.warns(UserWarning, match="different classes") as caught:
        wass.select(ROWS[:3], ["big cat", odd, "dog"], TARGET)
    assert all(repr(label) in str(caught[0].message) for label in ("big cat", odd))


@pytest.mark.filterwarnings("error")
def test_labels_that_really_differ_are_not():
    labels = ["C", "C++", "C#", "A+", "A-", "-1", "1", "1.5", "15", "007", "7", "?", "!"]
    assert len(encode_labels(labels, None, "labels")[0]) == len(labels)


def test_every_float16_is_told_finite_or_not_as_numpy_tells_it():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = np.isfinite(values)
    assert is_finite(values[finite])
    assert not any(is_finite(np.array([-1, value, 1], np.float16)) for value in values[~finite])

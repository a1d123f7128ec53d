from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from notebooks.lab import trials
from notebooks.lab.pixels import learn_features
from notebooks.lab.statistics import against, half_width, holm
from wass.data.splits import Corpus, make_split


def test_nothing_but_the_score_sees_the_test_set(fashion, monkeypatch):
    features, labels = fashion
    corpus = Corpus(features, labels, np.array(list("abcdefghij")), np.array([""]), np.array([]))
    protocol = trials.Protocol(methods=["WaSS", "auto"], seeds=1, shots=5, source_budget=100)
    split = make_split(corpus, "0 1 2", 0, shots=5)
    models, make_model = [], trials.make_model
    monkeypatch.setattr(
        trials, "make_model", lambda *a: models.append(make_model(*a)) or models[-1]
    )
    clean = list(trials.run_trials(corpus, "0 1 2", protocol))

    shuffled = features.copy()  # the same as shuffling the test labels, with the split unchanged
    shuffled[split.test] = features[np.roll(split.test, 15)]
    spoilt = list(trials.run_trials(replace(corpus, features=shuffled), "0 1 2", protocol))
    assert [row["weights"] for row in spoilt] == [row["weights"] for row in clean]
    for before, after in zip(models[:2], models[2:], strict=True):
        np.testing.assert_array_equal(before.predict_proba(features), after.predict_proba(features))
    assert spoilt[1]["accuracy"] < 30 < 70 < clean[1]["accuracy"]


def test_the_small_network_learns_from_pixels(sample, device):
    rows = np.random.default_rng(0).permutation(3000)[:600]
    images, labels = np.stack(sample.pictures)[rows, :, :, None].repeat(3, 3), sample.labels[rows]

    def separation(epochs):
        learned = learn_features(images[:400], labels[:400], images[400:], epochs, 0, device)
        means = np.array([learned[labels[400:] == label].mean(axis=0) for label in range(10)])
        nearest = np.linalg.norm(learned[:, None] - means, axis=2).argmin(axis=1)
        return np.mean(nearest == labels[400:])

    assert separation(6) > separation(0) + 0.1


def test_paired_tests_agree_with_scipy():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["WaSS", "a", "b"])
    ours, theirs = against(table).loc["b"], stats.ttest_rel(table["WaSS"], table["b"])
    assert (ours["t"], ours["p"]) == pytest.approx(tuple(theirs))
    assert ours["gain"] + ours["half_width"] == pytest.approx(theirs.confidence_interval().high)
    assert np.isnan(half_width([1.0]))


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm([0.01, 0.04, 0.03, 0.005]), [0.03, 0.06, 0.06, 0.02])

"""Choosing what to label in a pile, and learning from the rest of it."""

from itertools import combinations

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist
from wass.pile.medoids import choose, k_medoids

import wass
from wass.pile import medoids as piles

SIZES = (90, 50, 30, 15, 8, 7)
CENTRES = np.random.default_rng(0).normal(size=(40, 64))


def images(sizes, seed, noise=0.6, first=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(first + np.repeat(np.arange(len(sizes)), sizes))
    return wass.Features(20 + CENTRES[labels] + noise * rng.normal(size=(len(labels), 64)), labels)


PILE, SOURCE = images(SIZES, 1), images([20] * 30, 2, first=10)


@pytest.mark.parametrize("seed", range(4))
def test_the_medoids_are_near_the_best_and_their_cost_is_that_of_transport(seed):
    points = np.random.default_rng(seed).normal(size=(14, 2))
    costs = cdist(points, points, "sqeuclidean")
    chosen = k_medoids(points, 3)
    cost = costs[chosen].min(axis=0).mean()
    assert cost < 1.2 * min(costs[list(c)].min(axis=0).mean() for c in combinations(range(14), 3))
    shares = np.bincount(costs[chosen].argmin(axis=0)) / 14
    assert ot.emd2(shares, np.full(14, 1 / 14), costs[chosen]) == pytest.approx(cost)


@pytest.mark.parametrize("source", [None, SOURCE])
def test_six_labels_find_six_classes_and_their_shares(source):
    rows, shares, members = choose(PILE, 6, source)
    assert sorted(PILE.labels[rows]) == list(range(6))
    np.testing.assert_allclose(shares, np.array(SIZES)[PILE.labels[rows]] / 200, atol=0.011)
    assert sorted(np.concatenate([rows, *members])) == list(range(200))
    assert (PILE.labels[members[0]] == 0).mean() > 0.95


def test_a_second_round_looks_for_the_classes_not_yet_seen():
    labelled = PILE[[np.argmax(PILE.labels == label) for label in (0, 1, 2)]]
    assert sorted(PILE.labels[choose(PILE, 3, labelled=labelled).rows]) == [3, 4, 5]


def test_no_image_is_offered_twice_and_a_small_pile_runs_out():
    pile = PILE[[0, 1, 2, 3, 0, 1, 2, 3]]
    chosen = choose(pile, 20, labelled=PILE[:1])
    assert sorted(chosen.rows) == [1, 2, 3] and chosen.shares.tolist() == [0.25] * 3
    assert not len(choose(PILE[:1], 5, labelled=PILE[:1]).rows)
    assert choose(PILE[:1], 5).rows.tolist() == [0]


def test_a_large_pile_is_judged_by_a_sample(monkeypatch):
    monkeypatch.setattr(piles, "PILE_ROWS", 100)
    rows, shares, _ = choose(PILE, 3)
    assert PILE.labels[rows].tolist() == [0, 1, 2] and shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("recipe", ["auto", "target-only"])
def test_the_pile_adds_to_one_label_of_each_class(recipe):
    gains, test = [], images([40] * 6, 9, noise=1.6)
    for seed in range(3):
        pile = images(SIZES, seed, noise=1.6)
        shots = pile[np.unique(pile.labels, return_index=True)[1]]
        model = wass.WassClassifier(recipe, random_state=0)
        data = shots, shots.labels, wass.Source(SOURCE)
        gains.append(model.fit(*data, pile=pile).score(test) - model.fit(*data).score(test))
    assert np.mean(gains) > 0.03


def test_the_piles_own_labels_are_never_read(tmp_path):
    shots, model = PILE[choose(PILE, 12).rows], wass.WassClassifier(random_state=0)
    data = shots, shots.labels, wass.Source(SOURCE)
    expected = model.fit(*data, pile=PILE.features).predict_proba(PILE)
    model.fit(*data, pile=wass.Features(PILE.features, PILE.labels[::-1])).save(tmp_path / "m.npz")
    np.testing.assert_allclose(wass.load(tmp_path / "m.npz").predict_proba(PILE), expected)
    assert wass.load(tmp_path / "m.npz").pile_size_ == 200 and model._left_out is None


def test_the_source_is_selected_for_the_pile():
    pile, shots = images([100, 100], 3, first=20), images([1, 1], 4)
    model = wass.WassClassifier(random_state=0, selector_options={"max_weight": 1})
    model.fit(shots, shots.labels, wass.Source(SOURCE), pile=pile)
    assert set(model.source_classes_[model.weights_.argsort()[-2:]]) == {20, 21}


def test_a_pile_that_is_all_labelled_adds_nothing():
    shots, model = PILE[:40], wass.WassClassifier("target-only")
    expected = model.fit(shots, shots.labels).predict(PILE)
    assert (model.fit(shots, shots.labels, pile=shots).predict(PILE) == expected).all()


@pytest.mark.parametrize(
    ("recipe", "pile", "words"),
    [
        ("untrained", PILE, "cannot learn from a pile"),
        ("target-only", PILE.features[:, :40], "pile has 40 features"),
        ("target-only", np.full((3, 64), np.nan), "pile has NaN"),
    ],
)
def test_a_pile_that_cannot_be_used_is_refused(recipe, pile, words):
    with pytest.raises(ValueError, match=words):
        wass.WassClassifier(recipe).fit(PILE[:40], PILE.labels[:40], pile=pile)

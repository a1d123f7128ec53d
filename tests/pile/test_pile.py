"""Choosing what to label in a pile, and spreading the labels over the rest of it."""

from itertools import combinations

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge

import wass
from wass.pile import spreading
from wass.pile.choosing import cheapest_additions
from wass.pile.graph import diffusion
from wass.pile.space import nearest
from wass.pile.spreading import Pile
from wass.pile.teaching import choose

SIZES = (90, 50, 30, 15, 8, 7)
CENTRES = np.random.default_rng(0).normal(size=(40, 64))


def images(sizes, seed, noise=0.6, first=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(first + np.repeat(np.arange(len(sizes)), sizes))
    return wass.Features(20 + CENTRES[labels] + noise * rng.normal(size=(len(labels), 64)), labels)


PILE, SOURCE = images(SIZES, 1), images([20] * 30, 2, first=10)


def labelled_in_rounds(pile, labels, *counts):
    rows = np.zeros(0, int)
    for count in counts:
        rows = np.r_[rows, pile.choose(pile.learn(rows, labels[rows]), count).rows]
    return pile.learn(rows, labels[rows])


def accuracy(answers, labels):
    return np.mean(answers.classes[answers.probabilities.argmax(axis=1)] == labels)


def test_the_kernel_is_the_sum_over_walks():
    points = np.random.default_rng(0).random((12, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cosines = points @ points.T
    is_near = np.argsort(np.argsort(-cosines, axis=1), axis=1) <= 3
    links = np.where(is_near & is_near.T, 1, 0.2 * (is_near | is_near.T)) * cosines**3
    np.fill_diagonal(links, 0)
    step = 0.95 * links / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1)))
    walks = sum(np.linalg.matrix_power(step, length) for length in range(400))
    expected = walks / np.sqrt(np.outer(np.diag(walks), np.diag(walks)))
    np.testing.assert_allclose(diffusion(*nearest(points, 3)), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_each_choice_lowers_the_cost_of_transport_most(seed):
    rng = np.random.default_rng(seed)
    points, mass = rng.normal(size=(14, 2)), rng.dirichlet(np.ones(14))
    kernel = np.exp(-ot.dist(points))

    def cost(rows):
        costs = 1 - kernel[:, rows]
        return ot.emd2(mass, np.bincount(costs.argmin(axis=1), mass, len(rows)), costs)

    chosen = cheapest_additions(kernel, mass, np.array([0]), np.arange(14) > 0, 3).tolist()
    for step in range(3):
        best = min(cost([0, *chosen[:step], row]) for row in range(14))
        assert cost([0, *chosen[: step + 1]]) == pytest.approx(best)
    optimum = min(cost([0, *rows]) for rows in combinations(range(1, 14), 3))
    assert cost([0]) - cost([0, *chosen]) >= (1 - 1 / np.e) * (cost([0]) - optimum)


def test_the_spreading_is_kernel_ridge_on_the_heads_errors_and_can_leave_one_out():
    pile, rows = Pile([PILE.features]), np.arange(12)
    codes = np.unique(PILE.labels[rows], return_inverse=True)[1]
    guesses = np.random.default_rng(0).random((200, codes.max() + 1))
    errors = np.eye(codes.max() + 1)[codes] - guesses[rows]

    def refit(kept):
        ridge = KernelRidge(0.1, kernel="precomputed").fit(pile.kernel[kept][:, kept], errors[kept])
        return guesses + ridge.predict(pile.kernel[:, kept])

    scores, left_out = pile._spread(guesses, guesses[rows], rows, codes, np.full(len(rows), 0.1))
    np.testing.assert_allclose(scores, refit(rows), atol=1e-4)
    np.testing.assert_allclose(left_out, [refit(rows[rows != r])[r] for r in rows], atol=1e-4)


@pytest.mark.parametrize("source", [None, SOURCE])
def test_six_labels_find_six_classes_and_their_shares(source):
    rows, shares, members = choose(PILE, 6, source)
    assert sorted(PILE.labels[rows]) == list(range(6))
    np.testing.assert_allclose(shares, np.array(SIZES)[PILE.labels[rows]] / 200, atol=0.03)
    assert sorted(np.concatenate([rows, *members])) == list(range(200))
    assert (PILE.labels[members[0]] == 0).mean() > 0.95


@pytest.mark.parametrize("in_pile", [True, False])
def test_a_second_round_looks_for_the_classes_not_yet_seen(in_pile):
    seen = PILE if in_pile else images([1, 1, 1], 5)
    labelled = seen[[np.argmax(seen.labels == label) for label in (0, 1, 2)]]
    assert {3, 4, 5} <= set(PILE.labels[choose(PILE, 4, labelled=labelled).rows])


def test_no_image_is_offered_twice_and_a_small_pile_runs_out():
    pile = PILE[[0, 1, 2, 3, 0, 1, 2, 3]]
    chosen = choose(pile, 20, labelled=PILE[:1])
    assert sorted(chosen.rows) == [1, 2, 3] and chosen.shares.tolist() == [0.25] * 3
    assert sorted(choose(pile, 20, skip=[5, 6]).rows) == [0, 3]
    assert not len(choose(PILE[:1], 5, labelled=PILE[:1]).rows)
    assert choose(PILE[:1], 5).rows.tolist() == [0]


def test_landmarks_stand_for_a_large_pile_and_find_its_rare_class(monkeypatch):
    monkeypatch.setattr(spreading, "LANDMARKS", 400)
    large = images([1500, 400, 70, 30], 3)
    pile = Pile([large.features])
    assert accuracy(labelled_in_rounds(pile, large.labels, 5, 5, 5), large.labels) > 0.99
    answers = pile.learn(pile.landmarks, large.labels[pile.landmarks])
    further = pile.choose(answers, 30).rows
    assert len(set(further) - set(pile.landmarks)) == 30


def test_a_class_may_have_several_looks():
    looks = images([25] * 16, 4)
    labels = looks.labels % 2
    assert accuracy(labelled_in_rounds(Pile([looks.features]), labels, 10, 10), labels) > 0.97


def test_classes_with_no_label_are_estimated_and_lower_the_confidence():
    many = images([15] * 40, 6)
    pile = Pile([many.features])
    few, enough = (labelled_in_rounds(pile, many.labels, *n) for n in ([20], [20, 40, 60]))
    is_seen, confidence = np.isin(many.labels, few.classes), few.probabilities.max(axis=1)
    assert 0.5 < few.unseen / np.mean(~is_seen) < 2
    assert confidence[~is_seen].mean() < confidence[is_seen].mean() - 0.3
    assert enough.unseen < 0.05 and enough.gain < few.gain / 10


@settings(max_examples=15)
@given(st.lists(st.sampled_from([1, 2, 5, 60]), min_size=2, max_size=6), st.integers(0, 99))
def test_no_shape_of_labels_makes_the_pile_cost_much(shots, seed):
    """Kernel ridge alone gives nearly all of a pile to the class with the most labels."""
    pile, labelled = (
        images(sizes, seed + n, 1.5) for n, sizes in enumerate([[40] * len(shots), shots])
    )
    model = wass.WassClassifier("target-only", random_state=0)
    alone = model.fit(labelled, labelled.labels).score(pile)
    assert model.fit(labelled, labelled.labels, pile=pile).score(pile) > alone - 0.06


def test_where_one_class_dominates_the_pile_costs_nothing_on_average():
    gains = []
    for seed in range(7, 13):
        pile = images([360, 20, 20], seed, noise=1.2)
        answers = labelled_in_rounds(Pile([pile.features]), pile.labels, 20)
        shots = pile[answers.labelled]
        alone = wass.WassClassifier("target-only").fit(shots, shots.labels).predict(pile)
        gains.append(accuracy(answers, pile.labels) - np.mean(alone == pile.labels))
    assert np.mean(gains) > -0.02


def test_a_class_that_comes_with_many_images_does_not_flood_the_pile():
    gains = []
    for seed in range(4):
        pile, shots = (
            images([60] * 4, seed, noise=2.2),
            images([300, 2, 2, 2], 50 + seed, noise=2.2),
        )
        alone, helped = (
            wass.WassClassifier("target-only").fit(shots, shots.labels, pile=given)
            for given in (None, pile)
        )
        gains.append(np.mean(helped.predict(pile) == pile.labels) - alone.score(pile))
    assert np.mean(gains) > -0.02


@pytest.mark.parametrize("recipe", ["auto", "target-only"])
def test_the_pile_helps_new_images_when_each_class_has_one_label(recipe):
    gains, test = [], images([40] * 6, 9, noise=1.6)
    for seed in range(3):
        pile = images([40] * 6, seed, noise=1.6)
        shots = pile[np.unique(pile.labels, return_index=True)[1]]
        model = wass.WassClassifier(recipe, random_state=0)
        data = shots, shots.labels, wass.Source(SOURCE)
        gains.append(model.fit(*data, pile=pile).score(test) - model.fit(*data).score(test))
    assert np.mean(gains) > 0.03


def test_a_saved_model_gives_its_pile_the_methods_answers_and_never_reads_its_labels(tmp_path):
    answers = labelled_in_rounds(Pile([PILE.features]), PILE.labels, 12)
    shots, model = PILE[answers.labelled], wass.WassClassifier("target-only", random_state=0)
    misleading = wass.Features(PILE.features, PILE.labels[::-1])
    model.fit(shots, shots.labels, pile=misleading).save(tmp_path / "model.npz")
    loaded = wass.load(tmp_path / "model.npz")
    np.testing.assert_allclose(loaded.predict_proba(PILE), answers.probabilities, atol=1e-4)
    assert loaded.unseen_share_ == pytest.approx(answers.unseen, abs=1e-4)
    assert loaded.pile_size_ == 200 and model.left_out_ is None


def test_the_source_is_selected_for_the_pile():
    pile, shots = images([100, 100], 3, first=20), images([1, 1], 4)
    model = wass.WassClassifier(random_state=0, selector_options={"max_weight": 1})
    model.fit(shots, shots.labels, wass.Source(SOURCE), pile=pile)
    assert set(model.source_classes_[model.weights_.argsort()[-2:]]) == {20, 21}


def test_a_pile_that_is_all_labelled_adds_nothing():
    shots, model = PILE[:40], wass.WassClassifier("target-only")
    expected = model.fit(shots, shots.labels).predict_proba(PILE)
    found = model.fit(shots, shots.labels, pile=shots).predict_proba(PILE)
    np.testing.assert_allclose(found, expected, atol=1e-6)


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

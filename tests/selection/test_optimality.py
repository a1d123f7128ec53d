import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import wass
from notebooks.lab.reference import dense_program
from tests.selection.checks import assert_optimal, audit, random_problem

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("ties", [False, True])
@given(seed=seeds)
def test_exact_solver_matches_the_dense_program(seed, ties):
    problem = random_problem(seed, ties)
    assert_optimal(wass.select(*problem), *problem)


@given(seed=seeds, looseness=st.sampled_from([0, 0.1, 1 / 3, 0.5, 0.9]), ties=st.booleans())
def test_capped_weights_are_optimal(seed, looseness, ties):
    problem = random_problem(seed, ties)
    least = 1 / len(set(problem[1]))
    cap = least + looseness * (1 - least)
    assert_optimal(wass.select(*problem, max_weight=cap), *problem, max_weight=cap)


@given(seed=seeds)
def test_cosine_cost_is_optimal(seed):
    problem = random_problem(seed)
    assert_optimal(wass.select(*problem, metric="cosine"), *problem, metric="cosine")


@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda x: x + 1e9, id="far from the origin"),
        pytest.param(lambda x: x * np.logspace(-6, 6, x.shape[1]), id="columns of mixed scale"),
        pytest.param(lambda x: x + 1e4 * (np.arange(len(x)) == 0)[:, None], id="an outlier"),
        pytest.param(lambda x: x + 1e4 * (x[:, :1] > 0), id="two tight clusters"),
        pytest.param(lambda x: x[np.arange(len(x)) // 3], id="repeated rows"),
        pytest.param(lambda x: x[:, :1] * np.ones(5), id="collinear"),
        pytest.param(np.zeros_like, id="all alike"),
    ],
)
@settings(max_examples=15)
@given(seed=seeds)
def test_badly_scaled_and_degenerate_input(distort, seed):
    source, labels, target = random_problem(seed)
    problem = distort(source), labels, distort(target)
    selection = wass.select(*problem)
    audit(selection, *problem)
    assert selection.converged


@given(seed=seeds, cap=st.sampled_from([None, 0.6]))
def test_entropic_solver_brackets_the_optimum(seed, cap):
    problem = random_problem(seed)
    cap = cap if len(set(problem[1])) > 1 else None
    selection = wass.select(*problem, solver="sinkhorn", max_weight=cap)
    optimum, _ = dense_program(audit(selection, *problem, max_weight=cap), problem[1], cap)
    assert selection.lower_bound - 1e-9 <= optimum <= selection.distance + 1e-9
    assert selection.converged and selection.gap <= 1e-3


@pytest.mark.parametrize("seed", [3, 127, 285])
def test_entropic_solver_pairs_a_plan_and_a_bound_of_different_stages(seed):
    # Tied points on a line, where no single ε gives both a good plan and a good bound.
    problem = random_problem(seed, ties=True)
    selection = wass.select(*problem, solver="sinkhorn")
    optimum, _ = dense_program(audit(selection, *problem), problem[1])
    assert selection.lower_bound - 1e-9 <= optimum <= selection.distance + 1e-9
    assert selection.converged


def test_entropic_weights_are_unbiased_when_classes_differ_in_size():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [300, 30, 100])
    centres = 6 * np.eye(3)
    source = centres[labels] + rng.normal(size=(430, 3))
    target = centres[np.repeat([0, 1], [20, 60])] + rng.normal(size=(80, 3))
    weights = wass.select(source, labels, target, solver="sinkhorn").weights
    np.testing.assert_allclose(weights, [0.25, 0.75, 0], atol=0.01)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"max_weight": 0.2}])
def test_real_features_match_the_dense_program(fashion, options):
    features, labels = fashion
    problem = features[labels > 2].astype(float), labels[labels > 2], features[labels <= 2]
    selection = wass.select(features[labels > 2], *problem[1:], **options)
    assert_optimal(selection, *problem, **options)


def test_large_problem_agrees_with_pot_at_the_returned_weights():
    rng = np.random.default_rng(1)
    labels = rng.integers(40, size=6000)
    centres = rng.normal(size=(40, 64))
    source = (centres[labels] + 2 * rng.normal(size=(6000, 64))).astype(np.float32)
    target = centres[rng.integers(6, size=90)] + 2 * rng.normal(size=(90, 64))
    selection = wass.select(source, labels, target)
    costs = audit(selection, source, labels, target)
    supply = (selection.weights / np.bincount(labels))[labels]
    assert ot.emd2(supply, [], costs, numItermax=10**7) == pytest.approx(selection.distance, 1e-10)
    assert selection.converged


@given(seed=seeds)
def test_scores_are_the_excess_over_the_least(seed):
    source, labels, target = random_problem(seed)
    selection = wass.select(source, labels, target)
    minima = (cdist(source, target) - selection.potential).min(axis=1)
    scores = np.array([minima[labels == label].mean() for label in selection.classes])
    np.testing.assert_allclose(selection.scores, scores - scores.min(), atol=1e-9)
    assert not selection.scores[selection.weights > 0].any()


def test_dense_program_on_a_case_solved_by_hand():
    costs = cdist([[0], [2], [10]], [[1], [1], [1], [13]])
    optimum, weights = dense_program(costs, np.array([0, 0, 1]))
    assert optimum == pytest.approx(0.75 * 1 + 0.25 * 3)
    np.testing.assert_allclose(weights, [0.75, 0.25])


def test_classes_that_enter_in_many_rounds_are_all_found(monkeypatch):
    # With large classes only a few fit into each round; ε must not fall until the last has settled.
    monkeypatch.setattr("wass.selection.entropic._ENTERING_ROWS", 0)
    rng = np.random.default_rng(0)
    target, labels = rng.normal(size=(100, 32)), np.repeat(np.arange(100), 3)
    source = target[labels] + rng.normal(size=(300, 32)) / 4
    selection = wass.select(source, labels, target, solver="sinkhorn")
    assert selection.converged
    np.testing.assert_allclose(selection.weights, 0.01, atol=1e-3)

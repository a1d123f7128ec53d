import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from notebooks.lab import theory
from notebooks.lab.theory import Domain, Network

rngs = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.fixture
def counterexample():
    points, labels = np.array([[0], [0.01]]), np.array([0, 1])
    return [Domain.of_samples(points, labels, 2, np.array(m)) for m in ([0.9, 0.1], [0.1, 0.9])]


def test_the_stated_lemma_is_false(counterexample):
    assert theory.stated_lemma(*counterexample) == pytest.approx((0.808, 0.008))


def test_the_repaired_lemma_is_tight_on_the_counterexample(counterexample):
    assert theory.repaired_lemma(*counterexample) == pytest.approx((0.808, 0.808))


@given(rngs, st.booleans())
def test_the_repaired_lemma_holds_both_ways(rng, same):
    source, target = theory.random_domains(rng, same)
    assert theory.repaired_lemma(source, target).holds
    assert theory.repaired_lemma(target, source).holds


@given(rngs)
def test_induced_error_is_the_rate_of_sampled_mistakes(rng):
    domain, _ = theory.random_domains(rng, True)
    probabilities = rng.dirichlet(np.ones(3), 5)
    sampled = theory.sampled_error(probabilities, domain, 10_000, rng)
    assert sampled == pytest.approx(theory.induced_error(probabilities, domain), abs=0.02)


@given(rngs)
def test_the_bounds_on_the_target_error_hold(rng):
    source, target, networks = theory.random_task(rng)
    assert theory.adaptation_bound(source, target, networks, 0).holds
    assert theory.error_gap_bound(source, target, networks[0]).holds
    error, *terms = theory.fine_tuning_terms(source, target, *networks[:2]).values()
    assert error <= sum(terms)


@given(rngs)
def test_the_lipschitz_bound_is_a_bound(rng):
    network, points = theory.random_task(rng)[2][0], rng.normal(size=(200, 2))
    steps = 1e-3 * rng.normal(size=(200, 2))
    slopes = np.abs(network(points + steps) - network(points)).sum(1) / np.hypot(*steps.T)
    assert slopes.max() <= network.lipschitz


@given(rngs)
def test_transfer_distance_is_the_typical_change_of_logits(rng):
    _, target, (before, after, *_) = theory.random_task(rng)
    change = before.hidden(target.points) @ (before.last - after.last).T
    expected = np.sqrt(target.mass @ np.square(change).sum(axis=1))
    assert theory.transfer_distance(before, after, target) == pytest.approx(expected)


def test_disjoint_labels_make_the_bounds_vacuous():
    points = np.array([[0.0], [1.0]])
    source, target = (Domain.of_samples(points, np.array(y), 4) for y in ([0, 1], [2, 3]))
    source_labels_only = Network([], np.array([[-80, 40], [80, -40], [0, -99], [0, -99]]))
    assert theory.joint_distance(source, target) == pytest.approx(1)
    assert theory.disagreement(source, target).tolist() == [1, 1]
    assert theory.adaptation_bound(source, target, [source_labels_only], 0) == pytest.approx((1, 1))


def test_the_dropped_term_depends_on_the_weights():
    points, likelihood = np.array([[0.0], [1.0]]), np.array([[0.8, 0.2], [0.2, 0.8]])
    target, same, skewed = (
        Domain.of_classes(points, likelihood, np.array([w, 1 - w])) for w in (0.5, 0.5, 0.9)
    )
    assert not theory.disagreement(same, target).any()
    np.testing.assert_allclose(theory.disagreement(skewed, target), [36 / 37 - 0.8, 9 / 13 - 0.2])

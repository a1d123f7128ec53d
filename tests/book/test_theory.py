"""The functions that the theory pages use, against known answers and on random problems."""

from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

PAGES = Path(__file__).parents[2] / "notebooks" / "theory"
rngs = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.fixture(scope="module")
def page():
    return SimpleNamespace(**run_path(str(PAGES / "bounds.py")))


def test_the_counterexample_breaks_the_stated_lemma_and_meets_the_repaired_one(page):
    assert page.stated_lemma(*page.counterexample) == pytest.approx((0.808, 0.008))
    assert page.repaired_lemma(*page.counterexample) == pytest.approx((0.808, 0.808))


@given(rngs, st.booleans())
def test_the_repaired_lemma_holds_both_ways(page, rng, same):
    source, target = page.random_domains(rng, same)
    assert not page.violated(page.repaired_lemma(source, target))
    assert not page.violated(page.repaired_lemma(target, source))


@given(rngs)
def test_induced_error_is_the_rate_of_sampled_mistakes(page, rng):
    domain, _ = page.random_domains(rng, True)
    probabilities = rng.dirichlet(np.ones(3), 5)
    sampled = page.sampled_error(probabilities, domain, 10_000, rng)
    assert sampled == pytest.approx(page.induced_error(probabilities, domain), abs=0.025)


@given(rngs)
def test_the_bounds_on_the_target_error_hold(page, rng):
    source, target, family = page.random_task(rng)
    assert not page.violated(page.adaptation_bound(source, target, family))
    assert not page.violated(page.error_gap_bound(source, target, family[0]))
    terms = page.fine_tuning_terms(source, target, *family[:2])
    assert page.error(family[1], target) <= sum(terms.values())


@given(rngs)
def test_the_lipschitz_bound_is_a_bound(page, rng):
    network, points = page.random_task(rng)[2][0], rng.normal(size=(200, 2))
    steps = 1e-3 * rng.normal(size=(200, 2))
    slopes = np.abs(network(points + steps) - network(points)).sum(1) / np.hypot(*steps.T)
    assert slopes.max() <= page.lipschitz(network)


@pytest.fixture(scope="module")
def transfer_distance():
    """From its own cell, as the rest of that page trains networks."""
    cells, names = (PAGES / "real_bound.py").read_text(encoding="utf-8").split("# %%"), {"np": np}
    exec(next(cell for cell in cells if "def transfer_distance" in cell), names)
    return names["transfer_distance"]


@given(rngs)
def test_transfer_distance_is_the_typical_change_of_logits(page, transfer_distance, rng):
    _, target, (before, after, *_) = page.random_task(rng)
    change = before.hidden(target.points) @ (before.last - after.last).T
    expected = np.sqrt(target.mass @ np.square(change).sum(axis=1))
    assert transfer_distance(before, after, target) == pytest.approx(expected)


def test_disjoint_labels_make_the_bounds_vacuous(page):
    points, mass = np.array([[0.0], [1.0]]), np.full(2, 0.5)
    source, target = (page.Domain(points, mass, labels) for labels in np.split(np.eye(4), 2))
    source_labels_only = page.Network([], np.array([[-80, 40], [80, -40], [0, -99], [0, -99]]))
    assert page.joint_distance(source, target) == pytest.approx(1)
    assert page.disagreement(source, target).tolist() == [1, 1]
    assert page.adaptation_bound(source, target, [source_labels_only]) == pytest.approx((1, 1))


def test_the_dropped_term_depends_on_the_weights(page):
    points, likelihood = np.array([[0.0], [1.0]]), np.array([[0.8, 0.2], [0.2, 0.8]])
    target, skewed = (page.mixture(points, likelihood, weight) for weight in (0.5, 0.9))
    np.testing.assert_allclose(page.disagreement(skewed, target), [36 / 37 - 0.8, 9 / 13 - 0.2])

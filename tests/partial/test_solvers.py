import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from wass.partial import gromov
from wass.partial.wasserstein import grouped_plan, masses, partial_plan, screened_plan

seeds = st.integers(0, 2**32)


def problem(seed, width=2):
    rng = np.random.default_rng(seed)
    known, unknown = rng.integers(2, 8), rng.integers(3, 12)
    return rng.normal(size=(known, 2)), rng.normal(size=(unknown, width)), rng.integers(1, unknown)


def dense_program(costs, count):
    """The least cost over the inequality set, with no dummy points."""
    n, m = costs.shape
    sums = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    limits = np.concatenate([np.full(n, count / m / n), np.full(m, 1 / m)])
    return linprog(costs.ravel(), sums, limits, np.ones((1, n * m)), [count / m]).fun


def assert_feasible(plan, count):
    n, m = plan.shape
    assert plan.min() >= -1e-12 and plan.sum(axis=0).max() <= 1 / m + 1e-12
    np.testing.assert_allclose(plan.sum(axis=1), count / m / n, rtol=1e-7)


@given(seed=seeds)
def test_partial_wasserstein_matches_the_dense_program(seed):
    positives, unlabelled, count = problem(seed)
    costs = cdist(positives, unlabelled)
    plan = partial_plan(costs, count)
    assert_feasible(plan, count)
    assert (plan * costs).sum() == pytest.approx(dense_program(costs, count))


@given(seed=seeds)
def test_screening_is_exact_from_any_potentials(seed):
    rng = np.random.default_rng(seed)
    costs, count = rng.normal(size=(5, 30)), rng.integers(1, 30)
    plan, _ = screened_plan(costs, count, 10 * rng.normal(size=5))
    assert_feasible(plan, count)
    assert (plan * costs).sum() == pytest.approx(dense_program(costs, count), abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_frank_wolfe_takes_the_steps_of_pot(seed):
    rng = np.random.default_rng(seed)
    inner, outer = (cdist(*[rng.random((size, 3))] * 2) for size in (12, 40))
    supply, room, moved = masses((12, 40), 6)
    start = np.outer(supply, room)
    plan, log = ot.gromov.partial_gromov_wasserstein(
        inner, outer, supply, room, moved, G0=start * (1 - 1e-9), numItermax=100_000, log=True
    )
    ours = gromov.descend(inner, outer, 6, start)
    np.testing.assert_allclose(ours.objectives[:3], log["loss"][:3], rtol=1e-6)
    np.testing.assert_allclose(ours.plan, plan, atol=1e-6)


@given(seed=seeds, scale=st.sampled_from([1e-9, 1, 1e9]))
def test_the_group_constraint_fills_whole_columns_and_is_optimal_on_them(seed, scale):
    positives, unlabelled, count = problem(seed)
    costs = cdist(positives, unlabelled)
    plan = grouped_plan(costs * scale, count)
    assert_feasible(plan, count)
    filled = plan.sum(axis=0) * len(unlabelled)
    np.testing.assert_allclose(filled, filled.round(), atol=1e-9)
    best = dense_program(costs[:, filled > 0.5], count) * count / len(unlabelled)
    assert (plan * costs).sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(12))
def test_frank_wolfe_only_descends_and_ends_where_the_dense_program_finds_no_descent(seed):
    positives, unlabelled, count = problem(seed, width=2 + seed % 2)
    inner, outer = cdist(positives, positives), cdist(unlabelled, unlabelled)
    tensor = (
        (inner[:, None, :, None] - outer[None, :, None, :]) / max(inner.max(), outer.max())
    ) ** 2
    found = gromov.descents(positives, unlabelled, count, np.random.default_rng(0))
    assert ("wasserstein" in found) == (seed % 2 == 0)
    for plan, objectives in found.values():
        assert_feasible(plan, count)
        assert np.diff(objectives).max() <= 1e-8 * objectives[0] + 1e-15
        gradient = 2 * np.tensordot(tensor, plan)
        assert objectives[-1] == pytest.approx((gradient * plan).sum() / 2, abs=1e-12)
        assert (gradient * plan).sum() - dense_program(gradient, count) <= 1e-3 * objectives[
            0
        ] + 1e-9
    chosen = gromov.lowest(found)
    least = min(descent.objectives[-1] for descent in found.values())
    assert (np.tensordot(tensor, chosen) * chosen).sum() == pytest.approx(least, abs=1e-12)


@pytest.mark.parametrize("least", [3, 8])
def test_cluster_starts_are_equal_groups_topped_up_with_neighbours(least):
    rng = np.random.default_rng(0)
    rows = (10 * np.repeat(np.arange(10), 5) + rng.random(50))[:, None]
    groups = list(gromov.equal_groups(rows, least, rng))
    assert sorted(sorted(group[:5]) for group in groups) == np.arange(50).reshape(10, 5).tolist()
    assert all(len(group) == max(5, least) and np.ptp(rows[group]) < 21 for group in groups)

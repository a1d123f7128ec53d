"""Problems, and an audit of a selection that shares no code with the solver."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from notebooks.lab.reference import dense_program


def random_problem(seed, ties=False):
    """Unequal classes in shuffled order; with `ties`, on a coarse grid full of equal distances."""
    rng = np.random.default_rng(seed)
    classes, width = rng.integers(1, 7), rng.integers(1, 9)
    labels = rng.permutation(np.repeat(np.arange(classes), rng.integers(1, 16, classes)))
    centres = rng.normal(size=(classes, width))
    source = centres[labels] + rng.normal(size=(len(labels), width))
    targets = rng.integers(1, 25)
    target = centres[rng.integers(classes, size=targets)] + rng.normal(size=(targets, width))
    return (source.round(), labels, target.round()) if ties else (source, labels, target)


def audit(selection, source, labels, target, metric="euclidean", max_weight=None):
    """The plan is feasible and costs `distance`; the potential proves `lower_bound`."""
    costs = cdist(source, target, metric)
    rounding = 1e-12 * costs.mean() + (1e-15 if metric == "cosine" else 0)
    members = [np.asarray(labels) == label for label in selection.classes]
    supply = sum(w * rows / rows.sum() for w, rows in zip(selection.weights, members, strict=True))
    plan = selection.plan.toarray()
    assert plan.min() >= 0
    assert selection.weights.sum() == pytest.approx(1, abs=1e-12)
    assert selection.weights.max() <= (max_weight or 1) + 1e-12
    np.testing.assert_allclose(plan.sum(axis=0), 1 / len(target), rtol=0, atol=1e-11)
    np.testing.assert_allclose(plan.sum(axis=1), supply, rtol=0, atol=1e-11)
    assert (plan * costs).sum() == pytest.approx(selection.distance, rel=1e-11, abs=rounding)

    minima = (costs - selection.potential).min(axis=1)
    scores = np.sort([minima[rows].mean() for rows in members])
    fill = np.clip(1 - (max_weight or 1) * np.arange(len(scores)), 0, max_weight or 1)
    proved = selection.potential.mean() + fill @ scores
    assert proved == pytest.approx(selection.lower_bound, rel=1e-10, abs=100 * rounding)
    return costs


def assert_optimal(selection, source, labels, target, metric="euclidean", max_weight=None):
    costs = audit(selection, source, labels, target, metric, max_weight)
    optimum, _ = dense_program(costs, labels, max_weight)
    assert selection.distance == pytest.approx(optimum, rel=1e-9, abs=1e-12 * costs.mean() + 1e-15)
    assert selection.converged

"""Problems with cells from 1e-30 to 1e38, and an audit of their answers in 120-digit decimals."""

import re
from decimal import Decimal, localcontext

import numpy as np

import wass
from tests.selection.checks import random_problem

KINDS = ("plain", "source", "target", "both", "class", "column", "constant", "offset", "scattered")
decimals = np.vectorize(lambda value: Decimal(float(value)), [object])


def extreme_problem(seed):
    """A small problem with one kind of damage, options for it, and the name of the damage."""
    rng = np.random.default_rng([seed, 1])
    options = {"solver": ["exact", "sinkhorn"][rng.integers(2)]}
    source, labels, target = random_problem(seed, ties=rng.random() < 0.4)
    if rng.random() < 0.25 and source.any(axis=1).all() and target.any(axis=1).all():
        options["metric"] = "cosine"
    if rng.random() < 0.3:
        options["max_weight"] = rng.choice([1, rng.uniform(1, labels.max() + 1)]) / (
            labels.max() + 1
        )
    kind, column = KINDS[seed % len(KINDS)], rng.integers(source.shape[1])
    value = rng.choice([-1, 1]) * 10 ** rng.choice([rng.uniform(-30, 38), rng.uniform(2, 9)])
    if kind in ("source", "both"):
        source[rng.integers(len(source)), column] = value
    if kind in ("target", "both"):
        target[rng.integers(len(target)), column] = value
    if kind == "class":
        source[labels == 0, column] = value
    for rows in (source, target):
        if kind == "column":
            rows[:, column] *= value
        elif kind == "constant" or (kind == "offset" and rows is source):
            rows[:, column] = value
        elif kind == "scattered":
            cells = rng.random(rows.shape) < 0.05
            rows[cells] = 10 ** rng.uniform(-30, max(np.log10(abs(value)), 0), cells.sum())
    return (source.astype(rng.choice([np.float32, float])), labels, target), options, kind


def outcome(problem, options):
    """ "converged", "unconverged" or "refused". Fails if any claim of the answer is untrue."""
    try:
        selection = wass.select(*problem, **options)
    except ValueError as error:
        assert re.search(r"(source|target) row \d+", str(error)), error
        return "refused"
    with localcontext(prec=120):
        _audit(selection, *problem, **options)
    return "converged" if selection.converged else "unconverged"


def _audit(selection, source, labels, target, solver, metric="euclidean", max_weight=1):
    source, target = decimals(source), decimals(target)
    if metric == "cosine":
        source, target = (rows / np.sqrt((rows**2).sum(1))[:, None] for rows in (source, target))
    squares = ((source[:, None] - target) ** 2).sum(axis=2)
    costs = squares / 2 if metric == "cosine" else np.sqrt(squares)

    potential, cap = decimals(selection.potential), Decimal(max_weight)
    minima = (costs - potential).min(axis=1)
    scores = sorted(minima[labels == c].sum() / int(sum(labels == c)) for c in selection.classes)
    fill = [min(max(1 - cap * rank, 0), cap) for rank in range(len(scores))]
    fill[-1] += 1 - sum(fill)  # a cap of 1/3 rounds down
    proved = max(potential.sum() / len(potential) + np.dot(fill, scores), 0)
    assert Decimal(selection.lower_bound) <= proved, "the potential does not prove the bound"

    plan = selection.plan.toarray()
    supply = (selection.weights / np.bincount(labels))[labels]
    assert plan.min() >= 0 and selection.weights.max() <= max_weight + 1e-12
    np.testing.assert_allclose(plan.sum(axis=0), 1 / len(target), rtol=1e-11)
    np.testing.assert_allclose(plan.sum(axis=1), supply, rtol=1e-9, atol=1e-15)
    cost = float((decimals(plan) * costs).sum())
    noise = 1e-15 * cost**0.5 + 1e-28 if metric == "cosine" else 0  # of scaling rows to length 1
    assert abs(selection.distance - cost) <= 1e-12 * cost + noise, "not the plan's cost"
    assert abs(cost - float(proved)) <= (selection.gap + 1e-12) * cost + noise, "a false gap"
    assert selection.converged == (selection.gap <= {"exact": 1e-9, "sinkhorn": 1e-3}[solver])

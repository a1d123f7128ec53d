"""Both sides of each statement in the paper's theory, so that each can be checked numerically.

Labels are codes from 0 over the union of both label sets. The ground cost between labelled points
is ‖z − z′‖₂ + 1[y ≠ y′], so W₁ between two label distributions is their total variation.
"""

from typing import NamedTuple

import numpy as np
import ot
from scipy.spatial.distance import cdist
from scipy.special import softmax


class Domain(NamedTuple):
    """A finite joint distribution: `points` (n, d), `mass`, and `conditionals` (n, labels)."""

    points: np.ndarray
    mass: np.ndarray
    conditionals: np.ndarray

    @classmethod
    def of_samples(
        cls, points: np.ndarray, labels: np.ndarray, classes: int, mass: np.ndarray | None = None
    ) -> "Domain":
        return cls(points, ot.unif(len(points)) if mass is None else mass, np.eye(classes)[labels])

    @classmethod
    def of_classes(
        cls, points: np.ndarray, likelihood: np.ndarray, weights: np.ndarray
    ) -> "Domain":
        """The mixture with class `weights`, where `likelihood[i, y]` is p(point i | class y)."""
        mass = likelihood @ weights
        return cls(points, mass, likelihood * weights / mass[:, None])


class Sides(NamedTuple):
    """The claim left ≤ right."""

    left: float
    right: float

    @property
    def holds(self) -> bool:
        return self.left <= self.right + 1e-9


class Network(NamedTuple):
    """h(z) = softmax(V · [f(z), 1]), where f applies each (weight, bias) of `body` and a ReLU."""

    body: list[tuple[np.ndarray, np.ndarray]]
    last: np.ndarray

    def hidden(self, points: np.ndarray) -> np.ndarray:
        for weight, bias in self.body:
            points = np.maximum(points @ weight + bias, 0)
        return np.column_stack([points, np.ones(len(points))])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return softmax(self.hidden(points) @ self.last.T, axis=1)

    @property
    def lipschitz(self) -> float:
        """A bound on ρ from ℓ₂ to ℓ₁: the layers' spectral norms, as softmax has constant ≤ 1."""
        matrices = [*(weight for weight, _ in self.body), self.last[:, :-1]]
        return float(np.prod([np.linalg.norm(matrix, 2) for matrix in matrices]))


def marginal_distance(source: Domain, target: Domain) -> float:
    return _transport(source.mass, target.mass, cdist(source.points, target.points))


def joint_distance(source: Domain, target: Domain) -> float:
    (i, y), (j, label) = np.nonzero(source.conditionals), np.nonzero(target.conditionals)
    costs = cdist(source.points, target.points)[np.ix_(i, j)] + (y[:, None] != label)
    supply = source.mass[i] * source.conditionals[i, y]
    return _transport(supply, target.mass[j] * target.conditionals[j, label], costs)


def induced_error(probabilities: np.ndarray, domain: Domain) -> float:
    """Proposition 3.1's right side: ½·E‖h(X) − Y‖₁, with Y one-hot."""
    one_hot = np.eye(probabilities.shape[1])
    half_distances = cdist(probabilities, one_hot, "cityblock") / 2
    return float(domain.mass @ (half_distances * domain.conditionals).sum(axis=1))


def sampled_error(
    probabilities: np.ndarray, domain: Domain, draws: int, rng: np.random.Generator
) -> float:
    """Proposition 3.1's left side: how often a label drawn from h(X) differs from Y."""
    rows = rng.choice(len(domain.mass), draws, p=domain.mass)
    guesses, truths = (rng.multinomial(1, p[rows]) for p in (probabilities, domain.conditionals))
    return float((guesses != truths).any(axis=1).mean())


def adaptation_bound(
    source: Domain, target: Domain, hypotheses: list[Network], chosen: int
) -> Sides:
    """Theorem 2.1, with λ* the least joint error among `hypotheses`.

    The error is the induced one: ℓ₁ distance halved, in which h is ρ/2-Lipschitz.
    """
    errors = np.array([[_error(h, domain) for domain in (source, target)] for h in hypotheses])
    rho = max(h.lipschitz for h in hypotheses) / 2
    shift = 2 * rho * marginal_distance(source, target)
    return Sides(errors[chosen, 1], errors[chosen, 0] + shift + errors.sum(axis=1).min())


def error_gap_bound(source: Domain, target: Domain, network: Network) -> Sides:
    """Proposition 3.2."""
    gap = abs(_error(network, source) - _error(network, target))
    return Sides(gap, max(network.lipschitz, 1) * joint_distance(source, target))


def disagreement(source: Domain, target: Domain) -> np.ndarray:
    """δ(z), for two domains on the same points."""
    if not np.array_equal(source.points, target.points):
        raise ValueError("δ needs both conditionals at each point, so the points must be the same")
    return np.abs(source.conditionals - target.conditionals).sum(axis=1) / 2


def conditional_lipschitz(domain: Domain) -> float:
    """The least L with W₁(P(Y | z), P(Y | z′)) ≤ L·‖z − z′‖."""
    change = cdist(domain.conditionals, domain.conditionals, "cityblock") / 2
    apart = cdist(domain.points, domain.points)
    return float(np.max(change[apart > 0] / apart[apart > 0], initial=0))


def stated_lemma(source: Domain, target: Domain) -> Sides:
    """Lemma 3.1 as printed, which is false."""
    delta = disagreement(source, target)
    right = marginal_distance(source, target) + min(source.mass @ delta, target.mass @ delta)
    return Sides(joint_distance(source, target), right)


def repaired_lemma(source: Domain, target: Domain) -> Sides:
    """W₁(joints) ≤ (1 + L_T)·W₁(marginals) + E_S δ. Swap the arguments for the other form."""
    moved = (1 + conditional_lipschitz(target)) * marginal_distance(source, target)
    return Sides(joint_distance(source, target), moved + source.mass @ disagreement(source, target))


def transfer_distance(before: Network, after: Network, target: Domain) -> float:
    """Theorem 3.1's ‖Σ_T^½ (V_S − V_T)ᵀ‖_F."""
    hidden, change = before.hidden(target.points), before.last - after.last
    return float(np.sqrt(np.trace(change @ (hidden.T * target.mass) @ hidden @ change.T)))


def fine_tuning_terms(
    source: Domain, target: Domain, before: Network, after: Network
) -> dict[str, float]:
    """Lemma 3.2: the first entry is at most the sum of the other three, with α = 1."""
    beta = max(np.linalg.norm(before.hidden(d.points), axis=1).max() for d in (source, target))
    return {
        "target error": _error(after, target),
        "source error": _error(before, source),
        "shift": max(after.lipschitz, 1) * joint_distance(source, target),
        "change of last layer": float(beta * np.linalg.norm(before.last - after.last, 2)),
    }


def random_domains(rng: np.random.Generator, same_conditionals: bool) -> tuple[Domain, Domain]:
    """Two distributions with three labels on the same five points of the unit square."""
    points, masses = rng.random((5, 2)), rng.dirichlet(np.ones(5), 2)
    first, second = rng.dirichlet(np.full(3, 0.5), (2, 5))
    other = first if same_conditionals else second
    return Domain(points, masses[0], first), Domain(points, masses[1], other)


def random_task(rng: np.random.Generator) -> tuple[Domain, Domain, list[Network]]:
    """Two domains, and networks that differ in their last layer, the first of which labels both.

    Errors, shifts and changes of layer range from tiny to large, so that no bound is always slack.
    """
    body, last = [(rng.normal(size=(2, 4)), rng.normal(size=4))], rng.normal(size=(3, 5))
    sharpness, shift, change = 10 ** rng.uniform([-1, -4, -3], [0.7, 0, 0])
    others = last + change * rng.normal(size=(3, 3, 5))
    networks = [Network(body, sharpness * layer) for layer in (last, *others)]
    first, second = random_domains(rng, same_conditionals=True)
    source = first._replace(conditionals=np.eye(3)[networks[0](first.points).argmax(axis=1)])
    return source, source._replace(mass=(1 - shift) * first.mass + shift * second.mass), networks


def _error(network: Network, domain: Domain) -> float:
    return induced_error(network(domain.points), domain)


def _transport(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> float:
    value, log = ot.emd2(supply, demand, costs, numItermax=10**8, log=True)
    if log["warning"]:
        raise RuntimeError(f"POT did not reach the optimum: {log['warning']}")
    return float(value)

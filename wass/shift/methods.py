"""What tells the adaptation methods apart. `training.py` has the loop that they share."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wass.shift.proportions import (
    EmptyGroupError,
    ShareFunction,
    by_confusion,
    by_function,
    by_mixture,
    by_ward,
)

PENALTY = 10.0


class Batch(NamedTuple):
    """The embeddings of b source and b target rows, each (b, e), and the source's classes (b,)."""

    source: Tensor
    codes: Tensor
    target: Tensor


class Snapshot(NamedTuple):
    """Both whole domains as the network sees them now: embeddings, then class probabilities."""

    source: np.ndarray
    codes: np.ndarray
    target: np.ndarray
    on_source: np.ndarray
    on_target: np.ndarray


class Method(nn.Module):
    """Subclass this to give :class:`ShiftClassifier` a method of your own.

    Override :meth:`distance`, or :meth:`loss` if you need the labels or the predictions. The
    classifier trains a copy, sets its ``strength``, and trains any parameters with the network's.

    Example:
        >>> class MatchMeans(Method):
        ...     def distance(self, source, target):
        ...         return (source.mean(0) - target.mean(0)).square().sum()
        >>> from wass.shift import ShiftClassifier
        >>> model = ShiftClassifier(MatchMeans(), strength=0.5)
    """

    strength: float
    adapts = True
    has_critic = False  # an adversary that takes steps of its own
    reuses_batch = False
    estimates = False

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        """How far apart two batches of embeddings are, as one differentiable number."""
        raise NotImplementedError(f"{type(self).__name__} must define distance or loss")

    def loss(self, batch: Batch, logits: Tensor, target_logits: Tensor) -> Tensor:
        """What each step after the warm-up lowers: cross-entropy + ``strength`` × distance.

        ``batch.source`` and ``batch.target`` are embeddings, ``batch.codes`` the source's class
        numbers, and the logits the network's outputs for the two batches.
        """
        alignment = self.distance(batch.source, batch.target)
        return cross_entropy(logits, batch.codes) + self.strength * alignment


class SourceOnly(Method):
    """Plain training on the source."""

    adapts = False


class Dann(Method):
    """DANN: the encoder lowers cross-entropy - λ × a domain classifier's cross-entropy.

    That classifier lowers its own: its gradient reaches the encoder reversed (Ganin et al. 2016).
    """

    def __init__(self, discriminator: nn.Module, strength: float) -> None:
        super().__init__()
        self.discriminator, self.strength = discriminator, strength

    def loss(self, batch: Batch, logits: Tensor, target_logits: Tensor) -> Tensor:
        total = cross_entropy(logits, batch.codes)
        for domain, rows in enumerate((batch.source, batch.target)):
            reversed_rows = rows.detach() - self.strength * (rows - rows.detach())
            total = total - self.discriminator(reversed_rows).log_softmax(1)[:, domain].mean()
        return total


class Jan(Method):
    """JAN: cross-entropy + λ (mean k(s, s') + mean k(t, t') - 2 mean k(s, t)).

    k is a Gaussian kernel on the embeddings times one on the predictions (Long et al. 2017).
    """

    def __init__(self, strength: float) -> None:
        super().__init__()
        self.strength = strength

    def loss(self, batch: Batch, logits: Tensor, target_logits: Tensor) -> Tensor:
        kernel = _gaussian(torch.cat([batch.source, batch.target]))
        kernel = kernel * _gaussian(torch.cat([logits, target_logits]).softmax(1))
        n, m = len(batch.source), len(batch.target)
        signs = kernel.new_tensor([1 / n] * n + [-1 / m] * m)
        return cross_entropy(logits, batch.codes) + self.strength * signs @ kernel @ signs


class Wasserstein(Method):
    """WD_β: cross-entropy + λ max_v (mean v(source) - (1 + β) mean v(target)).

    v is the critic, whose slope a penalty holds near 1. With β = 0 the maximum is the Wasserstein
    distance (Shen et al. 2018); a larger β relaxes it (Wu et al. 2019).
    """

    has_critic = reuses_batch = True

    def __init__(self, critic: nn.Module, strength: float, beta: float = 0.0) -> None:
        super().__init__()
        self.critic, self.strength, self.beta = critic, strength, beta

    def source_weights(self, codes: Tensor) -> Tensor:
        return torch.full(codes.shape, 1 / len(codes), device=codes.device)

    def class_loss(self, logits: Tensor, codes: Tensor) -> Tensor:
        return cross_entropy(logits, codes)

    def loss(self, batch: Batch, logits: Tensor, target_logits: Tensor) -> Tensor:
        values = self.critic(torch.cat([batch.source, batch.target]))
        return self.class_loss(logits, batch.codes) + self.strength * self._gap(values, batch)

    def critic_loss(self, batch: Batch) -> Tensor:
        along = torch.rand(len(batch.source), 1, device=batch.source.device)
        points = torch.cat([batch.source, batch.target, batch.source.lerp(batch.target, along)])
        values = self.critic(points.requires_grad_())
        (slopes,) = torch.autograd.grad(values.sum(), points, create_graph=True)
        return PENALTY * (slopes.norm(dim=1) - 1).square().mean() - self._gap(values, batch)

    def _gap(self, values: Tensor, batch: Batch) -> Tensor:
        on_source, on_target, *_ = values[:, 0].split(len(batch.source))
        return self.source_weights(batch.codes) @ on_source - (1 + self.beta) * on_target.mean()


class Reweighting(NamedTuple):
    """How to estimate the target's shares. A noisy estimate is `averaged` over all so far."""

    estimate: Callable[[Snapshot, np.random.Generator], np.ndarray]
    averaged: bool


REWEIGHTINGS = {
    "iw-wd": Reweighting(lambda s, _: by_confusion(s.on_source, s.codes, s.on_target), True),
    "mars-g": Reweighting(lambda s, rng: by_mixture(s.source, s.codes, s.target, rng), True),
    "mars-c": Reweighting(lambda s, rng: by_ward(s.source, s.codes, s.target, rng), False),
}


class Reweighted(Wasserstein):
    """MARS and IW-WD: weighted cross-entropy + λ W₁(Σ_c p_c × source class c, target).

    p (K,) is the target's estimated shares (Rakotomamonjy et al. 2020).
    `estimator` is a `Reweighting`, its name in `REWEIGHTINGS`, or a user's function.
    """

    reuses_batch, estimates = False, True
    shares: Tensor
    source_shares: Tensor

    def __init__(
        self,
        critic: nn.Module,
        strength: float,
        estimator: str | Reweighting | ShareFunction,
        codes: np.ndarray,
        weighted_loss: bool,
    ) -> None:
        super().__init__(critic, strength)
        if callable(estimator):
            estimator = Reweighting(partial(_by_own, estimator), averaged=False)
        self.estimator = REWEIGHTINGS[estimator] if isinstance(estimator, str) else estimator
        self.weighted_loss, self.answers = weighted_loss, 0
        sizes = torch.tensor(np.bincount(codes))
        self.register_buffer("source_shares", sizes / sizes.sum())
        self.register_buffer("shares", torch.ones(len(sizes)) / len(sizes))

    def refresh(self, snapshot: Snapshot, rng: np.random.Generator) -> None:
        try:
            latest = self.shares.new_tensor(self.estimator.estimate(snapshot, rng))
        except EmptyGroupError:
            return  # the last estimate stands
        self.answers += 1
        self.shares.lerp_(latest, 1 / self.answers if self.estimator.averaged else 1.0)

    def source_weights(self, codes: Tensor) -> Tensor:
        weights = self.shares[codes] / torch.bincount(codes)[codes]
        return weights / weights.sum().clamp(min=1e-12)

    def class_loss(self, logits: Tensor, codes: Tensor) -> Tensor:
        if not self.weighted_loss:
            return cross_entropy(logits, codes)
        weights = (self.shares / self.source_shares)[codes]
        return weights @ cross_entropy(logits, codes, reduction="none") / weights.sum().clamp(1e-12)


def _by_own(function: ShareFunction, snapshot: Snapshot, rng: np.random.Generator) -> np.ndarray:
    return by_function(function, snapshot.source, snapshot.codes, snapshot.target)


def _gaussian(rows: Tensor) -> Tensor:
    """A Gaussian kernel whose bandwidth is the median distance."""
    lengths = rows.square().sum(1)
    squares = (lengths[:, None] + lengths - 2 * rows @ rows.T).clamp(min=0)
    return torch.exp(-squares / (2 * squares.detach().median().clamp(min=1e-12)))

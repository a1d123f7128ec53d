"""The one loop that trains every adaptation method."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from sklearn.utils import Bunch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wass.base.progress import progress_bar
from wass.shift.methods import Batch, Snapshot

DIVERGED = "the network has diverged; scale the inputs, or lower learning_rate"
OPTIMISERS: dict[str, Callable[[Iterable[Tensor], float], torch.optim.Optimizer]] = {
    "adam": lambda parameters, rate: torch.optim.Adam(parameters, rate, (0.5, 0.999), fused=True),
    "sgd": torch.optim.SGD,
}


class EncoderAndHead(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    @torch.no_grad()
    def read(self, inputs: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Embeddings and class probabilities, in evaluation mode."""
        device = next(self.eval().parameters()).device
        embeddings = torch.cat([self.encoder(part.to(device)) for part in inputs.split(512)])
        probabilities = self.head(embeddings).double().softmax(1)
        sound = embeddings.isfinite().all(1) & probabilities.isfinite().all(1)
        if not sound.all():
            row = int(sound.int().argmin())
            raise ValueError(f"row {row} is too large for the network, or {DIVERGED}")
        return embeddings.cpu().numpy(), probabilities.cpu().numpy()

    def snapshot(self, source: Tensor, codes: np.ndarray, target: Tensor) -> Snapshot:
        (ours, on_source), (theirs, on_target) = self.read(source), self.read(target)
        return Snapshot(ours, codes, theirs, on_source, on_target)


def train(
    network: EncoderAndHead,
    method: Any,
    source: Tensor,
    codes: Tensor,
    target: Tensor,
    options: Bunch,
    rng: np.random.Generator,
) -> None:
    """Epochs 0 to `warmup` see the source alone. After them `method` gives the loss.

    `options` are the parameters of `AdaptedClassifier`.
    """
    size = min(options.batch_size, len(source))
    sources, targets = _batches(len(source), size, rng), _batches(len(target), size, rng)
    fresh_sources = _batches(len(source), size, rng)
    make = OPTIMISERS[options.optimiser]
    if method.has_critic:
        optimiser = make(network.parameters(), options.learning_rate)
        critic_optimiser = make(method.parameters(), options.learning_rate)
    else:
        optimiser = make([*network.parameters(), *method.parameters()], options.learning_rate)

    def embed(rows: np.ndarray, others: np.ndarray) -> Batch:
        # One pass for both domains: batch norm on each alone would itself align the marginals.
        ours, theirs = network.encoder(torch.cat([source[rows], target[others]])).split(size)
        return Batch(ours, codes[rows], theirs)

    def train_critic(rows: np.ndarray, others: np.ndarray) -> None:
        network.eval()
        frozen = torch.no_grad()(embed)
        reused = frozen(rows, others) if method.reuses_batch else None
        for _ in range(options.critic_steps):
            batch = reused or frozen(next(fresh_sources), next(targets))
            _step(critic_optimiser, method.critic_loss(batch))

    for epoch in progress_bar(range(options.epochs), "Training", leave=False, delay=3):
        is_due = epoch > options.warmup and epoch % options.refresh == 0
        if method.estimates and (is_due or epoch == options.warmup):
            method.refresh(network.snapshot(source, codes.cpu().numpy(), target), rng)
        for _ in range(len(source) // size):
            rows = next(sources)
            if epoch <= options.warmup or not method.adapts:
                logits = network.train().head(network.encoder(source[rows]))
                _step(optimiser, cross_entropy(logits, codes[rows]))
                continue
            others = next(targets)
            if method.has_critic:
                train_critic(rows, others)
            network.train()
            batch = embed(rows, others)
            both = network.head(torch.cat([batch.source, batch.target])).split(size)
            _step(optimiser, method.loss(batch, *both))


def _batches(count: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless batches of one size, from one shuffle after another."""
    waiting = np.empty(0, int)
    while True:
        while len(waiting) < size:
            waiting = np.append(waiting, rng.permutation(count))
        yield waiting[:size]
        waiting = waiting[size:]


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

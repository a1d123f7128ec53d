"""The two selectors that ask a trained source classifier about the target: PADA and OSS."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy, softplus

from wass.base.class_weights import draw
from wass.base.devices import Device, own_torch_state, pick_device
from wass.transfer.network import Network

STEPS = 300
BATCH = 64
WIDTH = 100
LEARNING_RATE = 1e-3


def reverse_gradient(values: torch.Tensor) -> torch.Tensor:
    """The identity, whose gradient is negated on the way back."""
    return 2 * values.detach() - values


@own_torch_state()
def target_probabilities(
    source: np.ndarray,
    codes: np.ndarray,
    target: np.ndarray,
    rng: np.random.Generator,
    device: Device,
    open_set: bool,
) -> np.ndarray:
    """Train a small source classifier and return its probabilities for each target row.

    With `open_set` it has one more output, "unknown", trained by open-set back-propagation
    (Saito et al. 2018): the classifier holds the target's p(unknown) at 0.5, and the feature
    layers, through a reversed gradient, push it away from there.
    """
    device, classes = pick_device(device), codes.max() + 1
    rows = draw(codes, np.full(classes, 1 / classes), STEPS * BATCH, rng)
    scale = float(source[rows[:256]].std(dtype=float))
    distinct, rows = np.unique(rows, return_inverse=True)
    source_rows, target_rows = (
        torch.tensor(part, dtype=torch.float32, device=device) / (scale or 1)
        for part in (source[distinct], target)
    )
    labels = torch.tensor(codes[distinct], device=device).long()
    generator = torch.Generator().manual_seed(int(rng.integers(2**32)))
    network = Network(source.shape[1], (WIDTH, WIDTH), classes + open_set, generator).to(device)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    for batch in torch.tensor(rows, device=device).split(BATCH):
        loss = cross_entropy(network(source_rows[batch]), labels[batch])
        if open_set:
            strangers = target_rows[
                torch.tensor(rng.integers(len(target), size=BATCH), device=device)
            ]
            logits = network.head(reverse_gradient(network.body(strangers)))
            odds = logits[:, -1] - logits[:, :-1].logsumexp(dim=1)
            loss = loss + (softplus(odds) + softplus(-odds)).mean() / 2
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network(target_rows).detach().cpu().double().softmax(dim=1).numpy()

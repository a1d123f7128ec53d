"""The two selectors that ask a trained source classifier about the target: PADA and OSS."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy, softplus

from wass.devices import Device, pick_device
from wass.transfer.draws import draw
from wass.transfer.network import initial_layers
from wass.transfer.training import adam_step

STEPS = 300
BATCH = 64
WIDTH = 100
LEARNING_RATE = 1e-3


class ReverseGradient(torch.autograd.Function):
    """The identity, whose gradient is negated on the way back."""

    @staticmethod
    def forward(context: Any, values: torch.Tensor) -> torch.Tensor:
        return values.view_as(values)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return -gradient


@torch.enable_grad()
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
    known, unknown = (
        torch.tensor(part, dtype=torch.float32, device=device) / (scale or 1)
        for part in (source[distinct], target)
    )
    labels = torch.tensor(codes[distinct], device=device).long()
    layers = initial_layers([source.shape[1], WIDTH, WIDTH, classes + open_set], rng)
    parameters = [torch.tensor(layer[0], device=device, requires_grad=True) for layer in layers]
    moments = [[torch.zeros_like(tensor) for tensor in parameters] for _ in range(2)]
    counts = [torch.zeros((), device=device) for _ in parameters]

    def logits(inputs: torch.Tensor, reverse: bool = False) -> torch.Tensor:
        for weight, bias in (parameters[0:2], parameters[2:4]):
            inputs = torch.addmm(bias, inputs, weight).relu()
        inputs = ReverseGradient.apply(inputs) if reverse else inputs
        return torch.addmm(parameters[5], inputs, parameters[4])

    for batch in torch.tensor(rows, device=device).split(BATCH):
        loss = cross_entropy(logits(known[batch]), labels[batch])
        if open_set:
            outputs = logits(unknown[rng.integers(len(target), size=BATCH)], reverse=True)
            odds = outputs[:, -1] - outputs[:, :-1].logsumexp(dim=1)
            loss = loss + (softplus(odds) + softplus(-odds)).mean() / 2
        gradients = list(torch.autograd.grad(loss, parameters))
        with torch.no_grad():
            adam_step([parameters, gradients, *moments, [], counts], LEARNING_RATE)
    with torch.no_grad():
        return logits(unknown).double().softmax(dim=1).cpu().numpy()

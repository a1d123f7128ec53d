"""The paper's schedule: Adam, a rate cut on plateaus, K-fold validation and early stopping."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import one_hot
from torch.optim.adam import adam

from wass.transfer.network import Layers

FOLDS = 5
BATCH = 64
LEARNING_RATE = 1e-4
PATIENCE = 5
PLATEAU = 3  # epochs without gain before the rate is cut tenfold; it must act before the stop


class Trained(NamedTuple):
    """Each member's best layers, the epochs that it ran, and whether it stopped before the cap."""

    layers: Layers
    epochs: np.ndarray
    stopped_early: np.ndarray


def make_folds(
    codes: np.ndarray, originals: np.ndarray, members: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation positions for each member: stratified, and all of one size.

    Copies of one original row stay together, so that oversampling does not leak into validation.
    With too few rows to hold out one of each class, nothing is held out.
    """
    distinct, copies = np.unique(originals, return_inverse=True)
    order = np.lexsort((rng.permutation(len(distinct))[copies], codes))
    grouped = codes[order]
    rank = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    order = order[np.argsort((rank + 0.5) / np.bincount(codes)[grouped], kind="stable")]
    size = len(order) // FOLDS if len(order) // FOLDS > codes.max() else 0
    held = [np.arange(fold * size, (fold + 1) * size) for fold in range(members)]
    return np.array([np.delete(order, part) for part in held]), order[np.array(held)]


@torch.no_grad()
def train(
    layers: Layers,
    features: np.ndarray,
    codes: np.ndarray,
    folds: tuple[np.ndarray, np.ndarray],
    max_epochs: int,
    rngs: list[np.random.Generator],
    device: torch.device,
) -> Trained:
    """Train all members in step, each on its own fold and with its own rate and stop.

    `features` is (members, rows, width), or (1, rows, width) if the members share it.
    """
    members = len(rngs)
    inputs = torch.tensor(features, dtype=torch.float32, device=device).expand(members, -1, -1)
    answers = one_hot(torch.tensor(codes, device=device).long(), layers[-1].shape[-1]).float()
    lanes = torch.arange(members, device=device)[:, None]
    held_out = torch.tensor(folds[1], device=device)
    network = _Network(layers, device)
    best = [tensor.clone() for tensor in network.parameters]
    best_loss, rates = np.full(members, np.inf), np.full(members, LEARNING_RATE)
    stale, epochs = np.zeros(members, int), np.zeros(members, int)
    for epoch in range(max_epochs):
        running = np.flatnonzero(stale < PATIENCE)
        if not len(running):
            break
        epochs[running] += 1
        shuffled = np.array([rng.permutation(r) for rng, r in zip(rngs, folds[0], strict=True)])
        for rows in torch.tensor(shuffled, device=device).split(BATCH, dim=1):
            network.back_propagate(inputs[lanes, rows], answers[rows])
            for member in running:
                network.step(int(member), float(rates[member]))
        if held_out.numel():
            logs = network.activations(inputs[lanes, held_out])[-1].log_softmax(dim=2)
            loss = (-logs * answers[held_out]).sum(dim=2).mean(dim=1).tolist()
        else:  # with nothing held out, every epoch counts as better than the last
            loss = [-epoch] * members
        for member in running:
            stale[member] += 1
            if loss[member] < best_loss[member]:
                best_loss[member], stale[member] = loss[member], 0
                for kept, tensor in zip(best, network.parameters, strict=True):
                    kept[member] = tensor[member]
            elif stale[member] == PLATEAU:
                rates[member] /= 10
    if not np.isfinite(best_loss).all():
        raise ValueError("training gave no finite loss; scale the features down")
    return Trained([tensor.cpu().numpy() for tensor in best], epochs, stale >= PATIENCE)


class _Network:
    """Parameters, gradients and Adam's state, allocated once.

    Autograd would allocate every gradient at every step, which costs as much as a product.
    """

    def __init__(self, layers: Layers, device: torch.device) -> None:
        self.parameters = [torch.tensor(layer, device=device) for layer in layers]
        self.gradients, means, squares = (
            [torch.zeros_like(tensor) for tensor in self.parameters] for _ in range(3)
        )
        counts = [torch.zeros(len(tensor), device=device) for tensor in self.parameters]
        state: tuple[Any, ...] = (self.parameters, self.gradients, means, squares, [], counts)
        self._state = [
            [[tensor[member] for tensor in kind] for kind in state]
            for member in range(len(layers[0]))
        ]

    def activations(self, inputs: torch.Tensor) -> list[torch.Tensor]:
        """Each layer's input, and last the logits."""
        values = [inputs]
        for weight, bias in zip(self.parameters[::2], self.parameters[1::2], strict=True):
            values.append(torch.baddbmm(bias, values[-1], weight))
            if bias is not self.parameters[-1]:
                values[-1].relu_()
        return values

    def back_propagate(self, inputs: torch.Tensor, answers: torch.Tensor) -> None:
        """Store the gradients of the mean cross-entropy."""
        *values, logits = self.activations(inputs)
        error = (logits.softmax(dim=2) - answers) / inputs.shape[1]
        for depth in reversed(range(len(values))):
            torch.bmm(values[depth].mT, error, out=self.gradients[2 * depth])
            torch.sum(error, dim=1, keepdim=True, out=self.gradients[2 * depth + 1])
            if depth:
                error = torch.bmm(error, self.parameters[2 * depth].mT) * (values[depth] > 0)

    def step(self, member: int, rate: float) -> None:
        adam_step(self._state[member], rate)


def adam_step(state: list[Any], rate: float) -> None:
    """torch's fused Adam without its Optimizer class, whose first use takes seconds to import."""
    defaults: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
    defaults |= {"fused": True, "amsgrad": False, "maximize": False}
    adam(*state, lr=rate, **defaults)

"""The published recipe: pre-train on the weighted source, then train a new last layer."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import nn

from wass.base.class_weights import draw
from wass.base.devices import Device, own_torch_state, pick_device
from wass.base.task import Task
from wass.transfer.network import Network, linear
from wass.transfer.training import FOLDS, Schedule, Trained, make_folds, outputs, train

FIRST_WIDTH = 512


@own_torch_state()
def fit_networks(
    task: Task,
    weights: np.ndarray,
    *,
    source_budget: int,
    width: int,
    folds: int,
    pretraining: Schedule,
    finetuning: Schedule,
    balanced: bool,
    device: Device,
) -> tuple[list[np.ndarray], dict[str, list[Any]]]:
    """The folds' stacked parameters, and how training ended. No `weights`, no pre-training."""
    source, source_codes = task.source.layers[0], task.source.codes
    target, codes, seed = task.target.layers[0], task.target.codes, task.seed
    device, rng = pick_device(device), np.random.default_rng(seed)
    rows = np.zeros(0, int)
    if len(weights):
        rows = draw(source_codes, weights, source_budget, rng, task.source.shares)
    present, drawn_codes = np.unique(source_codes[rows], return_inverse=True)
    if len(present) == 1:
        warnings.warn(
            "all the weight fell on one source class, so pre-training has nothing to learn and "
            "the network stays untrained",
            stacklevel=5,
        )
    members, record = [], defaultdict(list)
    for fold in range(folds):
        generator, stages = _generator(seed, fold, stage=0), {}
        network = Network(target.shape[1], (FIRST_WIDTH, width), len(present) or 1, generator)
        network.to(device)
        if len(present) > 1:
            split = make_folds(drawn_codes, seed, originals=rows)[fold]
            stages["pretrain"] = train(
                network, source[rows], drawn_codes, split, pretraining, generator
            )
        hidden = outputs(network.body, target)
        stages["finetune"] = finetune(hidden, codes, finetuning, seed, fold, device, balanced)
        members.append(_arrays(nn.Sequential(network.body, stages["finetune"].network)))
        for stage, trained in stages.items():
            record[f"{stage}_epochs"].append(trained.epochs)
            record[f"{stage}_stopped_early"].append(trained.stopped_early)
    return [np.stack(part) for part in zip(*members, strict=True)], dict(record)


def finetune(
    hidden: np.ndarray,
    codes: np.ndarray,
    schedule: Schedule,
    seed: int,
    fold: int = 0,
    device: Device = "cpu",
    balanced: bool = False,
) -> Trained:
    """A new last layer, trained on the hidden features of the target's labelled rows.

    To give a fitted `WassClassifier`'s first fold another last layer, and classify with it::

        hidden = model.predictor_.hidden_features
        head = finetune(hidden(shots)[0], codes, Schedule(epochs=5), seed).network
        guesses = outputs(head, hidden(test)[0]).argmax(axis=1)
    """
    generator = _generator(seed, fold, stage=1)
    head = linear(hidden.shape[1], codes.max() + 1, generator).to(device)
    return train(head, hidden, codes, make_folds(codes, seed)[fold], schedule, generator, balanced)


def _generator(seed: int, fold: int, stage: int) -> torch.Generator:
    """Each stage has its own stream, so that methods that share a seed start both alike."""
    return torch.Generator().manual_seed((2 * (FOLDS * seed + fold) + stage) % 2**32)


def _arrays(network: nn.Module) -> list[np.ndarray]:
    """Weights as (inputs, outputs) and biases as (1, outputs), as the model file holds them."""
    return [np.atleast_2d(part.detach().cpu().numpy().T).copy() for part in network.parameters()]

"""What the label-shift experiments share: the methods' names, the networks and the scores."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score
from torch import nn

from notebooks.lab.arguments import check_arguments
from notebooks.lab.data.digits import SIDE
from notebooks.lab.data.shifted import Sample
from wass import select
from wass.shift import ShiftClassifier
from wass.shift.methods import Reweighting, Snapshot


def by_wass(snapshot: Snapshot, rng: np.random.Generator) -> np.ndarray:
    """WaSS-WD's shares: the weights that WaSS gives the classes, for 1,000 target embeddings."""
    sample = rng.permutation(snapshot.target)[:1000]
    return select(snapshot.source, snapshot.codes, sample, tol=1e-4, device="cpu").weights


METHODS: dict[str, dict[str, Any]] = {
    "Source": {"method": "source"},
    "DANN": {"method": "dann"},
    **{f"WD_beta{beta}": {"method": "wd", "beta": beta} for beta in range(5)},
    "IW-WD": {"method": "iw-wd"},
    "MARSg": {"method": "mars-g"},
    "MARSc": {"method": "mars-c"},
    "batch norm only": {"method": "jan", "strength": 0},  # the target passes through, and no more
    "JAN": {"method": "jan"},
    "OTDA": {"method": "otda"},
    "WaSS-WD": {"method": Reweighting(by_wass, averaged=True)},
}
IMAGE_SIDES = {"digits": SIDE, "small digits": SIDE // 2}  # of the networks that take pixels


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse at once what `ShiftClassifier.fit` would refuse later."""
    check_arguments(ShiftClassifier, dict(options, method="source"), "training")
    ShiftClassifier(**options)._check_options()


def adapt(
    name: str, source: Sample, target: Sample, network: str, options: Mapping[str, Any], seed: int
) -> tuple[ShiftClassifier, dict[str, Any]]:
    """One of `METHODS`, fitted as in the run notebooks, and its scores."""
    torch.manual_seed(seed)
    modules: dict[str, Any] = networks(network, source[0].shape[1])
    model = ShiftClassifier(**modules | dict(options) | METHODS[name], random_state=seed)
    return model, scores(model.fit(*source, target[0]), target)


def scores(model: ShiftClassifier, target: Sample) -> dict[str, float]:
    """Balanced accuracy, and the error of the class proportions if the method estimates them."""
    row = {"accuracy": 100 * balanced_accuracy_score(target[1], model.predict(target[0]))}
    if model.proportions_ is not None:
        row["proportion_error"] = proportion_error(model.proportions_, target[1])
    return row


def proportion_error(shares: np.ndarray, codes: np.ndarray) -> float:
    """The total variation between `shares` and the sample's own proportions."""
    return float(np.abs(shares - np.bincount(codes) / len(codes)).sum() / 2)


def networks(name: str, width: int = 2, channels: int = 3) -> dict[str, nn.Module]:
    """The encoder, and the hidden layers of head and critic.

    `width` is that of a row of features, and `channels` that of an image.
    """
    match name:
        case "toy":
            parts = _dense(2, 200, 200, 200), _dense(200, 200), _dense(200, 200, 200, bias=False)
        case "small toy":
            parts = _dense(2, 32, 32), _dense(32, 32), _dense(32, 32, 32, bias=False)
        case "features":
            encoder = _dense(width, 100).append(nn.Linear(100, 100))
            parts = encoder, _dense(100, 100).append(nn.Dropout(0.5)), _dense(100, 100)
        case "digits":
            encoder = _convolution(channels, 64, 5) + _convolution(64, 64, 5)
            encoder.extend([nn.Conv2d(64, 128, 5), nn.BatchNorm2d(128)])
            parts = encoder, _dense(128, 100, 100, norm=True), _dense(128, 500, 100)
            for layer in nn.Sequential(*parts).modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    nn.init.normal_(layer.weight, std=0.02)
        case "small digits":
            encoder = _convolution(channels, 16, 5) + _convolution(16, 32, 3)
            encoder.extend([nn.Conv2d(32, 32, 2), nn.BatchNorm2d(32)])
            encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            parts = encoder, _dense(32, 64), _dense(32, 64, 64)
        case _:
            raise ValueError(f"unknown network {name!r}")
    return dict(zip(("encoder", "head", "critic"), parts, strict=True))


def as_images(rows: np.ndarray, network: str) -> np.ndarray:
    """The digits' bytes as images of the size that `network` takes, scaled to [-1, 1]."""
    pixels = torch.tensor(rows, dtype=torch.float32).reshape(-1, 3, SIDE, SIDE)
    return (nn.functional.adaptive_avg_pool2d(pixels, IMAGE_SIDES[network]) / 127.5 - 1).numpy()


def _dense(*widths: int, bias: bool = True, norm: bool = False) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layers.append(nn.Linear(inputs, outputs, bias))
        layers.extend([nn.BatchNorm1d(outputs), nn.ReLU()] if norm else [nn.ReLU()])
    return layers


def _convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size), nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.ReLU()
    )

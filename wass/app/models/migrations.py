"""All that the model files of earlier releases need. The readers know only today's format."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import numpy as np

from wass.base.files import Arrays

# What early formats leave out, as those releases had it. Never change these.
_UNSTATED_ENTRIES = {
    "pile_size_": 0,
    **dict.fromkeys(["recipe", "layered", "rehearsed_gain_", "tuning_", "frozen", "doubt"]),
    **dict.fromkeys(["unseen_share_", "label_gain_"]),
}
_LAST_LAYER = {
    "shrinkage": 0.01,
    "posterior_shrinkage": 0.002,
    "posterior_sharpness": 7.0,
    "posterior_weight": 0.15,
}
_EARLY_LAYER = {"shrinkage": 0.002}
_SHIFT_PROBE = {"linear.sharpness": np.array(10.0), "linear.nearness": np.array(2.0)}


def migrated(
    header: Mapping[str, Any], arrays: Arrays, kind: type
) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays as today's format has them, for a model of this class."""
    if header["kind"] == "model" and header["version"] < 4:
        arrays = _with_layers_numbers(arrays)
    if header["kind"] == "shift model" and header["version"] < 3:
        arrays = _SHIFT_PROBE | dict(arrays)
    parameters = known_to(kind, header["parameters"])
    return {**_UNSTATED_ENTRIES, **header, "parameters": parameters}, arrays


def known_to(constructor: Callable[..., Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    """The stored arguments that it still takes, so that removing one closes no file."""
    names = signature(constructor).parameters
    return {name: value for name, value in dict(stored).items() if name in names}


def _with_layers_numbers(stored: Arrays) -> Arrays:
    arrays = dict(stored)
    for group in ("predictor", "last_layer", "middle_layer", "first_layer"):
        whitening = {f"{group}.{name}" for name in ("centre", "directions", "shares")} & set(arrays)
        if any(arrays[name].any() for name in whitening):
            numbers = _LAST_LAYER if f"{group}.prototypes" in arrays else _EARLY_LAYER
            arrays = {f"{group}.{name}": np.array(x) for name, x in numbers.items()} | arrays
        else:  # a layer with no whitening was stored as one with no directions and a centre of 0
            arrays = {name: array for name, array in arrays.items() if name not in whitening}
    return arrays

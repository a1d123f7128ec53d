"""A `WassClassifier` as a header and groups of arrays, under the names that its file uses."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wass.app.models.estimator import read_classes, read_familiar
from wass.app.models.tuning import Tuning
from wass.base.files import POSITIVE, Arrays, checked_array
from wass.recipe.predictors import Layer, LinearPredictor, NetworkPredictor, Predictor
from wass.recipe.settings import Recipe, recipe_from_header, recipe_header
from wass.recipe.whitening import Posteriors, Whitening

if TYPE_CHECKING:
    from wass.app.models.classifier import WassClassifier

_STORED_VALUES = ("n_features_in_", "source_used_", "training_")
_ALONE = ("predictor",)
_LAYERED = ("last_layer", "middle_layer", "first_layer")
_POSTERIORS = ("prototypes", "posterior_shrinkage", "posterior_sharpness", "posterior_weight")

# The numbers that formats 1 to 3 leave out, as those releases had them. Never change these.
_RELEASED_LAST = {
    "shrinkage": 0.01,
    "posterior_shrinkage": 0.002,
    "posterior_sharpness": 7.0,
    "posterior_weight": 0.15,
}
_RELEASED_EARLY = {"shrinkage": 0.002}


def contents(model: "WassClassifier") -> tuple[dict[str, Any], dict[str, Any]]:
    selector = model.selector
    if callable(selector):
        selector = f"function {getattr(selector, '__name__', '')}".strip()
    recipe = "changed" if isinstance(model.recipe, Recipe) else model.recipe
    header = {name: getattr(model, name) for name in _STORED_VALUES} | {
        "parameters": model._stored_parameters(recipe=recipe, selector=selector),
        "pile_size_": model.pile_size_,
        "tuning_": model.tuning_._asdict() if model.tuning_ else None,
        "frozen": model._frozen,
        "recipe": recipe_header(model.recipe_) if model.recipe_ else None,
        "predictor": _kind_of(model.predictor_),
        "layered": _kind_of(model.layered_) if model.layered_ else None,
        "rehearsed_gain_": model.rehearsed_gain_,
        "feature_names_in_": list(getattr(model, "feature_names_in_", [])),
    }
    arrays = {name: getattr(model, name) for name in ("classes_", "source_classes_", "weights_")}
    arrays |= _predictor_groups(model.predictor_, _ALONE)
    if model.layered_:
        arrays |= _predictor_groups(model.layered_, _LAYERED)
    return header, arrays


def restore(model: "WassClassifier", header: Mapping[str, Any], arrays: Arrays) -> None:
    """Give a model that has only its parameters all that `contents` kept of its fit."""
    if header["version"] < 4:
        arrays = _with_released_numbers(arrays)
    model.recipe_ = recipe_from_header(header["recipe"]) if header.get("recipe") else None
    model.pile_size_ = header.get("pile_size_", 0)
    model.tuning_ = Tuning(**header["tuning_"]) if header.get("tuning_") else None
    model._frozen = header.get("frozen")
    if model.recipe_ and model.recipe == "changed":
        model.recipe = model.recipe_
    for name in _STORED_VALUES:
        setattr(model, name, header[name])
    model.rehearsed_gain_, model._left_out = header.get("rehearsed_gain_"), None
    if header["feature_names_in_"]:
        model.feature_names_in_ = np.array(header["feature_names_in_"], dtype=object)
    model.classes_ = read_classes(arrays, "classes_")
    model.source_classes_ = read_classes(arrays, "source_classes_")
    model.weights_ = checked_array(arrays, "", "weights_", len(model.source_classes_))

    sizes, widths = (model.n_features_in_, len(model.classes_)), [model.n_features_in_]
    if header["predictor"] == "network":
        model.predictor_ = _read_network(arrays, *sizes)
    else:
        model.predictor_ = _read_linear(arrays, _ALONE, *sizes)
    model.layered_ = None
    if header.get("layered"):
        model.layered_ = _read_linear(arrays, _LAYERED, *sizes)
        widths.append(widths[0] + sum(len(early.weight) for early in model.layered_.layers[1:]))
    model._familiar = read_familiar(arrays, len(model.classes_), widths)


def _with_released_numbers(arrays: Arrays) -> Arrays:
    """The arrays of formats 1 to 3 as format 4 has them."""
    released: dict[str, np.ndarray] = {}
    for group in _ALONE + _LAYERED:
        numbers = _RELEASED_LAST if f"{group}.prototypes" in arrays else _RELEASED_EARLY
        if f"{group}.shares" in arrays:
            released |= {f"{group}.{name}": np.array(value) for name, value in numbers.items()}
    return released | dict(arrays)


def _kind_of(predictor: Predictor) -> str:
    return "network" if isinstance(predictor, NetworkPredictor) else "linear"


def _predictor_groups(predictor: Predictor, names: tuple[str, ...]) -> dict[str, Any]:
    """A group for each layer. The first of them holds the head's own numbers too."""
    if isinstance(predictor, NetworkPredictor):
        return {names[0]: predictor._asdict()}
    groups: dict[str, dict[str, Any]] = {}
    for name, layer in zip(names, predictor.layers, strict=True):
        groups[name] = {"weight": layer.weight, "loans": layer.shared_label_prior}
        if layer.whitening:
            groups[name] |= layer.whitening._asdict()
        if layer.posteriors:
            groups[name] |= dict(zip(_POSTERIORS, layer.posteriors, strict=True))
    groups[names[0]] |= {"bias": predictor.bias, "sharpness": predictor.inverse_temperature}
    return groups


def _read_linear(
    arrays: Arrays, names: tuple[str, ...], width: int, classes: int
) -> LinearPredictor:
    """`width` is the last layer's. An early layer's shows in its own weights."""
    widths = [width, *(len(arrays[f"{name}.weight"]) for name in names[1:])]
    layers = [_read_layer(arrays, *layer, classes) for layer in zip(names, widths, strict=True)]
    read = partial(checked_array, arrays, names[0])
    return LinearPredictor(tuple(layers), read("bias", classes), read("sharpness", least=POSITIVE))


def _read_network(arrays: Arrays, width: int, classes: int) -> NetworkPredictor:
    read, parts, folds = partial(checked_array, arrays, *_ALONE), [], None
    for number, outputs in (1, None), (2, None), (3, classes):
        weight = read(f"weight{number}", folds, width, outputs)
        folds, _, width = weight.shape
        parts += [weight, read(f"bias{number}", folds, 1, width)]
    return NetworkPredictor(*parts)


def _read_layer(arrays: Arrays, group: str, width: int, classes: int) -> Layer:
    read = partial(checked_array, arrays, group)
    # Formats 2 and 3 store a layer with no whitening as one with no directions and a centre of 0.
    parts = (arrays.get(f"{group}.{name}", 0) for name in ("centre", "directions", "shares"))
    if not any(map(np.any, parts)):
        return Layer(read("weight", width, classes))
    count = arrays[f"{group}.shares"].size  # 0 if the recipe only centres
    directions, shares = read("directions", count, width), read("shares", count, least=0)
    shrinkage = read("shrinkage", least=POSITIVE)
    whitening = Whitening(read("centre", width), directions, shares, shrinkage)
    if f"{group}.prototypes" not in arrays:
        return Layer(read("weight", width, classes), whitening)
    posteriors = Posteriors(
        read("prototypes", None, width),
        read("posterior_shrinkage", least=POSITIVE),
        read("posterior_sharpness"),
        read("posterior_weight", least=0),
    )
    chosen = len(posteriors.prototypes)
    prior = read("loans", chosen, classes) if f"{group}.loans" in arrays else None
    return Layer(read("weight", width + chosen, classes), whitening, posteriors, prior)

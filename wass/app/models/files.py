"""A `WassClassifier` as a header and groups of arrays, under the names that its file uses."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from wass.app.models.estimator import read_classes, read_familiar
from wass.app.models.migrations import known_to
from wass.app.models.recipe import Recipe, recipe_from_header, recipe_header
from wass.app.models.tuning import Tuning
from wass.base.files import POSITIVE, Arrays, array_group, checked_array
from wass.recipe.predictors import Layer, LinearPredictor
from wass.recipe.whitening import Posteriors, Whitening
from wass.transfer.classifier import NetworkPredictor

Predictor = LinearPredictor | NetworkPredictor

_STORED_VALUES: tuple[str, ...] = (
    "n_features_in_",
    "source_used_",
    "training_",
    "pile_size_",
    "rehearsed_gain_",
)
_STORED_VALUES += ("unseen_share_", "label_gain_")
_ALONE = ("predictor",)
_LAYERED = ("last_layer", "middle_layer", "first_layer")
_POSTERIORS = ("prototypes", "posterior_shrinkage", "posterior_sharpness", "posterior_weight")


def contents(model: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    selector = model.selector
    if callable(selector):
        selector = f"function {getattr(selector, '__name__', '')}".strip()
    recipe = "changed" if isinstance(model.recipe, Recipe) else model.recipe
    header = {name: getattr(model, name) for name in _STORED_VALUES} | {
        "parameters": model._stored_parameters(recipe=recipe, selector=selector),
        "tuning_": model.tuning_._asdict() if model.tuning_ else None,
        "frozen": model._frozen,
        "recipe": recipe_header(model.recipe_) if model.recipe_ else None,
        "predictor": _kind_of(model.predictor_),
        "layered": _kind_of(model.layered_) if model.layered_ else None,
        "feature_names_in_": list(getattr(model, "feature_names_in_", [])),
    }
    arrays = {name: getattr(model, name) for name in ("classes_", "source_classes_", "weights_")}
    arrays |= _predictor_groups(model.predictor_, _ALONE)
    if model.layered_:
        arrays |= _predictor_groups(model.layered_, _LAYERED)
    return header, arrays


def restore(model: Any, header: Mapping[str, Any], arrays: Arrays) -> None:
    """Give a model that has only its parameters all that `contents` kept of its fit."""
    recipe, tuning = header["recipe"], header["tuning_"]
    model.recipe_ = recipe_from_header(recipe) if recipe else None
    model.tuning_ = Tuning(**known_to(Tuning, tuning)) if tuning else None
    model._frozen, model.left_out_ = header["frozen"], None
    if model.recipe_ and model.recipe == "changed":
        model.recipe = model.recipe_
    for name in _STORED_VALUES:
        setattr(model, name, header[name])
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
    if header["layered"]:
        model.layered_ = _read_linear(arrays, _LAYERED, *sizes)
        widths.append(widths[0] + sum(len(early.weight) for early in model.layered_.layers[1:]))
    model._familiar = read_familiar(arrays, len(model.classes_), widths)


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
    if array_group(arrays, group).keys().isdisjoint(Whitening._fields):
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

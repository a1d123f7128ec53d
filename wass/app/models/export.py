"""A fitted model as one ONNX graph, for programs that have neither wass nor torch."""

import json
import logging
import os
import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from importlib.util import find_spec
from math import floor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from wass.app.embedding.backbone import Backbone
from wass.app.embedding.layers import as_stored, forward_with_layers
from wass.base.backbone_spec import FRAMINGS, BackboneSpec
from wass.base.text import as_unicode

# An ONNX file is one protobuf message, of under 2**31 bytes. This leaves room for the operations.
_MOST_BYTES = 2 * 10**9
_RESIZES = {
    "center": "Resize its shorter side to {resize[0]} and the longer in proportion, rounded down",
    "squash": "Resize it to {resize[1]} × {resize[0]}",
    "border": "Resize its longer side to {crop[0]} and the shorter in proportion, rounded",
}
_CROP = (
    "Crop {crop[1]} × {crop[0]} from its centre: the left and top margins are half of the excess, "
    "with a half rounded to the even number."
)
_PAD = (
    "Pad it to {crop[1]} × {crop[0]} with the colour {fill}: the left and top margins are half of "
    "the shortfall, rounded down."
)


@dataclass(frozen=True)
class Graph:
    """What a fitted model computes: from pixels, or from features if there is no backbone.

    `predictor.probabilities` and `familiar.margins` take layers, and must also run on tensors.
    """

    predictor: Any
    familiar: Any  # None for a model that has no familiarity
    labels: np.ndarray
    backbone: Backbone | None
    uses_early_layers: bool
    row_shape: tuple[int, ...]
    columns: Sequence[str] | None


class _Forward(nn.Module):
    """The graph as a module that torch can trace. Any familiarity is a second output."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.heads, self.backbone = (graph.predictor, graph.familiar), graph.backbone
        if self.backbone:
            # Copied first: finding the layers leaves inference tensors, which cannot be traced.
            self.network = deepcopy(self.backbone.network).requires_grad_(False)
            self.places = list(self.backbone.layers) if graph.uses_early_layers else []

    def forward(self, given: Tensor) -> tuple[Tensor, ...]:
        layers = self._embed(given, self.backbone) if self.backbone else [given]
        predictor, familiar = tree_map_only(np.ndarray, _constant, self.heads)
        if familiar is None:
            return (predictor.probabilities(*layers),)
        return predictor.probabilities(*layers), familiar.margins(*(x.flatten(1) for x in layers))

    def _embed(self, pixels: Tensor, backbone: Backbone) -> list[Tensor]:
        mean, deviation = (_constant(backbone.spec.preprocessing[name]) for name in ("mean", "std"))
        batch = ((pixels.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)
        layers = forward_with_layers(self.network, batch, self.places, backbone.pooling)
        return [layer.float() for layer in as_stored(layers)]


def _constant(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def onnx_bytes(graph: Graph) -> bytes:
    """The file's contents. Whatever can be refused is refused before the slow tracing."""
    for package in ("onnx", "onnxscript"):
        if find_spec(package) is None:
            raise OSError(f"export needs {package}; install wass with its `onnx` extra")
    if torch.__version__ < "2.11":  # compared as versions; older exporters fail
        raise OSError(f"export needs torch 2.11 or newer, but this is {torch.__version__}")
    metadata = describe(graph)
    if (size := _graph_bytes(graph)) > _MOST_BYTES:
        raise ValueError(
            f"the model has {size / 1e9:.1f} GB of weights, and an ONNX file holds 2 GB; "
            "fit it with a smaller backbone"
        )
    if graph.backbone:
        sides = graph.backbone.spec.preprocessing["input_size"][1:]
        name, example = "pixels", torch.zeros(2, *sides, 3, dtype=torch.uint8)
    elif graph.uses_early_layers:
        raise ValueError("the model uses early layers, but does not know which backbone gives them")
    else:
        name, example = "features", torch.ones(2, *graph.row_shape, dtype=torch.float32)
    outputs = ["probabilities"] if graph.familiar is None else ["probabilities", "familiarity"]

    # The exporter reports on its own workings, of which a user can change nothing.
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        # Not `own_torch_state`: torch.export refuses its switches of precision.
        with warnings.catch_warnings(action="ignore"), torch.autocast("cpu", enabled=False):
            program: Any = torch.onnx.export(
                _Forward(graph).eval(),
                (example,),
                input_names=[name],
                output_names=outputs,
                dynamic_shapes=[{0: torch.export.Dim("batch")}],
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        subject = graph.backbone.spec if graph.backbone else "the model"
        raise ValueError(f"torch cannot export {subject} to ONNX: {cause}") from error
    finally:
        logging.disable(silenced)
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of this installation
    program.model.metadata_props.update(metadata)
    return program.model_proto.SerializeToString()


def _graph_bytes(graph: Graph) -> int:
    """Four for each number, since the graph computes in float32."""
    network = graph.backbone.network if graph.backbone else None
    parts = tree_leaves([graph.predictor, graph.familiar, network])
    count = sum(part.size for part in parts if isinstance(part, np.ndarray))
    for part in parts:
        if isinstance(part, nn.Module):
            count += sum(weights.numel() for weights in part.state_dict().values())
    return 4 * count


def describe(graph: Graph) -> dict[str, str]:
    """The file's metadata: `input` and `output` are sentences, and the others JSON."""
    data = {"labels": graph.labels.tolist()}
    if graph.backbone is None:
        shape = ", ".join(map(str, graph.row_shape))
        data["columns"] = graph.columns
        given = f"features, float32 (batch, {shape}), as the model was fitted on."
    else:
        spec = graph.backbone.spec
        data["preprocessing"] = steps = _preprocessing(spec)
        _, height, width = spec.preprocessing["input_size"]
        given = (
            f"pixels, uint8 (batch, {height}, {width}, 3). Open the image upright as RGB, with "
            f"transparency on white. {_in_words(steps)} The graph scales the values itself."
        )
        if spec.fast:
            given += " The model was fitted in fast mode, but the graph computes in float32."
    output = f"probabilities, float32 (batch, {len(graph.labels)}), in the order of the labels."
    if graph.familiar is not None:
        output += " Then familiarity, float32 (batch,): below 0, the image is unlike every class."
    return {"input": given, "output": output} | {key: _json(value) for key, value in data.items()}


def _json(value: Any) -> str:
    """ONNX holds only UTF-8, so the undecoded bytes of a folder's name stay as JSON's escapes."""
    text = json.dumps(value, ensure_ascii=False, default=os.fsdecode)
    return as_unicode(text).encode(errors="backslashreplace").decode()


def _in_words(steps: dict[str, Any]) -> str:
    if steps["mode"] == "either":
        return (
            f"If its longer side is over {steps['ratio']} times the shorter: "
            f"{_in_words(steps['long'])} Otherwise: {_in_words(steps['usual'])}"
        )
    sentences = [_RESIZES[steps["mode"]] + ", by Pillow's {interpolation} filter."]
    if steps["mode"] == "border":
        sentences.append(_PAD)
    elif steps["mode"] == "center" or steps["resize"] != steps["crop"]:
        sentences.append(_CROP)
    return " ".join(sentences).format(**steps)


def _preprocessing(spec: BackboneSpec) -> dict[str, Any]:
    """timm's steps before its scaling, with sizes as (height, width)."""
    settings = dict(spec.preprocessing)
    if ratio := settings.pop("squash_beyond", None):
        usual, long = (
            _preprocessing(replace(spec, preprocessing=settings | FRAMINGS[name]))
            for name in ("crop", "squash")
        )
        # Nested, so that a program which knows only the plain modes fails, rather than crops.
        return {"mode": "either", "ratio": ratio, "long": long, "usual": usual}
    mode, crop = settings.get("crop_mode", "center"), list(settings["input_size"][1:])
    steps = {"mode": mode, "interpolation": settings["interpolation"], "crop": crop}
    if spec.framing == "pad" and crop[0] == crop[1]:
        # With no `resize`, a program that knows only the other modes fails, rather than squashes.
        return steps | {"fill": [round(255 * value) for value in settings["mean"]]}
    pads = mode not in ("center", "squash") or settings["crop_pct"] > 1
    if pads or (mode == "center" and crop[0] != crop[1]):
        raise ValueError(f"{spec} pads its images or crops them oblong, which export cannot state")
    return steps | {"resize": [floor(side / settings["crop_pct"]) for side in crop]}

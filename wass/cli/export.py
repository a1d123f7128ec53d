"""The `export` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wass.cli.output import Outputs, say
from wass.cli.predict import ModelFile, open_model

_OUT = "Where to save the graph. [default: MODEL.onnx]"


def export(
    model_file: ModelFile,
    out: Annotated[Path | None, Option("--out", "-o", help=_OUT)] = None,
) -> None:
    """Write a model as one ONNX graph, from pixels to probabilities."""
    from wass.app.models.export import describe, onnx_bytes

    out = out or model_file.with_suffix(".onnx")
    outputs = Outputs([model_file], onnx=out)
    graph = open_model(model_file).graph()
    outputs.save(onnx=onnx_bytes(graph))
    say(f"Saved {out}")
    for key, text in describe(graph).items():
        say(f"{key.capitalize()}: {text}")

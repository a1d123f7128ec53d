"""The `embed` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wass.cli.batch import Scheduler, Wait, batch_extra
from wass.cli.options import RESOURCES, ReadingFlags, flag, with_reading_flags
from wass.cli.output import Outputs, say, tell

_OUT = "Where to save the features. [default: the input's name, with .npz]"
_LAYERS = "Keep two early layers of the backbone too, which `wass fit` can use."
_WORKERS = "Share the work among this many workers on this machine."


@with_reading_flags()
def embed(
    flags: ReadingFlags,
    images: Annotated[Path, Argument(help="A folder or list of images, or a table to convert.")],
    out: Annotated[Path | None, Option("--out", "-o", help=_OUT)] = None,
    layers: Annotated[bool, Option("--layers", help=_LAYERS)] = False,
    scheduler: Scheduler = None,
    workers: Annotated[int | None, flag(_WORKERS, RESOURCES, min=1)] = None,
    wait: Wait = 30,
) -> None:
    """Turn images into a file of features."""
    from wass.app.io.cells import table_suffix
    from wass.app.reading import Inputs

    out = out or Path(f"{images.resolve().stem}.npz")
    outputs = Outputs([images, flags.weights], features=out)
    if table_suffix(out) in (".csv", ".tsv", ".txt", ".parquet", ".npy"):
        raise ValueError(f"features are saved as NPZ, so {out} would be misnamed")
    is_spread = bool(scheduler or workers)
    inputs, backbone = Inputs(replace(flags, device="cpu") if is_spread else flags, images), None
    if is_spread and inputs.target.images:
        with batch_extra("embed"):
            from wass.app.embedding.spread import SpreadBackbone

        backbone = SpreadBackbone(inputs.backbone, flags.device, scheduler, workers, wait, tell)
    features = inputs.read(layers, backbone=backbone).target
    outputs.save(features=features.save)
    say("Saved {:,} rows of {:,} features to {}".format(*features.features.shape, out))

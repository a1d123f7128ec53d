"""The `embed` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wass.cli.options import ReadingFlags, with_reading_flags
from wass.cli.output import check_outputs, save_together, say


@with_reading_flags()
def embed(
    flags: ReadingFlags,
    images: Annotated[Path, Argument(help="A folder or list of images, or a table to convert.")],
    out: Annotated[Path | None, Option("--out", "-o", help="[default: NAME.npz]")] = None,
    layers: Annotated[bool, Option("--layers", help="Keep early layers too, for `fit`.")] = False,
) -> None:
    """Turn images into a file of features."""
    from wass.cli.reading import Reader
    from wass.data.tables import table_suffix

    out = out or Path(f"{images.resolve().stem}.npz")
    check_outputs([images, flags.weights], [out])
    if table_suffix(out) in (".csv", ".tsv", ".txt", ".parquet", ".npy"):
        raise ValueError(f"features are saved as NPZ, so {out} would be misnamed")
    reader = Reader(flags)
    (features,) = reader.features([reader.open(images)], layers)
    save_together({out: features.save})
    say("Saved {:,} rows of {:,} features to {}".format(*features.features.shape, out))

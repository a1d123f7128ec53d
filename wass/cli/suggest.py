"""The `suggest` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wass.cli import options as o
from wass.cli.output import check_outputs, say

_SHEET = Path("todo.csv")
_PATHS = "Any labelled sources, and last the pile: a folder, a list of images or a feature table."
_OUT = "A .csv sheet to fill in, or an .html page to label on."
_CHECK = "Choose at random instead. Once labelled, those images measure a model's accuracy."


@o.with_reading_flags()
def suggest(
    flags: o.ReadingFlags,
    paths: Annotated[list[Path], Argument(metavar="[SOURCE]... PILE", help=_PATHS)],
    count: Annotated[int, Option("--count", "-n", min=1, help="How many images.")] = 20,
    out: Annotated[Path, Option("--out", "-o", help=_OUT)] = _SHEET,
    labels: o.Labels = None,
    check: Annotated[bool, Option("--check", help=_CHECK)] = False,
    sample: o.Sample = True,
    seed: o.Seed = 0,
) -> None:
    """Choose the images of an unlabelled pile that are most worth labelling."""
    from wass.app.labelling import suggestions
    from wass.app.reading import Inputs
    from wass.base.features import Features

    check_outputs([*paths, *(labels or ()), flags.weights], [out])
    suggestions.check_sheet(out)
    *sources, pile_path = paths
    inputs = Inputs(flags, sources=[] if check else sources, piles=[pile_path], labels=labels or ())
    if inputs.pile.listing().paths is None:
        raise ValueError(
            f"a sheet names images, so {pile_path} needs a column 'path' (in an NPZ file, an "
            "array 'paths'). In Python, wass.suggest gives row numbers without one"
        )
    if check:
        source, pile = None, inputs.pile.listing()
        labelled = Features.join([sheet.listing() for sheet in inputs.rounds]) if labels else None
    else:
        sampling = {"seed": seed, "device": flags.device} if sample else None
        source, _, pile, labelled, _ = inputs.read(layers=True, sampling=sampling)
    chosen = suggestions.suggest(pile, count, source, labelled, check=check, seed=seed)
    chosen.save(out)

    how = "Drew at random" if check else "Chose"
    say(f"{how} {len(chosen.rows):,} of the pile's {len(pile):,} images, in {out}")
    sheet = out.with_suffix(".csv")
    if out.suffix.lower() == ".html":
        sheet = Path(sheet.name)
        say(f"Open it in a browser and label them. It saves {sheet} among your downloads.")
    else:
        say("Fill in its column 'label'.")
    if check:
        say(f"Then give it to wass proportions as --check {sheet}, or to wass fit as --test.")
    else:
        words = map(str, [*sources, sheet, "--pile", pile_path])
        say(f"Then, with the same flags for the backbone: wass fit {shlex.join(words)}")

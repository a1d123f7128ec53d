"""The `suggest` command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wass.cli import options as o
from wass.cli.output import Outputs, say

if TYPE_CHECKING:
    from wass.app.io.opening import Input
    from wass.base.features import Features

_SHEET = Path("todo.csv")
_PATHS = "Any labelled sources, and last the pile: a folder, a list of images or a feature table."
_PILES = "A further pile, to choose from together with the first. The flag may be repeated."
_OUT = "A .csv sheet to fill in, or an .html page to label on."
_CHECK = "Choose at random instead. Once labelled, those images measure a model's accuracy."


@o.with_reading_flags()
def suggest(
    flags: o.ReadingFlags,
    paths: Annotated[list[Path], Argument(metavar="[SOURCE]... PILE", help=_PATHS)],
    count: Annotated[int, Option("--count", "-n", min=1, help="How many images.")] = 20,
    out: Annotated[Path, Option("--out", "-o", help=_OUT)] = _SHEET,
    labels: o.Labels = None,
    more_piles: Annotated[list[Path] | None, Option("--pile", help=_PILES)] = None,
    check: Annotated[bool, Option("--check", help=_CHECK)] = False,
    sample: o.Sample = True,
    seed: o.Seed = 0,
) -> None:
    """Choose the images of an unlabelled pile that are most worth labelling."""
    from wass.app.labelling import suggestions
    from wass.app.reading import Inputs
    from wass.base.features import Features

    *sources, first_pile = paths
    piles, labels = [first_pile, *(more_piles or ())], labels or []
    Outputs([*sources, *piles, *labels, flags.weights], sheet=out)
    suggestions.check_sheet(out)
    inputs = Inputs(flags, sources=[] if check else sources, piles=piles, labels=labels)
    if inputs.pile.paths is None:
        raise ValueError(
            f"a sheet names images, so {inputs.pile.path} needs a column 'path' (in an NPZ file, "
            "an array 'paths'). In Python, wass.suggest gives row numbers without one"
        )
    if check:
        source, pile = None, _listing(inputs.pile)
        labelled = Features.join(list(map(_listing, inputs.rounds))) if labels else None
    else:
        sampling = {"seed": seed, "device": flags.device} if sample else None
        source, _, pile, labelled, _ = inputs.read(layers=True, sampling=sampling)
    avoid = [file for sheet in inputs.rounds for file in (*sheet.skips, *sheet.checks)]
    chosen = suggestions.suggest(pile, count, source, labelled, avoid=avoid, check=check, seed=seed)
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
        words = [
            *map(str, [*sources, sheet]),
            *(w for path in piles for w in ("--pile", str(path))),
        ]
        say(f"Then, with the same flags for the backbone: wass fit {shlex.join(words)}")


def _listing(item: "Input") -> "Features":
    """Paths and labels with no features, since a random draw needs none."""
    import numpy as np

    from wass.base.features import Features

    return Features(np.empty((len(item), 0)), item.labels, item.paths)

"""The `label` command."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import sleep
from typing import Annotated, Any

from typer import Argument, Option

from wass.cli import options as o
from wass.cli.output import check_writable, say

_LABELS = Path("labels.csv")
_PATHS = "Any labelled sources, and last the pile: a folder, a list of images or a feature table."
_OUT = "The new folder for the model, counts and sorted images. [default: results]"
_SERVER = "The server"


@o.with_reading_flags(without=("skip_bad",))
def label(
    flags: o.ReadingFlags,
    paths: Annotated[list[Path], Argument(metavar="[SOURCE]... PILE", help=_PATHS)],
    labels: Annotated[Path, Option(help="The file that holds the work.")] = _LABELS,
    out: Annotated[Path | None, Option("--out", "-o", help=_OUT)] = None,
    link: Annotated[bool, Option("--link", help="Sort symbolic links, not copies.")] = False,
    port: Annotated[int, o.flag("0 takes any free port.", _SERVER, min=0, max=65535)] = 0,
    browser: Annotated[bool, o.flag("Open the page in a browser.", _SERVER)] = True,
    seed: o.Seed = 0,
) -> None:
    """Label a pile in the browser, and get sorted folders, counts and a model."""
    from wass.app.labelling import start

    check_writable(labels)
    *sources, pile = paths
    places: dict[str, Any] = {"labels": labels, "out": out, "link": link, "port": port}
    options = places | asdict(flags)
    with start.label(pile, sources or None, browser=browser, seed=seed, **options) as page:
        say(f"Label at {page.url}")
        say(f"Every label is saved in {labels}. Ctrl+C stops, and the same command resumes.")
        with suppress(KeyboardInterrupt):
            while True:
                sleep(3600)

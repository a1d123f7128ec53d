"""The `run`, `gather` and `recheck` commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wass.base.paths import cache_dir
from wass.cli.options import RESOURCES, flag
from wass.cli.output import say, tell

_STAGES = ("download", "embed", "all")
_WORK = "The folder for features and finished runs. Every worker must see it. [default: the cache]"
_WORKERS = "How many workers to start here. [default: one for each GPU, or else for each core]"
_WAIT = "How many minutes to wait for a dask worker, or for another command's lock."
_PROFILE = "The scale of the runs: demo, cpu or paper. [default: the grid's own]"
_OUT = "The folder for the result tables. [default: book/results/PROFILE]"
_STAGE = "How far to go: download the data, embed it too, or do all."
_ROW = "Check this row, counting from 1. Repeat the flag for more rows."
_IGNORE = "Do not compare this column, or this method's rows. Repeat the flag for more."
_RENEW = "Compare all the rows of the chosen rows' runs. If they agree, mark the table as current."
_NAME = "The name under which a page looks for the table, such as table1."
_FOLDERS = "The `output` folder of each run."
_TOLERANCE = "How far a number may move and still pass, as a share of the largest in its column."

Work = Annotated[Path | None, flag(_WORK, RESOURCES)]
Scheduler = Annotated[str | None, flag("The address of a dask cluster's scheduler.", RESOURCES)]
Workers = Annotated[int | None, flag(_WORKERS, RESOURCES, min=1)]
Wait = Annotated[float, flag(_WAIT, RESOURCES, min=0)]


@contextmanager
def batch_extra(command: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise OSError(
            f"`wass {command}` needs {error.name}; install wass with its `batch` extra"
        ) from error


def run(
    grids: Annotated[list[Path], Argument(metavar="GRID...", help="YAML files that list runs.")],
    profile: Annotated[str | None, Option(help=_PROFILE)] = None,
    out: Annotated[Path | None, Option(help=_OUT)] = None,
    work: Work = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    stage: Annotated[str, Option(help=_STAGE)] = "all",
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and their state.")] = False,
    rerun: Annotated[bool, Option("--rerun", help="Repeat finished runs too.")] = False,
    wait: Wait = 30,
) -> None:
    """Run the experiments that grids describe, skipping the runs that are finished."""
    if stage not in _STAGES:  # not check_choice, whose import would make --help wait for NumPy
        raise ValueError(f"--stage must be one of {', '.join(_STAGES)}; got {stage!r}")
    with batch_extra("run"):
        from wass.app.cluster import stop_spinning
        from wass.experiments.grids import Grid
        from wass.experiments.runner import Workplace, describe, run_grids

    stop_spinning()  # before torch is loaded, to embed
    checked = [Grid(path, profile) for path in grids]
    workplace = Workplace(work or cache_dir(), out, scheduler, workers, wait)
    if dry_run:
        describe(checked, workplace, say)
        return
    if failures := run_grids(checked, workplace, say, stage, rerun):
        for failure in failures:
            tell(failure)
        raise Exit(1)


def gather(
    name: Annotated[str, Argument(metavar="NAME", help=_NAME)],
    folders: Annotated[list[Path], Argument(metavar="FOLDER...", help=_FOLDERS)],
    out: Annotated[Path, Option(help="The folder for the table.")] = Path("my-results"),
) -> None:
    """Join the rows that notebooks wrote under plain papermill, for the book's pages to read."""
    with batch_extra("gather"):
        from wass.experiments.results import gather_outputs

    gather_outputs(name, folders, out)
    say(f"Wrote {out / name}.csv from {len(folders)} runs.")
    say(f"Next: make book RESULTS={out}, or make page PAGE=FILE RESULTS={out}")


def recheck(
    tables: Annotated[list[Path], Argument(metavar="TABLE...", help="CSV files from `wass run`.")],
    row: Annotated[list[int] | None, Option(help=_ROW)] = None,
    sample: Annotated[int | None, Option(min=1, help="So many random rows of each table.")] = None,
    seed: Annotated[int, Option(min=0, help="The seed that picks the rows for --sample.")] = 0,
    tolerance: Annotated[float, Option(min=0, help=_TOLERANCE)] = 0.005,
    ignore: Annotated[list[str] | None, Option(metavar="NAME", help=_IGNORE)] = None,
    renew: Annotated[bool, Option("--renew", help=_RENEW)] = False,
    work: Work = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    """Compute stored results again, and say whether they match. By default, check every row."""
    with batch_extra("recheck"):
        from wass.app.cluster import stop_spinning
        from wass.experiments.recheck import Stored, recheck_tables
        from wass.experiments.runner import Workplace

    workplace = Workplace(work or cache_dir(), None, scheduler, workers)
    stop_spinning()
    checked = [Stored(path, row or [], sample, seed, ignore or []) for path in tables]
    if not recheck_tables(checked, workplace, tolerance, say, renew):
        raise Exit(1)

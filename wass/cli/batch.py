"""The `run` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wass.cli.output import say, tell
from wass.paths import cache_dir

_STAGES = ("download", "embed", "all")


def run(
    grids: Annotated[list[Path], Argument(metavar="GRID...", help="YAML grids.")],
    profile: Annotated[str | None, Option(help="demo, cpu or paper. [default: the grid's]")] = None,
    out: Annotated[Path | None, Option(help="[default: book/results/PROFILE]")] = None,
    work: Annotated[Path | None, Option(help="A shared folder. [default: the cache]")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a dask scheduler.")] = None,
    workers: Annotated[int | None, Option(min=1, help="[default: one a GPU or core]")] = None,
    stage: Annotated[str, Option(help="Stop after download or embed.")] = "all",
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and their state.")] = False,
    rerun: Annotated[bool, Option("--rerun", help="Repeat finished runs too.")] = False,
    wait: Annotated[float, Option(min=0, help="Minutes to wait without a worker.")] = 30,
) -> None:
    """Execute the notebook runs of grids, skipping those that are finished."""
    if stage not in _STAGES:  # not check_choice, whose import would make --help wait for NumPy
        raise ValueError(f"--stage must be one of {', '.join(_STAGES)}; got {stage!r}")
    try:
        from wass.experiments.grids import Grid
        from wass.experiments.runner import Batch, describe, run_grids
    except ModuleNotFoundError as error:
        raise OSError(
            f"`wass run` needs {error.name}; install wass with its `batch` extra"
        ) from error

    checked = [Grid(path, profile) for path in grids]
    batch = Batch(work or cache_dir(), out, scheduler, workers, wait)
    if dry_run:
        describe(checked, batch, say)
        return
    if failures := run_grids(checked, batch, say, stage, rerun):
        for failure in failures:
            tell(failure)
        raise Exit(1)

"""`wass run`: plan, embed, execute what is not finished, and gather."""

import re
import shlex
import subprocess
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from wass.app.cluster import as_finished, connect, thread_limit
from wass.base.progress import progress_bar
from wass.data.datasets import MissingDataError
from wass.experiments import canaries
from wass.experiments.corpora import plan_corpus
from wass.experiments.grids import Grid, Run
from wass.experiments.results import gather, is_finished, read_table, summary
from wass.experiments.worker import Job, execute

Say = Callable[[str], None]


@dataclass(frozen=True)
class Workplace:
    """Where runs keep their work, and what they run on."""

    work: Path
    out: Path | None = None
    scheduler: str | None = None
    workers: int | None = None
    wait: float = 30  # minutes without a worker, or behind another runner's lock
    aside: Path | None = None  # keeps runs and rows apart from the work folder's

    def destination(self, run: Run) -> Path:
        label = re.sub(r"\W+", "-", run.label)[-60:]
        return (self.aside or self.work).absolute() / "runs" / run.grid.name / f"{label}_{run.key}"

    def remembered(self, run: Run) -> Path:
        return (self.aside or self.work).absolute() / "rows" / run.rows_key


def describe(grids: Sequence[Grid], workplace: Workplace, say: Say) -> None:
    """The dry run: list every run and its state, embedding and writing nothing."""
    plan = cache(plan_corpus)
    for grid in grids:
        try:
            for run in grid.runs(plan):
                state = "finished" if is_finished(workplace.destination(run)) else "to run"
                say(f"{state:8}  {run.name}")
        except MissingDataError as error:
            say(f"no data   {grid.name}: {error}")


def run_grids(
    grids: Sequence[Grid], workplace: Workplace, say: Say, stage: str = "all", rerun: bool = False
) -> list[str]:
    """Carry out the stages up to `stage`, and return a line for each run that failed."""
    if len({(grid.name, grid.profile) for grid in grids}) < len(grids):
        raise ValueError("two grids have the same file name, so their results would collide")
    plan = cache(partial(plan_corpus, download=stage == "download"))
    runs = {grid: grid.runs(plan) for grid in grids}
    every = [run for own in runs.values() for run in own]
    if stage == "download":
        say("The data sets and the weights are on this machine.")
        return []
    pending = [run for run in every if rerun or not is_finished(workplace.destination(run))]
    write_features(every if stage == "embed" else pending, workplace)
    if stage == "embed":
        say(f"The features are in {workplace.work / 'features'}.")
        return []

    if rerun:
        for place in filter(Path.exists, map(workplace.destination, pending)):
            place.rename(place.with_name(f"{place.name}.replaced-{uuid.uuid4().hex[:6]}"))
    say(f"{len(every) - len(pending)} of {len(every)} runs are finished already.")
    failures = execute_all(pending, workplace, rerun, say) if pending else []
    for grid, own in runs.items():
        _conclude(grid, own, workplace, say)
    return failures


def write_features(runs: list[Run], workplace: Workplace) -> None:
    for run in runs:
        for corpus in run.corpora.values():
            corpus.write(workplace.work)


def backbones(grid: Grid, runs: list[Run]) -> list[str]:
    found = {run.corpora["features"].backbone for run in runs if "features" in run.corpora}
    if not found and "backbone" in grid.settings.model_fields_set:
        return [grid.settings.backbone.model]  # of a notebook that embeds for itself
    return sorted(found)


def _conclude(grid: Grid, runs: list[Run], workplace: Workplace, say: Say) -> None:
    folders = [workplace.destination(run) for run in runs]
    if not all(map(is_finished, folders)):
        say(f"{grid.name} is incomplete, so its results were not written.")
        return
    out = workplace.out or Path("book", "results", grid.profile)
    command = ["wass", "run", str(grid.path), "--profile", grid.profile]
    about: dict[str, object] = {
        "profile": grid.profile,
        "command": shlex.join(command + (["--out", str(out)] if workplace.out else [])),
        "backbone": backbones(grid, runs),
        "images_per_class": {name: grid.per_class(name) for name in grid.settings.datasets},
    }
    if grid.folder.name != canaries.FOLDER and (canary := canaries.read_canary(grid.notebook.path)):
        about["canary"] = canary
    gather(grid.name, folders, out, about)
    shown = summary(read_table(out, grid.name), grid.settings.each)
    for line in f"\n{grid.name}: {shown}".split("\n"):
        say(line)
    say(f"Wrote {out / grid.name}.csv; the executed notebooks are in {folders[0].parent}")


def execute_all(runs: list[Run], workplace: Workplace, rerun: bool, say: Say) -> list[str]:
    """Execute runs whose features are written, and return a line for each that failed."""
    commit, work = _commit(), workplace.work.absolute()
    failures, outcomes = [], []
    with connect(workplace.scheduler, workplace.workers, len(runs)) as client:
        futures = {}
        for order, run in enumerate(runs):
            job = Job(
                notebook=run.grid.notebook.content,
                parameters=run.parameters,
                files={name: str(corpus.path(work)) for name, corpus in run.corpora.items()},
                folder=run.grid.folder,
                project=run.grid.notebook.project,
                destination=workplace.destination(run),
                remembered=workplace.remembered(run),
                commit=commit,
                rerun=rerun,
                most_threads=thread_limit(),
                wait=workplace.wait,
            )
            task = partial(execute, job)
            futures[client.submit(task, key=f"run-{uuid.uuid4()}", priority=-order)] = run
        finishing = as_finished(client, list(futures), workplace.wait, say)
        bar = progress_bar(finishing, "Runs", len(runs), unit="run")
        for number, future in enumerate(bar, 1):
            run, ending = futures[future], "Finished"
            try:
                outcomes.append(future.result())
            except Exception as error:  # whatever a notebook or its worker died of
                ending, reason = "Failed", " ".join(str(error).split())[:500]
                kept = Path(f"{workplace.destination(run)}.failed", "notebook.ipynb")
                hint = f" (see {kept})" if kept.exists() else ""
                failures.append(f"{run.name} failed: {reason or type(error).__name__}{hint}")
            if bar.disable:  # a log gets a line instead
                say(f"{ending} run {number} of {len(runs)}, {run.name}")
            future.release()
    if any(outcome.has_unusable_gpu for outcome in outcomes):
        warnings.warn("torch cannot use a GPU that is listed, so runs used the CPU", stacklevel=2)
    if reused := sum(outcome.recalled for outcome in outcomes):
        say(f"Trials recalled from earlier runs, and not computed again: {reused}.")
    return failures


def _commit() -> str:
    """The checkout that wass runs from, marked if its code has uncommitted changes."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        return "not a checkout"

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout

    changed = git("status", "--porcelain", "--", "wass", "notebooks")
    return git("rev-parse", "--short=10", "HEAD").strip() + (" with changes" if changed else "")

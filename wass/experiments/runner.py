"""`wass run`: plan, embed, execute what is not finished, and gather."""

import logging
import re
import shlex
import subprocess
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, as_completed
from tqdm import tqdm

from wass.data.datasets import MissingDataError
from wass.experiments.corpora import plan_corpus
from wass.experiments.grids import Grid, Run
from wass.experiments.results import gather
from wass.experiments.worker import execute, visible_gpus

Say = Callable[[str], None]


@dataclass(frozen=True)
class Batch:
    """Where a batch keeps its work, and what it runs on."""

    work: Path
    out: Path | None = None
    scheduler: str | None = None
    workers: int | None = None

    def destination(self, run: Run) -> Path:
        label = re.sub(r"\W+", "-", run.label)[-60:]
        return self.work.absolute() / "runs" / run.experiment / f"{label}_{run.key}"


def describe(grids: Sequence[Grid], batch: Batch, say: Say) -> None:
    """The dry run: list every run and its state, embedding and writing nothing."""
    plan = cache(plan_corpus)
    for grid in grids:
        try:
            for run in grid.runs(plan):
                say(f"{'finished' if batch.destination(run).exists() else 'to run':8}  {run.name}")
        except MissingDataError as error:
            say(f"no data   {grid.name}: {error}")


def run_grids(
    grids: Sequence[Grid], batch: Batch, say: Say, stage: str = "all", rerun: bool = False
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
    pending = [run for run in every if rerun or not batch.destination(run).exists()]
    for run in every if stage == "embed" else pending:
        if run.corpus is not None:
            run.corpus.write(batch.work)
    if stage == "embed":
        say(f"The features are in {batch.work / 'features'}.")
        return []

    for place in filter(Path.exists, map(batch.destination, pending)):
        place.rename(place.with_name(f"{place.name}.replaced-{uuid.uuid4().hex[:6]}"))
    say(f"{len(every) - len(pending)} of {len(every)} runs are finished already.")
    failures = _execute_all(pending, batch) if pending else []
    for grid, own in runs.items():
        folders = [batch.destination(run) for run in own]
        if not all(folder.exists() for folder in folders):
            say(f"{grid.name} is incomplete, so its results were not written.")
            continue
        out = batch.out or Path("book", "results", grid.profile)
        command = ["wass", "run", str(grid.path), "--profile", grid.profile]
        about = {
            "profile": grid.profile,
            "command": shlex.join(command + (["--out", str(out)] if batch.out else [])),
            "backbone": sorted({run.corpus.backbone for run in own if run.corpus}),
            "images_per_class": {name: data.per_class for name, (data, _) in grid.datasets.items()},
        }
        gather(grid.name, folders, out, about)
        say(f"Wrote {out / grid.name}.csv; the executed notebooks are in {folders[0].parent}.")
    return failures


def _execute_all(runs: list[Run], batch: Batch) -> list[str]:
    commit = _commit()
    failures = []
    with _client(batch, len(runs)) as client:
        futures = {}
        for order, run in enumerate(runs):
            features = run.corpus and {"features": str(run.corpus.path(batch.work.absolute()))}
            arguments = (
                run.parameters | (features or {}),
                run.folder,
                batch.destination(run),
                commit,
            )
            task = partial(execute, run.notebook, *arguments)
            futures[client.submit(task, key=f"run-{uuid.uuid4()}", priority=-order)] = run
        for future in tqdm(as_completed(futures), "Runs", len(runs), unit="run"):
            try:
                future.result()
            except Exception as error:  # whatever a notebook or its worker died of
                run, reason = futures[future], " ".join(str(error).split())[:300]
                kept = Path(f"{batch.destination(run)}.failed", "notebook.ipynb")
                hint = f" (see {kept})" if kept.exists() else ""
                failures.append(f"{run.name} failed: {reason or type(error).__name__}{hint}")
            future.release()
    return failures


@contextmanager
def _client(batch: Batch, runs: int) -> Iterator[Client]:
    with ExitStack() as stack:
        # Dask's own profiling would take a twentieth of each core, to watch a process that waits.
        idle = {"worker.profile.enabled": False, "admin.tick.interval": "1s"}
        stack.enter_context(dask.config.set({f"distributed.{k}": v for k, v in idle.items()}))
        cluster = batch.scheduler or stack.enter_context(
            LocalCluster(
                n_workers=min(runs, batch.workers or len(visible_gpus()) or CPU_COUNT),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        )
        yield stack.enter_context(Client(cluster))


def _commit() -> str:
    """The checkout that wass runs from, marked if its code has uncommitted changes."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        return "not a checkout"

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout

    changed = git("status", "--porcelain", "--", "wass", "notebooks")
    return git("rev-parse", "--short=10", "HEAD").strip() + (" with changes" if changed else "")

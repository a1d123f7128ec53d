"""The `compare` command."""

import json
from typing import Annotated

from typer import Option

from wass.cli import options as o
from wass.cli import task as t

_WITHOUT_SOURCE, _WITH_SOURCE = ["layers-only", "target-only"], ["auto:all", "auto"]
_METHOD = (
    "A method to compare, as RECIPE or RECIPE:SELECTOR. Repeat the flag for each one. The others "
    "are measured against the first. "
    f"[default: {', '.join(_WITHOUT_SOURCE + _WITH_SOURCE)}]"
)
_SHOTS = "How many labelled images of each class to draw. [default: up to 5]"


@o.with_reading_flags()
def compare(
    flags: o.ReadingFlags,
    paths: t.Paths,
    method: Annotated[list[str] | None, Option("--method", "-m", help=_METHOD)] = None,
    shots: Annotated[int | None, Option(min=1, help=_SHOTS)] = None,
    draws: Annotated[int, Option(min=2, help="How many times to draw those images.")] = 10,
    test: t.Test = None,
    metric: t.Metric = None,
    max_weight: t.MaxWeight = None,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: t.Json = False,
    seed: o.Seed = 0,
) -> None:
    """Compare recipes and selectors on the same draws of the target's images."""
    from wass.app.report import comparison

    task = t.Task(flags, paths, test, memory_limit, metric=metric, max_weight=max_weight)
    usual = _WITHOUT_SOURCE + _WITH_SOURCE if task.sources else _WITHOUT_SOURCE
    models = comparison.named_models(method or usual, **task.resources)
    task.open(list(models.values()))
    comparison.count_shots(task.rounds[0].labels, shots, test is not None)

    source, target, held_out, _ = task.features(seed)
    found = comparison.compare(
        models, target, source, held_out, shots=shots, draws=draws, seed=seed
    )
    print(json.dumps(found.summary(), indent=1) if as_json else found)

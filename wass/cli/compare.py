"""The `compare` command."""

import json
from typing import Annotated

from typer import Option

from wass.cli import options as o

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
    paths: o.SourcesAndTarget,
    method: Annotated[list[str] | None, Option("--method", "-m", help=_METHOD)] = None,
    shots: Annotated[int | None, Option(min=1, help=_SHOTS)] = None,
    draws: Annotated[int, Option(min=2, help="How many times to draw those images.")] = 10,
    test: o.Test = None,
    metric: o.Metric = None,
    max_weight: o.MaxWeight = None,
    seed: o.Seed = 0,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: o.Json = False,
) -> None:
    """Compare recipes and selectors on the same draws of the target's images."""
    from wass.app.fitting import compare_paths

    methods = method or (_WITHOUT_SOURCE + _WITH_SOURCE if paths[1:] else _WITHOUT_SOURCE)
    options = o.those_given(metric=metric, max_weight=max_weight)
    found = compare_paths(
        methods, paths, test, flags, options, memory_limit, shots, draws=draws, seed=seed
    )
    print(json.dumps(found.summary(), indent=1) if as_json else found)

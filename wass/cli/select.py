"""The `select` command."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wass.cli import options as o
from wass.cli.output import check_outputs, csv_text, save_together, say, tell

_RUNNERS_UP = 5


@o.with_reading_flags()
def select(
    flags: o.ReadingFlags,
    source: o.Source,
    target: o.Target,
    solver: Annotated[str, Option(help="exact or sinkhorn.")] = "exact",
    metric: Annotated[str, Option(help="euclidean or cosine.")] = "euclidean",
    max_weight: Annotated[float | None, Option(help="A cap on any class's weight.")] = None,
    tol: Annotated[float | None, Option(help="The relative gap to stop at.")] = None,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    manifest: Annotated[Path | None, Option(help="Write a CSV of files drawn by weight.")] = None,
    budget: Annotated[int, Option(min=1, help="The number of rows in the manifest.")] = 1000,
    report: o.Report = None,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
) -> None:
    """Find the mixture of source classes that is nearest to the target."""
    from wass.cli.reading import Reader
    from wass.report.copies import find_copies
    from wass.report.matching import Matching, check_options

    check_outputs([source, target, flags.weights], [manifest, report])
    options: dict[str, Any] = {"solver": solver, "metric": metric, "max_weight": max_weight}
    options |= {"tol": tol, "memory_limit": memory_limit, "device": flags.device}
    reader = Reader(flags)
    inputs = [reader.open(source, labelled=True), reader.open(target)]
    check_options(inputs[0].labels, len(inputs[1]), options)

    known, wanted = reader.features(inputs)
    matching = Matching(known, wanted, options)
    summary = matching.summary()
    find_copies(known, wanted)
    if as_json:
        print(json.dumps(summary, indent=1))
    else:
        _print_selection(summary)
        say(str(matching.scale))
    for doubt in matching.doubts:
        tell(f"warning: {doubt}")
    if not summary["converged"]:
        tell("warning: the solver stopped short of its tolerance; the gap says by how much")

    files = {}
    if manifest:
        files[manifest] = csv_text(*matching.manifest(budget, seed))
    if report:
        from wass.report.page import render_report

        files[report] = render_report(source, target, matching, resamples, seed)
    save_together(files)
    for path in files:
        tell(f"Wrote {path}")


def _print_selection(summary: dict[str, Any]) -> None:
    chosen = sum(entry["weight"] > 0 for entry in summary["classes"])
    say("weight     score  class")
    for entry in summary["classes"][: chosen + _RUNNERS_UP]:
        say("{weight:6.1%}  {score:8.3g}  {label}".format(**entry))
    say()
    say(f"Chosen: {chosen} of {len(summary['classes'])} classes")
    say("Distance: {distance:.6g} (with uniform weights: {uniform_distance:.6g})".format(**summary))
    say("Gap: {gap:.1e} (no weights can get below {lower_bound:.6g})".format(**summary))

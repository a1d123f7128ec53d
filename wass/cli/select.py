"""The `select` command."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wass.cli import options as o
from wass.cli.output import check_outputs, csv_text, save_together, tell

_TOL = "Stop once the distance is proven to be within this share of the least possible."
_SAMPLE = "Of a large source, embed only the sample that wass fit would."
_DISTINCT = "List no file twice in the manifest."
_WEIGHTED = "Give each row of the manifest a weight."
_RELATIVE = "Write the manifest's paths relative to its own folder."


@o.with_reading_flags()
def select(
    flags: o.ReadingFlags,
    sources: o.Sources,
    target: o.Target,
    solver: Annotated[str, Option(help="exact, or the approximate sinkhorn.")] = "exact",
    metric: Annotated[
        str, Option(help="The distance between rows: euclidean or cosine.")
    ] = "euclidean",
    max_weight: Annotated[float | None, Option(help="A cap on any class's weight.")] = None,
    tol: Annotated[float | None, Option(help=_TOL)] = None,
    sample: Annotated[bool, Option("--sample", help=_SAMPLE)] = False,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    manifest: Annotated[Path | None, Option(help="Write a CSV of files drawn by weight.")] = None,
    budget: Annotated[int, Option(min=1, help="The number of rows in the manifest.")] = 1000,
    distinct: Annotated[bool, Option("--distinct", help=_DISTINCT)] = False,
    weighted: Annotated[bool, Option("--sample-weights", help=_WEIGHTED)] = False,
    relative: Annotated[bool, Option("--relative", help=_RELATIVE)] = False,
    report: o.Report = None,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
) -> None:
    """Find the mixture of source classes that is nearest to the target."""
    from wass.app.reading import Reader
    from wass.app.report.matching import Matching, check_options
    from wass.app.report.page import render_report
    from wass.base.copies import find_copies

    if (distinct or weighted or relative) and not manifest:
        raise ValueError("--distinct, --sample-weights and --relative need --manifest FILE")
    check_outputs([*sources, target, flags.weights], [manifest, report])
    options: dict[str, Any] = {"solver": solver, "metric": metric, "max_weight": max_weight}
    options |= {"tol": tol, "memory_limit": memory_limit, "device": flags.device}
    reader = Reader(flags)
    inputs = [reader.open_sources(sources), reader.open(target)]
    labels: Any = inputs[0].labels
    if sample and inputs[0].table is not None:
        raise ValueError("--sample saves embedding, so every source must be images, not features")
    if sample:  # its size is not known yet
        check_options(list(set(labels)), 1, options)
        # The sample of `wass fit`, with the layers that it will look for in the cache.
        given = {name: value for name, value in options.items() if value is not None}
        layers = inputs[1].has_layers and bool(reader.backbone.layers)
        found = reader.sampled(inputs, layers, seed, **given)
    else:
        check_options(labels, len(inputs[1]), options)
        found = reader.features(inputs)
    matching = Matching(found[0], found[1], options)
    if sample:
        matching.listed = inputs[0].listing()
    text = json.dumps(matching.summary(), indent=1) if as_json else "\n".join(matching.lines())
    find_copies(*found)
    print(text, flush=True)
    for doubt in matching.doubts:
        tell(f"warning: {doubt}")
    if not matching.selection.converged:
        tell("warning: the solver stopped short of its tolerance; the gap says by how much")

    files = {}
    if manifest:
        start = manifest.parent if relative else None
        columns: dict[str, Any] = matching.manifest(
            budget, distinct=distinct, sample_weights=weighted, relative_to=start, seed=seed
        )
        if weighted:
            columns["sample_weight"] = [f"{share:.6g}" for share in columns["sample_weight"]]
        files[manifest] = csv_text(list(columns), zip(*columns.values(), strict=True))
    if report:
        files[report] = render_report(matching, None, resamples, seed, inputs[0].path, target)
    save_together(files)
    for path in files:
        tell(f"Wrote {path}")

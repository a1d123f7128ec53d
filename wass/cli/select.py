"""The `select` command."""

import json
from pathlib import Path
from typing import Annotated, Any

from wass.base.paths import places_of
from wass.cli import options as o
from wass.cli.output import Outputs, csv_text, tell

_TOL = "Stop once the distance is proven to be within this share of the least possible."
_SAMPLE = "Of a large source, embed only the sample that wass fit would."
_RELATIVE = "Write its paths relative to its own folder."
_FOLDER = "Copy up to --budget distinct files, drawn by weight, into a subfolder for each class."
_MANIFEST = "The manifest"


@o.with_reading_flags()
def select(
    flags: o.ReadingFlags,
    sources: o.Sources,
    target: o.Target,
    max_weight: Annotated[float | None, o.flag("A cap on any class's weight.")] = None,
    manifest: Annotated[Path | None, o.flag("Write a CSV of files drawn by weight.")] = None,
    folder: Annotated[Path | None, o.flag(_FOLDER)] = None,
    report: o.Report = None,
    budget: Annotated[int, o.flag("The number of its rows.", _MANIFEST, min=1)] = 1000,
    distinct: Annotated[bool, o.flag("List no file twice.", _MANIFEST, "--distinct")] = False,
    weighted: Annotated[bool, o.flag("Weight each row.", _MANIFEST, "--sample-weights")] = False,
    relative: Annotated[bool, o.flag(_RELATIVE, _MANIFEST, "--relative")] = False,
    metric: Annotated[str, o.flag("The distance: euclidean or cosine.", o.METHOD)] = "euclidean",
    solver: Annotated[str, o.flag("exact, or the approximate sinkhorn.", o.METHOD)] = "exact",
    tol: Annotated[float | None, o.flag(_TOL, o.METHOD)] = None,
    sample: Annotated[bool, o.flag(_SAMPLE, o.RESOURCES, "--sample")] = False,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: o.Json = False,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
) -> None:
    """Find the mixture of source classes that is nearest to the target."""
    from wass.app.reading import Inputs
    from wass.app.report.matching import Matching, check_options
    from wass.app.report.page import render
    from wass.base.copies import find_copies

    if (distinct or weighted or relative) and not manifest:
        raise ValueError("--distinct, --sample-weights and --relative need --manifest FILE")
    outputs = Outputs([*sources, target, flags.weights], manifest=manifest, report=report)
    options: dict[str, Any] = {"solver": solver, "metric": metric, "max_weight": max_weight}
    options |= {"tol": tol, "memory_limit": memory_limit, "device": flags.device}
    inputs = Inputs(flags, target, sources=sources)
    if folder:
        from wass.app.labelling.sorting import check_sorting, sort_files

        if inputs.source.paths is None:
            raise ValueError("--folder copies images, but the source names no files")
        check_sorting(sorted(set(inputs.source.paths)), folder, [*sources, target])
    if sample and inputs.source.table is not None:
        raise ValueError("--sample saves embedding, so every source must be images, not features")
    if sample:  # its size is not known yet
        check_options(list(set(inputs.source.labels)), 1, options)
        # The sample of `wass fit`, with the layers that it will look for in the cache.
        found = inputs.read(bool(inputs.backbone.layers), o.those_given(seed=seed, **options))
    else:
        check_options(inputs.source.labels, len(inputs.target), options)
        found = inputs.read()
    matching = Matching(
        found.source, found.target, options, whole=inputs.source if sample else None
    )
    text = json.dumps(matching.summary(), indent=1) if as_json else "\n".join(matching.lines())
    find_copies(found.source, found.target)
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
        files["manifest"] = csv_text(list(columns), zip(*columns.values(), strict=True))
    if report:
        files["report"] = render(inputs.source.path, target, **matching.for_page(resamples, seed))
    outputs.save(**files)
    for path in outputs.paths.values():
        tell(f"Wrote {path}")
    if folder:
        chosen = matching.manifest(budget, distinct=True, seed=seed)
        sort_files(places_of(chosen["path"]), list(map(str, chosen["label"])), folder)
        tell(f"Copied {len(chosen['path']):,} images to {folder}")
    if not (files or folder or as_json):
        tell("Next: add --manifest FILE to list images to train on, or run wass fit.")

"""embed, select, fit and predict. `Reader` takes the image and table flags from the context."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from wass.cli import options as o
from wass.cli.output import check_outputs, say, tell, write_csv

_RUNNERS_UP = 5


def embed(
    context: Context,
    images: Annotated[Path, Argument(help="An image folder, or a feature table to convert.")],
    out: Annotated[Path | None, Option("--out", "-o", help="[default: NAME.npz]")] = None,
    model: o.Model = None,
    size: o.Size = None,
    weights: o.Weights = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = None,
    label_column: o.LabelColumn = "label",
    columns: o.Columns = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = ".",
    skip_rows: o.SkipRows = 0,
    encoding: o.Encoding = "utf-8-sig",
) -> None:
    """Turn images into a file of features."""
    from wass.cli.reading import Reader

    out = out or Path(f"{images.resolve().stem}.npz")
    check_outputs([images, weights], [out])
    if out.suffix.lower() in (".csv", ".tsv", ".txt", ".parquet"):
        raise ValueError(f"features are saved as NPZ, so {out} would be misnamed")
    (features,) = Reader(context.params).read([images], [False])
    features.save(out)
    say("Saved {:,} rows of {:,} features to {}".format(*features.features.shape, out))


def select(
    context: Context,
    source: o.Source,
    target: o.Target,
    solver: Annotated[str, Option(help="exact or sinkhorn.")] = "exact",
    metric: Annotated[str, Option(help="euclidean or cosine.")] = "euclidean",
    max_weight: Annotated[float | None, Option(help="A cap on any class's weight.")] = None,
    tol: Annotated[float | None, Option(help="The relative gap to stop at.")] = None,
    memory_limit: Annotated[str, Option(help="The solver's working memory.")] = "4GiB",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    manifest: Annotated[Path | None, Option(help="Write a CSV of files drawn by weight.")] = None,
    budget: Annotated[int, Option(min=1, help="The number of rows in the manifest.")] = 1000,
    report: o.Report = None,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
    model: o.Model = None,
    size: o.Size = None,
    weights: o.Weights = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = None,
    label_column: o.LabelColumn = "label",
    columns: o.Columns = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = ".",
    skip_rows: o.SkipRows = 0,
    encoding: o.Encoding = "utf-8-sig",
) -> None:
    """Find the mixture of source classes that is nearest to the target."""
    from wass.cli.reading import Reader
    from wass.report.matching import Matching

    check_outputs([source, target, weights], [manifest, report])
    data = Reader(context.params).read([source, target], [True, False])
    names = ("solver", "metric", "max_weight", "tol", "memory_limit", "device")
    matching = Matching(data[0], data[1], {name: context.params[name] for name in names})
    summary = matching.summary()
    if as_json:
        print(json.dumps(summary, indent=1))
    else:
        _print_selection(summary)
    if not summary["converged"]:
        tell("warning: the solver stopped short of its tolerance; the gap says by how much")
    if manifest:
        write_csv(manifest, *matching.manifest(budget, seed))
        tell(f"Wrote {manifest}")
    if report:
        from wass.report.page import write_report

        write_report(report, source, target, matching, resamples, seed)
        tell(f"Wrote {report}")


def fit(
    context: Context,
    source: o.Source,
    target: o.Target,
    out: Annotated[Path, Option("--out", "-o", help="Where to save the model.")] = Path(
        "model.npz"
    ),
    recipe: Annotated[str, Option(help="auto, paper, target-only or untrained.")] = "auto",
    selector: Annotated[str, Option(help="wass, all, rnd, mn, pada, oss, ...")] = "wass",
    test: Annotated[Path | None, Option(help="Labelled images to judge the model on.")] = None,
    report: o.Report = None,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
    model: o.Model = None,
    size: o.Size = None,
    weights: o.Weights = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = None,
    label_column: o.LabelColumn = "label",
    columns: o.Columns = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = ".",
    skip_rows: o.SkipRows = 0,
    encoding: o.Encoding = "utf-8-sig",
) -> None:
    """Train a classifier for the target, and say whether the source helped."""
    from wass.cli.reading import Reader
    from wass.report.evidence import weigh_evidence
    from wass.transfer.classifier import WassClassifier

    check_outputs([source, target, test, weights], [out, report])
    classifier = WassClassifier(recipe, selector, random_state=seed, device=device)
    classifier._check_parameters()
    paths = [source, target, *([test] if test else [])]
    known, shots, *held_out = Reader(context.params).read(paths, [True] * len(paths))
    classifier.fit(shots, shots.labels, known, known.labels).save(out)
    say(f"Saved a model for {len(classifier.classes_)} classes to {out}")
    evidence = weigh_evidence(classifier, known, shots, *held_out)
    say(f"Did the source help? {evidence.answer}")
    for line in evidence.details:
        say(line)
    if report:
        from wass.report.matching import Matching
        from wass.report.page import write_report

        matching = Matching(known, shots, {"device": device})
        write_report(report, source, target, matching, resamples, seed, evidence)
        tell(f"Wrote {report}")


def predict(
    context: Context,
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file that `wass fit` saved.")],
    images: Annotated[Path, Argument(help="An image, a folder of them, or a feature table.")],
    out: Annotated[Path | None, Option("--out", "-o", help="[default: standard output]")] = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = None,
    label_column: o.LabelColumn = "label",
    columns: o.Columns = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = ".",
    skip_rows: o.SkipRows = 0,
    encoding: o.Encoding = "utf-8-sig",
) -> None:
    """Classify images, as CSV with each class's probability."""
    from wass.cli.reading import Reader, aligned, are_images
    from wass.storage import load
    from wass.transfer.classifier import WassClassifier

    check_outputs([model_file, images], [out])
    classifier = load(model_file)
    if not isinstance(classifier, WassClassifier):
        raise ValueError(f"{model_file} holds features, not a model; `wass fit` makes one")
    if classifier.backbone_ is None and are_images(images):
        raise ValueError(f"{model_file} was fitted on a feature table, so it cannot read images")
    reader = Reader(context.params, classifier.backbone_, classifier._backbone_state)
    (data,) = reader.read([images], [False])
    probabilities = classifier.predict_proba(aligned(data, classifier._columns, images))
    classes = classifier.classes_.astype(str)
    kind, names = ("row", range(len(data))) if data.paths is None else ("path", data.paths)
    rows = [
        [name, classes[row.argmax()], *(f"{p:.4f}" for p in row)]
        for name, row in zip(names, probabilities, strict=True)
    ]
    write_csv(out, [kind, "prediction", *(f"p({label})" for label in classes)], rows)
    if data.labels is not None and set(data.labels) <= set(classes):
        right = (classes[probabilities.argmax(axis=1)] == data.labels).sum()
        tell(f"{right} of {len(data)} agree with their labels ({right / len(data):.1%})")


def _print_selection(summary: dict[str, Any]) -> None:
    chosen = sum(entry["weight"] > 0 for entry in summary["classes"])
    say("weight     score  class")
    for entry in summary["classes"][: chosen + _RUNNERS_UP]:
        say("{weight:6.1%}  {score:8.3g}  {label}".format(**entry))
    say()
    say(f"Chosen: {chosen} of {len(summary['classes'])} classes")
    say("Distance: {distance:.6g} (with uniform weights: {uniform_distance:.6g})".format(**summary))
    say("Gap: {gap:.1e} (no weights can get below {lower_bound:.6g})".format(**summary))

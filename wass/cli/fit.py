"""The `fit` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wass.cli import options as o
from wass.cli.output import check_outputs, save_together, say, tell

_MODEL_FILE = Path("model.npz")


@o.with_reading_flags()
def fit(
    flags: o.ReadingFlags,
    source: o.Source,
    target: o.Target,
    out: Annotated[Path, Option("--out", "-o", help="Where to save the model.")] = _MODEL_FILE,
    recipe: Annotated[
        str, Option(help="auto, paper, target-only, layers-only or untrained.")
    ] = "auto",
    selector: Annotated[str, Option(help="wass, all, rnd, mn, pada, oss, ...")] = "wass",
    test: Annotated[Path | None, Option(help="Labelled images to judge the model on.")] = None,
    memory_limit: o.MemoryLimit = "4GiB",
    report: o.Report = None,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
) -> None:
    """Train a classifier for the target, and say whether the source helped."""
    from wass.cli.reading import Reader
    from wass.report.evidence import weigh_evidence
    from wass.report.matching import UNRELATED, Matching, check_options
    from wass.report.page import render_report
    from wass.transfer.classifier import WassClassifier
    from wass.transfer.source import Source

    check_outputs([source, target, test, flags.weights], [out, report])
    options: dict[str, Any] = {"memory_limit": memory_limit, "device": flags.device}
    classifier = WassClassifier(recipe, selector, random_state=seed, **options)
    classifier._check_parameters()
    reader = Reader(flags)
    inputs = [reader.open(path, labelled=True) for path in (source, target, test) if path]
    _check_classes(*inputs[1:])
    if report or (recipe, selector.lower()) == ("paper", "wass"):  # "auto" selects on a sample
        check_options(inputs[0].labels, len(inputs[1]), options)

    layered = all(item.images or getattr(item.table, "layers", ()) for item in inputs[:2])
    known, shots, *held_out = reader.features(inputs, layered and recipe in ("auto", "layers-only"))
    # The model file carries the backbone, so weights that have gone must not be found out last.
    backbone_state = reader.backbone.state() if known.backbone or shots.backbone else None
    classifier.fit(shots, shots.labels, Source(known))
    classifier._backbone_state = backbone_state
    evidence = weigh_evidence(classifier, known, shots, *held_out)

    files: dict[Path, Any] = {out: classifier.save}
    matching = Matching(known, shots, options)
    if classifier.recipe in ("auto", "paper") and matching.scale.is_far:
        tell(f"warning: {UNRELATED}. {matching.scale}")
    if report:
        files[report] = render_report(source, target, matching, resamples, seed, evidence)
    save_together(files)
    say(f"Saved a model for {len(classifier.classes_)} classes to {out}")
    say(f"Did the source help? {evidence.answer}")
    for line in evidence.details:
        say(line)
    if report:
        tell(f"Wrote {report}")


def _check_classes(target: Any, test: Any = None) -> None:
    classes = set(target.labels.tolist())
    if len(classes) < 2:
        raise ValueError(
            f"{target.path} has one class, {classes.pop()!r}; `fit` needs at least two"
        )
    if test is not None and (unknown := sorted(set(test.labels.tolist()) - classes)):
        raise ValueError(
            f"the test set {test.path} has a class that the target lacks: {unknown[0]!r}"
        )

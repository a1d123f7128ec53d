"""The `fit` command."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wass.cli import options as o
from wass.cli import task as t
from wass.cli.output import check_outputs, save_together, say, tell

_MODEL_FILE = Path("model.npz")
_RECIPES = (
    "auto, tuned, paper, target-only, layers-only or untrained. [default: auto, given a source]"
)
_STEPS = "How many steps the recipe tuned trains for, if not its usual number."
_CLASS_PRIOR = (
    "uniform takes the classes to be equally likely in new images; labels takes them to be as "
    "common as they are among the labelled ones."
)
_SELECTOR = "What chooses the source classes: wass, all, rnd, mn, pada, oss, nn-vote or uot-select."
_PILE = "Unlabelled images to learn from too. The target's may be among them."


@o.with_reading_flags()
def fit(
    flags: o.ReadingFlags,
    paths: t.Paths,
    out: Annotated[Path, Option("--out", "-o", help="Where to save the model.")] = _MODEL_FILE,
    recipe: Annotated[str | None, Option(help=_RECIPES)] = None,
    steps: Annotated[int | None, Option(min=1, help=_STEPS)] = None,
    selector: Annotated[str, Option(help=_SELECTOR)] = "wass",
    class_prior: Annotated[str, Option(help=_CLASS_PRIOR)] = "uniform",
    pile: Annotated[Path | None, Option(help=_PILE)] = None,
    labels: t.Labels = None,
    test: t.Test = None,
    metric: t.Metric = None,
    max_weight: t.MaxWeight = None,
    sample: t.Sample = True,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: t.Json = False,
    report: o.Report = None,
    resamples: o.Resamples = 100,
    seed: o.Seed = 0,
) -> None:
    """Train a classifier for the target, and say whether the source helped."""
    from wass.app.models.classifier import WassClassifier
    from wass.app.report.evidence import Assessment
    from wass.app.report.matching import UNRELATED
    from wass.app.report.page import render_report
    from wass.base.task import Source
    from wass.recipe.settings import Recipe

    check_outputs([*paths, pile, *(labels or ()), test, flags.weights], [out, report])
    task = t.Task(flags, paths, test, memory_limit, metric=metric, max_weight=max_weight)
    recipe = recipe or ("auto" if task.sources else "layers-only")
    if steps and recipe != "tuned":
        raise ValueError("--steps is for --recipe tuned")
    budgeted = Recipe(training_steps=steps) if steps else recipe
    classifier = WassClassifier(
        budgeted, selector, class_prior=class_prior, random_state=seed, **task.resources
    )
    classifier._check_parameters()
    if pile and recipe in ("paper", "untrained"):
        raise ValueError(f"the recipe {recipe} cannot learn from a pile; leave out --pile")
    task.open([classifier], sample, bool(report), pile, labels or ())

    source, target, held_out, unlabelled = task.features(seed)
    # The model file carries the backbone, so weights that have gone must not be found out last.
    has_backbone = target.backbone or (source and source.backbone)
    backbone = task.reader.backbone if has_backbone else None
    classifier.fit(target, target.labels, Source(source) if source else None, pile=unlabelled)
    if not classifier.backbone_state_:  # a trained model has its own
        classifier.carry(backbone)
    found = Assessment(classifier, target, source, held_out, unlabelled)
    if found.matching and task.sample:
        found.matching.listed = task.inputs["source"].listing(paths=False)
        _add_ruled_out(classifier, found.matching.ruled_out)
    if found.matching and found.source_is_unrelated:
        tell(f"warning: {UNRELATED}. {found.matching.scale}")

    files: dict[Path, Any] = {out: classifier.save}
    if report:
        names = ", ".join(map(str, task.sources)), task.target
        files[report] = render_report(found.matching, found, resamples, seed, *names)
    save_together(files)
    if as_json:
        print(json.dumps({"model": str(out)} | found.summary(), indent=1))
    else:
        say(f"Saved a model for {len(classifier.classes_)} classes to {out}")
        if unlabelled:
            say(f"It learnt from {len(target):,} labels and a pile of {len(unlabelled):,} images.")
        for line in found.lines():
            say(line)
        if found.matching and (part := found.matching.sample):
            say(
                f"It needed {part['images']:,} of the source's {part['of']:,} images; "
                "--no-sample embeds them all."
            )
    if report:
        tell(f"Wrote {report}")


def _add_ruled_out(model: Any, classes: list[str]) -> None:
    """A saved model has a weight for every class of the source, whether sampled or not."""
    import numpy as np

    if classes:
        names = np.append(model.source_classes_, classes)
        order = np.argsort(names)
        model.source_classes_ = names[order]
        model.weights_ = np.pad(model.weights_, (0, len(classes)))[order]

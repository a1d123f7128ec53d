"""The `fit` command."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from wass.cli import options as o
from wass.cli.output import Outputs, say, tell

if TYPE_CHECKING:
    from wass.app.report.evidence import Assessment

_MODEL_FILE = Path("model.npz")
_LITTLE_GAIN = 0.005  # of the pile
_RECIPES = (
    "auto, tuned, paper, target-only, layers-only or untrained. [default: auto, given a source]"
)
_STEPS = "How many steps the recipe tuned trains for, if not its usual number."
_CLASS_PRIOR = (
    "uniform takes the classes to be equally likely in new images; labels takes them to be as "
    "common as they are among the labelled ones."
)
_SELECTOR = "What chooses the source classes: wass, all, rnd, mn, pada, oss, nn-vote or uot-select."
_PILE = "Unlabelled images to learn from too. Repeat the flag to join several piles."


@o.with_reading_flags()
def fit(
    flags: o.ReadingFlags,
    paths: o.SourcesAndTarget,
    out: Annotated[Path, o.flag("Where to save the model.", None, "--out", "-o")] = _MODEL_FILE,
    pile: Annotated[list[Path] | None, o.flag(_PILE)] = None,
    labels: o.Labels = None,
    test: o.Test = None,
    report: o.Report = None,
    recipe: Annotated[str | None, o.flag(_RECIPES, o.METHOD)] = None,
    steps: Annotated[int | None, o.flag(_STEPS, o.METHOD, min=1)] = None,
    class_prior: Annotated[str, o.flag(_CLASS_PRIOR, o.METHOD)] = "uniform",
    selector: Annotated[str, o.flag(_SELECTOR, o.METHOD)] = "wass",
    metric: o.Metric = None,
    max_weight: o.MaxWeight = None,
    seed: o.Seed = 0,
    sample: o.Sample = True,
    memory_limit: o.MemoryLimit = "4GiB",
    as_json: o.Json = False,
    resamples: o.Resamples = 100,
) -> None:
    """Train a classifier for the target, and say whether the source helped."""
    from wass.app import fitting
    from wass.app.models.recipe import Recipe
    from wass.app.report.matching import UNRELATED
    from wass.app.report.page import render

    inputs = [*paths, *(pile or ()), *(labels or ()), test, flags.weights]
    outputs = Outputs(inputs, model=out, report=report)
    if steps and recipe != "tuned":
        raise ValueError("--steps is for --recipe tuned")
    model, found = fitting.fit(
        *paths,
        pile=pile,
        labels=labels,
        test=test,
        recipe=Recipe(training_steps=steps) if steps else recipe,
        selector=selector,
        selector_options=o.those_given(metric=metric, max_weight=max_weight),
        class_prior=class_prior,
        sample=sample,
        memory_limit=memory_limit,
        for_report=bool(report),
        seed=seed,
        **vars(flags),
    )
    if found.source_is_unrelated:
        tell(f"warning: {UNRELATED}")

    files: dict[str, Any] = {"model": model.save}
    if report:
        names = ", ".join(map(str, paths[:-1])), paths[-1]
        files["report"] = render(*names, **found.for_page(resamples, seed))
    outputs.save(**files)
    if as_json:
        print(json.dumps({"model": str(out)} | found.summary(), indent=1))
    else:
        _say_result(found, out)
    if report:
        tell(f"Wrote {report}")


def _say_result(found: "Assessment", out: Path) -> None:
    classes, sizes = found.model.classes_, found.class_sizes
    pile = f" and a pile of {len(found.pile):,}" if found.pile else ""
    say(f"Saved a model for {len(classes)} classes to {out}")
    say(f"It learnt from {sizes.sum():,} labelled images{pile}:")
    say("  " + ", ".join(f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True)))
    for line in found.lines():
        say(line)
    unseen, gain = found.model.unseen_share_, found.model.label_gain_
    if unseen is not None and gain is not None:
        say(f"About {unseen:.0%} of the pile may be in classes with no label.")
        if gain < _LITTLE_GAIN:
            say("More labels would add little.")
        else:
            say(f"Twenty more labels may put right {gain:.1%}: wass suggest PILE --labels SHEET")
    say(f"Next: wass predict {shlex.quote(str(out))} IMAGES")

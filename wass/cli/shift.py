"""The `proportions` and `adapt` commands, for an unlabelled target of the source's classes."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wass.cli import options as o
from wass.cli.output import Outputs, say, tell
from wass.cli.predict import open_model

Target = Annotated[Path, Argument(help="Unlabelled images or rows, of the source's classes only.")]

_MODEL_FILE = Path("adapted.npz")
_MEMORY_LIMIT = "4GiB"
_ESTIMATES = (
    "If the target looks unlike the source, these shares can be further from the truth than "
    "equal shares are, even with no other warning. Label a random sample to check."
)
_ADAPTING = (
    "Adapting can do worse than not adapting (--method {unadapted}), and only labels can tell. "
    "Label a random sample, and run `wass predict` on it with both models."
)
_SOURCES = "Labelled image folders, lists of images or feature tables; or a model, then piles."
_CHECK = "With a model: your labelled sheet from `wass suggest --check` or `wass label`."
_ESTIMATORS = (
    "How to estimate: auto, mars-c, mars-g, bbse, em or wass. Repeat the flag to compare several. "
    "[default: auto]"
)
_METHODS = (
    "How to adapt: auto, mars-c, mars-g, iw-wd, dann, jan, wd or otda. "
    "To compare with: probe is auto unadapted, and source the network unadapted."
)
_NETWORK = "Training a network (not for the method auto)"
_STRENGTH = "How hard training tries to make the source and the target look alike."
_WARMUP = "Train on the source alone up to this epoch, counting from 0."


@o.with_reading_flags()
def proportions(
    flags: o.ReadingFlags,
    sources: Annotated[list[Path], Argument(metavar="SOURCE...|MODEL", help=_SOURCES)],
    target: Target,
    check: Annotated[Path | None, Option(metavar="SHEET", help=_CHECK)] = None,
    method: Annotated[list[str] | None, Option(help=_ESTIMATORS)] = None,
    memory_limit: o.MemoryLimit = _MEMORY_LIMIT,
    as_json: o.Json = False,
    seed: o.Seed = 0,
) -> None:
    """Estimate each class's share of an unlabelled target.

    Given a model, it counts the model's predictions, and --check corrects the counts and adds
    intervals. Given a source, the default method gives intervals, and warns when the target has
    shifted too far.
    """
    from wass.app.report.matching import check_options
    from wass.base.checks import check_choice
    from wass.base.files import archive_kind
    from wass.shift.comparison import compare_proportions
    from wass.shift.proportions import METHODS

    if memory_limit != _MEMORY_LIMIT and "wass" not in (method or []):
        raise ValueError("--memory-limit is only for --method wass")
    if archive_kind(sources[0]) in ("model", "shift model"):
        if method or flags.model or flags.size or flags.framing or flags.weights:
            raise ValueError(
                "--method, --model, --size, --framing and --weights are not for a fitted model"
            )
        _count_piles(flags, sources[0], [*sources[1:], target], check, as_json)
        return
    if check:
        raise ValueError("--check needs a model from `wass fit` in place of the source")
    methods = dict.fromkeys(method or ["auto"])
    for name in methods:
        check_choice("method", name, METHODS)
    inputs = _open(flags, sources, target)
    options: dict[str, Any] = {}
    if "wass" in methods:
        options = {"memory_limit": memory_limit, "device": flags.device}
        check_options(inputs.source.labels, len(inputs.target), options)

    source, rows, *_ = inputs.read()
    with _recorded_warnings() as warned:
        found = compare_proportions(
            source, source.labels, rows, methods, random_state=seed, **options
        )
    if as_json:
        _print_json(found._asdict(), warned, _ESTIMATES, source, rows)
    else:
        _print_shares(found.classes, found.proportions, found.intervals)
        if found.errors:
            errors = _percentages(found.errors)
            say(f"Share given to wrong classes, by the target's labels: {errors}")
    tell(f"note: {_ESTIMATES}")


@o.with_reading_flags()
def adapt(
    flags: o.ReadingFlags,
    sources: o.Sources,
    target: Target,
    out: Annotated[Path, Option("--out", "-o", help="Where to save the model.")] = _MODEL_FILE,
    method: Annotated[str, Option(help=_METHODS)] = "auto",
    strength: Annotated[float, o.flag(_STRENGTH, _NETWORK)] = 0.1,
    epochs: Annotated[int, o.flag("Passes over the source.", _NETWORK)] = 50,
    warmup: Annotated[int, o.flag(_WARMUP, _NETWORK)] = 10,
    batch_size: Annotated[int, o.flag("Rows of each domain in a step.", _NETWORK)] = 120,
    learning_rate: Annotated[float, o.flag("For the Adam optimiser.", _NETWORK)] = 1e-3,
    as_json: o.Json = False,
    seed: o.Seed = 0,
) -> None:
    """Train a classifier on the source, adapted to an unlabelled target.

    It can do worse than no adaptation, and only target labels can tell.
    """
    from wass.base.devices import pick_device
    from wass.shift import ShiftClassifier, compare_adaptation
    from wass.shift.classifier import LINEAR_METHODS

    outputs = Outputs([*sources, target, flags.weights], model=out)
    model = ShiftClassifier(method, strength=strength, device=flags.device, random_state=seed)
    model.set_params(
        epochs=epochs, warmup=warmup, batch_size=batch_size, learning_rate=learning_rate
    )
    model._check_options()
    if method not in LINEAR_METHODS:
        pick_device(flags.device, float64=True)
    inputs = _open(flags, sources, target)

    source, rows, *_ = inputs.read()
    # The model file carries the backbone, so weights that have gone must not be found out last.
    backbone = inputs.backbone if source.backbone or rows.backbone else None
    with _recorded_warnings() as warned:
        found = compare_adaptation(model, source, source.labels, rows, backbone=backbone)
    outputs.save(model=model.save)

    shares = model.proportions_
    unadapted = "probe" if method in LINEAR_METHODS else "source"
    caveat = _ADAPTING.format(unadapted=unadapted)
    caveat += "" if shares is None else " The shares can be worse than equal ones."
    if as_json:
        summary: dict[str, Any] = {"model": str(out), "method": method, "classes": model.classes_}
        summary |= {"proportions": shares, "intervals": model.intervals_, "rows": len(rows)}
        _print_json(summary | found._asdict(), warned, caveat, source, rows)
    else:
        say(f"Saved a model for {len(model.classes_)} classes to {out}")
        if shares is not None:
            _print_shares(model.classes_, {method: shares}, model.intervals_)
        if method != unadapted:
            say(f"Adapting changed {found.changed:,} of the target's {len(rows):,} predictions")
        if found.accuracies:
            scores = {method: found.accuracies[method], "unadapted": found.accuracies["source"]}
            say(f"Accuracy, by the target's labels: {_percentages(scores)}")
    if method != unadapted:
        tell(f"note: {caveat}")


def _count_piles(
    flags: o.ReadingFlags, model_file: Path, piles: list[Path], sheet: Path | None, as_json: bool
) -> None:
    from wass.app.labelling.check_sample import read_check
    from wass.app.labelling.counts import count
    from wass.app.reading import Inputs

    model = open_model(model_file)
    inputs = Inputs(flags, piles=piles, like=model)
    check = read_check(sheet, inputs.pile.paths, flags, piles) if sheet else None
    pile = inputs.read().pile
    counts = count(model, pile, check)
    print(json.dumps(counts.summary() | {"skipped": pile.skipped}, indent=1) if as_json else counts)


def _open(flags: o.ReadingFlags, sources: list[Path], target: Path) -> Any:
    from wass.app.reading import Inputs
    from wass.shift.proportions import encode_classes

    inputs = Inputs(flags, target, sources=sources)
    classes, _ = encode_classes(inputs.source.labels, len(inputs.source), str(inputs.source.path))
    name, count = Counter(label.partition("/")[2] for label in classes).most_common(1)[0]
    if len(sources) > 1 and count > 1:
        tell(
            f"warning: {count} sources have a class {name!r}, and each counts as a class of its "
            "own. To pool them, list their images in one file of paths and labels"
        )
    return inputs


@contextmanager
def _recorded_warnings() -> Iterator[list[str]]:
    """Warnings are shown as usual, and also listed for --json."""
    texts: list[str] = []
    show = warnings.showwarning

    def record(message: Any, *details: Any, **more: Any) -> None:
        texts.append(str(message))
        show(message, *details, **more)

    with warnings.catch_warnings():
        warnings.showwarning = record
        yield texts


def _print_json(summary: dict[str, Any], warned: list[str], caveat: str, *inputs: Any) -> None:
    skipped = [name for data in inputs for name in data.skipped]
    summary = summary | {"warnings": warned, "caveat": caveat, "skipped": skipped}
    print(json.dumps(summary, indent=1, default=lambda array: array.tolist()))


def _print_shares(classes: Any, shares: dict[str, Any], intervals: Any) -> None:
    import pandas as pd

    from wass.base.display import for_terminal

    numbers = pd.DataFrame(shares, pd.Index(classes, name="class"))
    table = numbers.map("{:.1%}".format)
    if "auto" in shares:
        ranges = [f"{low:.0%} to {high:.0%}" for low, high in intervals]
        table.insert(list(shares).index("auto") + 1, "90% interval", ranges)
    largest_first = (-numbers.iloc[:, 0]).argsort(kind="stable")
    print(*for_terminal(table.iloc[largest_first]), sep="\n")


def _percentages(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.1%}" for name, value in values.items())

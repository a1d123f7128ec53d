"""`wass.fit`: from paths to a model and its assessment, as the command `wass fit` does."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from wass.app.io.flags import ReadingFlags
from wass.app.models.classifier import WassClassifier
from wass.app.models.recipe import Recipe
from wass.app.models.tuning import check_images
from wass.app.reading import Inputs
from wass.app.report.comparison import Comparison, compare, count_shots, named_models
from wass.app.report.evidence import Assessment, runs_wass
from wass.app.report.matching import check_options, ruled_out
from wass.base.task import Source
from wass.selection.memory import DEFAULT_LIMIT

Paths = str | Path | Sequence[str | Path] | None


class Fit(NamedTuple):
    """What :func:`wass.fit` returns."""

    model: WassClassifier
    assessment: Assessment


def fit(
    *paths: str | Path,
    pile: Paths = None,
    labels: Paths = None,
    test: str | Path | None = None,
    recipe: str | Recipe | None = None,
    selector: Any = "wass",
    selector_options: Mapping[str, Any] | None = None,
    class_prior: str = "uniform",
    sample: bool = True,
    memory_limit: int | str = DEFAULT_LIMIT,
    for_report: bool = False,
    seed: int = 0,
    **flags: Any,
) -> Fit:
    """Read the inputs, fit a model to them, and assess it. Nothing is saved.

    Args:
        paths: Any labelled sources, and last the labelled target, as :func:`wass.read` takes them.
        pile: Unlabelled images to learn from too: one path or several.
        labels: Later rounds of labels. The last label that an image was given counts.
        test: Labelled images to judge on. By default, any rows that a sheet marks as checks.
        recipe: As in :class:`wass.WassClassifier`, and so are the next three. By default,
            ``"auto"`` if there is a source, and otherwise ``"layers-only"``.
        sample: Of a large source, embed only the images that the recipe needs.
        memory_limit: The working memory of the selection.
        for_report: Refuse at once a memory limit that is too small for the assessment's report.
        seed: Fixes the sample and the model.
        flags: The flags for reading, as in :func:`wass.read`.

    Returns:
        The fitted ``model``, and its ``assessment`` as from :func:`wass.assess`.
    """
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise ValueError("wass.fit takes paths; WassClassifier.fit takes features")
    *sources, target = map(Path, paths)
    reading = ReadingFlags(**flags)
    resources: dict[str, Any] = {"memory_limit": memory_limit, "device": reading.device}
    recipe = recipe or ("auto" if sources else "layers-only")
    model = WassClassifier(
        recipe, selector, class_prior=class_prior, random_state=seed, **resources
    )
    model.set_params(selector_options=selector_options or None)
    uses = model.uses()
    if pile and not uses.pile:
        raise ValueError(f"the recipe {recipe} cannot learn from a pile; leave out --pile")
    inputs = _describe([model], reading, sources, [target, *_as_list(labels)], test, _as_list(pile))
    # Only our recipe's own selection tells which images it needs.
    is_sampled = sample and runs_wass(model) and uses.rehearsal and inputs.source.table is None
    options = {**(selector_options or {}), **resources}
    _check_selection([model], inputs, options, on_whole=for_report and not is_sampled)

    found = inputs.read(uses.layers, {"seed": seed, **options} if is_sampled else None)
    source, labelled, whole = found.source, found.labelled, inputs.source if is_sampled else None
    # The model's file holds the backbone, so weights that have gone must not be found out last.
    backbone = inputs.backbone if labelled.backbone or (source and source.backbone) else None
    classes = source and Source(source, ruled_out=ruled_out(whole, source))
    model.fit(labelled, labelled.labels, classes, pile=found.pile, backbone=backbone)
    return Fit(model, Assessment(model, labelled, source, found.test, found.pile, whole))


def compare_paths(
    methods: Sequence[str],
    paths: Sequence[Path],
    test: Path | None,
    flags: ReadingFlags,
    selector_options: Mapping[str, Any],
    memory_limit: int | str,
    shots: int | None,
    **drawing: int,
) -> Comparison:
    """`wass.compare`, on the sources and the target that `paths` name."""
    resources = {"memory_limit": memory_limit, "device": flags.device}
    models = named_models(methods, **resources)
    selecting = [model for model in models.values() if runs_wass(model)]
    for model in selecting:
        model.set_params(selector_options=selector_options or None)
    inputs = _describe(list(models.values()), flags, paths[:-1], paths[-1:], test)
    _check_selection(selecting, inputs, {**selector_options, **resources})
    count_shots(inputs.rounds[0].labels, shots, inputs.test is not None)
    found = inputs.read(any(model.uses().layers for model in models.values()))
    return compare(models, found.labelled, found.source, found.test, shots=shots, **drawing)


def _as_list(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(one) for one in paths or ()]


def _describe(
    models: list[WassClassifier],
    flags: ReadingFlags,
    sources: Sequence[Path],
    labels: Sequence[Path],
    test: str | Path | None,
    piles: Sequence[Path] = (),
) -> Inputs:
    """The inputs, unless the models would fail on them after the images were embedded."""
    for model in models:
        if model.uses().source and not sources:
            raise ValueError(
                f"the recipe {model.recipe_name} needs a source: name one before the target"
            )
    test = Path(test) if test else None
    inputs = Inputs(
        flags, sources=sources, piles=piles, labels=labels, test=test, test_on_checks=True
    )
    classes = {label for item in inputs.rounds for label in item.labels.tolist()}
    if len(classes) < 2:
        raise ValueError(
            f"{labels[0]} has one class, {classes.pop()!r}; a classifier needs at least two"
        )
    if test and classes.isdisjoint(inputs.test.labels.tolist()):
        raise ValueError(
            f"every image of the test set {test} has a class that the target lacks, such as "
            f"{str(inputs.test.labels[0])!r}"
        )
    if any(model.uses().image_files for model in models):
        check_images(**{str(item.path): item.table for item in inputs})
    return inputs


def _check_selection(
    models: list[WassClassifier], inputs: Inputs, options: dict[str, Any], on_whole: bool = False
) -> None:
    selecting = [model for model in models if runs_wass(model)]
    if {"metric", "max_weight"} & set(options) and not selecting:
        raise ValueError(
            "--metric and --max-weight are for the selector wass, in a recipe with a source"
        )
    if inputs.source and (on_whole or any(not model.uses().rehearsal for model in selecting)):
        check_options(inputs.source.labels, sum(map(len, inputs.rounds)), options)
    elif selecting:  # our recipe selects on a sample, so the sizes do not count
        check_options(list(set(inputs.source.labels)), 1, options)

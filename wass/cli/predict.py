"""The `predict` command."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from wass.base.text import printable
from wass.cli.options import ReadingFlags, with_reading_flags
from wass.cli.output import Outputs, csv_line, say, tell, tidy_when_terminated

if TYPE_CHECKING:
    from wass.app.models.estimator import Classifier
    from wass.base.features import Features

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from `wass fit` or `adapt`.")]
_IMAGES = "An image, a folder of them, or a feature table. The labels of several are ignored."
_OUT = "Where to save the CSV. [default: standard output]"
_MARK = "Mark the images that are unlike every class, in the columns familiarity and unfamiliar."
_SORT = "Copy the images into a subfolder for each class, in this new folder."
_LINK = "With --sort: make symbolic links in place of copies."
_UNSURE = "With --sort: put images whose confidence is below this, such as 0.8, in _unsure."
_REVIEW = "List the most doubtful images, as a .csv sheet to correct or an .html page to label on."
_BLOCK_CELLS = 2**20  # about 40 MB, as Python's numbers


@with_reading_flags(without=("model", "size", "framing", "weights"))
def predict(
    flags: ReadingFlags,
    model_file: ModelFile,
    images: Annotated[list[Path], Argument(metavar="IMAGES...", help=_IMAGES)],
    out: Annotated[Path | None, Option("--out", "-o", help=_OUT)] = None,
    mark: Annotated[bool, Option("--mark", help=_MARK)] = False,
    sort: Annotated[Path | None, Option(metavar="FOLDER", help=_SORT)] = None,
    link: Annotated[bool, Option("--link", help=_LINK)] = False,
    unsure_below: Annotated[float, Option(metavar="P", min=0, max=1, help=_UNSURE)] = 0,
    review: Annotated[Path | None, Option(metavar="FILE", help=_REVIEW)] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many images to review.")] = 20,
) -> None:
    """Classify images, as CSV with each class's probability.

    With --sort or --review, that CSV is written only if --out names a file.
    """
    from wass.app.labelling import sorting
    from wass.app.labelling.guesses import count_unfamiliar
    from wass.app.labelling.suggestions import check_sheet
    from wass.app.models.estimator import CANNOT_MARK
    from wass.app.reading import Inputs

    outputs = Outputs([model_file, *images], predictions=out, sheet=review)
    if (link or unsure_below) and not sort:
        raise ValueError(f"{'--link' if link else '--unsure-below'} needs --sort FOLDER")
    classifier = open_model(model_file)
    if mark and not classifier.marks:
        raise ValueError(f"{model_file} {CANNOT_MARK}")
    if sort or review or len(images) > 1:
        inputs = Inputs(flags, piles=images, like=classifier)
    else:  # with its labels, if it has them
        inputs = Inputs(flags, images[0], like=classifier)
    (opened,) = inputs
    if sort:
        sorting.check_sorting(opened.paths, sort, images)
        if any(sort.resolve() == path.resolve() for path in (out, review) if path):
            raise ValueError(f"{sort} cannot be both a folder and a file")
    if review:
        check_sheet(review)
        if opened.paths is None:
            raise ValueError(f"a sheet names images, so {opened.path} needs a column 'path'")
    found = inputs.read()
    data = found.pile or found.target

    doubts = sorting.review(classifier, data, count) if review else None  # it may refuse
    if sort:  # first, as the other outputs may be inside the folder, which must be empty
        with tidy_when_terminated():
            sizes = sorting.sort(classifier, data, sort, link, unsure_below)
        say(f"{'Linked' if link else 'Copied'} {len(data):,} images into the classes of {sort}")
        if unsure_below:
            unsure = sizes.get(sorting.UNSURE, 0)
            say(f"{unsure:,} are less sure than {unsure_below:g}, and went to {sorting.UNSURE}")
    if review and doubts:
        doubts.save(review)
        say(f"Listed the {len(doubts.rows):,} most doubtful in {review}")
        sheet = review
        if review.suffix.lower() == ".html":
            sheet = Path(review.with_suffix(".csv").name)
            say(f"Open it in a browser. It saves {sheet} among your downloads.")
        say(f"Label those that you can, and add --labels {sheet} to wass fit.")
    if out:
        outputs.save(predictions=partial(_save_table, classifier, data, mark))
    elif not (sort or review):
        _write_table(classifier, data, mark, sys.stdout, printable)
    if unfamiliar := count_unfamiliar(classifier, data):
        advice = "" if mark else "; --mark says which"
        tell(f"{unfamiliar} of {len(data)} are unlike any class{advice}")
    if data.labels is not None:
        _tell_agreement(classifier, data)


def _save_table(model: "Classifier", data: "Features", mark: bool, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        _write_table(model, data, mark, file, str)


def _write_table(
    model: "Classifier", data: "Features", mark: bool, file: TextIO, shown: Callable[[str], str]
) -> None:
    """A block of rows at a time, since all the probabilities may not fit in memory."""
    from wass.base.arrays import blocks

    classes = list(map(shown, model.classes_.astype(str).tolist()))
    header = ["row" if data.paths is None else "path", "prediction"]
    header += [f"p({label})" for label in classes]
    numbers = ",%.4f" * len(classes)  # one format for a row is far quicker than pandas' loop
    if mark:
        header += ["familiarity", "unfamiliar"]
        numbers += ",%.4f,%d"
    names = range(len(data)) if data.paths is None else data.paths
    for block in blocks(len(data), max(1, _BLOCK_CELLS // len(header))):
        probabilities = model.predict_proba(data[block])
        rows = probabilities.tolist()
        if mark:
            for row, margin in zip(rows, model.familiarity(data[block]), strict=True):
                row += [margin, margin < 0]
        if block.start == 0:  # not before, so that a refusal leaves no output
            file.write(csv_line(header) + "\n")
        for name, guess, row in zip(names[block], probabilities.argmax(axis=1), rows, strict=True):
            file.write(csv_line([shown(str(name)), classes[guess]]) + numbers % tuple(row) + "\n")
    file.flush()


def _tell_agreement(model: "Classifier", data: "Features") -> None:
    import numpy as np

    from wass.app.labelling.guesses import best_guesses
    from wass.base.labels import text_labels

    guesses, labels = best_guesses(model, data), np.asarray(data.labels)
    is_foreign = ~np.isin(labels, text_labels(model.classes_)) & ~guesses.is_given
    agrees = (guesses.labels == labels)[~is_foreign & ~guesses.is_given]
    if len(agrees):
        tell(f"{agrees.sum()} of {len(agrees)} agree with their labels ({agrees.mean():.1%})")
    if given := guesses.is_given.sum():
        tell(f"{given} of {len(labels)} are not scored, as the model was fitted on them")
    if foreign := labels[is_foreign].tolist():
        tell(
            f"{len(foreign)} of {len(labels)} are not scored, as the model lacks their class, "
            f"such as {min(foreign)!r}"
        )


def open_model(path: Path) -> "Classifier":
    from wass.app.models.estimator import Classifier
    from wass.app.models.storage import load

    if not isinstance(classifier := load(path), Classifier):
        raise ValueError(f"{path} holds features, not a model; `wass fit` makes one")
    return classifier

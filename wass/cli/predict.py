"""The `predict` command."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from wass.base.text import printable
from wass.cli.options import ReadingFlags, with_reading_flags
from wass.cli.output import check_outputs, csv_line, save_together, say, tell

if TYPE_CHECKING:
    from wass.app.io.opening import Input
    from wass.app.models.estimator import Classifier
    from wass.app.reading import Reader
    from wass.base.features import Features

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from `wass fit` or `adapt`.")]
_OUT = "Where to save the CSV. [default: standard output]"
_MARK = "Mark the images that are unlike every class, in the columns familiarity and unfamiliar."
_SORT = "Copy the images into a subfolder for each class, in this new folder."
_LINK = "With --sort: make symbolic links in place of copies."
_REVIEW = "List the most doubtful images, as a .csv sheet to correct or an .html page to label on."
_BLOCK_CELLS = 2**20  # about 40 MB, as Python's numbers


@with_reading_flags(without=("model", "size", "framing", "weights"))
def predict(
    flags: ReadingFlags,
    model_file: ModelFile,
    images: Annotated[Path, Argument(help="An image, a folder of them, or a feature table.")],
    out: Annotated[Path | None, Option("--out", "-o", help=_OUT)] = None,
    mark: Annotated[bool, Option("--mark", help=_MARK)] = False,
    sort: Annotated[Path | None, Option(metavar="FOLDER", help=_SORT)] = None,
    link: Annotated[bool, Option("--link", help=_LINK)] = False,
    review: Annotated[Path | None, Option(metavar="FILE", help=_REVIEW)] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many images to review.")] = 20,
) -> None:
    """Classify images, as CSV with each class's probability.

    With --sort or --review, that CSV is written only if --out names a file.
    """
    from wass.app.labelling import sorting
    from wass.app.labelling.suggestions import check_sheet
    from wass.app.models.estimator import CANNOT_MARK
    from wass.app.reading import Inputs

    check_outputs([model_file, images], [out, review])
    if link and not sort:
        raise ValueError("--link needs --sort FOLDER")
    classifier = open_model(model_file)
    if mark and not classifier.marks:
        raise ValueError(f"{model_file} {CANNOT_MARK}")
    if sort or review:
        inputs = Inputs(flags, piles=[images], like=classifier)
    else:  # with its labels, if it has them
        inputs = Inputs(flags, images, like=classifier)
    (opened,) = inputs
    if sort:
        sorting.check_sorting(opened.listing().paths, sort, [images])
        if any(sort.resolve() == path.resolve() for path in (out, review) if path):
            raise ValueError(f"{sort} cannot be both a folder and a file")
    if review:
        check_sheet(review)
        if opened.listing().paths is None:
            raise ValueError(f"a sheet names images, so {images} needs a column 'path'")
    found = inputs.read()
    data = found.pile or found.target

    if sort:  # first, as the other outputs may be inside the folder, which must be empty
        sorting.sort(classifier, data, sort, link)
        say(f"{'Linked' if link else 'Copied'} {len(data):,} images into the classes of {sort}")
    if review:
        doubts = sorting.review(classifier, data, count)
        doubts.save(review)
        say(f"Listed the {len(doubts.rows):,} most doubtful in {review}")
        sheet = review
        if review.suffix.lower() == ".html":
            sheet = Path(review.with_suffix(".csv").name)
            say(f"Open it in a browser. It saves {sheet} among your downloads.")
        say(f"Label those that you can, and add --labels {sheet} to wass fit.")
    if out:
        save_together({out: partial(_save_table, classifier, data, mark)})
    elif not (sort or review):
        _write_table(classifier, data, mark, sys.stdout, printable)
    if classifier.marks and (unfamiliar := (classifier.familiarity(data) < 0).sum()):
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
    from wass.app.labelling.sorting import best_guesses
    from wass.base.labels import text_labels

    # A model from Python may know as 1.0 the class that a file's labels call 1.
    classes = text_labels(model.classes_)
    guesses, labels = classes[best_guesses(model, data)[0]], data.labels
    foreign = [label for label in labels if label not in classes]
    if scored := len(labels) - len(foreign):
        right = sum(guess == label for guess, label in zip(guesses, labels, strict=True))
        tell(f"{right} of {scored} agree with their labels ({right / scored:.1%})")
    if foreign:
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


def features_for(model: "Classifier", file: Path, reader: "Reader", opened: "Input") -> "Features":
    """As the model in this file takes them. The reader must follow it."""
    from wass.app.reading import aligned

    if model.backbone_ is None and opened.images:
        raise ValueError(f"{file} was fitted on a feature table, so it cannot read images")
    (data,) = reader.features([opened], model.layers_used_)
    return aligned(data, model._columns, f"{file} and {opened.path}")

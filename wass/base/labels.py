"""Class names as text, and the collection in `caltech/accordion`."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np

from wass.base.text import as_unicode

# As a column of floats is saved: 1.0 by pandas, 1,0 with decimal commas, 1.000e+00 by NumPy.
_CLASS_NUMBER = re.compile(r"-?\d+(?P<fraction>\.0*|,0|\.\d+e\+\d\d)?")


def as_label(name: str) -> str:
    """macOS spells accents differently from other systems; a label must not."""
    return unicodedata.normalize("NFC", as_unicode(name))


def text_labels(labels: Any) -> np.ndarray:
    """The one rule for labels from any file: they are text, and the class 1.0 is the class 1.

    Numbers stay as they were written if any label is no whole number, as with 0.5 and 1.0.
    """
    given = np.asarray(labels).astype(str).tolist()
    names = {label: as_label(label) for label in set(given)}
    numbers = {label: class_number(name) for label, name in names.items()}
    if all(number or not label for label, number in numbers.items()):
        names = numbers
    return np.array([names[label] for label in given], str)


def class_number(label: str) -> str:
    """The digits of a whole number, and "" for anything else. 007 keeps its zeros."""
    if not (match := _CLASS_NUMBER.fullmatch(label)):
        return ""
    if not match["fraction"]:
        return label
    number = Decimal(label.replace(",", "."))
    return str(int(number)) if number == int(number) else ""


def count_classes(labels: Any) -> str:
    if labels is None:
        return "no labels"
    count = len(set(np.ravel(labels).tolist()))
    return "1 class" if count == 1 else f"{count:,} classes"


def in_collection(name: Any, labels: Any) -> np.ndarray:
    return np.char.add(f"{name}/", np.asarray(labels).astype(str))

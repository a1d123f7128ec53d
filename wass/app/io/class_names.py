"""Which names in users' sheets and folders mean one class, and what to call each source."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from os.path import normpath
from pathlib import Path

from wass.base.labels import as_label, class_number
from wass.base.text import some_of


def one_spelling(sheets: Iterable[Iterable[str]], known: Iterable[str] = ()) -> dict[str, str]:
    """The class of each label that was typed on the sheets. A warning says which were joined.

    Labels of three letters or more that differ only in case or spacing are one class. So are 001
    and the 1 that a spreadsheet makes of it, unless one sheet has both. A `known` class, such as a
    folder's name, is never renamed, and lends its spelling.
    """
    sheets, known = [list(sheet) for sheet in sheets], set(map(str, known))
    counts, used = Counter(label for sheet in sheets for label in sheet), list(map(set, sheets))
    groups: dict[str, list[str]] = {}
    for label in sorted(known | set(counts)):
        groups.setdefault(_without_spelling(label), []).append(label)
    names, joined = {label: label for label in counts}, []
    for group in (group for group in groups.values() if len(group) > 1):
        fixed, is_number = known.intersection(group), bool(class_number(group[0]))
        if len(fixed) > 1 or (is_number and any(len(s.intersection(group)) > 1 for s in used)):
            continue
        if fixed:
            (name,) = fixed
        elif is_number:
            name = group[0]  # in sorted order, 001 comes before 1, and 1 before 1.0
        else:
            name = next(label for label, _ in counts.most_common() if label in group)
        names |= {label: name for label in group if label in counts}
        joined.append(f"{' and '.join(map(repr, group))} (as {name!r})")
    if joined:
        warnings.warn(f"one class is made of {some_of(joined, 10)}", stacklevel=2)
    return names


def _without_spelling(label: str) -> str:
    if number := class_number(label):
        return str(Decimal(number))
    if sum(map(str.isalpha, label)) < 3:
        return label
    # The space in "bin 1 12" is more than spacing.
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(label.casefold().split()))


def source_names(paths: Sequence[Path]) -> list[str]:
    """Each source's own name, or where those are alike, as much of its path as parts them."""
    if repeated := [path for path, n in Counter(p.resolve() for p in paths).items() if n > 1]:
        raise ValueError(f"the source {repeated[0]} is given twice")
    choices = []
    for place, given in enumerate(paths):
        path = Path(normpath(given.absolute()))  # a link keeps the name that it was given
        parts = (*path.parts[1:-1], path.name if path.is_dir() else path.stem)
        tails = ["-".join(parts[start:]) for start in reversed(range(len(parts)))]
        choices.append([as_label(name) for name in (*tails, path.name, f"{path.name}-{place + 1}")])
    counts = Counter(name for names in choices for name in set(names))
    return [next((name for name in names if counts[name] == 1), names[-1]) for names in choices]


def nested_otherwise(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For an unknown class, the one known class with the same path but for some extra folders.

    Grocery Store has Vegetables/Brown-Cap in train/ and Vegetables/Mushroom/Brown-Cap in test/.
    """
    names, known = set(names), set(known)
    free: dict[str, list[str]] = {}
    for other in known - names:
        free.setdefault(other.rpartition("/")[2], []).append(other)
    pairs = [
        (name, other)
        for name in sorted(names - known)
        for other in free.get(name.rpartition("/")[2], ())
        if _parts(name) < _parts(other) or _parts(other) < _parts(name)
    ]
    uses = Counter(name for pair in pairs for name in pair)
    return {name: other for name, other in pairs if uses[name] == uses[other] == 1}


def _parts(name: str) -> set[str]:
    return set(name.split("/"))

"""Cutting an embedded data set into a source, a few labelled target shots and a test set."""

import difflib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from wass.base.checks import check_choice
from wass.base.files import read_archive, write_archive

SETTINGS = ("disjoint", "open", "open-renamed")
SHARED = 2  # how many of the target's classes an open-set source also holds


@dataclass(frozen=True, eq=False)
class Corpus:
    """A data set whose images have been embedded, in one domain or in several.

    Every domain has the same classes, and each class has its own number in each domain. With ten
    classes, those of the first domain are 0 to 9, and those of the second 10 to 19.

    Attributes:
        features: One row for each image.
        numbers: Each row's class number.
        classes: The names of the classes.
        domains: The names of the domains.
        groups: Each class's family, such as its CIFAR-100 superclass; empty if there are none.
            With one domain, a split keeps the target's whole families out of the source.
        layers: The backbone's early layers, if the grid asked for them.
    """

    features: np.ndarray
    numbers: np.ndarray
    classes: np.ndarray
    domains: np.ndarray
    groups: np.ndarray
    layers: tuple[np.ndarray, ...] = ()

    @property
    def names(self) -> np.ndarray:
        """The name of each class number."""
        return np.array([f"{d}/{c}" if d else c for d in self.domains for c in self.classes])

    def domain(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """One domain's features, and the position of each row's class in `classes`."""
        check_choice("the domain", name, self.domains)
        places, codes = np.divmod(self.numbers, len(self.classes))
        inside = self.domains[places] == name
        return self.features[inside], codes[inside]

    def save(self, path: Path) -> None:
        layers = {f"layer{number}": layer for number, layer in enumerate(self.layers)}
        write_archive(path, "corpus", {}, vars(self) | {"layers": None} | layers)

    @classmethod
    def load(cls, path: str | Path) -> "Corpus":
        return cls.from_arrays(read_archive(path)[1])

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Corpus":
        layers = tuple(arrays.pop(name) for name in list(arrays) if name.startswith("layer"))
        return cls(**arrays, layers=layers)


@dataclass(frozen=True)
class Split:
    """A corpus cut into three parts, each an array of row numbers.

    Attributes:
        source: The rows of the source.
        shots: The target's labelled rows, to learn from.
        test: The target's other rows, to judge on.
    """

    corpus: Corpus
    domain: str
    source: np.ndarray
    shots: np.ndarray
    test: np.ndarray
    renamed: bool

    def source_labels(self) -> np.ndarray:
        """The class name of each row in `source`."""
        return self.corpus.names[self.corpus.numbers[self.source]]

    def target_labels(self, rows: np.ndarray) -> np.ndarray:
        """The class name of each of `rows`, which are usually `shots` or `test`.

        In the setting `"open-renamed"` each name starts with "new", so none matches the source's.
        """
        names = self.corpus.names[self.corpus.numbers[rows]]
        return np.char.add("new ", names) if self.renamed else names


def class_numbers(split: str | Sequence[str | int], names: Sequence[str]) -> list[int]:
    """Classes given by number or by name: a list, or text with commas or else spaces between."""
    if isinstance(split, list | tuple):
        words = [str(word) for word in split]
    else:
        words = [word.strip() for word in str(split).split("," if "," in str(split) else None)]
    numbered = [int(word) for word in words if word.isdecimal() and int(word) < len(names)]
    named = [names.index(word) for word in words if word in names]
    is_numbered = list(map(str, numbered)) == words or len(numbered) == len(words) > len(named)
    if is_numbered and len(named) == len(words) and named != numbered:
        meant = ", ".join(names[number] for number in numbered)
        warnings.warn(f"{split!r} is read as class numbers, whose names are {meant}", stacklevel=2)
    numbers = numbered if is_numbered else named
    if len(set(numbers)) != len(words) or len(words) < 2:
        unknown = [word for word in words if word not in names and not word.isdecimal()]
        close = [name for word in unknown for name in difflib.get_close_matches(word, names, n=1)]
        raise ValueError(
            f"target_classes must be two or more distinct numbers below {len(names)}, or class "
            f"names, with commas between them if one has a space; got {split!r}"
            + (f"; did you mean {close[0]!r}?" if close else "")
        )
    return numbers


def make_split(
    corpus: Corpus,
    target_classes: str,
    seed: int,
    shots: int = 100,
    setting: str = "disjoint",
    rotate_domain: bool = False,
    drop_namesakes: bool = False,
) -> Split:
    """Cut a corpus into a source, labelled target images and a test set, as the paper does.

    Each target class gives `shots` labelled images, but at most half of what it has. Its other
    images are the test set. The source is the other classes or, if there are several domains, the
    other domains. In the settings `"open"` and `"open-renamed"`, half of each target class is first
    set aside, and the halves of the first two classes join the source.
    """
    check_choice("setting", setting, SETTINGS)
    per_domain = len(corpus.classes)
    domains, classes = np.divmod(class_numbers(target_classes, corpus.names.tolist()), per_domain)
    if len(set(domains)) > 1:
        raise ValueError(f"target_classes {target_classes!r} span more than one domain")
    domain = (domains[0] + seed) % len(corpus.domains) if rotate_domain else domains[0]
    row_domains, row_classes = np.divmod(corpus.numbers, per_domain)

    in_source = ~np.isin(row_classes, classes)
    if len(corpus.groups):
        in_source &= ~np.isin(corpus.groups[row_classes], corpus.groups[classes])
    if len(corpus.domains) > 1:
        elsewhere = row_domains != domain
        in_source = elsewhere & in_source if drop_namesakes else elsewhere

    rng = np.random.default_rng(seed)
    labelled, test = [], []
    for position, number in enumerate(domain * per_domain + classes):
        rows = rng.permutation(np.flatnonzero(corpus.numbers == number))
        if setting != "disjoint":
            rows, spare = np.array_split(rows, 2)
            in_source[spare] = position < SHARED
        if len(rows) < 2:
            raise ValueError(f"the class {corpus.names[number]} has too few images to split")
        count = min(shots, len(rows) // 2)
        labelled.append(rows[:count])
        test.append(rows[count:])
    parts = np.flatnonzero(in_source), np.concatenate(labelled), np.concatenate(test)
    return Split(corpus, str(corpus.domains[domain]), *parts, setting == "open-renamed")


def random_triples(
    classes: int, domains: int, groups: np.ndarray, count: int, seed: int, exclude: list[str]
) -> list[str]:
    """Distinct triples of one domain and one group, in random order, none a reordered `exclude`."""
    groups = groups if len(groups) else np.zeros(classes)
    families = [np.flatnonzero(groups == name) for name in np.unique(groups)]
    taken = {frozenset(int(word) % classes for word in text.split()) for text in exclude}
    pool = [
        [domain * classes + member for member in triple]
        for domain in range(domains)
        for family in families
        for triple in combinations(family, 3)
        if frozenset(triple) not in taken
    ]
    if count > len(pool):
        raise ValueError(f"{count} random triples were asked for, but there are only {len(pool)}")
    rng = np.random.default_rng(seed)
    picks = rng.permutation(len(pool))[:count]
    return [" ".join(map(str, rng.permutation(pool[pick]))) for pick in picks]

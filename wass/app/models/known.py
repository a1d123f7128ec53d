"""The images that a model knows, and its answer for each, which its head never overrules."""

import hashlib
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from wass.base.features import Features
from wass.base.files import Arrays, array_group, checked_array

GROUP = "known"  # of arrays in a model's file
_NO_KEY = 0


class KnownImages(NamedTuple):
    """An entry for each image. Where several match, the earliest counts: given labels come first.

    An image has two keys: a hash of its file's content, if the features carry one, and a hash of
    its row. So it is known by either, from a table as from a file. The field names are the model
    file's format: keep them.
    """

    content_keys: np.ndarray
    row_keys: np.ndarray
    probabilities: np.ndarray  # (images, classes)
    is_given: np.ndarray  # a user's label, and no answer that a method found

    @classmethod
    def from_labels(cls, X: Any, rows: np.ndarray, codes: np.ndarray, classes: int) -> Self:
        """An image that has several labels divides its probability among them."""
        content_keys, row_keys = _keys(X, rows)
        identities = np.where(content_keys == _NO_KEY, row_keys, content_keys)
        distinct, images = np.unique(identities, return_inverse=True)
        votes = np.zeros((len(distinct), classes), np.float32)
        np.add.at(votes, (images, codes), 1)
        shares = votes / votes.sum(axis=1, keepdims=True)
        return cls(content_keys, row_keys, shares[images], np.ones(len(rows), bool))

    def with_answers(self, X: Any, rows: np.ndarray, probabilities: np.ndarray) -> Self:
        """With the answers that a method found for further images, such as those of a pile."""
        added = *_keys(X, rows), probabilities.astype(np.float32), np.zeros(len(rows), bool)
        return type(self)(*map(np.concatenate, zip(self, added, strict=True)))

    def find(self, X: Any, rows: np.ndarray) -> np.ndarray:
        """Each image's entry, or -1. `rows` is the last layer of `X`."""
        content_keys, row_keys = _keys(X, rows)
        by_content, by_row = (
            _first(self.content_keys, content_keys),
            _first(self.row_keys, row_keys),
        )
        # Another file of the same picture may be the one that has the user's label.
        trusts_row = (by_content < 0) | (self.are_given(by_row) & ~self.are_given(by_content))
        return np.where(trusts_row, by_row, by_content)

    def are_given(self, entries: np.ndarray) -> np.ndarray:
        return (entries >= 0) & self.is_given[entries]

    def overrule(self, probabilities: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """A head's probabilities, but for the images that are known."""
        known = self.probabilities[entries[entries >= 0]].astype(float)
        answers = probabilities.copy()
        answers[entries >= 0] = known / known.sum(axis=1, keepdims=True)
        return answers

    def stored(self) -> dict[str, np.ndarray]:
        return self._asdict() | {"is_given": self.is_given.astype(np.uint8)}

    @classmethod
    def read(cls, arrays: Arrays, classes: int) -> Self | None:
        """None from a file that is too old to know its images."""
        if not array_group(arrays, GROUP):
            return None
        read = partial(checked_array, arrays, GROUP, least=0)
        probabilities = read("probabilities", None, classes)
        if not np.allclose(probabilities.sum(axis=1), 1, atol=1e-3):
            raise ValueError(f"{GROUP}.probabilities do not sum to 1")
        count = len(probabilities)
        keys = read("content_keys", count), read("row_keys", count)
        return cls(*keys, probabilities, read("is_given", count).astype(bool))


def _keys(X: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Saved models hold these hashes, so how they are made must never change."""
    # In single precision, which a row keeps through any file. Adding 0 makes -0.0 the same as 0.0.
    with np.errstate(over="ignore"):
        row_keys = _hashed((row.astype("<f4") + np.float32(0)).tobytes() for row in rows)
    if not isinstance(X, Features) or X.hashes is None:
        return np.full_like(row_keys, _NO_KEY), row_keys
    return _hashed(np.asarray(X.hashes).astype(bytes).tolist()), row_keys


def _hashed(items: Iterable[bytes]) -> np.ndarray:
    hashes = (hashlib.blake2b(item, digest_size=8).digest() for item in items)
    return np.frombuffer(b"".join(hashes), "<u8").copy()


def _first(keys: np.ndarray, sought: np.ndarray) -> np.ndarray:
    """The first place of each sought key, or -1."""
    distinct, first = np.unique(keys, return_index=True)
    places = np.searchsorted(distinct, sought).clip(max=len(distinct) - 1)
    return np.where((distinct[places] == sought) & (sought != _NO_KEY), first[places], -1)

"""A corpus of several domains, from features that need no backbone."""

from collections.abc import Mapping, Sequence

import numpy as np

from wass.data import Corpus


def join_domains(
    domains: Mapping[str, tuple[np.ndarray, np.ndarray]], classes: Sequence[str]
) -> Corpus:
    """A corpus from each domain's features and class positions."""
    features, codes = zip(*domains.values(), strict=True)
    numbers = np.concatenate([place * len(classes) + own for place, own in enumerate(codes)])
    names = np.array(classes), np.array(list(domains)), np.array([], str)
    return Corpus(np.concatenate(features), numbers, *names)

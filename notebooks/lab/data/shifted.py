"""Samples with given class proportions: from a real domain, or from the talk's toy problem."""

from collections.abc import Sequence

import numpy as np

_TEN, _TWELVE = [1 / 10] * 10, [1 / 12] * 12
# The source's proportions, then the target's.
SETTINGS: dict[str, tuple[Sequence[float], Sequence[float]]] = {
    "balanced": (_TEN, _TEN),
    "mid": (_TEN, [0.06] * 4 + [0.2] * 2 + [0.06] + [0.1] * 3),
    "high": (_TEN, [0.07] * 4 + [0.22] * 2 + [0.07] * 4),
    "three-1": ([0.33, 0.33, 0.34], [0.33, 0.33, 0.34]),
    "three-2": ([0.4, 0.2, 0.4], [0.15, 0.7, 0.15]),
    "three-3": ([0.4, 0.2, 0.4], [0.1, 0.8, 0.1]),
    "three-4": ([0.4, 0.2, 0.4], [0.2, 0.6, 0.2]),
    "three-5": ([0.6, 0.2, 0.2], [0.2, 0.2, 0.6]),
    "three-6": ([0.6, 0.2, 0.2], [0.3, 0.3, 0.4]),
    "three-7": ([0.65, 0.2, 0.15], [0.2, 0.65, 0.15]),
    "twelve-1": (_TWELVE, _TWELVE),
    "twelve-2": (_TWELVE, [0.15] * 4 + [0.05] * 8),
    "twelve-3": (_TWELVE, [0.2] * 2 + [0.1] * 4 + [0.05] + [0.03] * 5),
}

TOY_MEANS = np.array([[0.25, 0], [0, 1], [1, 1.5]])
TOY_TRANSLATIONS = np.array([[-0.4, -0.4], [-0.4, -0.4], [-0.8, -0.004]])
TOY_VARIANCES = {
    "easy": [[0.002, 0.005], [0.005, 0.01], [0.05, 0.05]],
    "harder": [[0.025, 0.025], [0.025, 0.05], [0.05, 0.05]],
    "hardest": [[0.035, 0.035], [0.035, 0.35], [0.05, 0.05]],
}

Sample = tuple[np.ndarray, np.ndarray]


def draw_shifted(
    domain: Sample,
    classes: Sequence[int],
    shares: Sequence[float],
    total: int,
    rng: np.random.Generator,
) -> Sample:
    """⌊share × total⌋ rows of each class, or all that it has, labelled by place in `classes`."""
    if len(classes) != len(shares):
        raise ValueError(f"the setting has {len(shares)} classes, but the task {len(classes)}")
    features, codes = domain
    parts = [
        rng.permutation(np.flatnonzero(codes == code))[:count]
        for code, count in zip(classes, _counts(shares, total), strict=True)
    ]
    sizes = [len(part) for part in parts]
    if 0 in sizes:
        raise ValueError(f"class {classes[sizes.index(0)]} gets no rows in a sample of {total}")
    return features[np.concatenate(parts)], np.repeat(np.arange(len(parts)), sizes)


def shifted_toy(
    first_share: float, total: int, seed: int, difficulty: str = "easy", translation: float = 1
) -> tuple[Sample, Sample]:
    """Three Gaussians in equal shares; then translated, with `first_share` for the first.

    `translation` is the part of the talk's translation that the classes make.
    """
    rng, rest = np.random.default_rng(seed), (1 - first_share) / 2

    def sample(shares: Sequence[float], means: np.ndarray) -> Sample:
        codes = np.repeat(np.arange(3), _counts(shares, total))
        return rng.normal(means[codes], np.sqrt(TOY_VARIANCES[difficulty])[codes]), codes

    source = sample([0.33, 0.33, 0.34], TOY_MEANS)
    return source, sample([first_share, rest, rest], TOY_MEANS + translation * TOY_TRANSLATIONS)


def _counts(shares: Sequence[float], total: int) -> np.ndarray:
    return (np.multiply(shares, total) + 1e-9).astype(int)

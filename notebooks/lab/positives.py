"""The positive-unlabelled experiments: their samples, and the published methods on one."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import zscore
from sklearn.preprocessing import minmax_scale

from notebooks.lab.data.shifted import Sample
from notebooks.lab.pu_kernels import kernel_scores
from wass.partial.gromov import descents, lowest
from wass.partial.predict import positive_count, predict_positive
from wass.partial.wasserstein import fullest, highest


class Draw(NamedTuple):
    """`truth` marks the positives among the unlabelled rows, which are in random order."""

    positives: np.ndarray
    unlabelled: np.ndarray
    truth: np.ndarray


def draw(
    known: Sample,
    unknown: Sample,
    sizes: tuple[int, int],
    prior: float,
    same_images: bool,
    rng: np.random.Generator,
) -> Draw:
    """Each sample is features and a mask of positives. No image is both labelled and unlabelled."""
    count = positive_count(prior, sizes[1])
    labelled = rng.choice(np.flatnonzero(known[1]), sizes[0], replace=False)
    spare = np.setdiff1d(np.flatnonzero(unknown[1]), labelled if same_images else [])
    hidden = rng.choice(spare, count, replace=False)
    negatives = rng.choice(np.flatnonzero(~unknown[1]), sizes[1] - count, replace=False)
    rows = rng.permutation(np.concatenate([hidden, negatives]))
    return Draw(known[0][labelled], unknown[0][rows], unknown[1][rows])


def coloured(sample: Draw, second_share: float, unlabelled_channel: int, rng: Any) -> Draw:
    """Two channels for each image, one of them blank. `second_share` is that of the positives."""

    def paint(rows: np.ndarray, second: Any) -> np.ndarray:
        return np.hstack([rows * (1 - second), rows * second])

    second = rng.random((len(sample.positives), 1)) < second_share
    return Draw(
        paint(sample.positives, second), paint(sample.unlabelled, unlabelled_channel), sample.truth
    )


def singular_vectors(features: np.ndarray, width: int, standardise: bool) -> np.ndarray:
    """The published reduction of one domain, which leaves domains with no common coordinates."""
    rows = np.nan_to_num(zscore(features.astype(float))) if standardise else features.astype(float)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return np.linalg.svd(rows, full_matrices=False)[0][:, :width]


def reduced(features: np.ndarray, width: int, standardise: bool) -> np.ndarray:
    return minmax_scale(singular_vectors(features, width, standardise))


def score_methods(sample: Draw, prior: float, seed: int) -> list[dict[str, Any]]:
    """A row for each published method. Only the oracle sees `truth` before it is scored."""
    positives, unlabelled, truth = sample
    count, rng = positive_count(prior, len(truth)), np.random.default_rng(seed)
    masks = {}
    if positives.shape[1] == unlabelled.shape[1]:
        scores = kernel_scores(positives, unlabelled, prior, rng)
        masks = {"PU": scores > 0, "PUSB": highest(scores, count)}
        masks["P-W"] = predict_positive(positives, unlabelled, prior, random_state=seed)
    found = descents(positives, unlabelled, count, rng)
    masks["P-GW"] = fullest(lowest(found), count)
    by_start = {start: fullest(descent.plan, count) for start, descent in found.items()}
    if "wasserstein" in found:
        masks["P-GW from P-W"] = by_start["wasserstein"]
    masks["P-GW oracle"] = max(by_start.values(), key=lambda mask: (mask == truth).sum())
    return [{"method": name, "seed": seed} | judged(mask, truth) for name, mask in masks.items()]


def judged(mask: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    return {"accuracy": 100 * np.mean(mask == truth), "recall": 100 * np.mean(mask[truth])}

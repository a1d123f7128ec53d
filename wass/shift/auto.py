"""`method="auto"`: a linear probe whose scores are corrected on the target, as far as it moved."""

import warnings
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler, normalize

from wass.base.arrays import Rows, cast, closeness, normalise, softmax, unit_rows
from wass.base.bursts import effective_rows, first_of_burst

# Chosen on the pairs of notebooks/runs/grids/domain_pairs_development.yml. Change them only there.
FULL_SHIFT = 0.2  # the shift at which the corrections apply in full
NEIGHBOURS = 5
FLOW, FLOW_STEPS = 0.8, 30  # the part of a score that comes from neighbours; 0.8³⁰ is 0.001
INTERVAL_WIDTH = 1.5  # for intervals that hold nine shares in ten
MOST_DOUBT = 0.4

NARROW, LANDMARKS = 64, 256
GRAPH_ROWS = 4000
EVEN_PROBES = 8  # the most that are averaged
TINY = 1e-6  # keeps a score that never varies from dividing by zero
INVERSE_TEMPERATURE = 10.0  # ridge scores to logits
NEARNESS = 2.0  # how fast a landmark's pull falls with its mean squared distance


class Probe(NamedTuple):
    """Class scores that are linear in `probe_inputs`."""

    landmarks: np.ndarray
    scales: np.ndarray
    weight: np.ndarray
    bias: np.ndarray
    inverse_temperature: float
    nearness: float

    def transform(self, inputs: Rows) -> Rows:
        return probe_inputs(
            inputs.reshape(inputs.shape[0], -1), self.landmarks, self.scales, self.nearness
        )

    def probabilities(self, inputs: Rows) -> Rows:
        scores = cast(self.transform(inputs) @ self.weight + self.bias, float)
        return softmax(self.inverse_temperature * scores)


class Adapted(NamedTuple):
    model: Probe
    shares: Any = None
    intervals: Any = None
    doubt: float | None = None


def adapt(
    source: np.ndarray,
    codes: np.ndarray,
    target: np.ndarray,
    rng: np.random.Generator,
    corrects: bool = True,
) -> Adapted:
    """scores = L + a (smoothed L - L), where L = (P - a mean P) / (relative spread of P)ᵃ.

    P (m, K) holds the scores that a ridge probe, fitted to `source` (n, d) and `codes` (n,), gives
    `target` (m, d). Smoothing averages over neighbouring rows. The amount a, from 0 to 1, grows
    with `shift_size`. Unless it `corrects`, the result is the probe alone. It warns if the shares
    are not to be trusted. The method is ours: notebooks/shift/proportions.py builds it.

    >>> source, target = np.c_[[0.0, 1, 10, 11]], np.c_[[0.5, 2, 9, 10.5, 11.5, 12, 12.5, 13]]
    >>> adapt(source, np.r_[0, 0, 1, 1], target, np.random.default_rng(0)).shares.tolist()
    [0.25, 0.75]
    """
    # Copies would be each other's neighbours and always agree, so a burst is one row to the fit.
    bursts = first_of_burst(target, source, codes)
    distinct = np.unique(bursts)
    if len(distinct) <= NEIGHBOURS:
        raise ValueError(
            f"this method needs over {NEIGHBOURS} unlabelled rows, got {len(distinct)} distinct"
        )
    landmarks = scales = np.empty(0)
    if source.shape[1] < NARROW:
        landmarks = source[rng.permutation(len(source))[:LANDMARKS]].astype(float)
        scales = StandardScaler().fit(source.astype(float)).scale_
    source = probe_inputs(source, landmarks, scales, NEARNESS)
    target = probe_inputs(target, landmarks, scales, NEARNESS)
    if len(distinct) > GRAPH_ROWS:
        distinct = rng.choice(distinct, GRAPH_ROWS, replace=False)
    probe = _probe(source, codes, target[distinct], rng)
    model = Probe(landmarks, scales, probe.coef_.T, probe.intercept_, INVERSE_TEMPERATURE, NEARNESS)
    if not corrects:
        return Adapted(model)
    amount = min(shift_size(source, codes, target[distinct]) / FULL_SHIFT, 1)
    weight, bias, doubt = _correct(probe, target[distinct], amount)

    counts = np.bincount((target @ weight + bias).argmax(axis=1), minlength=len(bias))
    shares, equal = counts / len(target), 1 / len(counts)
    chance = effective_rows(bursts) ** -0.5
    half = INTERVAL_WIDTH * (doubt + chance) * np.sqrt((shares + equal) * equal)
    if doubt > MOST_DOUBT:
        warnings.warn(
            f"the shares and predictions cannot be trusted: {doubt:.0%} of neighbouring rows of "
            "the target get different classes. It may look too unlike the source, or have too few "
            "rows of each class. Label a random sample of it",
            stacklevel=3,
        )
    intervals = np.clip(np.c_[shares - half, shares + half], 0, 1)
    return Adapted(model._replace(weight=weight, bias=bias), shares, intervals, doubt)


def probe_inputs(rows: Rows, landmarks: np.ndarray, scales: np.ndarray, nearness: float) -> Rows:
    """Square roots at unit length; or, where few columns defeat a linear rule, nearness to rows."""
    if not len(landmarks):
        return normalise(rows)
    logits = nearness * closeness(rows / scales, landmarks / scales) / len(scales)
    return cast(unit_rows(softmax(logits)), np.float32)


def shift_size(source: np.ndarray, codes: np.ndarray, target: np.ndarray) -> float:
    """The squared move of the mean that no change of shares explains, over the source's spread."""
    centre = source.mean(axis=0)
    means = np.array([source[codes == code].mean(axis=0) for code in np.unique(codes)]) - centre
    move = target.mean(axis=0) - centre
    rest = move - np.linalg.lstsq(means.T, move, rcond=1e-4)[0] @ means
    return float(max(rest @ rest - _spread(target) / len(target), 0) / _spread(source))


def _probe(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> Ridge:
    """Ridge regression on one-hot labels, in which a class gains nothing from its size.

    Weighting the rows is not enough: a small class's weights fit its few rows, and score its new
    rows low. Probes on equally many rows of each class are noisier, but fair. So each class's
    scores on the target get the mean and spread that they have under those.
    """
    sizes = np.bincount(codes)
    one_hot = np.eye(len(sizes), dtype=np.float32)[codes] - 1 / len(sizes)
    penalty = _spread(source)
    probe = Ridge(penalty).fit(source, one_hot, sizes.mean() / sizes[codes])
    if sizes.min() == sizes.max():
        return probe

    members = [rng.permutation(np.flatnonzero(codes == code)) for code in range(len(sizes))]
    scores = probe.predict(target)
    fair = np.zeros_like(scores)
    for turn in range(min(ceil(sizes.max() / sizes.min()), EVEN_PROBES)):
        places = turn * sizes.min() + np.arange(sizes.min())
        rows = np.concatenate([own.take(places, mode="wrap") for own in members])
        fair += Ridge(penalty).fit(source[rows], one_hot[rows]).predict(target)
    fair *= (scores.std() + TINY) / (fair.std() + TINY)
    gain = (fair.std(axis=0) + TINY) / (scores.std(axis=0) + TINY)
    probe.coef_ *= gain[:, None]
    probe.intercept_ = (probe.intercept_ - scores.mean(axis=0)) * gain + fair.mean(axis=0)
    return probe


def _correct(
    probe: Ridge, target: np.ndarray, amount: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The weight and bias of the corrected probe, and the doubt."""
    # Another look favours some classes over all rows, so level their scores' means and spreads.
    scores = probe.predict(target)
    spreads = scores.std(axis=0) + TINY
    gain = (spreads / np.sqrt(np.mean(spreads**2))) ** -amount
    weight = probe.coef_.T * gain
    bias = (probe.intercept_ - amount * scores.mean(axis=0)) * gain
    scores = target @ weight + bias

    links = kneighbors_graph(unit_rows(target - target.mean(axis=0)), NEIGHBOURS)
    links = normalize(links + links.T, "l1").tocoo()
    guesses = scores.argmax(axis=1)
    doubt = links.data @ (guesses[links.row] != guesses[links.col]) / len(target)
    smooth = scores
    for _ in range(FLOW_STEPS):
        smooth = (1 - FLOW) * scores + FLOW * (links @ smooth)
    # A second regression learns what smoothing changed, so that new rows need no graph.
    change = Ridge(0.1 * _spread(target)).fit(target, amount * (smooth - scores))
    return weight + change.coef_.T, bias + change.intercept_, float(doubt)


def _spread(rows: np.ndarray) -> float:
    return float(rows.var(axis=0).sum()) + 1e-3  # rows have unit length

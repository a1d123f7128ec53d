"""Our recipe: keep the backbone's features, add what the source teaches, and check it."""

from typing import Any

import numpy as np

from wass.selection.solve import ranking, select
from wass.transfer.lens import Lens, learn_lens, some_rows
from wass.transfer.predictors import LensPredictor, ProbePredictor
from wass.transfer.probe import Probe, fit_probe, losses, normalise

_ROWS_FOR_SELECTION = 2000
_TARGETS_FOR_SELECTION = 300
_MOST_CLASSES = 128
_LOAN = 0.5
_LEAST_AFFINITY = 0.3


def broad_weights(
    source: np.ndarray,
    codes: np.ndarray,
    target: np.ndarray,
    namesakes: np.ndarray,
    seed: int,
    device: Any,
    memory_limit: int | str,
) -> np.ndarray:
    """Half on WaSS's choice, capped so that it is broad; half spread over the nearest classes."""
    classes = codes.max() + 1
    kept = min(classes, _MOST_CLASSES)
    rows = some_rows(codes, np.arange(classes), max(19, _ROWS_FOR_SELECTION // classes), seed)
    shots = np.random.default_rng(seed).permutation(len(target))[:_TARGETS_FOR_SELECTION]
    selection = select(
        normalise(source[rows]),
        codes[rows],
        normalise(target[shots]),
        max_weight=min(1, 4 / kept),
        memory_limit=memory_limit,
        device=device,
    )
    near = np.zeros(classes)
    near[ranking(selection.weights, selection.scores)[:kept]] = 1
    near[namesakes[namesakes >= 0]] = 1
    return (selection.weights + near / near.sum()) / 2


def fit_target_only(target: np.ndarray, codes: np.ndarray) -> ProbePredictor:
    return _predictor(fit_probe(normalise(target), codes))


def fit_auto(
    source: np.ndarray,
    source_codes: np.ndarray,
    weights: np.ndarray,
    target: np.ndarray,
    codes: np.ndarray,
    namesakes: np.ndarray,
    seed: int,
) -> LensPredictor | ProbePredictor:
    """`namesakes` gives each target class's source class of the same label, or -1."""
    shots = normalise(target)
    alone = fit_probe(shots, codes)
    lens = learn_lens(source, source_codes, weights, seed)
    features, posteriors = lens.view(shots)
    loans = _loans(lens, shots, codes, np.flatnonzero(weights)[:, None] == namesakes)
    helped = fit_probe(features, codes, posteriors @ loans)
    if _does_worse(helped, alone, codes):
        return _predictor(alone)
    return LensPredictor(*lens, loans, *_predictor(helped))


def _loans(lens: Lens, shots: np.ndarray, codes: np.ndarray, same_label: np.ndarray) -> np.ndarray:
    """How much each source class's posterior counts for each target class before any shot does.

    An equal label may be a coincidence, as with classes numbered from 0. So the class's shots must
    also resemble the namesake, more than other shots do and more than other source classes, and
    that must hold for at least half of the equal labels.
    """
    affinities = lens.affinities(shots)
    table = np.stack([affinities[codes == c].mean(axis=0) for c in range(codes.max() + 1)], axis=1)
    rank = (-table).argsort(axis=0).argsort(axis=0)
    resembles = (table >= _LEAST_AFFINITY) & (rank < len(table) / 12)
    confirmed = same_label & resembles & (table == table.max(axis=1, keepdims=True))
    return _LOAN * confirmed * (2 * confirmed.sum() >= same_label.sum())


def _does_worse(helped: Probe, alone: Probe, codes: np.ndarray) -> bool:
    """Whether leave-one-out loss rises by more than its standard error. One shot cannot tell."""
    if helped.held_out is None or alone.held_out is None:
        return False
    rise = losses(helped.held_out, codes, helped.sharpness)
    rise -= losses(alone.held_out, codes, alone.sharpness)
    return bool(rise.mean() > rise.std(ddof=1) / np.sqrt(len(rise)))


def _predictor(probe: Probe) -> ProbePredictor:
    return ProbePredictor(probe.weight, probe.bias, np.array(probe.sharpness))

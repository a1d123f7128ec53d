"""An adapted classifier beside the same one, unadapted."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin

from wass.app.models.shift import ShiftClassifier
from wass.base.checks import plain
from wass.shift.comparison import target_labels
from wass.shift.proportions import method_name

_LEARNT = 0.9  # a network that gets less of its own source right has had too few steps


class Adaptation(NamedTuple):
    changed: int
    accuracies: dict[str, float] | None


def compare_adaptation(
    model: ShiftClassifier, source: Any, labels: Any, target: Any, *, backbone: Any = None
) -> Adaptation:
    """What ``wass adapt`` does: fit ``model``, and set it against the same classifier, unadapted.

    That is the method ``"probe"`` for ``"auto"``, the nearest source row before transport for
    ``"otda"``, and the method ``"source"`` for the others. It starts from the same random draws.
    ``backbone`` goes to ``fit``.

    Returns:
        A named tuple of how many of the target's predictions ``changed``, and the ``accuracies``
        under the method's name and, for the unadapted classifier, under ``"source"``. Those are
        None unless the target is :class:`wass.Features` with labels. Images that are also in the
        source count in neither.
    """
    seed = model.random_state
    twin = clone(model.set_params(random_state=np.random.default_rng(plain(seed))))
    try:
        model.fit(source, labels, target, backbone=backbone)
    finally:
        model.set_params(random_state=seed)
    is_new = model.given_labels(target) < 0
    adapted = model.predict(target)[is_new]
    unadapted = _unadapted(model, twin, source, labels, target)[is_new]
    if not is_new.all():
        warnings.warn(
            f"{np.sum(~is_new)} of the target's {len(is_new)} are also in the source. They keep "
            "their labels, and are left out of the comparison",
            stacklevel=2,
        )
    accuracies = None
    if (answers := target_labels(target, model.classes_)) is not None and is_new.any():
        guesses = {method_name(model.method): adapted, "source": unadapted}
        accuracies = {name: float(np.mean(own == answers[is_new])) for name, own in guesses.items()}
    return Adaptation(int((adapted != unadapted).sum()), accuracies)


def _unadapted(
    model: ShiftClassifier, twin: ShiftClassifier, source: Any, labels: Any, target: Any
) -> np.ndarray:
    """The target's predicted classes. `twin` is the `model` as it was before it was fitted."""
    if model.method == "otda":
        nearest = pairwise_distances_argmin(model.transform(target), model.transform(source))
        return model.predict(source)[nearest]  # the source's rows keep their labels
    twin.set_params(method="source" if model.network_ else "probe")
    with warnings.catch_warnings(action="ignore"):  # the model's own fit has given them
        twin = model if twin.method == model.method else twin.fit(source, labels, target)
        learnt = twin.score(source, labels)
    if twin.network_ and learnt < _LEARNT:
        warnings.warn(
            f"even without adapting, the network gets only {learnt:.0%} of the source right. "
            "It may need more steps: raise --epochs and --warmup, or lower --batch-size",
            stacklevel=3,
        )
    return twin.predict(target)

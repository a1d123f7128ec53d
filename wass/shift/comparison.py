"""Methods side by side, judged by the target's labels if it has any. No method sees those."""

import warnings
from collections.abc import Iterable
from inspect import signature
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from wass.base.checks import check_names, own_labels, plain
from wass.selection.solve import select
from wass.shift.proportions import ShareFunction, encode_classes, estimate_proportions, method_name

if TYPE_CHECKING:
    from wass.shift.classifier import AdaptedClassifier

_LEARNT = 0.9  # a network that gets less of its own source right has had too few steps


class Proportions(NamedTuple):
    classes: np.ndarray
    proportions: dict[str, np.ndarray]
    intervals: np.ndarray | None
    errors: dict[str, float] | None


class Adaptation(NamedTuple):
    changed: int
    accuracies: dict[str, float] | None


def compare_proportions(
    source: Any,
    labels: Any,
    target: Any,
    methods: Iterable[str | ShareFunction] = ("auto",),
    *,
    random_state: int | None = 0,
    **options: Any,
) -> Proportions:
    """What ``wass proportions`` prints: :func:`estimate_proportions` by each of ``methods``.

    ``options`` go to :func:`wass.select`, for the method ``"wass"``, and are refused without it.

    Returns:
        A named tuple of the ``classes``, the ``proportions`` by method, the ``intervals`` of
        ``"auto"``, and the ``errors`` (total variation) by method and of equal shares. Those need
        a target that is :class:`wass.Features` with labels. What cannot be given is None.
    """
    methods = [methods] if isinstance(methods, str) or callable(methods) else list(methods)
    names = [method_name(method) for method in dict.fromkeys(methods)]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"methods must be one or more, with different names; got {names}")
    check_names(options, ["methods", *list(signature(select).parameters)[3:]], "argument")
    if options and "wass" not in methods:
        raise ValueError(f"{', '.join(options)} is for the method wass, which was not asked for")
    classes, _ = encode_classes(labels, len(source), "labels")
    problem = source, labels, target
    shares, intervals, errors = {}, None, None
    for method in methods:
        if method == "auto":
            found, intervals = estimate_proportions(
                *problem, "auto", random_state=random_state, return_intervals=True
            )
        elif method == "wass":
            found = select(*problem, **options).weights
        else:
            found = np.asarray(estimate_proportions(*problem, method, random_state=random_state))
        shares[method_name(method)] = found
    if (answers := _answers(target, classes)) is not None:
        truth = np.array([np.mean(answers == label) for label in classes])
        rivals = shares | {"equal shares": 1 / len(classes)}
        errors = {name: float(abs(guess - truth).sum() / 2) for name, guess in rivals.items()}
    return Proportions(classes, shares, intervals, errors)


def compare_adaptation(
    model: "AdaptedClassifier", source: Any, labels: Any, target: Any
) -> Adaptation:
    """What ``wass adapt`` does: fit ``model``, and set it against the same classifier, unadapted.

    That is the method ``"probe"`` for ``"auto"``, the nearest source row before transport for
    ``"otda"``, and the method ``"source"`` for the others. It starts from the same random draws.

    Returns:
        A named tuple of how many of the target's predictions ``changed``, and the ``accuracies``
        under the method's name and, for the unadapted classifier, under ``"source"``. Those are
        None unless the target is :class:`wass.Features` with labels.
    """
    seed = model.random_state
    twin = clone(model.set_params(random_state=np.random.default_rng(plain(seed))))
    try:
        adapted = model.fit(source, labels, target).predict(target)
    finally:
        model.set_params(random_state=seed)
    if model.method == "otda":
        nearest = KNeighborsClassifier(1).fit(model.transform(source), labels)
        unadapted = nearest.predict(model.transform(target))
    else:
        twin.set_params(method="source" if model.network_ else "probe")
        with warnings.catch_warnings(action="ignore"):  # the first fit has given them
            twin = model if twin.method == model.method else twin.fit(source, labels, target)
        unadapted = twin.predict(target)
        if twin.network_ and (learnt := twin.score(source, labels)) < _LEARNT:
            warnings.warn(
                f"even without adapting, the network gets only {learnt:.0%} of the source right. "
                "It may need more steps: raise --epochs and --warmup, or lower --batch-size",
                stacklevel=2,
            )
    accuracies = None
    if (answers := _answers(target, model.classes_)) is not None:
        guesses = {method_name(model.method): adapted, "source": unadapted}
        accuracies = {name: float(np.mean(guess == answers)) for name, guess in guesses.items()}
    return Adaptation(int((adapted != unadapted).sum()), accuracies)


def _answers(target: Any, classes: np.ndarray) -> np.ndarray | None:
    """The target's own labels, if all are the source's."""
    if own_labels(target) is None:
        return None
    answers = np.asarray(target.labels)
    if unknown := sorted(set(answers.tolist()) - set(classes)):
        warnings.warn(
            f"the target's labels are ignored, as the source has no {unknown[0]!r}. If that is "
            "another class, its rows are being given to the source's classes",
            stacklevel=3,
        )
        return None
    return answers

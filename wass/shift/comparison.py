"""Estimates side by side, judged by the target's labels if it has any. No method sees those."""

import warnings
from collections.abc import Iterable
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from wass.base.checks import check_names, own_labels
from wass.selection.solve import select
from wass.shift.proportions import ShareFunction, encode_classes, estimate_proportions, method_name


class Proportions(NamedTuple):
    classes: np.ndarray
    proportions: dict[str, np.ndarray]
    intervals: np.ndarray | None
    errors: dict[str, float] | None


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
    if (answers := target_labels(target, classes)) is not None:
        truth = np.array([np.mean(answers == label) for label in classes])
        rivals = shares | {"equal shares": 1 / len(classes)}
        errors = {name: float(abs(guess - truth).sum() / 2) for name, guess in rivals.items()}
    return Proportions(classes, shares, intervals, errors)


def target_labels(target: Any, classes: np.ndarray) -> np.ndarray | None:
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

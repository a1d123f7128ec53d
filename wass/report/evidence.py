"""Did the source help? The model against the target-only probe, on images that neither saw."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from tqdm import tqdm

from wass.embedding.features import Features
from wass.report.copies import find_copies

_NAMED_CLASSES = 10


class Evidence(NamedTuple):
    answer: str
    details: list[str]
    weights: list[tuple[str, float]]  # the model's own, heaviest first


def paired_interval(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """95% limits on a difference of accuracies on the same images (Agresti and Min 2005)."""
    wins, losses, count = (
        (first & ~second).sum() + 0.5,
        (second & ~first).sum() + 0.5,
        len(first) + 2,
    )
    centre = (wins - losses) / count
    half = 1.96 * np.sqrt(wins + losses - (wins - losses) ** 2 / count) / count
    return max(-1.0, centre - half), min(1.0, centre + half)


def weigh_evidence(
    model: Any, source: Features, target: Features, test: Features | None = None
) -> Evidence:
    """An image that either model trained on is not judged, and a repeated one is judged once."""
    labels = np.asarray(target.labels)
    probe = clone(model).set_params(recipe="target-only")
    weights = _own_weights(model)
    use = [_describe_use(model, weights)]
    numbers = find_copies(source, target, test)
    if model.recipe == "target-only":
        return Evidence("It was not used.", use, weights)
    distinct = np.sort(np.unique(numbers[-1], return_index=True)[1])
    unseen = ~np.isin(numbers[-1][distinct], np.concatenate(numbers[:-1]))
    if not unseen.any():
        advice = "Every image to judge on is a copy of one trained on. Pass others with --test."
        return Evidence("It cannot be measured.", [advice, *use], weights)
    if copies := len(numbers[-1]) - unseen.sum():
        use.insert(0, f"Copies are no evidence, so {copies} of the images were not counted.")
    if test is not None:
        answers = np.array([m.predict(test) for m in (model, probe.fit(target, labels))])
        right = (answers == np.asarray(test.labels))[:, distinct[unseen]]
        basis = f"On {unseen.sum()} test images"
    else:
        folds = min(5, *(int(np.sum(labels[distinct] == label)) for label in set(labels)))
        if folds < 2:
            advice = "A class has one image, so none can be held out. Pass more with --test."
            return Evidence("It cannot be measured.", [advice, *use], weights)
        shots = target.features[distinct], labels[distinct]
        right = _cross_validate((model, probe), source, *shots, folds)[:, unseen]
        basis = f"By {folds}-fold cross-validation on the {unseen.sum()} target images"
    low, high = paired_interval(*right)
    answer = "Yes." if low > 0 else "No, it did harm." if high < 0 else "These images cannot tell."
    ours, alone = 100 * right.mean(axis=1)
    details = [
        f"{basis}: {ours:.1f}% right, against {alone:.1f}% for the target alone.",
        f"The difference is {ours - alone:+.1f} points "
        f"(95% interval {100 * low:+.1f} to {100 * high:+.1f}).",
    ]
    return Evidence(answer, details + use, weights)


def _cross_validate(
    rivals: tuple[Any, Any], source: Features, rows: np.ndarray, labels: np.ndarray, folds: int
) -> np.ndarray:
    """Whether each rival gets each row right when it is held out."""
    right = np.empty((2, len(labels)), bool)
    splits = StratifiedKFold(folds, shuffle=True, random_state=0).split(labels, labels)
    for train, held in tqdm(splits, "Cross-validation", folds, leave=False, delay=1):
        for row, rival in zip(right, rivals, strict=True):
            fitted = clone(rival).fit(rows[train], labels[train], source, source.labels)
            row[held] = fitted.predict(rows[held]) == labels[held]
    return right


def _own_weights(model: Any) -> list[tuple[str, float]]:
    if not model.source_used_:
        return []
    order = np.argsort(-model.weights_.round(9), kind="stable")[: np.count_nonzero(model.weights_)]
    return [(str(model.source_classes_[i]), float(model.weights_[i])) for i in order]


def _describe_use(model: Any, weights: list[tuple[str, float]]) -> str:
    if weights:
        heaviest = ", ".join(f"{name} ({share:.1%})" for name, share in weights[:_NAMED_CLASSES])
        others = f" and {len(weights) - _NAMED_CLASSES} more" * (len(weights) > _NAMED_CLASSES)
        return f"The model draws most on {heaviest}{others}."
    if model.recipe == "auto":
        return "The source did worse on left-out images, so the model uses the target alone."
    return "The model uses the target alone."

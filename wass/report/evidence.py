"""Did the source help? The model against the target-only probe, on images that neither saw."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from tqdm import tqdm

from wass.embedding.features import Features


class Evidence(NamedTuple):
    answer: str
    details: list[str]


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
    labels = np.asarray(target.labels)
    probe = clone(model).set_params(recipe="target-only")
    use = [_describe_use(model)]
    if model.recipe == "target-only":
        return Evidence("It was not used.", use)
    if test is not None:
        truth = np.asarray(test.labels)
        if unknown := sorted(set(truth.tolist()) - set(labels.tolist())):
            raise ValueError(f"the test set has a class that the target lacks: {unknown[0]!r}")
        right = np.array([m.predict(test) == truth for m in (model, probe.fit(target, labels))])
        basis = f"On {len(test)} test images"
    else:
        folds = min(5, int(np.unique(labels, return_counts=True)[1].min()))
        if folds < 2:
            advice = "A class has one image, so none can be held out. Pass more with --test."
            return Evidence("It cannot be measured.", [advice, *use])
        right = np.empty((2, len(labels)), bool)
        splits = StratifiedKFold(folds, shuffle=True, random_state=0).split(labels, labels)
        for train, held in tqdm(splits, "Cross-validation", folds, leave=False, delay=1):
            for row, rival in zip(right, (model, probe), strict=True):
                fitted = clone(rival).fit(
                    target.features[train], labels[train], source, source.labels
                )
                row[held] = fitted.predict(target.features[held]) == labels[held]
        basis = f"By {folds}-fold cross-validation on the {len(labels)} target images"
    low, high = paired_interval(*right)
    answer = "Yes." if low > 0 else "No, it did harm." if high < 0 else "These images cannot tell."
    ours, alone = 100 * right.mean(axis=1)
    details = [
        f"{basis}: {ours:.1f}% right, against {alone:.1f}% for the target alone.",
        f"The difference is {ours - alone:+.1f} points "
        f"(95% interval {100 * low:+.1f} to {100 * high:+.1f}).",
    ]
    return Evidence(answer, details + use)


def _describe_use(model: Any) -> str:
    if model.source_used_:
        weights = model.weights_.round(9)
        heaviest = model.source_classes_[weights >= weights.max() / 2]
        others = f" and {len(heaviest) - 10} others" * (len(heaviest) > 10)
        return f"The model draws most on {', '.join(map(str, heaviest[:10]))}{others}."
    if model.recipe == "auto":
        return "The source did worse on left-out images, so the model uses the target alone."
    return "The model uses the target alone."

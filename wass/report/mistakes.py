"""Where a model goes wrong, on the images that judged it."""

from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix

from wass.report.evidence import Judged


def confusion(model: Any, judged: Judged) -> np.ndarray:
    """Counts, with a row for each true class and a column for each guess."""
    return confusion_matrix(judged.images.labels, judged.guesses[0], labels=model.classes_)


def by_class(model: Any, judged: Judged) -> list[dict[str, Any]]:
    """Each class that was judged, least accurate first, with its commonest wrong guess."""
    counts, labels = confusion(model, judged), model.classes_.tolist()
    wrong = counts - np.diag(counts.diagonal())
    entries = [
        {
            "label": label,
            "images": int(counts[row].sum()),
            "accuracy": float(counts[row, row] / counts[row].sum()),
            "taken_for": labels[wrong[row].argmax()] if wrong[row].any() else None,
        }
        for row, label in enumerate(labels)
        if counts[row].any()
    ]
    return sorted(entries, key=lambda entry: entry["accuracy"])


def worst_mistakes(model: Any, judged: Judged) -> np.ndarray:
    """The rows guessed wrongly, from that whose own class the model finds least likely."""
    truth = np.searchsorted(model.classes_, np.asarray(judged.images.labels))
    order = np.argsort(model.predict_proba(judged.images)[np.arange(len(truth)), truth])
    return order[~judged.right[0][order]]

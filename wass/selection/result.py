"""`wass.Selection`, and its table for a terminal or a notebook."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from wass.base.text import for_notebook, printable

_HEADER = ("weight", "score", "class")
_RUNNERS_UP = 5
_MOST_IN_A_NOTEBOOK = 30


@dataclass(frozen=True, eq=False)
class Selection:
    """Class weights, with the proof of how near to optimal they are.

    Attributes:
        classes: The sorted distinct source labels.
        weights: One weight for each class. They sum to 1; unchosen classes have exactly 0.
        scores: How far each class is from being chosen, in units of distance. At the optimum every
            chosen class has 0, so rank by weight first and by score after. A score is measured from
            the best class's or, with ``max_weight``, from the worst that ``lower_bound`` uses.
            Beyond 32,768 source rows, the scores of far classes are only as precise as float32.
        distance: The cost of ``plan``.
        lower_bound: No weights can do better than this.
        gap: ``(distance - lower_bound) / distance``, or 0 when the distance is 0.
        converged: Whether ``gap`` is within the tolerance that was asked for.
        plan: A feasible transport plan, as a sparse source-by-target array.
        potential: The target potentials that prove ``lower_bound``.
    """

    classes: np.ndarray
    weights: np.ndarray
    scores: np.ndarray = field(repr=False)
    distance: float
    lower_bound: float
    gap: float
    converged: bool
    plan: sparse.csr_array = field(repr=False)
    potential: np.ndarray = field(repr=False)

    def __str__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def ranking(weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Class positions from best to worst: by weight, and by score where weights tie."""
    return np.lexsort((scores, -weights))


def as_text(selection: Selection, beside_distance: str = "") -> str:
    rows = [_HEADER, *_rows(selection, ranking(selection.weights, selection.scores))]
    table = [f"{weight:>6}  {score:>8}  {label}" for weight, score, label in rows]
    return "\n".join([*table, "", *_totals(selection, beside_distance)])


def as_html(selection: Selection, *remarks: str) -> str:
    order = ranking(selection.weights, selection.scores)
    rows = _rows(selection, order[:_MOST_IN_A_NOTEBOOK])
    if (rest := selection.weights[order[_MOST_IN_A_NOTEBOOK:]]).any():
        rows.append((f"{rest.sum():.1%}", "", f"and {np.count_nonzero(rest)} more"))
    table = [(label, weight, score) for weight, score, label in [_HEADER, *rows]]
    return for_notebook([*_totals(selection), *remarks], table)


def _rows(selection: Selection, order: np.ndarray) -> list[tuple[str, str, str]]:
    shown = order[: np.count_nonzero(selection.weights) + _RUNNERS_UP]
    columns = selection.weights[shown], selection.scores[shown], selection.classes[shown]
    return [(f"{w:.1%}", f"{s:.3g}", printable(str(c))) for w, s, c in zip(*columns, strict=True)]


def _totals(selection: Selection, beside_distance: str = "") -> list[str]:
    return [
        f"Chosen: {np.count_nonzero(selection.weights)} of {len(selection.classes)} classes",
        f"Distance: {selection.distance:.6g}{beside_distance}",
        f"Gap: {selection.gap:.1e} (no weights can get below {selection.lower_bound:.6g})"
        + ("" if selection.converged else "; not converged"),
    ]

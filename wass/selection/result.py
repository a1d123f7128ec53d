"""`wass.Selection`, and its table for a terminal or a notebook."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from wass.base.display import for_notebook, for_terminal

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
        return "\n".join(as_lines(self))

    def _repr_html_(self) -> str:
        return as_html(self)


def ranking(weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Class positions from best to worst: by weight, and by score where weights tie."""
    return np.lexsort((scores, -weights))


def as_lines(selection: Selection, beside_distance: str = "") -> list[str]:
    return [*for_terminal(_table(selection)), "", *_totals(selection, beside_distance)]


def as_html(selection: Selection, *remarks: str) -> str:
    return for_notebook([*_totals(selection), *remarks], _table(selection, _MOST_IN_A_NOTEBOOK))


def _table(selection: Selection, most: int | None = None) -> Any:
    """The chosen classes and a few runners-up. Those past `most` share a row."""
    import pandas as pd

    weights, scores = selection.weights, selection.scores
    order = ranking(weights, scores)[: np.count_nonzero(weights) + _RUNNERS_UP]
    rows = [
        (str(selection.classes[c]), f"{weights[c]:.1%}", f"{scores[c]:.3g}") for c in order[:most]
    ]
    if (rest := weights[order[len(rows) :]]).any():
        rows.append((f"and {np.count_nonzero(rest)} more", f"{rest.sum():.1%}", ""))
    return pd.DataFrame(rows, columns=["class", "weight", "score"]).set_index("class")


def _totals(selection: Selection, beside_distance: str = "") -> list[str]:
    gap = f"a gap of {selection.gap:.1e}" + ("" if selection.converged else "; not converged")
    return [
        f"Chosen: {np.count_nonzero(selection.weights)} of {len(selection.classes)} classes",
        f"Distance to the target: {selection.distance:.6g}{beside_distance}",
        f"No other weights can get below {selection.lower_bound:.6g} ({gap})",
    ]

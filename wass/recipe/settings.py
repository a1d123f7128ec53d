"""The recipe's steps and numbers as one object. Each number's default is beside its step."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wass.base.checks import FUNCTION, NOT_NEGATIVE, POSITIVE_NUMBER, Constraint, plain, whole
from wass.recipe.head import fit_means
from wass.recipe.narrowing import SelectionNumbers, select_classes
from wass.recipe.rehearsal import RehearsalNumbers, rehearse


def _weights(wording: str, *shape: int | None) -> Constraint:
    """A table of this shape, in which None is any length."""

    def holds(value: Any) -> bool:
        table = np.array(value, object, ndmin=1)
        fits = table.size > 0 and table.shape == (shape[0] or len(table), *shape[1:])
        return fits and all(NOT_NEGATIVE.holds(plain(weight)) for weight in table.flat)

    return Constraint(f"{wording}, none negative", holds)


# A field that is not listed may be a function, an integer or a number, as its default is.
_USUAL = {int: whole(0), float: NOT_NEGATIVE}
_CONSTRAINTS = {
    "chosen_classes": whole(1),
    "shrinkage": POSITIVE_NUMBER,
    "last_shrinkage": POSITIVE_NUMBER,
    "layer_weights": _weights("a list of lists of three weights", None, 3),
    "spans": _weights("a list of weights", None),
    "cautious_layer_weights": _weights("two lists of three weights", 2, 3),
    "penalty": POSITIVE_NUMBER,
    "inverse_temperature": POSITIVE_NUMBER,
    "training_batch": whole(1),
    "training_rate": POSITIVE_NUMBER,
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings(RehearsalNumbers, SelectionNumbers):
    """All of :class:`wass.Recipe` that acts on arrays. That class describes each field.

    The defaults were chosen on the paper's splits and on the mixed archive's development tasks.
    """

    select: Callable[..., Any] = select_classes
    choose_mix: Callable[..., Any] = rehearse
    fit_head: Callable[..., Any] = fit_means
    shared_label_prior: float = 0.5
    drop_margin: float = 1.0
    pile_share: float = 0.75

    def __post_init__(self) -> None:
        for field in fields(self):
            value, usual = (
                plain(getattr(self, field.name)),
                _USUAL.get(type(field.default), FUNCTION),
            )
            _CONSTRAINTS.get(field.name, usual).check(f"the recipe's {field.name}", value)
            if isinstance(field.default, tuple):  # a grid gives lists
                value = _as_tuples(np.array(value, float, ndmin=1))
            object.__setattr__(self, field.name, value)

    def __repr__(self) -> str:
        changed = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in changed)})"


def _as_tuples(table: np.ndarray) -> Any:
    return tuple(map(_as_tuples, table)) if table.ndim else float(table)

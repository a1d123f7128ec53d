"""Label shift with an unlabelled target: its class proportions, and training that uses them."""

from typing import TYPE_CHECKING, Any

from wass.shift.proportions import estimate_proportions

if TYPE_CHECKING:
    from wass.shift.classifier import ShiftClassifier

__all__ = ["ShiftClassifier", "estimate_proportions"]


def __getattr__(name: str) -> Any:
    if name != "ShiftClassifier":
        raise AttributeError(f"module 'wass.shift' has no attribute {name!r}")
    from wass.shift.classifier import ShiftClassifier  # on first use, as it needs torch

    return ShiftClassifier

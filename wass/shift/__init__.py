"""Label shift with an unlabelled target: its class proportions, and training that uses them."""

from typing import TYPE_CHECKING, Any

from wass.shift.proportions import estimate_proportions

if TYPE_CHECKING:
    from wass.shift.classifier import ShiftClassifier, Target
    from wass.shift.methods import Method

__all__ = ["Method", "ShiftClassifier", "Target", "estimate_proportions"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'wass.shift' has no attribute {name!r}")
    from wass.shift import classifier  # on first use, as it needs torch

    return getattr(classifier, name)

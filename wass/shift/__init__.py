"""Label shift with an unlabelled target: its class proportions, and training that uses them."""

from importlib import import_module
from typing import Any

from wass.shift.comparison import compare_proportions
from wass.shift.proportions import estimate_proportions

# Imported on first use, as they need torch.
_HOMES = {
    "Method": "wass.shift.methods",
    "ShiftClassifier": "wass.app.models.shift",
    "Target": "wass.app.models.shift",
    "compare_adaptation": "wass.app.models.shift_comparison",
}
__all__ = [*_HOMES, "compare_proportions", "estimate_proportions"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

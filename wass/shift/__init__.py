"""Label shift with an unlabelled target: its class proportions, and training that uses them."""

from wass.base.lazy import on_first_use
from wass.shift.comparison import compare_proportions
from wass.shift.proportions import estimate_proportions

# Imported on first use, as they need torch.
_HOMES = {
    "shift.methods": ["Method"],
    "app.models.shift": ["ShiftClassifier", "Target"],
    "app.models.shift_comparison": ["compare_adaptation"],
}
__all__ = ["compare_proportions", "estimate_proportions"]
__all__ += [name for names in _HOMES.values() for name in names]
__getattr__ = on_first_use(__name__, _HOMES)

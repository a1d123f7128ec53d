"""Label shift with an unlabelled target: its class proportions, and training that uses them."""

from typing import TYPE_CHECKING

from wass.base.lazy import on_first_use
from wass.shift.auto import MOST_DOUBT as MOST_DOUBT
from wass.shift.comparison import compare_adaptation, compare_proportions
from wass.shift.proportions import estimate_proportions

if TYPE_CHECKING:
    from wass.shift.classifier import ShiftClassifier, Target
    from wass.shift.methods import Method

__all__ = [
    "Method",
    "ShiftClassifier",
    "Target",
    "compare_adaptation",
    "compare_proportions",
    "estimate_proportions",
]

# Imported on first use, as they need torch. What `__all__` lacks is for the book, and not public.
_HOMES = {
    "classifier": ("ShiftClassifier", "Target"),
    "methods": ("Method", "Batch", "Dann", "Reweighted", "SourceOnly", "Wasserstein"),
    "training": ("Network",),
}
__getattr__ = on_first_use(__name__, _HOMES)

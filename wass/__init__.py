"""Choose the source classes nearest to a target task in Wasserstein distance, and transfer."""

# ruff: noqa: F401
from typing import TYPE_CHECKING

from wass.base.lazy import on_first_use

if TYPE_CHECKING:
    from wass.app.embedding.embed import embed
    from wass.app.fitting import fit
    from wass.app.labelling.counts import count
    from wass.app.labelling.sorting import review, sort
    from wass.app.labelling.start import label
    from wass.app.labelling.suggestions import suggest
    from wass.app.models.classifier import WassClassifier
    from wass.app.models.recipe import Recipe
    from wass.app.models.storage import load
    from wass.app.reading import read
    from wass.app.report.comparison import compare
    from wass.app.report.evidence import assess
    from wass.app.report.matching import Matching
    from wass.base.features import Features
    from wass.base.task import Source
    from wass.selection.result import Selection
    from wass.selection.solve import select
    from wass.transfer.sampler import ClassSampler

__version__ = "0.1.0"

_HOMES = {
    "app.embedding.embed": ["embed"],
    "app.fitting": ["fit"],
    "base.features": ["Features"],
    "partial": [],
    "app.reading": ["read"],
    "app.report.comparison": ["compare"],
    "app.labelling.counts": ["count"],
    "app.report.evidence": ["assess"],
    "app.report.matching": ["Matching"],
    "app.labelling.sorting": ["review", "sort"],
    "app.labelling.start": ["label"],
    "app.labelling.suggestions": ["suggest"],
    "selection.result": ["Selection"],
    "selection.solve": ["select"],
    "shift": [],
    "app.models.storage": ["load"],
    "app.models.classifier": ["WassClassifier"],
    "app.models.recipe": ["Recipe"],
    "transfer.sampler": ["ClassSampler"],
    "base.task": ["Source"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return [*__all__, "partial", "shift", "__version__"]

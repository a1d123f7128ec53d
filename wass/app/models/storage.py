"""`wass.load`."""

from pathlib import Path
from typing import Any

from wass.base.features import features_from_archive
from wass.base.files import read_archive


def load(path: str | Path) -> Any:
    """Read what ``save`` wrote for ``Features`` or for a classifier. Nothing is ever unpickled."""
    header, arrays = read_archive(path)
    if header.get("kind") == "model":
        from wass.app.models.classifier import WassClassifier

        read: Any = WassClassifier._from_archive
    elif header.get("kind") == "shift model":
        from wass.shift import ShiftClassifier

        read = ShiftClassifier._from_archive
    else:
        return features_from_archive(path, header, arrays)
    try:
        return read(header, arrays)
    except KeyError as error:
        raise ValueError(f"{path} is not a whole model: it lacks {error}") from error
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a whole model: {error}") from error

"""`wass.load`."""

from pathlib import Path
from typing import Any

from wass.data.archive import read_archive


def load(path: str | Path) -> Any:
    """Read what ``Features.save`` or ``WassClassifier.save`` wrote. Nothing is ever unpickled."""
    header, arrays = read_archive(path)
    if header.get("kind") == "model":
        from wass.model_files import model_from_archive
        from wass.transfer.classifier import WassClassifier

        try:
            return model_from_archive(WassClassifier, header, arrays)
        except (KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a whole model ({error!r})") from error
    from wass.embedding.features import features_from_archive

    return features_from_archive(path, header, arrays)

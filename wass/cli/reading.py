"""From the commands' paths to features that belong together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wass.data.folders import IMAGE_SUFFIXES, read_folder
from wass.data.tables import TableOptions
from wass.embedding.features import Features, embed_listing, read_features
from wass.embedding.spec import DEFAULT_MODEL, BackboneSpec
from wass.inputs import check_widths


@dataclass
class Reader:
    """Images are embedded with the backbone of the stored features or model, if there is one."""

    flags: Mapping[str, Any]
    spec: BackboneSpec | None = None
    state: Mapping[str, np.ndarray] | None = field(default=None, repr=False)

    def read(self, paths: Sequence[Path], labelled: Sequence[bool]) -> list[Features]:
        """Every input is checked before any image is embedded."""
        opened = [self._open(*pair) for pair in zip(paths, labelled, strict=True)]
        stored = [item for item in opened if isinstance(item, Features)]
        self.spec = self.spec or next((item.backbone for item in stored if item.backbone), None)
        if stored and len(stored) < len(opened) and not (self.spec or self.flags.get("model")):
            raise ValueError(
                "the feature table does not say which backbone made it; to embed the images "
                "alike, name it with --model"
            )
        skip_bad = self.flags["skip_bad"]
        first, *others = (
            item if isinstance(item, Features) else embed_listing(item, self._backbone, skip_bad)
            for item in opened
        )
        for path, other in zip(paths[1:], others, strict=True):
            if path != paths[0]:
                check_widths(**{str(paths[0]): first.features, str(path): other.features})
        return [
            first,
            *(aligned(o, first.columns, p) for o, p in zip(others, paths[1:], strict=True)),
        ]

    def _open(self, path: Path, labelled: bool) -> Any:
        if not are_images(path):
            given = [field.name for field in fields(TableOptions) if field.name in self.flags]
            options = TableOptions(**{name: self.flags[name] for name in given})
            table = read_features(path, options)
            if table.labels is not None:
                # As text, so that 3 in one file and "3" in another are the same class.
                return replace(table, labels=table.labels.astype(str))
            if labelled:
                raise ValueError(
                    f"{path} has no column {options.label_column!r}; name the column of labels "
                    "with --label-column"
                )
            return table
        images, labels = read_folder(path)
        if labelled and labels is None:
            raise ValueError(f"{path} needs labels: put every image in a subfolder for its class")
        return images, labels

    @cached_property
    def _backbone(self) -> Any:
        from wass.embedding.backbone import Backbone

        model, size, weights = (self.flags.get(name) for name in ("model", "size", "weights"))
        if self.spec is not None and not (model or size or weights):
            return Backbone.restore(self.spec, self.state, self.flags["device"])
        return Backbone.pretrained(model or DEFAULT_MODEL, size, self.flags["device"], weights)


def aligned(table: Features, columns: Sequence[str] | None, path: Path) -> Features:
    """Columns are matched by name, or by position if no name is shared."""
    if not columns or not table.columns or set(columns).isdisjoint(table.columns):
        return table
    if odd := sorted(set(columns) ^ set(table.columns)):
        raise ValueError(
            f"{path} does not have the expected feature columns: {odd[0]!r} is on one side only; "
            "choose them with --columns"
        )
    position = {name: index for index, name in enumerate(table.columns)}
    order = [position[name] for name in columns]
    return replace(table, features=table.features[:, order], columns=tuple(columns))


def are_images(path: Path) -> bool:
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}")
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES

"""`wass.Features`, and its file."""

import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wass.base.backbone_spec import BackboneSpec
from wass.base.checks import as_finite_matrix, check_widths, encode_labels, shared_space
from wass.base.files import write_archive
from wass.base.labels import count_classes, in_collection
from wass.base.outputs import check_replaceable
from wass.base.paths import cache_dir

_RENUMBERED = (
    "An ImageFolder numbers the class folders that it finds, so equal numbers may not mean equal "
    "classes; pass wass.embed the folders themselves, and the labels are their names"
)


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """Embedded images. Pass the whole object to ``fit``, and the model remembers the backbone.

    Attributes:
        features: One row for each image.
        labels: Each image's class folder, or None if the images were in no class folders.
        paths: Each image's absolute path, or None if the images were no files.
        backbone: The network, weights and preprocessing that made the features.
        skipped: The unreadable files that ``skip_bad`` left out.
        layers: The backbone's early layers, if they were asked for: an array for each.
        hashes: A short hash of each image's content, which a renamed or copied file keeps. None
            for a table of features.
    """

    features: np.ndarray
    labels: np.ndarray | None = None
    paths: np.ndarray | None = None
    backbone: BackboneSpec | None = None
    skipped: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = None
    layers: tuple[np.ndarray, ...] = ()
    class_folders: tuple[str, ...] = ()  # what an ImageFolder's labels 0, 1, ... stand for
    chosen: bool = False  # picked for labelling, and so no random sample
    hashes: np.ndarray | None = None

    def __repr__(self) -> str:
        noun = "images" if self.backbone else "rows"
        width = " x ".join(f"{size:,}" for size in self.shape[1:])
        text = f"{len(self):,} {noun}, {count_classes(self.labels)}, {width} features"
        if self.layers:
            text += f" and {len(self.layers)} early layers"
        if self.backbone:
            text += f" from {self.backbone}"
        if self.skipped:
            text += f"; {len(self.skipped):,} skipped"
        return f"<Features: {text}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.features, dtype) if copy else np.asarray(self.features, dtype)

    def __len__(self) -> int:
        return len(self.features)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.features)

    def __getitem__(self, rows: Any) -> "Features":
        """Some of the images, by slice, mask or row numbers."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])

        def some(array: Any) -> Any:
            return None if array is None else np.asarray(array)[chosen]

        return replace(
            self,
            features=some(self.features),
            labels=some(self.labels),
            paths=some(self.paths),
            layers=tuple(map(some, self.layers)),
            hashes=some(self.hashes),
        )

    @staticmethod
    def join(parts: "Sequence[Features] | Mapping[str, Features]") -> "Features":
        """The rows of all the parts, in order, with the paths, layers and hashes that all have.

        In a list, equal labels are one class. In a dictionary, each key goes before its part's
        labels, as in ``"caltech/accordion"``, so that the classes stay apart.
        """
        named = parts if isinstance(parts, Mapping) else dict(enumerate(parts))
        if not named:
            raise ValueError("there are no features to join")
        sets = {f"part {name!r}": part for name, part in named.items()}
        backbone, columns = shared_space(**sets)
        check_widths(**{name: part.features for name, part in sets.items()})
        (first, head), *others = sets.items()
        for name, part in others:
            if (head.labels is None) != (part.labels is None):
                raise ValueError(f"of {first} and {name}, only one has labels")
            if not isinstance(parts, Mapping) and _numbered_otherwise(head, part):
                warnings.warn(
                    f"{first} and {name} have different classes. {_RENUMBERED}", stacklevel=2
                )
        labels = [part.labels for part in sets.values()]
        if isinstance(parts, Mapping) and head.labels is not None:
            labels = list(map(in_collection, parts, labels))
        layers = zip(*(part.layers for part in sets.values()), strict=False)
        return Features(
            _stacked([part.features for part in sets.values()]),
            _stacked(labels),
            _stacked([part.paths for part in sets.values()]),
            backbone,
            sum((part.skipped for part in sets.values()), ()),
            tuple(columns) if columns else None,
            tuple(map(np.concatenate, layers)),
            chosen=any(part.chosen for part in sets.values()),
            hashes=_stacked([part.hashes for part in sets.values()]),
        )

    def save(self, path: str | Path) -> None:
        """Write an NPZ file that :func:`wass.load` and the commands read."""
        check_replaceable(path, "features")
        header = {
            "backbone": asdict(self.backbone) if self.backbone else None,
            "skipped": self.skipped,
            "columns": self.columns,
            "class_folders": self.class_folders,
            "chosen": self.chosen,
        }
        arrays = {name: getattr(self, name) for name in ("features", "labels", "paths", "hashes")}
        arrays |= {f"early_layer{number}": layer for number, layer in enumerate(self.layers)}
        write_archive(path, "features", header, arrays)


def _numbered_otherwise(one: Features, other: Features) -> bool:
    return any(a != b for a, b in zip(one.class_folders, other.class_folders, strict=False))


def warn_if_renumbered(images: Any, classes: np.ndarray) -> None:
    """A model knows more class numbers than an ImageFolder that lacks one of its classes."""
    count = len(images.class_folders) if isinstance(images, Features) else 0
    if count and classes.dtype.kind in "iuf" and classes.max() >= count:
        warnings.warn(
            f"the ImageFolder has {count} of the model's {len(classes)} classes. {_RENUMBERED}",
            stacklevel=4,
        )


def _stacked(arrays: list[Any]) -> Any:
    if any(array is None for array in arrays):
        return None
    if not any(isinstance(array, np.memmap) for array in arrays):
        return np.concatenate(arrays)
    # Mapped files may not fit in memory, so they are joined in a scratch file.
    cache_dir().mkdir(parents=True, exist_ok=True)
    kind = np.result_type(*arrays)
    with tempfile.TemporaryFile(dir=cache_dir()) as scratch:
        for array in arrays:
            for start in range(0, len(array), 4096):
                scratch.write(array[start : start + 4096].astype(kind).tobytes())
        scratch.flush()
        return np.memmap(scratch, kind, "r").reshape(-1, *arrays[0].shape[1:])


def features_from_archive(
    path: str | Path,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    label_column: str = "label",
) -> Features:
    if header.get("kind", "features") != "features":
        raise ValueError(f"{path} holds a {header['kind']}, not features")
    by_name = {name.casefold(): array for name, array in arrays.items()}

    def first(*names: str) -> Any:
        return next((by_name[name] for name in names if name in by_name), None)

    if (matrix := first("features", "x")) is None:
        raise ValueError(f"{path} needs an array named 'features'; it has {', '.join(arrays)}")
    features = as_finite_matrix(matrix, str(path))
    labels, paths = first(label_column.casefold(), "labels", "y"), first("paths")
    if labels is not None:
        classes, codes = encode_labels(labels, len(features), f"'labels' in {path}")
        labels = (np.char.decode(classes, "utf-8") if classes.dtype.kind == "S" else classes)[codes]
    hashes = first("hashes") if header else None  # another program's may be of any kind
    for name, array in ("paths", paths), ("hashes", hashes):
        if array is not None and array.shape != (len(features),):
            raise ValueError(
                f"{name!r} in {path} must name one file for each of {len(features)} rows"
            )
    return Features(
        features,
        labels,
        paths,
        backbone=BackboneSpec(**header["backbone"]) if header.get("backbone") else None,
        skipped=tuple(header.get("skipped", ())),
        columns=tuple(header["columns"]) if header.get("columns") else None,
        layers=tuple(array for name, array in arrays.items() if name.startswith("early_layer")),
        class_folders=tuple(header.get("class_folders", ())),
        chosen=bool(header.get("chosen")),
        hashes=hashes,
    )

"""`wass.embed`, its result, and reading features from files."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from wass.data.archive import read_archive, write_archive
from wass.data.folders import read_folder
from wass.data.tables import TableOptions, read_parquet, read_text_table, table_suffix
from wass.embedding.spec import DEFAULT_MODEL, BackboneSpec
from wass.inputs import as_finite_matrix, encode_labels

_TABLE_READERS = {
    ".csv": read_text_table,
    ".tsv": read_text_table,
    ".txt": read_text_table,
    ".parquet": read_parquet,
}


@dataclass(frozen=True, eq=False)
class Features:
    """Embedded images. Pass the whole object to ``fit``, and the model remembers the backbone.

    Attributes:
        features: One row for each image.
        labels: Each image's class folder, or None if the images were in no class folders.
        paths: Each image's absolute path.
        backbone: The network, weights and preprocessing that made the features.
        skipped: The unreadable files that ``skip_bad`` left out.
        layers: The backbone's early layers, if they were asked for: an array for each.
    """

    features: np.ndarray = field(repr=False)
    labels: np.ndarray | None = field(default=None, repr=False)
    paths: np.ndarray | None = field(default=None, repr=False)
    backbone: BackboneSpec | None = None
    skipped: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = field(default=None, repr=False)
    layers: tuple[np.ndarray, ...] = field(default=(), repr=False)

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
        labels, paths = (
            a if a is None else np.asarray(a)[chosen] for a in (self.labels, self.paths)
        )
        features, *layers = (np.asarray(a)[chosen] for a in (self.features, *self.layers))
        return replace(self, features=features, labels=labels, paths=paths, layers=tuple(layers))

    def save(self, path: str | Path) -> None:
        """Write an NPZ file that :func:`wass.load` and the commands read."""
        backbone = self.backbone and asdict(self.backbone)
        header = {"backbone": backbone, "skipped": self.skipped, "columns": self.columns}
        arrays = {"features": self.features, "labels": self.labels, "paths": self.paths}
        arrays |= {f"early_layer{number}": layer for number, layer in enumerate(self.layers)}
        write_archive(path, "features", header, arrays)


def embed(
    folder: str | Path,
    *,
    model: str = DEFAULT_MODEL,
    size: int | None = None,
    weights: str | Path | None = None,
    device: Any = None,
    skip_bad: bool = False,
    layers: bool = False,
) -> Features:
    """Embed a folder of images with a frozen, pretrained backbone.

    Features are cached by image content, weights and preprocessing, so a second call, or one
    after an interruption, computes only what is new.

    Args:
        folder: One subfolder for each class, or loose images with no labels.
        model: A timm model name.
        size: The input's side in pixels. By default, the size that the model was trained at.
        weights: A local file of weights for ``model``, in place of the model hub's.
        device: A torch device. By default, CUDA if there is a GPU.
        skip_bad: Leave out unreadable images and list them, where they would raise an error.
        layers: Keep two early layers too, from the same pass. :class:`wass.WassClassifier` gains
            much from them, on images that are unlike the backbone's own training photographs.
    """
    listing = read_folder(folder)
    from wass.embedding.backbone import Backbone

    backbone = Backbone.pretrained(model, size, device, weights)
    return embed_listing(listing, backbone, skip_bad, layers)


def embed_listing(
    listing: tuple[Sequence[Path], Any], backbone: Any, skip_bad: bool, layers: bool = False
) -> Features:
    from wass.embedding.extract import extract

    paths, labels = listing
    if layers and not backbone.layers:
        warnings.warn(f"{backbone.spec.model} gives its last layer alone", stacklevel=3)
    features, bad, early = extract(paths, backbone, skip_bad, layers=layers)
    names = np.array([str(path.absolute()) for path in paths])
    skipped = tuple(names[bad].tolist())
    for name in skipped:
        warnings.warn(f"skipped the unreadable image {name}", stacklevel=3)
    kept = None if labels is None else np.delete(labels, bad)
    return Features(features, kept, np.delete(names, bad), backbone.spec, skipped, layers=early)


def read_features(path: Path, options: TableOptions) -> Features:
    """A feature table, or features saved by wass under any name."""
    if reader := _TABLE_READERS.get(table_suffix(path)):
        table = reader(path, options)
        return Features(table.features, table.labels, table.paths, columns=tuple(table.columns))
    if path.suffix.lower() in (".xls", ".xlsx", ".npy", ".gz", ".json"):
        raise ValueError(f"cannot read {path}; save the table as CSV, TSV, Parquet or NPZ")
    return features_from_archive(path, *read_archive(path), options.label_column)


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
    if paths is not None and paths.shape != (len(features),):
        raise ValueError(f"'paths' in {path} must name one file for each of {len(features)} rows")
    backbone = BackboneSpec(**header["backbone"]) if header.get("backbone") else None
    columns = tuple(header["columns"]) if header.get("columns") else None
    layers = tuple(array for name, array in arrays.items() if name.startswith("early_layer"))
    skipped = tuple(header.get("skipped", ()))
    return Features(features, labels, paths, backbone, skipped, columns, layers)

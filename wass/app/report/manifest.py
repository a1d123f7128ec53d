"""The list of source files to train on, drawn by class weight."""

import os
import warnings
from pathlib import Path

import numpy as np

from wass.base.class_weights import draw
from wass.selection.solve import Selection


def draw_manifest(
    labels: np.ndarray,
    paths: np.ndarray | None,
    selection: Selection,
    size: int,
    seed: int,
    distinct: bool,
    relative_to: str | Path | None,
) -> dict[str, np.ndarray]:
    """Columns that name source files, or a table's row numbers."""
    weights, rng = selection.weights, np.random.default_rng(seed)
    codes = np.searchsorted(selection.classes, labels)
    if distinct:
        rows = _draw_distinct(codes, weights, paths, size, rng)
    else:
        rows = draw(codes, weights, size, rng)
    codes = codes[rows]
    columns = {"row": rows} if paths is None else {"path": paths[rows]}
    if relative_to is not None and paths is not None:
        columns["path"] = np.array([_relative(Path(p), Path(relative_to)) for p in paths[rows]])
    shares = weights[codes] / np.bincount(codes)[codes]
    return columns | {"label": selection.classes[codes], "sample_weight": shares / shares.sum()}


def _draw_distinct(
    codes: np.ndarray,
    weights: np.ndarray,
    paths: np.ndarray | None,
    size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """In proportion to the weights, until a class runs out; the others then take its places."""
    rows = np.flatnonzero(weights[codes])
    if paths is not None:
        rows = rows[np.unique(paths[rows], return_index=True)[1]]
    if len(rows) < size:
        warnings.warn(
            f"the chosen classes hold {len(rows)} distinct images, so the manifest has that many "
            f"rows, not {size}; --max-weight chooses more classes",
            stacklevel=4,
        )
    rows = rng.permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    place_in_class = np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows])
    turns = (place_in_class + 0.5) / weights[codes[rows]]
    return rng.permutation(rows[np.argsort(turns, kind="stable")[:size]])


def _relative(path: Path, folder: Path) -> str:
    if not path.is_absolute():  # a table's own paths, whose starting point is unknown
        return str(path)
    # Out of a linked folder, ".." leads to the parent of the real one.
    is_below = path.is_relative_to(folder.absolute()) and ".." not in path.parts
    return Path(os.path.relpath(path, folder if is_below else folder.resolve())).as_posix()

"""The file format of stored features and models: NumPy's NPZ with a JSON header, and no pickle."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from wass.base.paths import replacing

Arrays = Mapping[str, np.ndarray]

HEADER = "wass"
NEWEST_VERSIONS = {"features": 2, "model": 5, "shift model": 4, "corpus": 1}
POSITIVE = float(np.finfo(float).tiny)  # as the `least` of `checked_array`
_DIRECTORY_ENTRY = b"PK\x01\x02"


def write_archive(
    path: str | Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Write atomically, in the newest version unless the header names another.

    A dictionary of arrays is stored as `group.name`, and None is left out.
    """
    stored: dict[str, Any] = dict(_flattened(arrays))
    for name, array in stored.items():
        if array.dtype == object:
            raise ValueError(f"cannot save {name}: they must be all strings or all numbers")
    stored[HEADER] = json.dumps({"kind": kind, "version": NEWEST_VERSIONS[kind], **header})
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **stored)


def _flattened(arrays: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in arrays.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{name}.")
        elif value is not None:
            yield prefix + name, np.asarray(value)


def read_archive(path: str | Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header, which is empty for another program's NPZ file, and the arrays."""
    with Path(path).open("rb") as file:
        _check_intact(file, path)
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                arrays = {name: archive[name] for name in archive.files}
        except ValueError as error:
            raise ValueError(
                f"{path} holds pickled or damaged arrays, which are never loaded; save plain "
                "arrays, with labels as np.array(labels, dtype=str)"
            ) from error
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise ValueError(f"{path} holds more than arrays; pickles are never loaded")
    try:
        header = json.loads(str(arrays.pop(HEADER, "{}")))
        is_newer = header and header["version"] > NEWEST_VERSIONS.get(header["kind"], 0)
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{path} has a damaged header ({error!r})") from error
    if is_newer:
        raise ValueError(
            f"{path} has version {header['version']} of the {header['kind']} format; "
            "upgrade wass to read it"
        )
    return header, arrays


def archive_kind(path: Path) -> str | None:
    """What the header of this file, which may be anything, says that it holds."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return json.loads(str(archive[HEADER]))["kind"]
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
        return None


def array_group(arrays: Arrays, group: str) -> dict[str, np.ndarray]:
    prefix = f"{group}."
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def checked_array(
    arrays: Arrays, group: str, name: str, *shape: int | None, least: float = -np.inf
) -> Any:
    """Finite numbers of this shape, in which None is any length but 0.

    A single number comes as Python's, which leaves the precision of other arrays as it is.
    """
    name = f"{group}.{name}" if group else name
    array = arrays[name]
    lengths = zip(array.shape, shape, strict=False)
    wanted = tuple(max(found, 1) if length is None else length for found, length in lengths)
    if array.ndim != len(shape) or array.shape != wanted:
        raise ValueError(f"{name} has the shape {array.shape}, which does not fit the rest")
    if array.dtype.kind not in "iuf" or not (np.isfinite(array) & (array >= least)).all():
        raise ValueError(f"{name} holds NaN, infinity or another impossible value")
    return array if shape else float(array)


def hash_arrays(arrays: Arrays) -> str:
    hasher = hashlib.sha256()
    for name in sorted(arrays):
        hasher.update(name.encode() + arrays[name].tobytes())
    return hasher.hexdigest()


def _check_intact(file: BinaryIO, path: str | Path) -> None:
    """NumPy reads only as much as an array's header says, and so may never reach the checksum."""
    try:
        with zipfile.ZipFile(file) as archive:
            if (name := archive.testzip()) is not None:
                raise zipfile.BadZipFile(f"{name} fails its checksum")
            # A wrong length in the directory makes one entry swallow those after it.
            if any(_DIRECTORY_ENTRY in entry.extra + entry.comment for entry in archive.infolist()):
                raise zipfile.BadZipFile("its directory hides an entry")
    except MemoryError:
        raise
    except Exception as error:  # zipfile has another exception for each field that can be wrong
        raise ValueError(
            f"{path} is damaged or is no NPZ archive ({error}); pickles are never loaded"
        ) from error

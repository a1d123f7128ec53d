"""Office-Caltech's published SURF and DeCAF6 features, from their MATLAB files."""

import warnings
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from notebooks.lab.data.domains import join_domains
from wass.base.paths import data_dir
from wass.data import Corpus
from wass.data.datasets import MissingDataError

CLASSES = (
    "backpack", "bike", "calculator", "headphones", "keyboard",
    "laptop", "monitor", "mouse", "mug", "projector",
)  # fmt: skip
_ADDRESS = "https://github.com/jindongwang/transferlearning/tree/master/data"


def surf(per_class: int | None, download: bool) -> Corpus:
    return _read("office-caltech-surf", ["{}_SURF_L10.mat"], "Caltech10", "fts", per_class)


def decaf(per_class: int | None, download: bool) -> Corpus:
    """Public copies may have only some of the domains, under shorter names."""
    patterns = ["{}_decaf.mat", "{}.mat"]
    return _read("office-caltech-decaf", patterns, "caltech", "feas", per_class, fewest=1)


def _read(
    name: str, patterns: list[str], caltech: str, key: str, per_class: int | None, fewest: int = 4
) -> Corpus:
    if per_class is not None:
        raise ValueError(f"{name} is always used whole; leave out per_class")
    domains, missing = {}, []
    for domain in ("caltech10", "amazon", "webcam", "dslr"):
        stem = caltech if domain == "caltech10" else domain
        paths = [data_dir() / name / pattern.format(stem) for pattern in patterns]
        if path := next(filter(Path.exists, paths), None):
            domains[domain] = _read_domain(path, key)
        else:
            missing.append(paths[0])
    if len(domains) < fewest:
        raise MissingDataError(f"{name} is missing: get {missing[0]} and its like from {_ADDRESS}")
    if missing:
        found = ", ".join(domains)
        warnings.warn(f"{name} has only {found}; class numbers count those alone", stacklevel=2)
    return join_domains(domains, CLASSES)


def _read_domain(path: Path, key: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        content = loadmat(path)
    except (MatReadError, OSError, ValueError, IndexError) as error:
        raise ValueError(f"{path} is not a whole MATLAB file: {error}") from error
    if key not in content or "labels" not in content:
        raise ValueError(f"{path} must hold the arrays {key!r} and 'labels'")
    return content[key].astype(np.float32), content["labels"].ravel().astype(int) - 1

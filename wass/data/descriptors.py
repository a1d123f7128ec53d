"""Office-Caltech's published SURF and DeCAF6 features, from their MATLAB files."""

import numpy as np
from scipy.io import loadmat

from wass.data.datasets import MissingDataError
from wass.data.splits import Corpus, join_domains
from wass.paths import data_dir

CLASSES = (
    "backpack", "bike", "calculator", "headphones", "keyboard",
    "laptop", "monitor", "mouse", "mug", "projector",
)  # fmt: skip
_ADDRESS = "https://github.com/jindongwang/transferlearning/tree/master/data"


def surf(per_class: int | None, download: bool) -> Corpus:
    return _read("office-caltech-surf", "{}_SURF_L10.mat", "Caltech10", "fts", per_class)


def decaf(per_class: int | None, download: bool) -> Corpus:
    return _read("office-caltech-decaf", "{}_decaf.mat", "caltech", "feas", per_class)


def _read(name: str, pattern: str, caltech: str, key: str, per_class: int | None) -> Corpus:
    if per_class is not None:
        raise ValueError(f"{name} is always used whole; leave out per_class")
    domains = {}
    for domain in ("caltech10", "amazon", "webcam", "dslr"):
        path = data_dir() / name / pattern.format(caltech if domain == "caltech10" else domain)
        if not path.exists():
            raise MissingDataError(f"{name} is missing: get {path} and its like from {_ADDRESS}")
        content = loadmat(path)
        if key not in content or "labels" not in content:
            raise ValueError(f"{path} must hold the arrays {key!r} and 'labels'")
        domains[domain] = content[key].astype(np.float32), content["labels"].ravel().astype(int) - 1
    return join_domains(domains, CLASSES)

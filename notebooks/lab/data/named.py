"""What `wass run` calls when a grid names one of the book's data sets."""

from notebooks.lab.data.descriptors import decaf, surf
from notebooks.lab.data.digits import digit_domains, mnist_pixels
from notebooks.lab.data.folders import load_domains
from notebooks.lab.data.mixed import load_mixed
from wass.data import Corpus
from wass.data.datasets import ImageSet

UNEMBEDDED = {
    "digits": digit_domains,
    "mnist": mnist_pixels,
    "office-caltech-surf": surf,
    "office-caltech-decaf": decaf,
}


def load(name: str, per_class: int | None, download: bool) -> Corpus | ImageSet:
    """A corpus is used as it is. Images are subsampled and embedded by the caller."""
    if name in UNEMBEDDED:
        return UNEMBEDDED[name](per_class, download)
    return load_mixed(download) if name == "mixed" else load_domains(name)

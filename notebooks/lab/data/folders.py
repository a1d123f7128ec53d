"""The paper's data sets of several domains, from the folders that their authors publish."""

import numpy as np

from wass.app.io.images import Picture
from wass.base.paths import data_dir
from wass.data.datasets import ImageSet, MissingDataError, labelled_images

# For each data set: where to get it, and its domains' folders in the order that numbers them.
DOMAINS = {
    "pacs": (
        "https://sketchx.eecs.qmul.ac.uk/downloads/",
        ("art_painting", "cartoon", "photo", "sketch"),
    ),
    "office31": (
        "https://faculty.cc.gatech.edu/~judy/domainadapt/",
        ("amazon/images", "dslr/images", "webcam/images"),
    ),
    "office-home": (
        "https://www.hemanthdv.org/officeHomeDataset.html",
        ("Art", "Clipart", "Product", "Real World"),
    ),
    "office-caltech": (
        "https://github.com/ZhangJUJU/OfficeCaltechDomainAdaptation",
        ("caltech10", "amazon", "webcam", "dslr"),
    ),
    "visda": ("https://ai.bu.edu/visda-2017/", ("train", "validation", "test")),
}


def load_domains(name: str) -> ImageSet:
    address, folders = DOMAINS[name]
    root = data_dir() / name
    if missing := [folder for folder in folders if not (root / folder).is_dir()]:
        raise MissingDataError(
            f"{name} is missing: get it from {address} and unpack it so that "
            f"{root / missing[0]}/ holds its images, and likewise {', '.join(folders)}"
        )
    pictures: list[Picture] = []
    names: list[str] = []
    domains: list[str] = []
    for folder in folders:
        if name == "visda" and folder == "test":  # its class numbers were released as a list
            paths, numbers = labelled_images(root / folder / "image_list.txt")
            classes = sorted(set(names), key=str.casefold)
            labels = [classes[int(number)] for number in numbers]
        else:
            paths, labels = labelled_images(root / folder)
        pictures += paths
        names += labels
        domains += [folder.removesuffix("/images")] * len(paths)
    classes = sorted(set(names), key=str.casefold)
    index = {label: number for number, label in enumerate(classes)}
    return ImageSet(pictures, np.array([index[n] for n in names]), classes, np.array(domains))

"""Whole collections as people have them: a pile at its natural shares, and some new images.

Each function is a grid's data set. It returns pictures, and labels such as `pile/class` and
`new/class`. Images are taken in the order of their content's hash, which is as good as random.
"""

from functools import partial

import numpy as np

from notebooks.lab.data.folders import load_domains
from wass.app.io.folders import list_images
from wass.app.io.images import digest
from wass.base.paths import data_dir
from wass.data.datasets import load_dataset

PILE, NEW = 2500, 500  # images


def shuffled(pictures, labels):
    """Pairs of a picture and its label. Copies count once."""
    distinct = {digest(pair[0]): pair for pair in zip(pictures, labels, strict=True)}
    return [distinct[key] for key in sorted(distinct)]


def sides(pile, new):
    pairs = [(picture, f"pile/{label}") for picture, label in pile]
    pairs += [(picture, f"new/{label}") for picture, label in new]
    return [picture for picture, _ in pairs], [label for _, label in pairs]


def cut(pairs):
    return sides(pairs[:PILE], pairs[PILE : PILE + NEW])


def in_folders(name):
    paths = list_images(data_dir() / name)
    return shuffled(paths, [path.parent.name for path in paths])


def named(name):
    images = (load_domains if name in ("pacs", "office31") else load_dataset)(name)
    return shuffled(images.pictures, [images.classes[code] for code in images.labels])


# For development.


def grocery():
    """All 2,640 training photos. A label is `group/kind/product`; new photos are its authors'."""
    root = data_dir() / "grocery" / "dataset"
    train = list_images(root / "train")
    names = {path.parent.name: path.parent.relative_to(root / "train").parts for path in train}
    labels = [f"{n[0]}/{n[1]}/{n[-1]}" for n in (names[path.parent.name] for path in train)]
    whole = {label.rpartition("/")[2]: label for label in labels}
    new = [(path, whole[name]) for path, name in in_folders("grocery/dataset/test")[:NEW]]
    return sides(zip(train, labels, strict=True), new)


def plankton():
    return cut(in_folders("plankton/train"))


def caltech101():
    pairs = in_folders("caltech101/101_ObjectCategories")
    return cut([pair for pair in pairs if pair[1] not in ("BACKGROUND_Google", "Faces_easy")])


def gtsrb():
    """The frames of a track show one physical sign, so every fifth track is kept for new images."""
    pairs = in_folders("gtsrb/Final_Training/Images")
    is_new = [int(path.name.split("_")[0]) % 5 == 1 for path, _ in pairs]
    pile, new = ([p for p, n in zip(pairs, is_new, strict=True) if n == side] for side in (0, 1))
    return sides(pile[:PILE], new[:NEW])


def pacs():
    """Seven objects, each in four styles."""
    return cut(named("pacs"))


def small(collection):
    """300 images of the pile and 100 new ones, on which slow backbones can be compared."""
    pairs = shuffled(*collection())
    pile, new = ([pair for pair in pairs if pair[1].startswith(side)] for side in ("pile", "new"))
    return tuple(map(list, zip(*pile[:300], *new[:100], strict=True)))


small_grocery, small_plankton, small_caltech101, small_gtsrb, small_pacs = (
    partial(small, collection) for collection in (grocery, plankton, caltech101, gtsrb, pacs)
)


# Held out.


def cifar100_long_tailed():
    """The commonest class is fifty times as common as the rarest."""
    pairs = named("cifar100")
    classes = np.random.default_rng(0).permutation(sorted({label for _, label in pairs}))
    shares = np.geomspace(50, 1, len(classes))
    pile, new = [], []
    for name, share in zip(classes, shares / shares.sum(), strict=True):
        own, size = [pair for pair in pairs if pair[1] == name], round(PILE * share)
        pile += own[:size]
        new += own[size : size + round(NEW * share)]
    return sides(pile, new)


def fashion_mnist():
    return cut(named("fashion-mnist"))


def office31():
    """31 objects, each in three domains."""
    return cut(named("office31"))


def omniglot():
    """The first four evaluation alphabets. The last four of the twenty writers are new."""
    pile, new = [], []
    for alphabet in sorted((data_dir() / "omniglot" / "images_evaluation").iterdir())[:4]:
        for character in sorted(alphabet.iterdir()):
            pairs = [(path, f"{alphabet.name}/{character.name}") for path in list_images(character)]
            pile += pairs[:16]
            new += pairs[16:]
    return sides(pile, new)

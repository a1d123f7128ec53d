"""Tasks cut from a mixed archive, whose classes are named `side/collection/class`.

The side is "archive", "test", or "spare" for images that only a task's own shots may come from.
"""

import zlib
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

import wass
from notebooks.lab.data.mixed import five_collections, join_collections
from wass.app.io.images import digest
from wass.base.checks import check_names
from wass.base.paths import cache_dir, data_dir
from wass.data import Corpus
from wass.data.mixed import folder_collection
from wass.experiments.plugins import is_plugin, load_plugin

WAYS = 10  # classes in a task
UNSEEN = ("gtsrb", "plankton")  # in neither the tasks nor the archive of development
DEEP = 100  # images that make a class deep
UNEVEN = (1, 1, 1, 2, 2, 3, 4, 6, 8, 10)  # the shots of a task's classes, as real folders have them
# These take their tasks from one random stream, in this order. Any other has a stream of its own.
_FIRST = (
    "caltech101",
    "cifar100",
    "grocery",
    "gtsrb",
    "omniglot",
    "banking77",
    "clinc150",
    "hwu64",
)


def archive_of(collections, depth=40):
    """The collections' pictures and labels, as a grid's data set must return them."""
    images = join_collections(collections, depth)
    cells = zip(images.domains, images.labels, strict=True)
    return images.pictures, [f"{side}/{images.classes[code]}" for side, code in cells]


def six_collections():
    """The mixed archive, and plankton."""
    plankton = folder_collection(data_dir() / "plankton" / "train")
    return archive_of(five_collections() | {"plankton": plankton})


def deep_archive():
    """The mixed archive with up to 170 images of a class."""
    return archive_of(five_collections(depth=170), depth=170)


def as_files(pictures, labels):
    """Paths and labels in a corpus's order: by label, and then by a hash of each picture."""
    order = sorted(range(len(labels)), key=lambda row: (labels[row], digest(pictures[row])))
    return np.array([_as_file(pictures[row]) for row in order]), np.array(labels)[order]


def _as_file(picture):
    if not isinstance(picture, np.ndarray):
        return str(picture)
    file = Path(cache_dir(), "pictures", f"{digest(picture).hex()}.png")
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(file)
    return str(file)


def recipe_of(changes):
    """A `wass.Recipe` from a grid's changes to it. A step is named as `module:function`."""
    check_names(changes, vars(wass.Recipe()), "part of the recipe")
    steps = {k: load_plugin(v) for k, v in changes.items() if isinstance(v, str) and is_plugin(v)}
    return wass.Recipe(**changes | steps)


def unlike(collection, stage):
    """A collection of quite another kind. Development has no traffic signs."""
    if collection in ("gtsrb", "omniglot", "plankton"):
        return "grocery"
    if collection in ("cifar100", "grocery") and stage != "development":
        return "gtsrb"
    return "omniglot"


def random_classes(source, labels, target, target_labels, rng):
    scores = rng.random(len(np.unique(labels)))
    return np.argsort(-scores).argsort() < wass.Recipe().chosen_classes


class Archive:
    def __init__(self, corpus):
        parts = np.char.partition(corpus.names[corpus.numbers], "/")
        self.sides, self.labels = parts[:, 0], parts[:, 2]
        self.collections = np.char.partition(self.labels, "/")[:, 0]
        self.rows = wass.Features(corpus.features, self.labels, layers=corpus.layers)
        self._take = lru_cache(1)(lambda rows: self.rows[list(rows)])

    @classmethod
    def of_files(cls, pictures, labels):
        """An archive that has not been embedded: its rows have paths, and no features."""
        paths, labels = as_files(pictures, labels)
        names, numbers = np.unique(labels, return_inverse=True)
        archive = cls(Corpus(np.empty((len(paths), 0)), numbers, names, np.array([""]), names[:0]))
        archive.rows = replace(archive.rows, paths=paths)
        return archive

    def tasks(self, stage):
        """Each task's classes, for "development", "held-out", "two-part" or "hundred".

        Four tasks of each collection are held out, and the next four are for development; no class
        is in two. A two-part task joins halves of the held-out tasks of two collections. A
        task of a hundred classes draws them from all the held-out tasks.
        """
        check_names([stage], ["development", "held-out", "two-part", "hundred"], "stage")
        shared, groups = np.random.default_rng(2026), {}
        for collection in np.unique(self.collections).tolist():
            own = np.random.default_rng(list(collection.encode()))
            rng = shared if collection in _FIRST else own
            names = np.unique(
                self.labels[(self.collections == collection) & (self.sides == "test")]
            )
            if collection == "omniglot":  # a task is one alphabet
                alphabets = np.array([name.split("/")[1] for name in names])
                cut = [names[alphabets == one] for one in rng.permutation(np.unique(alphabets))]
            else:
                cut = np.split(rng.permutation(names), range(WAYS, len(names) + 1, WAYS))[:-1]
            groups[collection] = [sorted(group.tolist()) for group in cut]
        if stage == "two-part":
            pairs = combinations(groups, 2)
            return {f"{a}+{b}": groups[a][0][::2] + groups[b][1][::2] for a, b in pairs}
        if stage == "hundred":
            names = np.concatenate(list(self.tasks("held-out").values()))
            draws = (np.random.default_rng(seed).permutation(names)[:100] for seed in range(4))
            return {f"hundred-{n}": sorted(draw.tolist()) for n, draw in enumerate(draws, 1)}
        places = {"held-out": range(4), "development": range(4, 8)}[stage]
        return {
            f"{collection}-{place + 1}": group
            for collection, cut in groups.items()
            for place, group in enumerate(cut)
            if place in places and (stage == "held-out" or collection not in UNSEEN)
        }

    def source(self, classes, collections, least=1):
        """The archive's rows in the given collections, without the task's own classes.

        Classes with fewer than `least` images are left out too.
        """
        wanted = (self.sides == "archive") & np.isin(self.collections, collections)
        names, sizes = np.unique(self.labels[wanted], return_counts=True)
        return np.flatnonzero(
            wanted & np.isin(self.labels, np.setdiff1d(names[sizes >= least], classes))
        )

    def source_rows(self, classes, kind, stage, size=None, seed=0):
        """A task's source. In development it lacks the traffic signs and the plankton.

        The kinds are those of runs/archive.py. `size` keeps only so many classes, at random.
        """
        check_names([kind], ["whole", "others", "unlike", "deep", "shared"], "source")
        own, every = classes[0].partition("/")[0], np.unique(self.collections).tolist()
        kept = {"others": set(every) - {own}, "unlike": [unlike(own, stage)]}.get(kind, every)
        kept = [c for c in kept if c not in UNSEEN or stage != "development"]
        rows = self.source(classes, kept, DEEP if kind == "deep" else 1)
        some = np.random.default_rng(seed).permutation(np.unique(self.labels[rows]))[:size]
        rows = rows[np.isin(self.labels[rows], some)]
        return np.concatenate([rows, *map(self.pool, classes)]) if kind == "shared" else rows

    def draw(self, classes, shots, seed, kind, stage, size=None):
        """The source, the shots and the test images. The same source is the same object."""
        target = self.shot_rows(classes, shots, seed)
        source = self.source_rows(classes, kind, stage, size, seed)
        source = self._take(tuple(source[~np.isin(source, target)]))
        return source, self.rows[target], self.test(classes)

    def shots(self, classes, count, seed):
        return self.rows[self.shot_rows(classes, count, seed)]

    def shot_rows(self, classes, count, seed):
        """`count` images of each class, or all that it has outside the test side.

        "uneven" deals the counts of `UNEVEN` out at random. A seed's draws lie within each other,
        so one shot is the first image of each class of any other count.
        """
        counts = [count] * len(classes)
        if count == "uneven":
            counts = np.random.default_rng([seed, 1]).permutation(np.resize(UNEVEN, len(classes)))
        rng = np.random.default_rng(seed)
        drawn = [rng.permutation(self.pool(name)) for name in classes]
        return np.concatenate([rows[:n] for rows, n in zip(drawn, counts, strict=True)])

    def pile_rows(self, classes, seed):
        """A shuffled pile with Dirichlet(2) shares, whose commonest class gives all its pool."""
        rng = np.random.default_rng([seed, zlib.crc32(classes[0].encode())])
        shares, parts = rng.dirichlet(np.full(len(classes), 2)), []
        for name, share in zip(classes, shares / shares.max(), strict=True):
            pool = rng.permutation(self.pool(name))
            parts.append(pool[: max(1, round(share * len(pool)))])
        return rng.permutation(np.concatenate(parts))

    def pool(self, name):
        """The rows of a class that may be learned from."""
        return np.flatnonzero((self.labels == name) & (self.sides != "test"))

    def test(self, classes):
        return self.rows[np.isin(self.labels, classes) & (self.sides == "test")]

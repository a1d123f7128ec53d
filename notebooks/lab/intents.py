"""A mixed archive of sentences: three collections of intents. It needs `pip install '.[text]'`."""

import numpy as np

from notebooks.lab.data.mixed import TEST
from wass.base.paths import data_dir
from wass.data.mixed import POOL

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ADDRESS = "https://github.com/jianguoz/Few-Shot-Intent-Detection"


def sentences():
    """Each sentence with its `side/collection/class`, by the collections' own train and test."""
    rng, found = np.random.default_rng(0), {}
    for collection in ("BANKING77", "CLINC150", "HWU64"):
        for part, side, limit in (("train", "archive", POOL), ("test", "test", TEST)):
            folder = data_dir() / "intents" / collection / part
            if not folder.is_dir():
                raise FileNotFoundError(f"{folder} is missing; it is in Datasets/ of {ADDRESS}")
            texts, labels = (
                np.array((folder / name).read_text(encoding="utf-8").splitlines())
                for name in ("seq.in", "label")
            )
            for label in np.unique(labels):
                for text in rng.permutation(texts[labels == label])[:limit].tolist():
                    found.setdefault(text, f"{side}/{collection.lower()}/{label}")  # no repeats
    return found


def embedded():
    from sentence_transformers import SentenceTransformer

    found = sentences()
    return SentenceTransformer(ENCODER).encode(list(found)), list(found.values())

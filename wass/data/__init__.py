"""The bundled sample, and splitting a data set into a source and a target."""

from wass.data.datasets import SAMPLE, load_dataset
from wass.data.splits import Corpus, Split, make_split

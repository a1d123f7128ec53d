"""The data sets of the book's experiments."""

from wass.app.io.folders import list_images
from wass.app.io.images import Picture, digest
from wass.base.paths import cache_dir, data_dir, replacing
from wass.data.datasets import SAMPLE, load_dataset
from wass.data.shifted import SETTINGS, TOY_VARIANCES, Sample, draw_shifted, shifted_toy
from wass.data.splits import Corpus, Split, make_split

SIDE = 32

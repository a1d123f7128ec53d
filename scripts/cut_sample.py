"""Cut the bundled sample from Fashion-MNIST: 300 images a class, chosen by content hash."""

import numpy as np

from wass.data.datasets import SAMPLE_FILE, load_dataset

sample = load_dataset("fashion-mnist", download=True).subsample(300)
np.savez_compressed(SAMPLE_FILE, images=np.stack(sample.pictures), labels=sample.labels)

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Train your own network on a selection
#
# A selection is a weight for each source class, so any training loop can use it. This page trains a
# small convolutional network from pixels, once on WaSS's classes and once on all, and tests its
# features on the target. The source is [the small archive](../beyond/recipe.py) of garments,
# letters and symbols. The target is ten Georgian letters, with five labelled images of each.

# %% tags=["parameters"]
classes_wanted = 48  # at least so many source classes get weight
epochs = 4
epoch_size = 3200  # images
seed = 0

# %%
import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import wass
from notebooks.lab.by_hand import small_archive
from notebooks.lab.pages import show_table

pictures, labels = small_archive()
in_task = np.char.startswith(labels, "task")
source, by_letter = np.flatnonzero(~in_task), np.flatnonzero(in_task).reshape(10, -1)
shots, test = by_letter[:, :5].ravel(), by_letter[:, 5:].ravel()

# %% [markdown]
# ## Select
#
# Selection compares the features of a pretrained backbone, which need not be the network that you
# train. Cap the weights. Without a cap the nearest mixture often has only a few classes, which is
# [the setting that loses in Table 1](../replication/table1.py).

# %%
images = wass.embed(pictures, model="resnet18.a1_in1k", size=64).features
selection = wass.select(
    images[source], labels[source], images[shots], metric="cosine", max_weight=1 / classes_wanted
)
kinds = [name.split()[0] for name in selection.classes]
weights = pd.Series(100 * selection.weights).groupby(kinds).sum()
show_table(weights.to_frame("weight (%)"), "The weight of each kind of picture.")

# %% [markdown]
# ## Train
#
# A `ClassSampler` draws the source's images by their classes' weights. Item `i` of the data set
# must be the image that has the `i`th label. PyTorch's losses take class numbers, not names.

# %%
small = np.array([Image.fromarray(picture).resize((24, 24)) for picture in pictures])
pixels = torch.tensor(small / 255, dtype=torch.float32)[:, None]
classes, numbers = np.unique(labels[source], return_inverse=True)
dataset = TensorDataset(pixels[source], torch.tensor(numbers))


def block(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def trained(class_weights, epochs):
    torch.manual_seed(seed)
    body = nn.Sequential(block(1, 16), block(16, 32), block(32, 64), nn.Flatten())
    network = nn.Sequential(body, nn.Linear(64 * 3 * 3, len(classes)))
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    sampler = wass.ClassSampler(labels[source], class_weights, epoch_size, seed=seed)
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        for batch, truth in DataLoader(dataset, batch_size=64, sampler=sampler):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(batch), truth).backward()
            optimiser.step()
    return body.eval()


equal = np.ones(len(classes))
bodies = {"untrained": trained(equal, 0), "every class": trained(equal, epochs)}
bodies["WaSS's classes"] = trained(selection.weights, epochs)

# %% [markdown]
# ## Test
#
# We fit [our head](../beyond/uneven.py) to each network's features of the labelled images.

# %%
accuracy = {}
for name, body in bodies.items():
    features = body(pixels).detach().numpy()
    head = wass.WassClassifier("target-only").fit(features[shots], labels[shots])
    accuracy[name] = 100 * head.score(features[test], labels[test])
show_table(pd.Series(accuracy).to_frame("accuracy (%)"), f"On {len(test)} test images.")

# %% [markdown]
# This is one task and one seed, so it shows the steps and settles nothing. For tests with
# intervals, see [training from pixels](../replication/why_different.py) and
# [training the backbone](../beyond/tuned.py).
#
# ## With another trainer
#
# A script that wants a folder for each class, such as timm's, can have the chosen images copied:
#
# ```sh
# wass select archive/ mine/ --max-weight 0.02 --budget 5000 --folder chosen/
# ```
#
# A folder holds each image once, so a class that runs out gives its places to the others.
# [`--manifest`](../../book/commands.md#wass-select) writes a list in its place, which may repeat
# images. On several GPUs, give each process a `ClassSampler` with its own `seed` and its part of
# the epoch.

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The whole pipeline, by hand
#
# We want to tell T-shirts, trousers and pullovers apart, and have 100 labelled images of each. This
# small task is the *target*. The *source* is the other seven classes of the bundled sample of
# Fashion-MNIST {cite:p}`xiao2017`. The paper {cite:p}`goyal2024` gets from there to a classifier in
# six steps: embed, select, draw, pre-train, fine-tune and score. This page writes each one out, and
# then checks that the package gives the same model.
#
# ## Embed
#
# Only the first step looks at pixels. A network that was trained on ImageNet, the *backbone*, turns
# each image into a list of numbers, its *features*. The backbone itself is not trained on this
# page; [the recipe `tuned`](../beyond/tuned.py) does that.
#
# The paper and [our replication](../replication/verdict.py) use ResNet-50 at 224 pixels, which
# gives 2,048 features. So that it runs in seconds, this page uses ResNet-18 at 64 pixels, which
# gives 512.

# %% tags=["parameters"]
target_classes = "0 1 2"
budget = 1000  # source images to pre-train on
learning_rate = 1e-4

# %%
import numpy as np
import torch

from wass.app.embedding.backbone import Backbone
from wass.data import load_dataset

pictures = load_dataset("fashion-sample").subsample(None).pictures  # in the corpus's order
backbone = Backbone.pretrained("resnet18.a1_in1k", size=64, device="cpu")
with torch.no_grad():
    embedded = backbone.network(torch.stack([backbone.preprocess(p) for p in pictures[:4]]))
embedded.shape

# %% [markdown]
# The package embeds the whole sample once and keeps the result, a *corpus*. `make_split` then gives
# the row numbers of the source, of the labelled target images (the *shots*), and of the remaining
# target images, which only the final score may see. Like the package, we number the source's
# classes in alphabetical order, and the target's likewise.

# %%
from wass.data import make_split
from wass.experiments import open_corpus

corpus = open_corpus("fashion-sample", backbone={"model": "resnet18.a1_in1k", "size": 64})
assert np.allclose(embedded.numpy(), corpus.features[:4], atol=0.01)

split = make_split(corpus, target_classes, seed=0)
source, shots, test = (corpus.features[rows] for rows in (split.source, split.shots, split.test))
names, source_labels = np.unique(split.source_labels(), return_inverse=True)
targets, shot_labels = np.unique(split.target_labels(split.shots), return_inverse=True)
test_labels = np.searchsorted(targets, split.target_labels(split.test))
print(f"{len(source)} source images, {len(shots)} shots, {len(test)} test images")

# %% [markdown]
# ## Select
#
# WaSS gives each source class a weight, so that the weighted source is as near to the shots as it
# can be in Wasserstein distance. [The page on selection](selection.py) writes out that linear
# program. Here we take its solution, and measure the distance again with the POT library.

# %%
import ot
from scipy.spatial.distance import cdist

import wass

selection = wass.select(source, source_labels, shots)
weights = selection.weights
masses = (weights / np.bincount(source_labels))[source_labels]  # a class's rows share its weight
distance = ot.emd2(masses, ot.unif(len(shots)), cdist(source, shots), numItermax=10**7)
assert np.isclose(distance, selection.distance, rtol=1e-4)
print(", ".join(f"{name} {w:.0%}" for name, w in zip(names, weights, strict=True) if w > 0))

# %% [markdown]
# ## Draw
#
# We draw a training set of 1,000 source images, in which each class's share is its weight. If a
# class has too few images, some are repeated. The total is the same however the weights were
# chosen, so no method wins by having more data.

# %%
rng = np.random.default_rng(0)
counts = np.floor(budget * weights).astype(int)
counts[np.argsort(counts - budget * weights)[: budget - counts.sum()]] += 1  # largest remainders
parts = [
    np.resize(rng.permutation(np.flatnonzero(source_labels == label)), counts[label])
    for label in np.flatnonzero(counts)
]
drawn = rng.permutation(np.concatenate(parts))
chosen, drawn_labels = np.unique(source_labels[drawn], return_inverse=True)
print(f"{len(drawn)} rows from {len(set(drawn))} different images of {len(chosen)} classes")

# %% [markdown]
# ## Pre-train
#
# Training needs to know when to stop, so it sets a fifth of each class aside to *validate* on. All
# copies of a repeated image must go to training, or all to validation. Otherwise validation would
# reward the network for memorising that image.

# %%
from sklearn.model_selection import StratifiedKFold


def held_out(images, labels):
    """True for the rows to validate on. `images` says which image each row is a copy of."""
    distinct, first = np.unique(images, return_index=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(distinct, labels[first])
    _, validation = next(folds)
    return torch.tensor(np.isin(images, distinct[validation]))


# %% [markdown]
# An *epoch* is one pass through the training rows, in shuffled batches of 64. After each batch the
# optimiser takes one step to lower the cross-entropy loss.

# %%
from torch import nn
from torch.nn.functional import cross_entropy


def one_epoch(network, optimiser, x, y):
    for batch in torch.randperm(len(x)).split(64):
        optimiser.zero_grad()
        cross_entropy(network(x[batch]), y[batch]).backward()
        optimiser.step()


# %% [markdown]
# The paper's *schedule* starts the Adam optimiser at a learning rate of 0.0001. It lowers the rate
# when the validation loss stalls, and stops after five epochs without a better loss. We keep the
# network from the best epoch. We also set a *cap* on the number of epochs, which is [our own
# choice](../../book/protocol.md).

# %%
from copy import deepcopy


def train(network, x, y, held, epochs, patience=5):
    optimiser = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=2, threshold=0)
    losses = []
    for epoch in range(epochs):
        one_epoch(network, optimiser, x[~held], y[~held])
        losses.append(cross_entropy(network(x[held]), y[held]).item())
        plateau.step(losses[-1])
        if np.argmin(losses) == epoch:
            best = deepcopy(network.state_dict())
        elif epoch - np.argmin(losses) == patience:
            break
    network.load_state_dict(best)
    return losses


# %% [markdown]
# The network has three layers. The first two, its *body*, are what we hope to carry over to the
# target. The last one, its *head*, tells the chosen source classes apart.

# %%
torch.manual_seed(0)
body = nn.Sequential(nn.Linear(source.shape[1], 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU())
network = nn.Sequential(body, nn.Linear(256, len(chosen)))

x, y = torch.tensor(source[drawn]), torch.tensor(drawn_labels)
pretraining = train(network, x, y, held_out(drawn, drawn_labels), epochs=20)

# %% [markdown]
# ## Fine-tune
#
# We throw away the source's head and freeze the body. The body turns the shots into *hidden
# features*, and from those a new head learns the three target classes.

# %%
with torch.no_grad():
    hidden = body(torch.tensor(shots))

torch.manual_seed(1)
head = nn.Linear(256, len(targets))
held = held_out(np.arange(len(shots)), shot_labels)
finetuning = train(head, hidden, torch.tensor(shot_labels), held, epochs=100)

# %%
import matplotlib.pyplot as plt

from notebooks.lab.pages import expect, keep_figure

figure, axes = plt.subplots(1, 2, sharey=True)
stages = {"Pre-training": pretraining, "Fine-tuning": finetuning}
for axis, (title, losses) in zip(axes, stages.items(), strict=True):
    axis.plot(range(1, len(losses) + 1), losses)
    axis.set(title=title, xlabel="epoch", ylabel="validation loss", ylim=(0, 1.2))
    axis.locator_params(axis="x", integer=True)
keep_figure("losses", figure)
expect(len(finetuning) == 100 and finetuning[-1] < 0.97 * finetuning[-20], "it still improves")

# %% [markdown]
# ```{glue:figure} losses
# :name: fig-pipeline-losses
# :alt: Two curves of validation loss against the epoch. The right one still falls at its end.
#
# The validation loss after each epoch of the two stages.
# ```
#
# In {numref}`fig-pipeline-losses` the new head is still improving when it reaches the cap. At the
# paper's learning rate it learns slowly, so the replication's verdicts rest on
# [a schedule that converges](../replication/training.py).
#
# ## Score
#
# The classifier is the body followed by the new head.

# %%
with torch.no_grad():
    probabilities = head(body(torch.tensor(test))).softmax(dim=1).numpy()
accuracy = np.mean(probabilities.argmax(axis=1) == test_labels)
expect(accuracy > 2 / 3, "the classifier is far above chance")
print(f"{accuracy:.1%} of the test images are right; guessing gets a third")

# %% [markdown]
# ## The same from the package
#
# `WassClassifier(recipe="paper")` does everything after the embedding. By default it trains five
# networks, and averages their probabilities. Each network validates on a different fifth of the
# images, its *fold*. With `folds=1` it trains only the first network, as we did. Given the same
# seed, it then arrives at the model that we built by hand.

# %%
options = {"source_budget": budget, "learning_rate": learning_rate, "folds": 1}
model = wass.WassClassifier(recipe="paper", random_state=0, device="cpu", **options)
model.fit(shots, shot_labels, X_source=source, y_source=source_labels)

difference = np.abs(model.predict_proba(test) - probabilities).max()
expect(difference < 0.01, "the package gives the same model")
print(f"{model.score(test, test_labels):.1%} right; probabilities within {difference:.0e} of ours")

# %% [markdown]
# You can change the training through the classifier's parameters: `source_budget`, `width`,
# `learning_rate`, `finetune_rate`, `batch_size`, `patience`, `tolerance`, `pretrain_epochs` and
# `finetune_epochs`. Whether the selection did any good is a question for [a first
# experiment](first_experiment.py).

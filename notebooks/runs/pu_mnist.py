# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Finding the ones in MNIST
#
# In *positive-unlabelled* learning we have examples of one class, here the digit 1, and an
# unlabelled set of which a known share, the *prior*, belongs to that class. The task is to say
# which. [The chapter on partial transport](../shift/partial.py) explains the methods.
#
# ```{literalinclude} grids/pu_mnist.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "mnist"
task: str = "Original MNIST"
seeds: int = 1
sizes: list[int] = [400, 800]  # labelled positives, and unlabelled images
prior: float = 0.1
features = None
output = "wass-output"

# %% tags=["hide-input"]
import numpy as np
from sklearn.preprocessing import minmax_scale

from notebooks.lab.positives import coloured, draw, judged, score_methods
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table

# %% [markdown]
# ## The two tasks
#
# Every image is given two colour channels, one of them blank. In Original MNIST all images use the
# first. In Colored MNIST the unlabelled images use the second, as do only a tenth of the labelled
# ones, so the examples are a biased sample of their class.

# %% tags=["checks"]
SECOND_CHANNEL = {"Original MNIST": (0, 0), "Colored MNIST": (0.1, 1)}  # labelled, unlabelled
check_names([task], SECOND_CHANNEL, "task")

# %% [markdown]
# ## The methods
#
# A method makes a mask of the unlabelled images that it calls positive. The published ones are
# computed together, since several share their most costly step:
#
# ```{literalinclude} ../lab/positives.py
# :pyobject: score_methods
# ```
#
# Any other method is an entry here. Calling everything negative is the score to beat: with a prior
# of 0.1 it is 90% accurate.

# %% tags=["methods"]
METHODS = {"all negative": lambda positives, unlabelled, prior: np.zeros(len(unlabelled), bool)}

# %% [markdown]
# ## The loop
#
# A seed draws the images. Each mask is scored by its accuracy and by its *recall*, the share of the
# hidden positives that it finds.

# %%
corpus, rows = open_corpus(dataset, features), []
ones = minmax_scale(corpus.features), corpus.numbers == 1
published = remembered(regardless_of=["seeds"])(score_methods)
for seed in range(seeds):
    rng = np.random.default_rng(seed)
    sample = coloured(draw(ones, ones, sizes, prior, True, rng), *SECOND_CHANNEL[task], rng)
    scored = published(sample, prior, seed)
    for name, find in METHODS.items():
        mask = find(sample.positives, sample.unlabelled, prior)
        scored.append({"method": name, "seed": seed} | judged(mask, sample.truth))
    rows += [{"source": task, "target": task} | row for row in scored]
write_table(rows, output).groupby("method", sort=False)[["accuracy", "recall"]].mean()

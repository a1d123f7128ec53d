# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 7: what WaSS chooses in PACS
#
# PACS shows seven classes in four domains: paintings, cartoons, photographs and sketches. The
# target is the dogs, elephants and giraffes of one domain. The source is every class of the other
# three domains, 21 in all. The paper draws the weights as rings. With so many classes a table is
# easier to read, and it shows whether a class is chosen for its subject or for its domain. We have
# no numbers from the paper's rings, so we give no verdict.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
method = "WaSS"  # or another selector in the rows

# %% [markdown]
# Every row of Table 1's results records its target domain and its weights. A source class is named
# like `sketch/dog`, which gives its place in the table.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import cosine

from notebooks.lab.comparisons import mean_weights
from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.sources import Results

results = Results(folder)
domains = ["art_painting", "cartoon", "photo", "sketch"]
subjects = ["dog", "elephant", "giraffe", "guitar", "horse", "house", "person"]


def weight_grid(target):
    """Source domains down, subjects across."""
    weights = mean_weights(results, "table1", "PACS", "0 1 2", [method], domain=target)[method]
    sources = [domain for domain in domains if domain != target]
    cells = [[weights.get(f"{domain}/{subject}") for subject in subjects] for domain in sources]
    return pd.DataFrame(cells, sources, subjects, dtype=float)


grids = {target: weight_grid(target) for target in domains}

# %% tags=["hide-input"]
figure, axes = plt.subplots(4, figsize=(5.5, 6), sharex=True, gridspec_kw={"hspace": 0.1})
for axis, (target, grid) in zip(axes, grids.items(), strict=True):
    texts = grid.map(lambda weight: f"{weight:.0f}" if weight >= 0.5 else "")
    style = {"cmap": "Blues", "vmin": 0, "vmax": 70, "cbar": False, "linewidths": 1}
    sns.heatmap(grid, annot=texts, fmt="", ax=axis, **style)
    axis.set_title(f"Target: {target}", weight="bold", pad=4)
    axis.tick_params(length=0, labelrotation=0, labelbottom=True)
keep_figure("grids", figure)

# %% [markdown]
# ```{glue:figure} grids
# :name: fig-pacs-weights
# :alt: For each target domain, a grid of weights with source domains down and classes across.
#
# Weights in percent, averaged over the seeds that had each target domain. The first three columns
# are the target's own animals. An empty cell is under 0.5%.
# ```

# %%
animals = pd.Series({name: grid[subjects[:3]].sum().sum() for name, grid in grids.items()})
photo, sketch = grids["photo"].loc["sketch", "guitar"], grids["sketch"].loc["cartoon", "guitar"]
expect(animals.min() > 50, "most weight goes to the same three animals")
expect(photo > 20 and sketch > 20, "guitars get much weight for two targets")
quote(low=animals.min(), high=animals.max(), photo=photo, sketch=sketch)

# %% [markdown]
# Without seeing a target label, WaSS puts between {glue:text}`low:.0f`% and {glue:text}`high:.0f`%
# of the weight on the same three animals in other domains ({numref}`fig-pacs-weights`).
#
# ## Why guitars?
#
# Some of the remaining weight goes to odd classes. When the target is photographs of animals,
# sketched guitars get {glue:text}`photo:.0f`%. When it is sketches of animals, cartoon guitars get
# {glue:text}`sketch:.0f`%. The likely cause is the Euclidean distance between feature vectors:
#
# $$
# \|x - y\|^2 = \|x\|^2 + \|y\|^2 - 2\, x \cdot y .
# $$
#
# When no source image $x$ is much like the target image $y$, the last term is small for all of
# them, and the nearest is simply the one with the shortest vector. A drawing of a few lines on a
# white page excites few features, so its vector is likely to be short. In the example below, a
# short, unrelated vector is nearer to the target than a long, related one.

# %%
target = np.array([3.0, 3.0, 0.0, 0.0])
source = {"related, long": np.array([4.0, 0.0, 4.0, 0.0]), "unrelated, short": np.eye(4)[3]}
distances = pd.DataFrame(
    {
        "Euclidean": {name: np.linalg.norm(x - target) for name, x in source.items()},
        "cosine": {name: cosine(x, target) for name, x in source.items()},
    }
)
assert distances.idxmin().tolist() == ["unrelated, short", "related, long"]
show_table(distances, "Distance to the target vector.", digits=2)

# %% [markdown]
# The cosine distance ignores length, so it is not fooled. If the classes chosen for your own data
# look arbitrary, try `wass.select(..., metric="cosine")`. The replication keeps the paper's
# Euclidean distance.

# %% tags=["remove-input"]
results.footer()

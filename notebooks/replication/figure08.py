# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 8: the source moves towards the target
#
# WaSS weights the source so as to bring it near the target, and this figure shows the effect. The
# target is the first three classes of a data set. We draw as many source images as the target has,
# first with equal weights and then with WaSS's. We then plot the target and both source samples
# with UMAP, a method that places similar feature vectors near each other in the plane. Its layout
# is chaotic: other rounding gives the same points other places.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %% [markdown]
# Each row of the results gives one image's sample and its place in the plane.

# %%
import matplotlib.pyplot as plt

from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.style import ORANGE

results = Results(folder)
points = results.rows("projection")
datasets = points.groupby("dataset", sort=False)

# %% tags=["hide-input"]
layout = {"figsize": (7, 2.9 * len(datasets)), "sharex": "row", "sharey": "row", "squeeze": False}
figure, axes = plt.subplots(len(datasets), 2, **layout)
for line, (dataset, part) in zip(axes, datasets, strict=True):
    target = part[part["sample"] == "target"]
    for axis, name in zip(line, ("uniform", "weighted"), strict=True):
        drawn = part[part["sample"] == name]
        axis.scatter(target["x"], target["y"], s=10, marker="x", lw=0.7, c="0.2", label="target")
        axis.scatter(drawn["x"], drawn["y"], s=10, color=ORANGE, alpha=0.8, lw=0, label="source")
        axis.set(title=f"{dataset}, {name}", xticks=[], yticks=[])
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
keep_figure("maps", figure)

# %% [markdown]
# ```{glue:figure} maps
# :name: fig-umap
# :alt: Scatter plots of target and source images, with the source drawn uniformly and by weight.
#
# The target, with the source drawn uniformly (left) and by WaSS's weights (right).
# ```
#
# ## How much nearer?
#
# UMAP distorts distances, so {numref}`fig-umap` cannot show how much nearer the source has come. We
# therefore also measure W₁, the Wasserstein distance from each source sample to the target, on the
# features themselves.

# %%
distances = points.pivot_table(index="dataset", columns="sample", values="distance", sort=False)
fall = 1 - distances["weighted"] / distances["uniform"]
show_table(distances[["uniform", "weighted"]], "W₁ from each source sample to the target.", 2)

quote(fall=" and ".join(f"{share:.0%} on {name}" for name, share in fall.items()))
expect(fall.between(0, 0.25).all(), "the distance falls, but not by much")

# %% [markdown]
# The distance falls by {glue:text}`fall`. The weights were chosen to minimise the distance to these
# very images, so a fall is no evidence for the method, and we give no verdict. The fall is also
# smaller than the picture suggests. Feature vectors have so many dimensions that even two images of
# one class are far apart, and no weighting can remove that part of W₁.

# %% tags=["remove-input"]
results.footer()

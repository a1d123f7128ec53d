# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 8: the source moves towards the target
#
# The target is the first three classes. We draw as many source images as the target has, first
# uniformly and then by WaSS's weights, and lay all three samples out in one UMAP.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from notebooks.lab.pages import show
from notebooks.lab.sources import results, show_origin
from notebooks.lab.style import ORANGE

points = results("projection")
figure, axes = plt.subplots(2, 2, figsize=(7.5, 6), sharex="row", sharey="row")
for line, (dataset, part) in zip(axes, points.groupby("dataset", sort=False), strict=True):
    target = part[part["sample"] == "target"]
    for axis, name in zip(line, ("uniform", "weighted"), strict=True):
        drawn = part[part["sample"] == name]
        axis.scatter(target["x"], target["y"], s=10, marker="x", lw=0.7, c="0.2", label="target")
        axis.scatter(drawn["x"], drawn["y"], s=10, color=ORANGE, alpha=0.8, lw=0, label="source")
        title = f"{dataset}, {name}: W₁ = {drawn['distance'].iloc[0]:.2f}"
        axis.set(title=title, xticks=[], yticks=[])
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
show(figure, "Weighting empties the source's far clusters. W₁ is measured before the projection.")

# %% [markdown]
# UMAP does not keep distances, so trust the numbers in the titles. They fall less than the picture
# suggests: in 2,048 dimensions even two images of one class are far apart.

# %% tags=["remove-input"]
show_origin("projection")

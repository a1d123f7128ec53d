# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 3: what WaSS chooses
#
# The targets are the first three classes of each data set: T-shirts, trousers and pullovers in
# Fashion-MNIST, and airplanes, automobiles and birds in CIFAR-10. The source is the other seven.
# Before selection each has a seventh of the weight, which is what [ALL](#selectors) keeps.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
method = "WaSS"  # or another selector in the rows

# %% [markdown]
# Every row of Table 1's results records the weights that its run used. We average them over the
# seeds.

# %%
from notebooks.lab.comparisons import mean_weights
from notebooks.lab.pages import claim, keep_figure, show_table
from notebooks.lab.plots import rings
from notebooks.lab.sources import Results

results = Results(folder)
weights = {
    dataset: mean_weights(results, "table1", dataset, "0 1 2", include=["ALL", "WaSS", method])
    for dataset in ("Fashion-MNIST", "CIFAR-10")
}
keep_figure("rings", rings({name: (w["ALL"], w[method]) for name, w in weights.items()}))

# %% [markdown]
# ```{glue:figure} rings
# :name: fig-chosen-classes
# :alt: Two nested ring charts of the source classes' shares, before and after selection.
#
# The source before selection (inner ring) and after it (outer ring), averaged over the seeds.
# ```
#
# The other selectors' choices are in the same rows.

# %%
for dataset, table in weights.items():
    show_table(table.dropna(axis=1, how="all").T, f"Weights in percent, on {dataset}.", digits=0)

# %% [markdown]
# (figure3-garments)=
# (figure3-deer)=
# ## Are they the paper's choices?
#
# The paper gets Dress, Shirt and Coat for the garments, and sees deer rise from 14% to 20% in
# CIFAR-10. We accept the first if those three all get weight and share over 95% of it, and the
# second if deer comes within three points of the paper's figure.

# %%
fashion, cifar = (table["WaSS"].dropna() for table in weights.values())
three = fashion.reindex(["Dress", "Shirt", "Coat"], fill_value=0)
holds = three.min() > 0 and three.sum() > 95 if len(fashion) else None
evidence = "Dress gets {Dress:.0f}%, Shirt {Shirt:.0f}% and Coat {Coat:.0f}%".format(**three)
claim("figure3-garments", "Fashion-MNIST's target draws on Dress, Shirt and Coat", holds, evidence)

deer = cifar.get("deer", 0)
holds = abs(deer - 20) < 3 if len(cifar) else None
claim("figure3-deer", "On CIFAR-10, deer rises from 14% to 20%", holds, f"It gets {deer:.0f}%")

results.expect(three.sum() > 95, "garments are chosen for garments")
results.expect(set(cifar.nlargest(2).index) == {"ship", "truck"}, "ships and trucks lead")

# %% [markdown]
# The choices in {numref}`fig-chosen-classes` are those that a person would make. Garments are
# chosen for garments, and ships and trucks lead for a target that is two thirds vehicles.

# %% tags=["remove-input"]
results.footer()

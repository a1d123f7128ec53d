# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 3: what WaSS chooses
#
# The targets are the first three classes of each data set: T-shirts, trousers and pullovers in
# Fashion-MNIST, and airplanes, automobiles and birds in CIFAR-10. The source is the other seven.
# Before selection each source class has a seventh of the weight, as it does under the selector
# [ALL](#selectors).

# %% tags=["parameters"]
folder = None  # or a folder of your own results
method = "WaSS"  # or another selector in the rows

# %% [markdown]
# Every row of Table 1's results records the weights that its run used. We average them over the
# seeds.

# %%
from notebooks.lab.comparisons import all_of, mean_weights, seed_weights
from notebooks.lab.pages import claim, expect, keep_figure, plus_minus, show_table
from notebooks.lab.plots import rings
from notebooks.lab.sources import Results
from notebooks.lab.statistics import half_width, judge

results = Results(folder)
weights = {
    dataset: mean_weights(results, "table1", dataset, "0 1 2", include=["ALL", "WaSS", method])
    for dataset in ("Fashion-MNIST", "CIFAR-10")
}
panels = {name: (w["ALL"], w[method]) for name, w in weights.items()}
keep_figure("rings", rings(panels, "weight before selection → after it"))

# %% [markdown]
# ```{glue:figure} rings
# :name: fig-chosen-classes
# :alt: Two nested ring charts of the source classes' shares, before and after selection.
#
# The source before selection (inner ring) and after it (outer ring), averaged over the seeds.
# ```
#
# The next two tables give the weights of every selector on the same splits.

# %%
for dataset, table in weights.items():
    show_table(table.dropna(axis=1, how="all").T, f"Weights in percent, on {dataset}.", digits=0)

# %% [markdown]
# ## Are they the paper's choices?
#
# The paper makes two claims. The first is that WaSS chooses Dress, Shirt and Coat in Fashion-MNIST.
# It holds if each of the three has a 95% interval above zero, and together they clearly have over
# 95% of the weight. The second is that the weight of deer in CIFAR-10 rises from 14% to 20%. It
# holds if the interval lies above 14% and reaches 20%.
#
# (figure3-garments)=
# (figure3-deer)=

# %%
fashion, cifar = (seed_weights(results, "table1", name, "0 1 2") for name in weights)
grounds = f"{len(fashion)} seeds; subsampled images; exact weights, where the paper used Sinkhorn"
garments = fashion.reindex(columns=["Dress", "Shirt", "Coat"])
three, halves = garments.mean(), garments.apply(half_width, result_type="reduce")
total = garments.sum(axis=1)
verdict = all_of([*map(judge, three, halves), judge(total.mean() - 95, half_width(total))])
evidence = ", ".join(f"{name} gets {plus_minus(three[name], halves[name])}%" for name in garments)
statement = "For T-shirts, trousers and pullovers, WaSS chooses Dress, Shirt and Coat"
claim("figure3-garments", statement, verdict, evidence, grounds)

deer = cifar.reindex(columns=["deer"])["deer"]
verdict = judge(deer.mean() - 100 / 7, half_width(deer), claimed=20 - 100 / 7)
evidence = f"It gets {plus_minus(deer.mean(), half_width(deer))}%"
statement = "For airplanes, automobiles and birds, the weight of deer rises from 14% to 20%"
claim("figure3-deer", statement, verdict, evidence, grounds)

expect(halves["Coat"] < three["Coat"] < 5, "Coat is chosen, with little weight")
expect(three.sum() > 95, "garments are chosen for garments")
expect(set(cifar.mean().nlargest(2).index) == {"ship", "truck"}, "ships and trucks lead")

# %% [markdown]
# The first claim holds, though Coat gets very little weight. The choices in
# {numref}`fig-chosen-classes` resemble their targets. Garments are chosen for garments,
# and ships and trucks lead for a target that is two thirds vehicles.

# %% tags=["remove-input"]
results.footer()

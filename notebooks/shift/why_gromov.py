# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why Gromov-Wasserstein misses the backpacks
#
# Given photographs of backpacks from Office-Caltech, [partial Gromov-Wasserstein](partial.py)
# (P-GW) should find the ten backpacks hidden among a hundred unlabelled images. Yet it [does worse
# than calling everything negative](pu_tables.py), unless it may use the true labels to choose where
# its search starts.
#
# That could be the fault of our solver, of the features' scaling, or of the objective itself.
# [These runs](../runs/pu_starts.py) vary each in turn, on the two published kinds of features:
# SURF, which is designed by hand, and DeCAF6, which comes from a network. The score is *recall*,
# the share of the hidden backpacks that are found. Ten images picked at random would score 10%.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%
import pandas as pd

from notebooks.lab.pages import expect, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit, half_width

results = Results(folder)
rows = results.rows("pu_starts")
rows["line"] = rows["source"] + " → " + rows["target"]
usual = rows.query("scaling == 'unit range'")
quote(seeds=rows["seed"].nunique())

# %% [markdown]
# ## Not the solver
#
# P-GW has many local minima, so each solver runs from all the published starting points, and one of
# the results is then chosen. Our solver descends by *line search*, and the authors' takes *full
# steps*. The third takes *no steps*: its answer is simply one of ten clusters of the unlabelled
# set.
#
# A *line* is a pair of a source, which gives the known backpacks, and a target, which gives the
# unlabelled images. Each line has {glue:text}`seeds` random draws of those images here, fewer than
# in [the main tables](pu_tables.py).

# %%
SOLVERS = ["line search", "full steps", "no steps"]
by_draw = by_unit(usual, ["seed"], "recall")
cells = by_draw.apply(lambda draws: plus_minus(draws.mean(), half_width(draws)))
table = {
    "the lowest objective chooses": cells[SOLVERS].tolist(),
    "the true labels choose": cells[[f"{name}, oracle" for name in SOLVERS]].tolist(),
}
show_table(pd.DataFrame(table, SOLVERS), "Recall in percent over all lines, with 95% intervals.")
means = by_draw.mean()
expect(means["full steps"] < means["line search"], "the authors' solver is no better")
expect(means.drop("true set").idxmax() == "no steps, oracle", "a bare cluster does best")
expect(means["no steps, oracle"] > 50, "one cluster holds most of the backpacks")

# %% [markdown]
# When the lowest objective chooses the result, as it must in practice, the authors' solver does no
# better than ours. When the true labels choose, the best result comes from no transport at all. The
# clustering never sees the known backpacks, yet one of its clusters already holds most of the
# hidden ones, and the labels merely point to it.
#
# ## Not the scaling
#
# P-GW compares distances in one space with distances in another, so their units matter. The
# published scaling gives each coordinate the *unit range*. We also leave the features *unscaled*,
# and give both sets the *same diameter*. *True spread* cheats: it scales the known backpacks so
# that they lie as far apart, on average, as the hidden ones. C, A, W and D are the domains Caltech,
# Amazon, webcam and DSLR.

# %%
found = rows.query("method == 'line search'")
table = found.pivot_table("recall", "line", "scaling", sort=False)
tabled = results.whichever_ran("pu_office", "pu_decaf_public").query("method == 'P-GW'")
every_draw = tabled.groupby(tabled["source"] + " → " + tabled["target"])["recall"].mean()
beside = {f"unit range, {tabled['seed'].nunique()} draws": every_draw}
caption = "Recall in percent, chosen by the objective. The last column is from the main tables."
show_table(table.assign(**beside), caption, 0)

# %%
space = found["target"].str.split().str[0]
recalls = found.groupby([space, "scaling"], sort=False)["recall"]
mean, half = (recalls.agg(how).unstack(sort=False) for how in ("mean", half_width))
cells = recalls.agg(lambda draws: plus_minus(draws.mean(), half_width(draws))).unstack(sort=False)
show_table(cells, "Recall in percent by the unlabelled set's features, with 95% intervals.")
expect(table.mean().idxmax() == "unit range", "the published scaling is the best")
expect((mean - 10).loc["Surf"].abs().max() < 5, "SURF is within five points of chance")
expect((mean + half).loc["Surf"].max() < 20, "no interval on SURF reaches twice chance")

on_decaf = table["unit range"].filter(like="→ Decaf")
expect(on_decaf.min() > 20, "every DeCAF6 line is above twice chance")
expect((mean - half).loc["Decaf", "unit range"] > 10, "DeCAF6 is clearly above chance")
decaf = every_draw.filter(like="→ Decaf")
quote(decaf=decaf.mean(), few=on_decaf.reindex(decaf.index).mean())

# %% [markdown]
# No scaling beats the published one on average. With SURF features in the unlabelled set, every
# scaling's mean is within five points of the 10% of chance, and no interval reaches 20%.
#
# With DeCAF6 features there, P-GW does find something. Under the published scaling every line is
# above 20%, and the interval of their mean lies above chance. That is still of little use: it takes
# a recall of 50% just to be as accurate as calling everything negative.
#
# Recall varies widely between draws, so a mean of a few is rough. From SURF to DeCAF6 it is
# {glue:text}`few:.0f`% on this page's draws, and {glue:text}`decaf:.0f`% on all those of the main
# tables. Trust those tables for the level, and this page for comparing solvers and scalings, which
# all meet the same draws.
#
# ## The objective prefers a wrong answer
#
# A *plan* says which unlabelled images the known backpacks are matched with. Call it *right* if it
# uses all the hidden backpacks and nothing else. To learn what the right answer costs, the runs
# search among right plans only. They record the lowest objective that they found there, and a lower
# bound that no right plan can beat.

# %%
DRAW = ["scaling", "line", "seed"]
truth, answer = rows.query("method == 'true set'").set_index(DRAW), found.set_index(DRAW)
cheaper = {
    "than the best right plan found": answer["objective"] < truth["objective"],
    "than any right plan can be": answer["objective"] < truth["bound"],
}
table = 100 * pd.DataFrame(cheaper).groupby("scaling", sort=False).mean()
show_table(table, "Percent of the draws in which P-GW's answer has a lower objective.", digits=0)
expect((table.iloc[:, 0] == 100).all(), "the right answer always costs more")
quote(proved=table.loc["unit range"].iloc[1])

# %% [markdown]
# In every draw P-GW's answer is cheaper than the best right plan that we found. Under the published
# scaling the bound proves, in {glue:text}`proved:.0f`% of the draws, that no right plan is as
# cheap. So a better optimiser would not help.
#
# P-GW sees only the *shape* of a set, which is the distances between its points. Among a hundred
# images there are always some ten whose shape fits the known backpacks better than the shape of the
# real ten does. Shape can identify a class only if that shape is distinctive, as it is for [the
# spiral](partial.py) and for MNIST's digit 1.

# %% tags=["remove-input"]
results.footer()

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Images unlike any class
#
# A classifier names a class for any image. Its *confidence*, the largest of its probabilities, says
# only how far that class is ahead of the others. It does not say whether the image resembles any
# class at all. `wass predict --mark` and `model.familiarity` do.
#
# ## Familiarity
#
# Take the square roots of each layer's features, scale each layer to unit length, and put the
# layers side by side. An image's likeness to a class is its mean cosine with that class's labelled
# images, the *shots*. As it is a mean, a class gains nothing by having more shots. The image's
# *familiarity* is its likeness to the nearest class, minus a threshold. The image is *marked* if
# its familiarity is below zero.
#
# Call an image *real* if it belongs to one of the classes, and a *stranger* if not. The threshold
# aims to mark 5% of real images, whatever the number of classes. To set it, we leave out each shot
# in turn, and find its likeness to the nearest class. From those values we estimate the likeness
# that 5% of new images will fall below (the lower prediction limit). When a class's only shot is
# left out, it can be compared only with the other classes, and that lowers the threshold. So with
# one shot, fewer real images are marked, and fewer strangers too.
#
# The rule needs no source. The figures below are from the held-out tasks of
# [the mixed archive](../runs/archive.py). The rule was not tuned on them.
#
# ## How well it ranks
#
# Each task has ten classes, with one shot of each, five, or an *uneven* number from one to ten.
# *Unrelated* strangers come from the other collections, such as a traffic sign shown to a model of
# groceries. *Related* ones are other classes of the task's own collection, such as another juice.
# The AUROC is the chance that a real image scores higher than a stranger: 50% is guessing.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%
from notebooks.lab.gains import TITLES
from notebooks.lab.pages import expect, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import half_width

results = Results(folder)
rows = results.rows("unfamiliar").replace({"collection": TITLES})
rows["shots"] = rows["shots"].map(lambda count: count if count == "uneven" else f"{count}-shot")
auroc = rows.groupby(["shots", "method"])[["auroc_unrelated", "auroc_related"]]
table = auroc.agg(lambda values: plus_minus(values.mean(), half_width(values)))
caption = f"AUROC in percent: the mean of {rows['target_classes'].nunique()} tasks, ± 95% interval."
show_table(table.rename(columns=lambda name: name.removeprefix("auroc_")), caption)

# %% tags=["hide-input"]
means = auroc.mean().unstack()
lead = means["auroc_unrelated", "familiarity"] - means["auroc_unrelated", "confidence"]
expect((lead > 3).all(), "familiarity beats confidence on unrelated images")
expect((means["auroc_related"] < 85).all(axis=None), "related strangers are hard for both")

# %% [markdown]
# Familiarity tells unrelated images from real ones better than confidence does. Related
# strangers are hard for both.
#
# ## What gets marked

# %%
kinds = {f"marked_{kind}": kind for kind in ("real", "unrelated", "related")}
marks = rows.query("method == 'familiarity'").rename(columns=kinds)
overall = marks.groupby("shots")[list(kinds.values())].mean()
show_table(overall, "Images marked, in percent.")
by_collection = marks.groupby(["collection", "shots"])[list(kinds.values())].mean()
show_table(by_collection, "The same, by the collection of the task.")

# %%
hundred = results.rows("archive_hundred").query("method == 'WaSS'").groupby("variant")["marked"]
show_table(hundred.mean().to_frame("real"), "Images marked in 100-class tasks, in percent.")

# %% tags=["hide-input"]
expect(max(overall["real"].max(), hundred.mean().max()) < 8, "few real images are marked")
expect((overall["unrelated"] > 50).all(), "most unrelated images are marked")
expect((overall["related"] < 50).all(), "most related strangers pass")
quote(worst=by_collection["real"].max())

# %% [markdown]
# The share of real images that are marked stays near the 5% that we aim for, or below it, with ten
# classes and with a hundred. Over all tasks, most unrelated images are marked and most related
# strangers pass, but the collections differ widely. Some real images are marked too, up to
# {glue:text}`worst:.1f`% in one line of the table, so take a mark as a reason to look at the image.
#
# The threshold is low when your classes are as unlike each other as strangers are, and then fewer
# strangers are caught. It is high when all your shots share a background or a camera that new
# images lack, and then more real images are marked. If you have real images to spare, set your own
# threshold on the `familiarity` column.

# %% tags=["remove-input"]
results.footer()

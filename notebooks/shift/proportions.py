# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Proportions that beat a guess
#
# What share of an unlabelled target belongs to each class? The guess to beat is *equal shares*,
# which never looks at the data. This page builds `method="auto"`, the default of `wass proportions`
# and `wass adapt`, and tests it between real domains, such as paintings and sketches. The method is
# ours, and uses no transport.
#
# In short: train a linear classifier on the source. Measure how far the target's look differs from
# the source's. The more it differs, the more we correct the classifier's scores, in two ways: we
# stop any class from scoring high on every row, and we let similar rows share their scores. Then
# count the predictions.
#
# ## The method
#
# The example is five kinds of garment from the images that come with the package. A row holds one
# image's pixels. The source has equal shares. The target has other shares, and is seen through a
# grey fog.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from notebooks.lab.data.shifted import draw_shifted
from notebooks.lab.pages import expect, keep_figure, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit, half_width
from notebooks.lab.style import BLUE, GREY, RED
from wass.data import SAMPLE, load_dataset
from wass.shift import ShiftClassifier
from wass.shift.auto import MOST_DOUBT

# %%
images, rng = load_dataset(SAMPLE), np.random.default_rng(0)
pixels = np.reshape(images.pictures, (len(images.labels), -1)) / 255
kinds, truth = [0, 1, 4, 7, 8], np.array([0.1, 0.35, 0.15, 0.3, 0.1])
source, codes = draw_shifted((pixels[::2], images.labels[::2]), kinds, [0.2] * 5, 200, rng)
target, answers = draw_shifted((pixels[1::2], images.labels[1::2]), kinds, truth, 140, rng)
truth, target = np.bincount(answers) / len(answers), 0.4 * target + 0.6

# %% [markdown]
# **A probe.** Take square roots, scale each row to unit length, and fit a ridge regression with a
# score for each class. (A linear classifier can do little with fewer than 64 features. Given so
# few, the package first replaces them by each row's nearness to some of the source's rows.)
#
# If the source's classes differ in size, the package takes one more step, which this example does
# not need. A small class scores too low on new rows, even when its own rows are given more weight.
# So the package also fits probes to samples that have equally many rows of each class. It then
# shifts and scales each class's scores on the target, to match their mean and spread under those
# balanced probes.

# %%
source_rows, target_rows = normalize(np.sqrt(source)), normalize(np.sqrt(target))
spread, own_spread = source_rows.var(axis=0).sum(), target_rows.var(axis=0).sum()
plain = Ridge(spread).fit(source_rows, np.eye(5)[codes] - 1 / 5).predict(target_rows)

# %% [markdown]
# **The size of the shift.** A change of shares can move the target's mean only within the plane
# through the classes' means. Any move out of that plane, beyond what sampling would cause, is a
# change of look. The next two corrections grow with that move, so the scores stay as they are if
# the target looks like the source.

# %%
centre = source_rows.mean(axis=0)
means = np.array([source_rows[codes == k].mean(axis=0) for k in range(5)]) - centre
move = target_rows.mean(axis=0) - centre
rest = move - np.linalg.lstsq(means.T, move, rcond=1e-4)[0] @ means
shift = (rest @ rest - own_spread / len(target_rows)) / spread
amount = np.clip(shift / 0.2, 0, 1)

# %% [markdown]
# **Levelling.** A change of look favours some classes in every row: to a model of photographs, most
# sketches resemble one class. So give all classes' scores the same mean and spread on the target.
# The price is that this pulls the estimated shares towards equal ones, most of all when one class
# really does fill the target.

# %%
gain = (plain.std(axis=0) / np.sqrt(plain.var(axis=0).mean())) ** -amount
level = (plain - amount * plain.mean(axis=0)) * gain

# %% [markdown]
# **Smoothing.** Link each target row to its five nearest neighbours in the target, and average the
# scores along the links. A second regression learns to predict the change that this makes, so the
# model stays linear and can classify new rows one at a time.

# %%
links = kneighbors_graph(normalize(target_rows - target_rows.mean(axis=0)), 5).toarray()
links = normalize(links + links.T, "l1")
smooth = np.linalg.solve(np.eye(len(links)) - 0.8 * links, 0.2 * level)
change = Ridge(0.1 * own_spread).fit(target_rows, amount * (smooth - level))
final = level + change.predict(target_rows)

# %% [markdown]
# **Doubt.** If the classes fit the target, linked rows get the same class. The *doubt* $d$ is the
# share of links whose two rows get different classes before smoothing. The package warns if it is
# above 0.4. With $K$ classes and $m$ rows, a share $p$ gets the interval
# $p \pm 1.5\,(d + 1/\sqrt m)\sqrt{(p + 1/K)/K}$. This is a rule of thumb, not a theorem. We chose
# it so that nine intervals in ten held the true share on the development pairs, which the next
# section describes.

# %%
doubt = (links * (level.argmax(axis=1)[:, None] != level.argmax(axis=1))).sum() / len(links)
shares = {
    name: np.bincount(scores.argmax(axis=1), minlength=5) / len(scores)
    for name, scores in {"probe": plain, "levelled": level, "smoothed": final}.items()
}
model = ShiftClassifier("auto").fit(source, codes, target)
assert np.allclose([*model.proportions_, model.doubt_], [*shares["smoothed"], doubt], atol=0.03)

table = pd.DataFrame({"truth": truth} | shares, np.array(images.classes)[kinds])
table[["lower end", "upper end"]] = model.intervals_
show_table(100 * table, "The example's shares in percent, after each step, and their intervals.")

# %% [markdown]
# ## Between real domains
#
# Office-31 and PACS have 18 ordered pairs of domains. We chose the steps and constants above on
# nine *development* pairs, and then ran the nine *held-out* pairs once. The two halves have domains
# in common, so this is not a test on a new data set. [Each trial](../runs/domain_pairs.py) draws
# random shares for a target of up to 300 images, with ResNet-50 features. The *error* is the share
# of the target that is given to the wrong classes (the total variation). *Coverage* is how often an
# interval of `auto` holds the true share, *width* is the intervals' mean width, and *warned* is how
# often it gives the warning.

# %%
results = Results(folder)
rows, development = results.rows("domain_pairs"), results.rows("domain_pairs_development")


def summary(rows):
    error, accuracy = (by_unit(rows, ["pair"], value) for value in ("proportion_error", "accuracy"))
    own = rows.query("method == 'auto'").groupby("pair")[["coverage", "width", "warned"]].mean()
    parts = {"error": 100 * error[["equal shares", "probe", "auto"]]}
    parts |= {"accuracy": accuracy[["probe", "auto"]], "auto": own * [1, 100, 100]}
    return pd.concat(parts, axis=1).rename(index=lambda pair: pair.replace(" ", " → "))


held_out = summary(rows)
overall = {"mean": held_out.mean(), "development mean": summary(development).mean()}
caption = f"The held-out pairs, in percent: the means of {rows['seed'].nunique()} trials each."
show_table(pd.concat([held_out, pd.DataFrame(overall).T]), caption)

# %% tags=["hide-input"]
error, accuracy, own = (held_out[part] for part in ("error", "accuracy", "auto"))
ratio, gains = error["auto"].mean() / error["equal shares"].mean(), accuracy.diff(axis=1)["auto"]
quote(ratio=ratio, won=(error["auto"] < error["equal shares"]).sum(), pairs=len(error))
quote(gain=plus_minus(gains.mean(), half_width(gains), "+"), worst_loss=-gains.min())
quote(coverage=own["coverage"].mean(), least_coverage=own["coverage"].min())
expect(ratio <= 0.75, "auto has at most 0.75 of the error of equal shares")
expect(gains.mean() > 0 and gains.min() > -2, "auto is ahead, and never 2 points behind")
expect(gains.mean() < half_width(gains), "the mean gain is within its interval")
expect(gains[gains > 3].index.str.contains("sketch").all(), "large gains involve sketches")

# %% [markdown]
# We set two aims beforehand, and both are met. The first was an error of at most 0.75 times that of
# equal shares. The ratio is {glue:text}`ratio:.2f`, and `auto` has the smaller error on
# {glue:text}`won` of the {glue:text}`pairs` pairs.
#
# The second aim was to be more accurate on average than not adapting, and on no pair more than 2
# points behind. Against its own uncorrected probe, `auto` gains {glue:text}`gain` points, and loses
# {glue:text}`worst_loss:.1f` on its worst pair. The 95% interval of that gain, over the pairs,
# includes zero. The large gains all involve sketches, where the probe fails; elsewhere the two are
# level.
#
# The intervals hold {glue:text}`coverage:.0f`% of the true shares, and
# {glue:text}`least_coverage:.0f`% on the worst pair. They do so by being wide: compare their
# *width* with an equal share, which is 3% in Office-31 and 14% in PACS.
#
# ## Does the warning mark the bad cases?

# %% tags=["hide-input"]
trials = rows.query("method == 'auto'")
figure, axis = plt.subplots()
for (name, part), colour, marker in zip(trials.groupby("dataset"), (BLUE, RED), "o^", strict=False):
    errors = 100 * part["proportion_error"]
    axis.scatter(part["doubt"], errors, 18, color=colour, marker=marker, label=name)
axis.axvline(MOST_DOUBT, color="black", linewidth=1, label="warning, to the right")
axis.axhline(error["equal shares"].mean(), color=GREY, linestyle="--", label="equal shares, mean")
axis.set(xlabel="Doubt", ylabel="Error of the shares (%)")
figure.legend(loc="outside right upper")
keep_figure("doubts", figure)

# %% [markdown]
# ```{glue:figure} doubts
# :name: fig-proportions-doubt
# :alt: A scatter plot in which the error of the estimated shares rises with the doubt.
#
# Each point is a held-out trial. The doubt is computed without the target's labels.
# ```

# %%
marked = trials.assign(error=100 * trials["proportion_error"])
marked = marked.groupby(marked["warned"].map({0: "no warning", 1: "warning"}))
table = marked[["error", "accuracy", "coverage"]].mean().assign(trials=marked.size())
table["with an error over 20%"] = marked["error"].agg(lambda errors: (errors > 20).sum())
show_table(table, "The held-out trials by whether they warned. Means are in percent.")

# %% tags=["hide-input"]
quiet, loud = (table.reindex([name]).iloc[0] for name in ("no warning", "warning"))
expect(loud["error"] > 1.5 * quiet["error"], "trials that warn have far larger errors")
expect(loud.iloc[-1] > quiet.iloc[-1], "most large errors come with a warning")

# %% [markdown]
# Trials that warn have far larger errors, and most large errors come with a warning. But the lack
# of a warning proves nothing. If two classes swap their looks, neighbours still agree, and no
# method without labels can notice.
#
# ## The other methods
#
# [The package's other estimators](mars.py) are slower, and ran on only the first trials of each
# pair. They give shares alone, so they have no accuracy. `source` is the neural network of
# `ShiftClassifier`, trained with no adaptation.

# %%
first = rows[rows["seed"].isin(rows.query("method == 'source'")["seed"])]
scores = {"error": 100 * by_unit(first, ["pair"], "proportion_error")}
scores["accuracy"] = by_unit(first, ["pair"])
table = pd.DataFrame(
    {
        name: each.apply(lambda pairs: plus_minus(pairs.mean(), half_width(pairs)))
        for name, each in scores.items()
    }
)
caption = f"{first['seed'].nunique()} trials of each held-out pair: percent, ± 95% interval."
show_table(table.loc[first["method"].unique()], caption)

# %% tags=["hide-input"]
leads = scores["accuracy"]["auto"] - scores["accuracy"]["source"]
quote(lead=plus_minus(leads.mean(), half_width(leads), "+"), least_lead=leads.min())
expect(scores["error"].mean().idxmin() == "auto", "auto has the smallest mean error")

# %% [markdown]
# `auto` has the smallest mean error. Its accuracy leads that network's by {glue:text}`lead` points,
# and by {glue:text}`least_lead:+.1f` on its worst pair. Where only the shares change, `bbse` and
# `em` have an advantage that these pairs do not test: they correct for the classifier's confusions,
# and counting does not.

# %% tags=["remove-input"]
results.footer()

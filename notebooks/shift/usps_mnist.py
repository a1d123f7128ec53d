# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # MARS on the published network
#
# {cite:t}`gasso2022`, "the talk" below, tests [MARS](mars.py) between two sets of handwritten
# digits, MNIST {cite:p}`lecun1998` and USPS {cite:p}`hull1994`. One is the labelled source, with
# equal shares of the digits. The other is the unlabelled target, and in the strongest shift the
# digits 4 and 5 each take 22% of it. The score is *balanced accuracy*, the mean of the digits'
# accuracies.
#
# We run that shift with the published network and 32-pixel images, but
# [for far fewer steps](#trial-protocol). A verdict on MARS is worth little unless its baselines
# behave as published, so we check them first. They are Source, which does not adapt, and WD_beta0,
# the plain alignment that estimates no shares. MARSc is the form of MARS that we run.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from notebooks.lab.comparisons import cannot_refute
from notebooks.lab.data.shifted import SETTINGS
from notebooks.lab.pages import claim, expect, gain_text, keep_figure, plus_minus, quote, show_table
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import by_unit, half_width, judge, paired_tests
from notebooks.lab.style import ADAPTER_COLOURS, colours

# %%
results = Results(folder)
rows = results.rows("digit_trial").query("setting == 'high'")
talk = published("mars").query("setting == 'high'").set_index(["task", "method"])["mean"]
runs = rows.groupby(["task", "method"], sort=False)
means = runs.mean(numeric_only=True).assign(talk=talk)
quote(seeds=rows["seed"].nunique())


# %% tags=["hide-input"]
def with_interval(values):
    return plus_minus(values.mean(), half_width(values))


def arrow(name):
    return name.replace("T-U", "T → U").replace("S-M", "S → M")


# %% [markdown]
# ## Do the baselines reach their published scores?

# %%
table = pd.DataFrame(
    {"halfway": means["halfway"], "at the end": runs["accuracy"].agg(with_interval)}
)
table["the talk"] = means["talk"]
show_table(table.rename(index=arrow), "Balanced accuracy in percent, with 95% intervals.")

# %%
source, plain = (means.xs(name, level="method") for name in ("Source", "WD_beta0"))
short = (means["talk"] - means["accuracy"]).unstack()
quote(source_short=short["Source"].mean(), on_source=source["on_source"].min())
quote(usps_short=short.loc["MNIST-USPS", "WD_beta0"])
quote(mnist_short=short.loc["USPS-MNIST", "WD_beta0"])
expect((short[["Source", "WD_beta0"]] > 0).all(axis=None), "both baselines fall short")

# %% [markdown]
# They do not, in so short a run. Source is {glue:text}`source_short:.0f` points below its published
# score on average, although it scores about {glue:text}`on_source:.0f`% on its own domain. WD_beta0
# is {glue:text}`mnist_short:.0f` points below when the target is MNIST, and
# {glue:text}`usps_short:.0f` when it is USPS. Both gaps are widest in the direction MNIST → USPS,
# so we look for their causes there.
#
# ### Source depends on how the digits are framed
#
# MNIST's digits have a blank margin, while those of USPS fill their frame. We train Source for
# fifteen epochs, with the published batch size and learning rate. We do so once with USPS as it is,
# and once with its digits shrunk to leave MNIST's margin. The last column scores each network
# again, after its batch normalisation layers have taken their means and variances from the target.

# %%
framed = results.rows("digit_source").groupby("margin")[["accuracy", "target_statistics"]].mean()
framed.columns = ["as trained", "with the target's statistics"]
table = framed.rename(index="a margin of {} pixels".format)
show_table(table, "Source from MNIST to USPS: balanced accuracy in percent, from one seed.")

filled, shrunk = framed["as trained"].iloc[[0, -1]]
goal = talk["MNIST-USPS", "Source"]
expect(filled < goal < shrunk, "the published score lies between the two framings")
quote(framing=shrunk - filled, goal=goal)

# %% [markdown]
# The framing alone moves Source by {glue:text}`framing:.0f` points, and the published
# {glue:text}`goal:.1f`% lies between the two framings. So this baseline depends on a detail of the
# images' preparation, and a gain over it says little.
#
# ### Alignment needs more steps
#
# We run the first seed again for over ten times as long, with the published weight λ.

# %%
longer = results.rows("digit_longer")
before = rows.merge(longer[["task", "method", "seed"]]).groupby("method")["accuracy"].mean()
after = longer.groupby("method", sort=False)[["halfway", "accuracy", "proportion_error"]].mean()
steps = longer["steps"].iloc[0]
table = {240: before, steps // 2: after["halfway"], steps: after["accuracy"]}
table = {f"{count:,} steps": column for count, column in table.items()}
table = pd.DataFrame(table | {"the talk": talk["MNIST-USPS"]}).loc[after.index]
show_table(table, "From MNIST to USPS: balanced accuracy in percent, from one seed.")

long_plain, long_mars = after["accuracy"][["WD_beta0", "MARSc"]]
still_short = talk["MNIST-USPS", "WD_beta0"] - long_plain
expect((after["accuracy"] > after["halfway"]).all(), "both are still rising")
expect(long_mars > talk["MNIST-USPS", "MARSc"], "MARSc passes its published score")
expect(0 < long_mars - long_plain < 2, "MARSc ends slightly ahead")
quote(still_short=still_short, long_lead=long_mars - long_plain)
quote(long_error=after["proportion_error"]["MARSc"])

# %% [markdown]
# Plain alignment comes within {glue:text}`still_short:.0f` points of its published score, MARSc
# passes its own, and both are still rising. So our main runs miss the published scores mostly for
# lack of steps. MARSc also ends {glue:text}`long_lead:.1f` points ahead here, but with one seed
# that could be luck.

# %% [markdown]
# ## Does MARS help?
#
# Methods with the same seed share their samples and their warm-up, so we pair them by seed.

# %%
pairs = [("MARSc", "Source"), ("MARSc", "WD_beta0")]
scores = by_unit(rows, ["task", "seed"], include=["Source", "WD_beta0", "MARSc"])
parts = dict(list(scores.groupby("task", sort=False))) | {"both": scores}
tests = pd.concat({task: paired_tests(p, pairs).set_index("second") for task, p in parts.items()})
theirs = talk.unstack().loc[rows["task"].unique()]
theirs.loc["both"] = theirs.mean()
tests["talk"] = [theirs.loc[task, "MARSc"] - theirs.loc[task, rival] for task, rival in tests.index]

# %% tags=["hide-input"]
table = pd.DataFrame({"our gain": tests.apply(gain_text, axis=1), "the talk's": tests["talk"]})
table.index = [f"over {rival}, {arrow(task)}" for task, rival in tests.index]
show_table(table.sort_index(), "Points that MARSc gains, with 95% intervals.")

# %% [markdown]
# Our runs do not reach the published baselines. So we let them confirm a claimed gain, but never
# refute one.
#
# (digits-source)=
# (digits-wd)=

# %%
basis = (
    f"{rows['seed'].nunique()} seeds in each direction; the published network and image size,"
    " but a small part of its training"
)
for_source, for_plain = (tests.loc["both", rival] for rival in ("Source", "WD_beta0"))


def judged(test):
    verdict = cannot_refute(judge(test["gain"], test["half_width"], claimed=test["talk"]))
    evidence = f"Between MNIST and USPS, its gain in balanced accuracy is {gain_text(test)} points"
    if test["talk"] > 0:
        evidence += f". The talk reports a gain of {test['talk']:.1f}"
    else:
        evidence += (
            ". The talk argues for MARS, but for these two sets under its strongest shift, its own"
            f" table has MARSc {-test['talk']:.1f} points behind"
        )
    return verdict, evidence, basis


claim("digits-source", "With the talk's network, MARSc beats not adapting", *judged(for_source))
claim("digits-wd", "With that network, MARSc beats plain alignment", *judged(for_plain))

expect(for_plain["gain"] < 0 and for_plain["talk"] < 0, "MARSc trails here and in the talk")
expect(tests.loc[("MNIST-USPS", "Source"), "p"] < 0.05, "MARSc beats Source on USPS")

# %% [markdown]
# MARSc clearly beats Source on USPS, but so does plain alignment. Averaged over both directions,
# MARSc does not beat plain alignment in these short runs, nor in the talk's own table for this
# shift. In the longer run above it is slightly ahead. So the claim is neither confirmed nor
# refuted.

# %% [markdown]
# ## Digit by digit
#
# If alignment suffers from label shift, the two digits that the target has in excess should suffer
# most. The source has too few 4s and 5s to match them, so some must be aligned with other digits.


# %%
def by_digit(column):
    """A column that holds ten numbers in each row, as their means by task and method."""
    numbers = rows.set_index(["task", "method"])[column].dropna().str.split(expand=True)
    return numbers.astype(float).groupby(["task", "method"], sort=False).mean()


recalls, shares = by_digit("recalls"), 100 * by_digit("shares")
truth = 100 * np.array(SETTINGS["high"][1])
excess = recalls[[4, 5]].mean(axis=1) - recalls.drop(columns=[4, 5]).mean(axis=1)
errors = means["proportion_error"].dropna()
equal = np.abs(truth / 100 - 0.1).sum() / 2
quote(plain_lag=-excess[:, "WD_beta0"].mean(), mars_lag=-excess[:, "MARSc"].mean())
quote(error=errors.mean(), equal=equal)
expect(excess.drop("Source", level="method").max() < -10, "4 and 5 suffer under both")
expect(errors.mean() > 0.9 * equal, "MARSc's shares are no better than equal ones")

# %% tags=["hide-input"]
tasks, palette = rows["task"].unique(), colours(rows["method"], ADAPTER_COLOURS)
figure, axes = plt.subplots(2, len(tasks), figsize=(7.5, 4.6), sharey="row", squeeze=False)
for (top, bottom), task in zip(axes.T, tasks, strict=True):
    bottom.bar(range(10), truth, color="0.85", label="true share")
    for axis, lines in ((top, recalls), (bottom, shares)):
        for method, line in lines.loc[task].iterrows():
            axis.plot(line, "o-", color=palette[method], label=method, lw=0.8)
        axis.set(xticks=range(10), xlim=(-0.6, 9.6))
    top.set_title(arrow(task))
    bottom.set_xlabel("digit")
axes[0, 0].set_ylabel("accuracy (%)")
axes[1, 0].set_ylabel("share of the target (%)")
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
keep_figure("by-digit", figure)

# %% [markdown]
# ```{glue:figure} by-digit
# :name: fig-trial-by-digit
# :alt: Each digit's accuracy under each method, and its estimated share beside the true one.
#
# Means over {glue:text}`seeds` seeds. In the lower panels, the bars are the true shares, and the
# points are MARSc's last estimate of them.
# ```
#
# The digits 4 and 5 do suffer most. Under plain alignment they score {glue:text}`plain_lag:.0f`
# points below the other digits. MARSc should mend this, but they are still
# {glue:text}`mars_lag:.0f` points below, because it does not find the shares
# ({numref}`fig-trial-by-digit`). Its estimate gives {glue:text}`error:.2f` of the target to the
# wrong digits, and a guess of equal shares errs by {glue:text}`equal:.2f`. The method needs each
# digit to form one cluster of the target, and features that have already been aligned wrongly have
# no such clusters. The longer run brings the error down to {glue:text}`long_error:.2f`.
#
# (trial-protocol)=
# ## What differs from the published protocol
#
# The published settings come from [the configuration of MARS's authors](#shift-protocol).
#
# | | Here | Published |
# |---|---|---|
# | Cases | The strongest shift; three methods | Three shifts; ten methods |
# | Seeds | {glue:text}`seeds` | 20 |
# | MNIST as the target | 3,000 images | 20,000 |
# | Batch | 50 | 200 |
# | Steps of warm-up | 200, shared by the methods | 550 from MNIST, 308 from USPS |
# | Steps after it | 240 | 4,450 from MNIST, 2,492 from USPS |
# | Learning rate | 0.001, falling to a sixth | 0.0001; 0.001 for Source from USPS |
# | The alignment's weight λ | 0.1 | 0.01 |
# | Critic | 3 steps, on the latest batches' stored embeddings | 5 steps; fresh batches for MARS |
# | Estimates of the shares | 4, with 2,000 source images | 19 |
# | Convolutions | bfloat16 | float32 |
#
# The rate and λ are ten times the published ones, to make up for the fewer steps. We settled on
# this λ and the falling rate after one trial of WD_beta0 from MNIST to USPS. That trial's seed is
# not used here, but the choice may still flatter WD_beta0. Nothing was chosen by MARS's score.
# Batch normalisation's statistics are measured on both domains before the first estimate. Our USPS
# has 7,291 training images, and the authors' copy 7,438.

# %%
seconds = plain.loc["MNIST-USPS", "seconds"]
minutes = seconds * (4450 * 200) / (240 * 50) / 60
quote(seconds=seconds, minutes=minutes, hours=minutes * 3 * 20 / 60)

# %% [markdown]
# **Two cores cannot settle what full training would show.** Here WD_beta0 takes
# {glue:text}`seconds:.0f` seconds of one core from MNIST to USPS. At that speed the published
# schedule takes {glue:text}`minutes:.0f` minutes, and more for MARS, whose critic needs fresh
# embeddings. Twenty seeds of WD_beta0, MARSg and MARSc would need over {glue:text}`hours:.0f`
# core-hours in this one direction. The first command below runs the whole published table, and
# wants a GPU. The second trains Source alone for the published number of steps. The third adds
# DANN, IW-WD, MARSg and more seeds to this page.
#
# ```sh
# wass run notebooks/runs/grids/digits.yml --profile paper
# wass run notebooks/runs/grids/digit_source.yml --profile paper
# wass run notebooks/runs/grids/digit_trial.yml --profile paper
# ```

# %% tags=["remove-input"]
results.footer()

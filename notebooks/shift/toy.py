# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The toy, as the shift grows
#
# One run proves little. This page repeats [the toy](mars.py) with several seeds, in two series of
# experiments from the talk by {cite:t}`gasso2022`. The first series changes the classes' shares,
# and the second changes how far the classes move. Source is the method that does not adapt, and
# WD_beta0 is plain alignment; [the last page](#shift-methods) lists the others.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from notebooks.lab.comparisons import all_of, judge_corrected
from notebooks.lab.pages import claim, expect, gain_text, keep_figure, p_text, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit, half_width, judge, paired_tests
from notebooks.lab.style import ADAPTER_COLOURS, colours

# %% [markdown]
# ## As one class takes over
#
# The first class grows from a third of the target to nearly all of it.

# %%
results = Results(folder)
rows = results.rows("toy_shift")
rows = rows[rows["difficulty"] == rows["difficulty"].iloc[0]]  # the easiest, if there are several
curves = by_unit(rows, ["first_share"]).filter(methods or rows["method"].unique())
quote(seeds=rows["seed"].nunique())

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(6, 3.3))
palette = colours(curves, ADAPTER_COLOURS)
sns.lineplot(
    curves.set_axis(100 * curves.index), palette=palette, markers=True, dashes=False, ax=axis
)
axis.set(xlabel="first class's share of the target (%)", ylabel="balanced accuracy (%)")
sns.move_legend(axis, "upper left", bbox_to_anchor=(1, 1), title=None)
keep_figure("curves", figure)

# %% [markdown]
# ```{glue:figure} curves
# :name: fig-mars-curves
# :alt: Accuracy against the first class's share. The MARS lines stay high as plain alignment falls.
#
# Each method's mean over {glue:text}`seeds` seeds.
# ```
#
# The talk claims that label shift breaks alignment and that MARS repairs it. We call the shift
# *strong* when the first class has 66% of the target or more. On those runs we compare methods that
# had the same seed. The claim holds if every line of the next table shows a gain, with p below 0.05
# after Holm's correction for making five tests.

# %%
strong = rows[rows["first_share"] >= 0.66]
pairs = [("Source", "WD_beta0")]
pairs += [(variant, rival) for variant in ("MARSc", "MARSg") for rival in ("WD_beta0", "DANN")]
by_seed = by_unit(strong, ["seed"], include=[*np.ravel(pairs), "IW-WD", "WaSS-WD"])
tests = paired_tests(by_seed, pairs).set_axis([f"{a} over {b}" for a, b in pairs])
table = pd.DataFrame(
    {"gain": tests.apply(gain_text, axis=1), "p (Holm)": tests["p_holm"].map(p_text)}
)
show_table(table, "Points of balanced accuracy gained under strong shift, with 95% intervals.")

# %% [markdown]
# (mars-repairs)=

# %%
verdict = all_of(judge_corrected(test) for _, test in tests.iterrows())
evidence = (
    "On a toy problem under strong shift, plain alignment scores {Source over WD_beta0} points less"
    " than not adapting. MARSc scores {MARSc over WD_beta0} more than plain alignment, and MARSg"
    " {MARSg over WD_beta0} more"
).format_map(table["gain"].str.removeprefix("+"))
basis = f"{len(by_seed)} seeds; a smaller sample, network and schedule than the talk's"
statement = "Label shift breaks plain alignment, and MARS repairs it"
claim("mars-repairs", statement, verdict, evidence, basis)

# %%
means = by_seed.mean()
misled = means[["IW-WD", "WaSS-WD"]]
expect((misled < means["Source"]).all(), "misled weights lose to Source")

# %% [markdown]
# IW-WD and WaSS-WD take their shares from BBSE and WaSS, the estimators that this toy misleads.
# Both end below Source in {numref}`fig-mars-curves`. With a wrong estimate it is better not to
# adapt at all.
#
# ## How good the estimates are
#
# An estimate's error is the share of the target that it gives to the wrong classes. We say that a
# method recovers the shares if its last estimate errs by less than 0.02, on average over the
# strongly shifted runs.
#
# (mars-ward)=
# (mars-mixture)=


# %%
def recovery(method):
    errors = strong[strong["method"] == method].set_index("seed")["proportion_error"]
    by_seed = errors.groupby("seed").mean()
    mean, half = by_seed.mean(), half_width(by_seed)
    evidence = (
        f"Its estimate gives a share of {mean:.3f} ± {half:.3f} to the wrong classes. We ask for"
        f" less than 0.02, which it meets in {(errors < 0.02).sum()} of {len(errors)} runs"
    )
    return judge(0.02 - mean, half), evidence if len(errors) else "It was not run", basis


statement = "recovers the classes' shares in the toy problem's target, under strong shift"
claim("mars-ward", f"MARSc {statement}", *recovery("MARSc"))
claim("mars-mixture", f"MARSg {statement}", *recovery("MARSg"))
worst = strong[strong["method"] == "MARSg"].groupby("first_share")["proportion_error"].max()
expect(len(worst) and worst.iloc[-1] == worst.max(), "MARSg errs most at the largest share")

# %% [markdown]
# MARSg's worst error comes when one class has nearly all of the target. Its Gaussian mixture then
# has few points from which to find the other two classes.
#
# ## As the classes move further
#
# In the second series the shares stay fixed, and each class moves only a fraction of its full
# distance. The alignment's weight λ is multiplied by the same fraction.

# %%
moving = results.rows("toy_translation")
lines = by_unit(moving, ["first_share", "translation"])
quote(moving_seeds=moving["seed"].nunique())

# %% tags=["hide-input"]
panels = lines.filter(methods or lines.columns).groupby("first_share")
figure, axes = plt.subplots(1, len(panels), figsize=(7.5, 3), sharey=True, squeeze=False)
for axis, (share, panel) in zip(axes[0], panels, strict=True):
    palette = colours(panel, ADAPTER_COLOURS)
    sns.lineplot(panel.loc[share], palette=palette, markers=True, dashes=False, ax=axis)
    axis.set(title=f"first class: {share:.0%}", xlabel="fraction of the full move")
    axis.legend_ = None
axes[0, 0].set_ylabel("balanced accuracy (%)")
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
keep_figure("translation", figure)

# %% [markdown]
# ```{glue:figure} translation
# :name: fig-mars-translation
# :alt: Accuracy against the length of the move, for three shares of the first class.
#
# Each method's mean over {glue:text}`moving_seeds` seeds. The talk does not give its fractions, so
# we chose these.
# ```

# %%
far = lines.query("first_share > 0.5 and translation > 0.7").reindex(columns=[*means.index])
mars = moving[moving["method"] == "MARSc"]
failed = mars[mars["accuracy"] < 50]
expect((far["WD_beta0"] < far["Source"]).all(), "shifted shares break plain alignment")
expect((far["MARSc"] > far["Source"]).all(), "MARSc stays above Source")
expect(len(failed) == 1 and failed["first_share"].max() < 0.5, "MARSc fails once")
quote(runs=len(mars), failed=failed["accuracy"].mean())

# %% [markdown]
# A short move needs no adapting ({numref}`fig-mars-translation`). Under shifted shares, the further
# the classes move the more plain alignment harms, while MARSc stays above Source. MARSc can fail
# too. Its dip in the first panel comes from one of its {glue:text}`runs` runs, which ended at
# {glue:text}`failed:.0f`%.

# %% tags=["remove-input"]
results.footer()

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Positive-unlabelled learning on real data
#
# In *positive-unlabelled* learning we have examples of one class, the positives, and must find the
# others of that class in an unlabelled set. The talk by {cite:t}`gasso2022` compares
# [partial transport](partial.py) with two kernel classifiers {cite:p}`kato2019`.
#
# | Method | It calls positive |
# |---|---|
# | PU | Every point whose kernel score is above zero |
# | PUSB | The points with the highest of those scores, as many as the prior says |
# | P-W | The points that partial Wasserstein transport fills |
# | P-GW | The same for partial Gromov-Wasserstein, from the start with the lowest objective |
# | P-GW from P-W | The same, started only from P-W's plan |
# | P-GW oracle | The same, from the start that the true labels show to be best |
#
# The *prior*, the share of the unlabelled set that is positive, is a tenth. So **calling everything
# negative scores 90%**. Calling a random tenth positive scores 82%, and the worst possible tenth
# scores 80%. Accuracy hides a great deal here, so beside it, in brackets, we give the *recall*: the
# percentage of the hidden positives that were found.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row of the results is one method on one random draw of the two sets. Its `source` names where
# the positives come from, and its `target` the unlabelled set. We average over the draws.

# %%
import pandas as pd

from notebooks.lab.comparisons import all_of, judge_best
from notebooks.lab.pages import claim, expect, gain_text, plus_minus, quote, show_table
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import against, by_unit, half_width, judge, sole_winners

results = Results(folder)
rows = results.whichever_ran("pu_mnist", "pu_office", "pu_decaf_public", "pu_decaf")
PAIR, FOUR = ["source", "target"], ["PU", "PUSB", "P-W", "P-GW"]
accuracy = by_unit(rows, PAIR, include=FOUR)
recall = by_unit(rows, PAIR, "recall", include=[*FOUR, "P-GW oracle"])
talk = by_unit(published("partial_pu"), PAIR)

# %% [markdown]
# For each pair of sets, a table shows our result and the talk's, where they exist.


# %%
def side_by_side(pairs):
    ours = accuracy.map("{:.1f}".format, "ignore") + recall.map(" ({:.0f})".format, "ignore")
    lines = {}
    for pair in pairs:
        title = pair[0] if "MNIST" in pair[0] else " → ".join(pair)
        for who, table in {"ours": ours, "talk": talk}.items():
            if pair in table.index:
                lines[title, who] = table.loc[pair]
    table = pd.DataFrame(lines).T.reindex(columns=methods or accuracy.columns)
    return table.dropna(axis=1, how="all")


# %% [markdown]
# The pairs fall into three groups: MNIST; Office-Caltech with the same kind of feature in both
# sets; and Office-Caltech with different kinds.

# %%
pairs = list(dict.fromkeys([*accuracy.index, *talk.index]))
mnist = [pair for pair in pairs if "MNIST" in pair[0]]
across = [(source, target) for source, target in pairs if source.split()[0] != target.split()[0]]
within = [pair for pair in pairs if pair not in mnist + across]
CAPTION = "Accuracy (recall) in percent."
draws = by_unit(rows, [*PAIR, "seed"], include=[*FOUR, "P-GW oracle"])
DRAWS = f"{rows['seed'].nunique()} random draws"
UNAIDED = "we choose P-GW's start without the true labels, which its authors use"

# %% [markdown]
# ## Finding MNIST's ones
#
# The positives are images of the digit 1. In *Colored MNIST* every unlabelled image has one colour,
# and nine tenths of the known positives have another.

# %%
show_table(side_by_side(mnist), CAPTION)

# %% [markdown]
# The talk has P-W far ahead of both kernel classifiers on the original images. We compare the
# methods on the same draws, and ask whether P-W's leads are as large as the published ones.
#
# (pu-mnist)=

# %%
original, coloured = (("Original MNIST",) * 2, ("Colored MNIST",) * 2)
tests = against(draws.xs(original)[["P-W", "PU", "PUSB"]], "P-W")
their_lead = talk.loc[original, "P-W"] - talk.loc[original, ["PU", "PUSB"]]
gains = " and ".join(f"{gain_text(test)} points over {name}" for name, test in tests.iterrows())
evidence = f"In our runs it gains {gains}"
verdict = all_of(map(judge, tests["gain"], tests["half_width"], their_lead[tests.index]))
basis = f"{DRAWS}; from 1,000 images of each digit; our own kernel classifiers"
statement = "On MNIST, P-W leads PU by {PU:.1f} points and PUSB by {PUSB:.1f}".format(**their_lead)
claim("pu-mnist", statement, verdict, evidence, basis)

# %%
expect(abs(accuracy["P-W"][original] - talk["P-W"][original]) < 1, "P-W matches the talk")
expect(tests["gain"].between(0, 2).all(), "P-W's lead is small")
quote(lead=tests["gain"].min(), their_lead=their_lead.min())

# %% [markdown]
# P-W's own accuracy replicates, and it does lead. But our kernel classifiers are far stronger than
# the talk's, so its lead over the better of them shrinks from {glue:text}`their_lead:.1f` points to
# {glue:text}`lead:.1f`.
#
# ## A change of colour
#
# P-GW compares only distances within each set, and the talk finds it as accurate with the change of
# colour as without. We call it unharmed if its recall falls by less than five points, and stays
# above the 10% that a random choice would find.
#
# (pu-colour)=

# %%
recalls = by_unit(rows, [*PAIR, "seed"], "recall", include=FOUR)
falls = (recalls.xs(original) - recalls.xs(coloured))[FOUR]
fall, half = falls.mean(), half_width(falls["P-GW"].dropna())
evidence = (
    f"The share of the positives that it finds falls by {plus_minus(fall['P-GW'], half)} points."
    f" For P-W it falls by {fall['P-W']:.0f}"
)
basis = f"{DRAWS}; the hidden positives are other images than the labelled ones; {UNAIDED}"
kept = recalls.xs(coloured)["P-GW"].dropna()
verdict = all_of([judge(5 - fall["P-GW"], half), judge(kept.mean() - 10, half_width(kept))])
statement = "On MNIST, P-GW is unharmed when the known positives differ in colour from the sample"
claim("pu-colour", statement, verdict, evidence, basis)
expect(5 <= fall["P-GW"] < fall[FOUR[:3]].min(), "P-GW loses some recall, but least")
expect(abs(accuracy["P-GW"][coloured] - talk["P-GW"][coloured]) < 1, "it matches the talk")

# %% [markdown]
# P-GW loses some recall, but less than the other three methods. On the coloured images its accuracy
# matches the published one. We see a fall, and the talk does not, because our P-GW scores higher
# than the talk's on the original images.
#
# ## Office-Caltech, in one kind of feature
#
# The positives are Caltech's (C) backpacks. The unlabelled images come from Caltech, Amazon (A), a
# webcam (W) or a DSLR camera (D). An image is described either by SURF, a hand-designed descriptor,
# or by a network's features. The talk's network is DeCAF6, whose features are public only for W and
# D. So we also use ResNet-50: compare our lines named ResNet with the talk's lines named Decaf. An
# arrow leads from the positives to the unlabelled set.

# %%
show_table(side_by_side(within), CAPTION)

# %% [markdown]
# Counting the two of MNIST, the talk has ten settings in which both sets have the same features. We
# test the claim that P-GW is the most accurate method in them. It holds if P-GW beats PU, PUSB and
# P-W in all ten; a tie is not a win. One loss with p < 0.05 refutes it.
#
# (pu-shared)=

# %%
shared = accuracy.loc[accuracy.index.isin(mnist + within), FOUR].dropna()
leads, their_leads = sole_winners(shared)["P-GW"], sole_winners(talk.dropna())["P-GW"]
tests = pd.concat({pair: against(draws.xs(pair)[FOUR], "P-GW") for pair in shared.index})
lost = tests.query("gain < 0 and p_holm < 0.05").index.droplevel("second").unique()
worst = tests.loc[tests["gain"].idxmin()]
evidence = (
    f"It is best in {leads.sum()} of our {len(leads)} settings and in {their_leads.sum()} of the"
    f" talk's own {len(their_leads)}. It loses {len(lost)} of ours with p < 0.05, the worst by"
    f" {plus_minus(-worst['gain'], worst['half_width'])} points"
)
verdict = judge_best(shared, "P-GW", len(lost), cases=len(their_leads))
statement = "P-GW is the most accurate method when both sets have the same features"
basis = f"{DRAWS}; ResNet-50 features in place of the talk's DeCAF6; {UNAIDED}"
claim("pu-shared", statement, verdict, evidence, basis)

# %%
office = accuracy[~accuracy.index.isin(mnist)]
useful = office.index[office[FOUR].max(axis=1) > 90]
expect(all(source == target for source, target in useful), "only Caltech to Caltech works")
their_office = talk[~talk.index.isin(mnist)]
quote(below=(their_office < 90).sum().sum(), figures=their_office.count().sum())

# %% [markdown]
# A lead means little in most of these lines. The four methods score above 90% only where both sets
# come from Caltech. Elsewhere the protocol leaves the two sets no common coordinates, as
# [the last section](#pu-protocol) explains. The talk's results are weak here too:
# {glue:text}`below` of its {glue:text}`figures` figures for Office-Caltech are below the 90% of
# calling everything negative.
#
# ## Across two kinds of feature
#
# Only P-GW applies when the positives and the unlabelled images have different descriptors. We
# judge it by its gain over calling everything negative, on the pairs for which we have the same
# features as the talk.

# %%
show_table(side_by_side(across), CAPTION)

# %% [markdown]
# (pu-across)=

# %%
same = [pair for pair in across if pair in accuracy.index and pair in talk.index]
by_draw = pd.concat([draws.xs(pair) for pair in same]).groupby("seed").mean()
unaided, oracle, theirs = by_draw["P-GW"], by_draw["P-GW oracle"], talk["P-GW"][same].mean()
verdict = judge(unaided.mean() - 90, half_width(unaided), claimed=theirs - 90)
evidence = (
    f"It scores {plus_minus(unaided.mean(), half_width(unaided))}%, where calling everything"
    f" negative scores 90% and the talk has {theirs:.1f}%. If the true labels choose its start, it"
    f" scores {plus_minus(oracle.mean(), half_width(oracle))}%"
)
basis = f"{DRAWS}; {len(same)} of the talk's 8 settings, on its own features; {UNAIDED}"
statement = "P-GW finds the positives even when the two sets have different kinds of feature"
claim("pu-across", statement, verdict, evidence, basis)
expect(abs(oracle.mean() - theirs) < 2, "the oracle gives the published figure")

found = recall.loc[office.index].mean()
expect(found["P-GW"] < 15 and found["P-GW oracle"] > 30, "only the oracle beats chance")
quote(lines=len(office), honest=found["P-GW"], oracle=found["P-GW oracle"])

# %% [markdown]
# **The published figures look like the oracle's.** On those pairs we reach the published accuracy
# when we choose among the starts as P-GW's authors do, by the true labels. With that choice, our
# mean recall over all {glue:text}`lines` Office-Caltech pairs is {glue:text}`oracle:.0f`%. A user
# has no such labels, and must take the start with the lowest objective. The recall is then
# {glue:text}`honest:.0f`%, where chance is 10%. [The next page](why_gromov.py) shows why.
#
# (pu-protocol)=
# ## Every difference in protocol
#
# The talk leaves the details to the code published with {cite:t}`chapel2020`.
#
# | | The authors' | Ours |
# |---|---|---|
# | P-GW's start | The most accurate, by the true labels | The lowest objective |
# | Frank-Wolfe | About 20 full steps, on a modified gradient | Exact line search, to convergence |
# | MNIST's sizes | 800 positives and 400 unlabelled | 400 and 800, as their code intends |
# | MNIST's images | Every second image | 1,000 of each digit (`paper` profile: all) |
# | Colored MNIST | The hidden positives copy labelled ones | They are other images |
# | Group constraint | Up to 20 steps | The same, smoothed; the fullest points are positive |
# | Kernel baselines | Fitted by BFGS | By L-BFGS, on the same loss; validation omits its penalty |
# | Deep features | DeCAF6 | DeCAF6 for W and D, and ResNet-50; `pu_decaf.yml` takes all four |
#
# Like the authors, we reduce the features of each Office-Caltech domain separately, to 10
# dimensions for SURF and 40 for deep features, and scale each dimension to $[0, 1]$. That leaves
# two domains no coordinates in common, which handicaps every method but P-GW. The SURF files do not
# name their images, so when the two sets have different features, the same Caltech image may be in
# both.

# %% tags=["remove-input"]
results.footer()

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Table 1: disjoint classes
#
# The paper's main experiment asks which source classes are best to pre-train on. A *split* takes
# three classes of a data set as the target, and is named by their numbers. The other classes are
# the source. (In PACS, the source is every class in [the other styles of picture](figure07.py).) A
# *selector* gives each source class a weight. A small network is pre-trained on source images drawn
# by those weights. Its last layer is then fine-tuned on the labelled target images, and the
# remaining target images test it. [The protocol](../../book/protocol.md) has the detail.
#
# (selectors)=
# ## The methods
#
# | Method | Its weights |
# |---|---|
# | ALL | Equal for every source class: no selection |
# | RND | Equal for a random half of the classes |
# | MN | For each target class, one vote for the source class with the nearest mean |
# | PADA | A source classifier's probabilities, averaged over the target images |
# | OSS | As PADA, but from a classifier that is also trained to call target images "unknown" |
# | WaSS | [The mixture nearest to the target](../method/selection.py) in Wasserstein distance |
#
# Those six are the paper's. We add two more selectors, and two *controls* that use no source.
#
# | Method | What it does |
# |---|---|
# | NN-vote | Each target image votes for the class of its nearest source image |
# | UOT-select | Transport between class means, with no fixed supply from each source class |
# | target-only | A linear classifier (a *probe*) on the labelled target images' features |
# | untrained | The same small network, fine-tuned without any pre-training |
#
# ## From rows to the table
#
# There are four splits each of Fashion-MNIST {cite:p}`xiao2017`, CIFAR-10 and CIFAR-100
# {cite:p}`krizhevsky2009`, and PACS {cite:p}`li2017`. To see your own results here, set `folder`
# below.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row of the results is one method on one split with one *seed*. The seed fixes which images are
# labelled, and the network's initial weights. We average over the seeds, and for this first table
# over the splits too.

# %%
import pandas as pd

from notebooks.lab import tables
from notebooks.lab.comparisons import (
    basis,
    if_agreed,
    if_complete,
    if_fair,
    judge_best,
    split_names,
)
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import claim, expect, gain_text, quote, show_table
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import SPLIT, against, by_unit, judge, sole_winners, winners


def shown(rows):
    return rows[rows["method"].isin(methods or rows["method"])]


results = Results(folder)
rows = shown(tables.name_variants(results.rows("table1")))
means = by_unit(rows, SPLIT, include=[*PUBLISHED, "target-only"])
show_table(means.mean().dropna().to_frame("mean").T, "Test accuracy in percent, over all splits.")

# %% [markdown]
# The other tables give a split by its class numbers, as the paper does. These are the classes. In
# PACS each seed takes them from the next style of picture.

# %%
names = split_names(results, "table1").str.replace("art painting/", "")
show_table(names.to_frame(), "The splits.")

# %% [markdown]
# ## Beside the published table
#
# The paper reports WaSS as the best of its six selectors in nearly every split. Each split has two
# lines below, ours and the paper's. Our networks are [trained to convergence](training.py). Our
# intervals cover both the variation between seeds and the luck of a finite test set.

# %%
paper = published().query("table == 1")
texts, best = tables.beside_published(rows, paper)
caption = (
    "Test accuracy in percent. Ours is the mean over the seeds with its 95% interval. The best of"
    " a line is bold. † In some seed all weight fell on one class, so nothing was pre-trained."
)
show_table(texts, caption, bold=best)

# %%
won, top = (rule(means[list(PUBLISHED)])["WaSS"] for rule in (sole_winners, winners))
lone = rows.query("method == 'WaSS' and dataset == 'CIFAR-10' and target_classes == '9 0 1'")
expect(set(lone["source_classes"]) == {"8"}, "WaSS picks only ships for CIFAR-10 9 0 1")
expect(not won.any(), "WaSS wins no split outright")
expect(list(top.index[top]) == [("CIFAR-10", "9 0 1")], "it ties for first only there")
expect(means["WaSS"].min() > 45, "WaSS is well above chance in every split")
quote(seeds=rows["seed"].nunique(), lowest=means["WaSS"].min())
quote(their_lowest=paper.query("method == 'WaSS'")["accuracy"].min())

# %% [markdown]
# Over {glue:text}`seeds` seeds WaSS wins no split outright. It ties for first place in one, but
# only because pre-training was skipped there. For trucks, airplanes and automobiles (CIFAR-10 9
# 0 1) it puts all its weight on ships in every seed. A single class leaves pre-training nothing to
# tell apart, so that cell is the score of the untrained network.
#
# The accuracies themselves also differ from the paper's. With three classes, guessing scores a
# third. WaSS's lowest accuracy is {glue:text}`their_lowest:.1f`% in the paper, and in our runs it
# is {glue:text}`lowest:.1f`%. [A later chapter](why_different.py) asks why.
#
# (table1-controls)=
# ## Beside the other methods
#
# The next table sets WaSS beside the methods that the paper does not have.

# %%
others = [method for method in rows["method"].unique() if method not in PUBLISHED]
caption = "Test accuracy in percent. Bold: the best of all methods, including the paper's six."
show_table(tables.with_intervals(rows, ["WaSS", *others]), caption, bold=winners(means))

alone = sole_winners(means)["target-only"]
expect(alone.all(), "ignoring the source is best in every split")
quote(splits=len(means), alone=means["target-only"].mean(), wass=means["WaSS"].mean())

# %% [markdown]
# Ignoring the source altogether is best in every one of the {glue:text}`splits` splits. It averages
# {glue:text}`alone:.1f`%, against {glue:text}`wass:.1f`% for WaSS.
#
# (table1-tests)=
# ## Are the differences more than noise?
#
# Every method sees the same splits. In each split we take WaSS's accuracy minus a rival's, which is
# WaSS's *gain*. A paired t-test then asks whether the mean gain differs from zero. Making several
# tests raises the chance of a fluke, and Holm's correction raises the p-values to allow for that.
# Here it covers all the lines of the table. The intervals are not corrected, so one can exclude
# zero while its p-value is above 0.05.

# %%
tests = against(means.dropna(axis=1, how="all"), "WaSS")
show_table(tables.describe_tests(tests), "WaSS's mean gain over the splits, with its 95% interval.")

five = tests.reindex(PUBLISHED[:-1])
expect((five["p_holm"] >= 0.05).all(), "WaSS cannot be told from the other five overall")
expect(tests["gain"].get("untrained", 0) < -5, "WaSS is far behind the untrained network")

# %% [markdown]
# After that correction WaSS cannot be told from any of the paper's other selectors. It is far
# behind the untrained network, probably because pre-training on a few other classes throws away
# features that the target needs. That would also explain why WaSS does so well in the split where
# pre-training was skipped. Its large gain in that one split widens the intervals.
#
# We can also test each split alone, by pairing the runs that share a seed. Some of those
# differences are clear, both for WaSS and against it. (These intervals treat each method as if it
# had its own test images, so they err on the wide side.)

# %%
by_split = tables.tests_by_split(rows[rows["method"].isin(PUBLISHED)], "WaSS")
show_table(by_split, "WaSS's gain in points. * p < 0.05 after Holm's correction within the line.")
signs = {text[0] for text in by_split.stack().dropna() if text.endswith("*")}
expect(signs == {"+", "−"}, "clear differences go both ways")

# %% [markdown]
# ## The verdicts
#
# The paper does not say what it did when WaSS picked one class. We skip pre-training then, and that
# choice should not decide a verdict. So we judge each claim twice: on all the runs, and without the
# runs in which WaSS picked one class. If the two verdicts differ, the claim is not confirmed. We
# measure WaSS's lead against its strongest rival, the one of the paper's other five selectors with
# the best mean.


# %%
def two_views(six):
    has_one_class = by_unit(six, RUN, "source_used", include=["WaSS"]).query("WaSS == 0").index
    rest = six[~six.set_index(RUN).index.isin(has_one_class)]
    return {"all runs": six, "two classes or more": rest}


RUN, six = [*SPLIT, "seed"], rows[rows["method"].isin(PUBLISHED)]
views = two_views(six)
rival = means[list(PUBLISHED[:-1])].mean().fillna(0).idxmax()
gains = {
    name: against(by_unit(own, SPLIT, include=[rival])).loc[rival] for name, own in views.items()
}
lost = {name: tables.clear_losses(own) for name, own in views.items()}
texts = {name: gain_text(test) for name, test in gains.items()}
columns = {f"gain over {rival}": texts, "splits lost with p < 0.05": lost}
show_table(pd.DataFrame(columns), "WaSS's gain in points, with 95% intervals over the splits.")

# %% [markdown]
# The paper's first claim is that WaSS is best in all but two splits. It holds if WaSS beats all
# five rivals in 14 of the 16 splits, where a tie is not a win. It is refuted if WaSS loses three
# splits or more with p < 0.05, after Holm's correction within each split.
#
# (table1-best)=


# %%
def judge_both_ways(rows):
    """The verdict on that claim, and the evidence for it."""
    views = two_views(rows[rows["method"].isin(PUBLISHED)])
    scores = {name: by_unit(own, SPLIT, include=PUBLISHED) for name, own in views.items()}
    lost = {name: tables.clear_losses(own) for name, own in views.items()}
    verdicts = [judge_best(scores[name], "WaSS", lost[name], cases, spare=2) for name in views]
    won = sole_winners(scores["all runs"])["WaSS"]
    every, kept = (len(own.groupby(RUN)) for own in views.values())
    evidence = (
        f"It is the sole best in {won.sum()} of {len(won)}. It loses {lost['all runs']} clearly"
        f" (corrected p < 0.05), and {lost['two classes or more']} if we leave out the"
        f" {every - kept} runs in which it picks one class"
    )
    return if_fair(if_agreed(verdicts), views["all runs"]), evidence


cases, grounds = len(by_unit(paper, SPLIT)), basis(results, "table1", f"{len(means)} splits")
verdict, evidence = judge_both_ways(rows)
statement = f"WaSS is the best selector in all but two of {cases} splits"
claim("table1-best", statement, verdict, evidence, grounds)

# %%
losses = tables.gains_by_split(six, "WaSS").query("gain < 0 and p < 0.05")
quote(uncorrected=len(losses.groupby(SPLIT)))
expect(len(losses.groupby(SPLIT)) > 2, "without the correction the first claim is refuted")

# %% [markdown]
# This verdict gives the paper the benefit of the correction. Without it, WaSS would lose
# {glue:text}`uncorrected` splits, and the claim would be refuted.
#
# The second claim is that WaSS leads by 1 to 2 points. It holds if the gain's interval lies above
# zero and reaches one point. The results must also cover all six selectors, and as many splits as
# the paper has.
#
# (table1-lead)=

# %%
verdict = if_agreed(judge(test["gain"], test["half_width"], claimed=1) for test in gains.values())
verdict = if_complete(if_fair(verdict, six), len(means[list(PUBLISHED)].dropna()) >= cases)
evidence = (
    f"Its gain over {rival} is {texts['all runs']} points, and {texts['two classes or more']}"
    " without the runs in which it picks one class"
)
statement = "WaSS leads by 1 to 2 points on average, with p < 0.05"
claim("table1-lead", statement, verdict, evidence, grounds)

# %% [markdown]
# (table1-weights)=
# ## With the weights that the paper probably used
#
# The paper names ResNet-50, but not its weights. All of the above uses timm's recent ones. Here the
# paper's selectors run again with torchvision's first weights, `resnet50.tv_in1k`, and no other
# change.

# %%
older_rows = shown(results.rows("table1_tv"))
older = by_unit(older_rows, SPLIT, include=PUBLISHED)
table = older.groupby("dataset", sort=False).mean()
table.loc["all splits"] = older.mean()
show_table(table, "Test accuracy in percent, with torchvision's weights.", bold=winners(table))
older_tests = against(older.dropna(axis=1, how="all"))
show_table(tables.describe_tests(older_tests), "WaSS's mean gain over the splits.")

# %% [markdown]
# The weights do not change the finding. WaSS cannot be told from the paper's other selectors, and
# ignoring the source is again best in every split.
#
# (table1-older)=

# %%
expect((older_tests["p_holm"].reindex(PUBLISHED[:-1]) >= 0.05).all(), "the selectors tie")
expect(sole_winners(older).get("target-only", pd.Series([False])).all(), "the probe is always best")
verdict, evidence = judge_both_ways(older_rows)
evidence += f". Its gain over ALL is {gain_text(against(older).loc['ALL'])} points"
statement = "With torchvision's first weights, WaSS is the best in all but two splits"
grounds = basis(results, "table1_tv", f"{len(older)} splits")
claim("table1-older", statement, verdict, evidence, grounds)

# %% [markdown]
# (table1-full-size)=
# ## At the paper's full size
#
# The runs so far take a sample of each data set and train one network, where the paper takes every
# image and validates on several folds. Here Fashion-MNIST and CIFAR-10 have every image, five folds
# and ten seeds, with torchvision's weights. The features are computed in
# [fast mode](../../book/inputs.md#fast-mode), in 16 bits. As before, selection sees the whole
# source, and pre-training draws 1,000 images from it.

# %%
full_rows = shown(results.rows("table1_full"))
full = by_unit(full_rows, SPLIT, include=[*PUBLISHED, "target-only"])
caption = (
    "Test accuracy in percent, with 95% intervals. Bold: the best of the paper's six."
    " † In some seed nothing was pre-trained."
)
best = winners(full[list(PUBLISHED)]).reindex(columns=full.columns, fill_value=False)
show_table(tables.with_intervals(full_rows, list(full.columns)), caption, bold=best)
full_tests = against(full.dropna(axis=1, how="all"))
show_table(tables.describe_tests(full_tests), "WaSS's mean gain over the splits.")

# %%
ahead = list(full.index[full["WaSS"] >= full["ALL"]])
trained = by_unit(full_rows, SPLIT, "source_used", include=["WaSS"])["WaSS"]
expect(ahead == [("CIFAR-10", "9 0 1")], "WaSS trails ALL in all splits but one")
expect(ahead == list(trained.index[trained == 0]), "and there it is never pre-trained")
expect((full_tests["p_holm"].reindex(PUBLISHED[:-1]) >= 0.05).all(), "the selectors tie overall")
expect(sole_winners(full)["target-only"].all(), "the probe is always best")
quote(full_wass=full["WaSS"].mean(), full_all=full["ALL"].mean())
quote(full_alone=full["target-only"].mean())
quote(without_it=gain_text(against(full[trained != 0]).loc["ALL"]))

# %% [markdown]
# The size does not change the finding either. WaSS averages {glue:text}`full_wass:.1f`%, ALL
# {glue:text}`full_all:.1f`% and target-only {glue:text}`full_alone:.1f`%. Target-only has the best
# mean in every split. WaSS trails ALL in every split but CIFAR-10 9 0 1, where it again picks one
# class and is not pre-trained. Over all the splits, it cannot be told from the other selectors,
# but that one split widens the intervals. Without it, WaSS's gain over ALL is
# {glue:text}`without_it` points.
#
# These are half of the paper's splits. They cannot confirm its claim about all sixteen, but three
# clear losses among them refute it. As above, we judge with and without the runs in which WaSS
# picked one class.
#
# (table1-full)=

# %%
verdict, evidence = judge_both_ways(full_rows)
evidence += f". Its gain over ALL is {gain_text(against(full).loc['ALL'])} points"
statement = "With those weights and every image, WaSS is the best in all but two splits"
grounds = basis(results, "table1_full", f"{len(full)} of the {cases} splits", "16-bit features")
claim("table1-full", statement, verdict, evidence, grounds)

# %% tags=["remove-input"]
results.footer()

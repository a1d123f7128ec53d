# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Table 1: disjoint classes
#
# The paper's main experiment asks which source classes are best to pre-train on. A *split* takes
# three classes of a data set as the target, and is named by their numbers. The other classes are
# the source. A *selector* gives each source class a weight. A small network is pre-trained on
# source images drawn by those weights, its last layer is fine-tuned on the labelled target images,
# and it is scored on the rest of the target. [The protocol](../../book/protocol.md) has the detail.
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
# | OSS | The same, from a classifier that is also trained to call target images "unknown" |
# | WaSS | [The mixture nearest to the target](../method/selection.py) in Wasserstein distance |
#
# Those six are the paper's. We add two more selectors, and two *controls* that use no source.
#
# | Method | What it does |
# |---|---|
# | NN-vote | Each target image votes for the class of its nearest source image |
# | UOT-select | Weights from unbalanced transport between the class means |
# | target-only | A linear classifier (a *probe*) on the labelled target images' features |
# | untrained | The same network as the selectors', fine-tuned without any pre-training |
#
# ## From rows to the table
#
# There are four splits each of Fashion-MNIST {cite:p}`xiao2017`, CIFAR-10 and CIFAR-100
# {cite:p}`krizhevsky2009`, and PACS {cite:p}`li2017`. To see your own runs here, name their folder.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row of the results is one method on one split with one *seed*, which fixes the labelled images
# and the network's initial weights. Averaging over the seeds leaves a line for each split.

# %%
from notebooks.lab import tables
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import claim, gain_text, p_text, quote, show_table
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import SPLIT, against, by_unit, winners

results = Results(folder)
rows = tables.name_variants(results.rows("table1"))
rows = rows[rows["method"].isin(methods or rows["method"])]
means = by_unit(rows, SPLIT, include=[*PUBLISHED, "target-only"])
show_table(means.mean().dropna().to_frame("mean").T, "Test accuracy in percent, over all splits.")

# %% [markdown]
# (table1-best)=
# ## Beside the published table
#
# The paper reports WaSS as the best of its six selectors in nearly every split. Each split has two
# lines below, ours and the paper's.

# %%
paper = published().query("table == 1")
texts, best = tables.beside_published(rows, paper)
caption = (
    "Test accuracy in percent. Ours is the mean over the seeds with its 95% interval. The best of"
    " a line is bold. † In some seed all weight fell on one class, so nothing was pre-trained."
)
show_table(texts, caption, bold=best)

# %%
won = winners(means[list(PUBLISHED)])["WaSS"]
evidence = f"It is best, or tied for best, in {won.sum()} of {len(won)}"
holds = (~won).sum() <= 2 if means["WaSS"].notna().any() else None
claim("table1-best", "WaSS is the best selector in all but two splits", holds, evidence)

lone = rows.query("method == 'WaSS' and dataset == 'CIFAR-10' and target_classes == '9 0 1'")
results.expect(set(lone["source_classes"]) == {"8"}, "WaSS picks only ships for CIFAR-10 9 0 1")
results.expect(won.get(("CIFAR-10", "9 0 1"), False), "WaSS is best in that split")
results.expect(means["WaSS"].min() > 45, "WaSS is well above chance in every split")
quote(seeds=rows["seed"].nunique(), lowest=means["WaSS"].min())
quote(their_lowest=paper.query("method == 'WaSS'")["accuracy"].min())

# %% [markdown]
# Our means are over {glue:text}`seeds` seeds. One of WaSS's wins is hollow: for trucks, airplanes
# and automobiles (CIFAR-10 9 0 1) it puts all its weight on ships in every seed. One class leaves
# nothing to tell apart, so that cell is the score of a network that was never pre-trained.
#
# The levels differ too. With three classes, guessing scores a third. The paper's WaSS falls as low
# as {glue:text}`their_lowest:.1f`%, and ours no lower than {glue:text}`lowest:.1f`%.
# [A later chapter](why_different.py) asks why.
#
# (table1-controls)=
# ## Beside the other methods
#
# Next come all the methods in the rows that the paper does not have, with WaSS for comparison.

# %%
others = [method for method in rows["method"].unique() if method not in PUBLISHED]
caption = "Test accuracy in percent. Bold: the best of all methods, including the paper's six."
show_table(tables.with_intervals(rows, ["WaSS", *others]), caption, bold=winners(means))

alone = winners(means)["target-only"]
results.expect(alone.all(), "ignoring the source is best in every split")
quote(splits=len(means), alone=means["target-only"].mean(), wass=means["WaSS"].mean())

# %% [markdown]
# Ignoring the source altogether is best in every one of the {glue:text}`splits` splits. It averages
# {glue:text}`alone:.1f`%, against {glue:text}`wass:.1f`% for WaSS.
#
# (table1-lead)=
# ## Are the differences more than noise?
#
# Every method sees the same splits, so we take WaSS's accuracy minus a rival's in each split, and
# ask by a paired t-test whether these *gains* average zero. Making several tests raises the chance
# of a fluke. Holm's correction allows for that, here over all the lines of the table.

# %%
tests = against(means.dropna(axis=1, how="all"), "WaSS")
show_table(tables.describe_tests(tests), "WaSS's mean gain over the splits, with its 95% interval.")

five = tests.reindex(PUBLISHED[:-1])
leads = (five["gain"] >= 1) & (five["p_holm"] < 0.05)
evidence = (
    f"It does so against {leads.sum()} of the 5 other selectors. Its gain over ALL is"
    f" {gain_text(five.loc['ALL'])} points (p = {p_text(five.loc['ALL', 'p_holm'])})"
)
holds = leads.all() if five["p_holm"].notna().all() else None
claim("table1-lead", "WaSS leads by 1 to 2 points on average, with p < 0.05", holds, evidence)
results.expect((five["p_holm"] >= 0.05).all(), "WaSS cannot be told from the other five overall")

# %% [markdown]
# Over all the splits WaSS cannot be told from any of the paper's other selectors. Within one split
# the runs are paired by seed, and there many differences are clear. They go both ways.

# %%
by_split = tables.tests_by_split(rows[rows["method"].isin(PUBLISHED)], "WaSS")
show_table(by_split, "WaSS's gain in points. * p < 0.05 after Holm's correction within the line.")
signs = {text[0] for text in by_split.stack().dropna() if text.endswith("*")}
results.expect(signs == {"+", "−"}, "clear differences go both ways")

# %% [markdown]
# ## How training ended
#
# Training stops early once the validation loss no longer falls, or else at a cap on the epochs.

# %%
endings = {
    "pretrain_stopped_early": "pre-training stopped early",
    "finetune_stopped_early": "fine-tuning stopped early",
    "source_used": "had two or more classes",
}
trained = rows[rows["weights"] != ""].set_index("dataset").reindex(columns=list(endings))
shares = trained.astype(float).groupby("dataset", sort=False).mean().rename(columns=endings)
show_table(100 * shares, "Percent of the selectors' runs.")
results.expect(shares["fine-tuning stopped early"].max() < 0.1, "fine-tuning runs to its cap")

# %% [markdown]
# Fine-tuning nearly always runs to its cap, so the last layer is still learning when it is scored.
# [That matters more than the selector does](why_different.py).

# %% tags=["remove-input"]
results.footer()

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # WaSS: which classes should you learn from?
#
# You have a large labelled archive (the *source*) and a few images of something new (the *target*).
# WaSS, or subset selection by Wasserstein distance {cite:p}`goyal2024`, finds the classes whose
# mixture is nearest to the new images, so that a classifier can learn from them. This book tests
# the idea, and its package `wass` puts it to use. The package also sorts a whole collection of
# images with no archive, from a few labels.
#
# - **If you have images,** start with [the tutorial](guides/tutorial.py), which goes from a folder
#   to a model. Or see [which method suits your case](../book/which_method.md).
# - **To check the published claims,** read [the verdict](replication/verdict.py) on each.
#   [The primer](theory/primer.py) explains optimal transport, on which the methods rest.
# - **To extend the experiments,** [add a method, data or a question](../book/extending.md).
#
# [The glossary](../book/glossary.md) defines our terms, and [the page on limits](../book/limits.md)
# says what is untested.
#
# ## What we found
#
# **A related archive helps.** We tried {glue:text}`tasks` tasks of ten classes, with one labelled
# image of each, drawn once. On three layers of a pretrained ResNet-18, a linear classifier gets
# {glue:text}`layers:.0f`% of new images right. [Our recipe](beyond/recipe.py) adds a mean of
# {glue:text}`related:.1f` points with an archive that holds other classes of the task's own data
# set, and {glue:text}`others:.1f` with the same archive less that data set.

# %% tags=["parameters", "remove-cell"]
folder = None  # or a folder of your own results

# %% tags=["hide-input"]
from notebooks.lab.gains import draw_steps, task_scores, whole_archive
from notebooks.lab.pages import expect, keep_figure, quote
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, by_unit

results = Results(folder)
scores = task_scores(whole_archive(results.rows("archive")).query("shots == 1"))
keep_figure("welcome-steps", draw_steps(scores))
first_draws = results.rows("archive").query("seed == 0").groupby(["variant", "method"])["accuracy"]
alone, helped = first_draws.mean()["1 shot", "layers only"], first_draws.mean().xs("WaSS", level=1)
quote(tasks=len(scores), layers=alone)
quote(related=helped["1 shot"] - alone, others=helped["others 1"] - alone)

piles = results.rows("whole_pile").query("labels == 200").groupby("method")["accuracy"].mean()
quote(chosen=piles["ours"], ten=piles["ten lines"], spread=piles["label spreading"])

splits = by_unit(results.rows("table1"), SPLIT, include=["WaSS", "ALL", "target-only"])
table1 = splits.mean()
expect(table1["WaSS"] < table1["target-only"], "the paper's recipe loses to a probe")
expect((splits["WaSS"] >= splits["ALL"]).sum() == 1, "it trails ALL in all but one split")
quote(wass=table1["WaSS"], every=table1["ALL"], alone=table1["target-only"])

rivals = results.rows("bench_rivals").query("rows == 2800 and device == 'cpu'")
times = rivals.set_index("method")["seconds"]
quote(faster=times["dense HiGHS"] / times["wass exact"])

# %% [markdown]
# ```{glue:figure} welcome-steps
# :name: fig-welcome-steps
# :alt: Bars by collection. Accuracy rises with early layers, the archive, and WaSS's choice.
#
# Accuracy on tasks of ten new classes, with one labelled image of each, for six kinds of image. In
# each group, the first bar is a linear classifier on the network's last layer, and the second adds
# two earlier layers. The third also learns from the whole archive, and the fourth from the classes
# that WaSS chose.
# ```
#
# WaSS measures nearness by the Wasserstein distance. On [these tasks](beyond/archive.py), simply
# choosing the classes with the nearest means is at least as accurate.
# [Training the network itself](beyond/tuned.py) on the chosen classes added much on one task of
# traffic signs, and changed little on eleven others, where a guard undid four large losses.
#
# **A pile needs no archive.** Given unlabelled images, `wass` chooses which to label, and sorts the
# rest. On four held-out collections of 1,500 to 2,500 images, run once, 200 labels sort a mean
# of {glue:text}`chosen:.0f`% of the pile rightly, the labelled images included. Ten lines of
# scikit-learn on the same features sort {glue:text}`ten:.0f`%, and with label spreading
# {glue:text}`spread:.0f`% ([the test](beyond/pile_test.py)).
#
# **The paper's ranking does not replicate.** The WaSS paper trains a small network on the chosen
# classes, and ranks that above training on all of them. The chosen classes are sensible, but in
# [our rerun of its Table 1](replication/table1.py), with a sample of each data set and a higher
# learning rate, the network averages {glue:text}`wass:.1f`%. Trained on all the classes it gets
# {glue:text}`every:.1f`%, and does better in all but one split. A linear classifier that ignores
# the source gets {glue:text}`alone:.1f`%. With other pretrained weights neither network is clearly
# ahead on average, and WaSS gains no lead by [selecting from every image](#table1-full-size) of two
# data sets.
#
# That does not contradict our first finding: the paper's network replaces the pretrained features,
# where our recipe keeps them. One of the paper's lemmas is false, and
# [we repair it](theory/bounds.py).
#
# ## What else is here
#
# Our solver finds the nearest mixture of classes exactly, and gives [a proof](method/selection.py)
# that three lines of NumPy can check. On 2,800 images it is {glue:text}`faster:.0f` times
# [faster](benchmarks/solver_speed.py) than a general solver, and two cores are enough for a source
# of ImageNet's size. That test has generated features, and 300 target images.
#
# For targets with no labels at all, we build and test two methods from a talk by
# {cite:t}`gasso2022`. [MARS](shift/mars.py) adapts a classifier when the classes occur in other
# proportions than in the source, and [partial transport](shift/partial.py) finds more examples of
# one class.

# %% tags=["remove-input"]
results.footer()

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The verdict
#
# We rebuilt the method of {cite:t}`goyal2024` from the paper's text, and ran its experiments under
# [a stated protocol](../../book/protocol.md). We confirm that WaSS mostly chooses the classes that
# resemble the target's. We do not confirm that pre-training on those classes gives the best
# classifier.
#
# Each entry below gives our verdict, the published claim in bold, and our evidence. The small print
# says how many seeds (repeats) we ran, and how our protocol differs from the published one. The
# link leads to the code that reached the verdict.
#
# ## How we judge
#
# Most claims say that one method is more accurate than another. We call the difference its *gain*,
# and judge the claim by the gain's 95% confidence interval.
#
# | Verdict | When |
# |---|---|
# | Holds | The interval lies above zero, and reaches the published gain if there is one |
# | Refuted | The whole interval lies below zero, or below the published gain |
# | Not confirmed | Neither is so. More runs could settle it |
# | Not tested | The method or the data set has not been run |
#
# - A claim that a method is best in a given number of cases holds if it wins that many. It is
#   refuted if the method has more clear losses (p < 0.05) than the claim allows.
# - Where a method meets several rivals, p is corrected for their number, by Holm's method. The
#   intervals are not. A test within one split also allows for the luck of its test set.
# - A tie is not a win. Nor is a case in which one of the rivals was not run.
# - A claim about several methods or data sets holds only if we ran them all and it holds for every
#   one. It is refuted if it is refuted for any one.
# - One seed gives no interval, so it settles nothing about a gain.
# - If we stopped the networks while they were still learning, their results can confirm a claim but
#   cannot refute it.
# - A theorem holds if we can prove it and it passes a numerical check. A counterexample refutes it.
#
# A measurement refutes a claim under our protocol only. The paper has no code and
# [leaves much open](why_different.py), so we cannot say what its own runs did.
#
# ## Is WaSS's classifier the best?
#
# A *split* is a choice of three target classes. WaSS is compared with five other ways to weight the
# source, [defined beside Table 1](#selectors). The plainest is ALL, which keeps every class. Gains
# are in percentage points of accuracy, with 95% intervals.
#
# - {glue}`table1.py::table1-best` {ref}`Table 1 <table1-best>`
# - {glue}`table1.py::table1-lead` {ref}`Table 1 <table1-lead>`
# - {glue}`table1.py::table1-older` {ref}`Table 1 <table1-older>`
# - {glue}`table1.py::table1-full` {ref}`Table 1 <table1-full>`
# - {glue}`table2.py::table2-office31` {ref}`Table 2 <table2-office31>`
# - {glue}`table2.py::table2-office-home` {ref}`Table 2 <table2-office-home>`
# - {glue}`table2.py::table2-visda` {ref}`Table 2 <table2-visda>`
# - {glue}`figure01.py::figure1-others-win` {ref}`Figure 1 <figure1-others-win>`
# - {glue}`figure10.py::figure10-sure` {ref}`Figure 10 <figure10-sure>`
# - {glue}`why_different.py::why-few-images` {ref}`Ablations <why-few-images>`
# - {glue}`training.py::larger-data` {ref}`A fair trial <larger-data>`
#
# These tests keep the *backbone*, the network that computes the features, frozen. We also [train
# the backbone](../beyond/tuned.py), briefly, on classes from a large mixed archive. There, on
# twelve tasks, WaSS's choice beats a random one. It is ahead of keeping every class, and behind
# choosing the classes whose means are nearest to the target, but neither clearly after Holm's
# correction. Most of its lead over every class was there before the training, so that supports
# choosing, but not the paper's tables.
#
# ## Does it choose the right classes?
#
# - {glue}`figure03.py::figure3-garments` {ref}`Figure 3 <figure3-garments>`
# - {glue}`figure03.py::figure3-deer` {ref}`Figure 3 <figure3-deer>`
#
# [Figure 8](figure08.py) shows that the weighted source lies nearer the target. We give that no
# verdict, because the weights are chosen for exactly that purpose.
#
# In the *open set*, the source also holds two of the target's classes. OSS is the rival that was
# designed for that setting.
#
# - {glue}`figure02.py::figure2-accuracy` {ref}`Figure 2 <figure2-accuracy>`
# - {glue}`figure02.py::figure2-weights` {ref}`Figure 2 <figure2-weights>`
# - {glue}`figure04.py::figure4-shared` {ref}`Figure 4 <figure4-shared>`
# - {glue}`figure04.py::figure4-added` {ref}`Figure 4 <figure4-added>`
#
# ## Is the theory sound?
#
# The paper bounds the error on the target by a sum that includes the distance which WaSS minimises.
# That is the *marginal* distance, the cost of moving the source's features onto the target's. The
# *joint* distance moves labelled points, and also charges for each label that changes. The paper
# does not say how much, so we charge 1. [The theory chapter](../theory/bounds.py) has each
# statement, with a proof or a counterexample.
#
# - {glue}`../theory/bounds.py::theory-propositions` {ref}`Theory <theory-propositions>`
# - {glue}`../theory/bounds.py::theory-fine-tuning` {ref}`Theory <theory-fine-tuning>`
# - {glue}`../theory/bounds.py::theory-lemma` {ref}`Theory <theory-lemma>`
# - {glue}`../theory/bounds.py::theory-conditional` {ref}`Theory <theory-conditional>`
# - {glue}`../theory/bounds.py::theory-final` {ref}`Theory <theory-final>`
#
# ## The talk on label shift
#
# These are the claims of a talk by {cite:t}`gasso2022`, on targets with no labels. Under *label
# shift* the classes have other shares in the target than in the source. *Alignment* trains a
# network to make the source's features and the target's look alike. Plain alignment (WD_beta0) and
# DANN do so without regard to the shares. [MARS](../shift/mars.py) estimates the shares, and
# reweights the source as it aligns. MARSc and MARSg are its two forms.
#
# We test them on a toy problem and on images of digits. Our runs on digits are far shorter than the
# talk's, so they can confirm a gain but cannot refute one. The first two verdicts on digits are
# from the published network, between MNIST and USPS. The third is from a much smaller network, on
# more tasks; with that one, [MARSc does beat not adapting](../shift/digits.py).
#
# - {glue}`../shift/toy.py::mars-repairs` {ref}`Toy <mars-repairs>`
# - {glue}`../shift/toy.py::mars-ward` {ref}`Toy <mars-ward>`
# - {glue}`../shift/toy.py::mars-mixture` {ref}`Toy <mars-mixture>`
# - {glue}`../shift/usps_mnist.py::digits-source` {ref}`Digits <digits-source>`
# - {glue}`../shift/usps_mnist.py::digits-wd` {ref}`Digits <digits-wd>`
# - {glue}`../shift/digits.py::digits-dann` {ref}`Digits <digits-dann>`
# - {glue}`../shift/digits.py::digits-visda` {ref}`Digits <digits-visda>`
#
# The talk also uses [partial transport](../shift/partial.py) to find the members of one class, the
# *positives*, in an unlabelled sample. P-W matches known positives to the sample's points by the
# distance between them. P-GW compares only the distances within each set, and its answer depends on
# where its search starts. Their rivals, PU and PUSB, are kernel classifiers.
#
# - {glue}`../shift/pu_tables.py::pu-mnist` {ref}`Tables <pu-mnist>`
# - {glue}`../shift/pu_tables.py::pu-colour` {ref}`Tables <pu-colour>`
# - {glue}`../shift/pu_tables.py::pu-shared` {ref}`Tables <pu-shared>`
# - {glue}`../shift/pu_tables.py::pu-across` {ref}`Tables <pu-across>`
#
# ## What we would use
#
# The paper never compares WaSS with a method that ignores the source. We do, with a linear
# classifier on the target's features, and it [is ahead of WaSS's classifier in
# Table 1](#table1-controls). That is why `wass fit` uses [another
# recipe](../beyond/recipe.py) by default. [Which method for which
# shift?](../../book/which_method.md) gives our advice for every kind of shift.

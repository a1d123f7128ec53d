# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The theory, checked
#
# {cite:t}`goyal2024` argue that a source nearer to the target gives a better bound on the target's
# error. This page takes their statements in turn, numbered as in the paper, and tests each one.
# The bounds that use the joint distance hold. Three statements do not: [Lemma 3.1](#false-lemma),
# which we repair, the reason given for dropping a term, and the final bound that rests on both.
#
# [The next page](real_bound.py) computes the bound for a real network. The functions that both
# pages use are imported from `notebooks/lab/domains.py`, and each is shown below where it is
# explained.

# %% tags=["parameters"]
seed = 0
problem_count = 500  # random problems for each bound
gap = 0.01  # between the two points of the counterexample

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

from notebooks.lab.domains import (
    Domain,
    Network,
    error,
    fine_tuning_terms,
    induced_error,
    joint_distance,
    lipschitz,
    marginal_distance,
)
from notebooks.lab.pages import claim, expect, keep_figure
from notebooks.lab.style import BLUE, RED

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Domains and distances
#
# The source $S$ and the target $T$ are *domains*: joint distributions of features $Z$ and a label
# $Y$. The label may be any class of either domain. Our domains are finite. Each has some points, a
# probability *mass* on each point, and at each point a *conditional*, which gives the probability
# of every label there.
#
# ```{literalinclude} ../lab/domains.py
# :language: python
# :start-at: class Domain
# :end-before: def marginal_distance
# ```
#
# For our checks we draw pairs of domains that share five random points.


# %%
def random_domains(rng, same_conditionals):
    points, masses = rng.random((5, 2)), rng.dirichlet(np.ones(5), 2)
    first, second = rng.dirichlet(np.full(3, 0.5), (2, 5))
    other = first if same_conditionals else second
    return Domain(points, masses[0], first), Domain(points, masses[1], other)


# %% [markdown]
# Two [Wasserstein distances](primer.py) matter. The *marginal* one, $W_1(S_Z, T_Z)$, moves the
# features and ignores the labels. The *joint* one, $W_1(S, T)$, moves labelled points. It charges
# for the distance moved, plus 1 if the label changes on the way.
#
# ```{literalinclude} ../lab/domains.py
# :language: python
# :start-at: def marginal_distance
# :end-before: def induced_error
# ```
#
# ## Error as a distance
#
# A classifier $h$ gives a vector of probabilities. Its *induced classifier* (Definition 3.1) draws
# a label at random from that vector. On this page the error $\varepsilon(h)$ is always the chance
# that this drawn label is wrong, and a subscript says on which domain.
#
# ```{admonition} Proposition 3.1
# With $Y$ written as a one-hot vector,
#
# $$
# \varepsilon(h) = \tfrac12\, \mathbb{E} \lVert h(Z) - Y \rVert_1 .
# $$
# ```
#
# ```{prf:proof}
# If the true label is $y$, the drawn one is wrong with probability $1 - h_y(z)$. The vector $h(z)$
# falls short of $Y$ by that much at $y$, and exceeds it by the same total elsewhere.
# ```
#
# ```{literalinclude} ../lab/domains.py
# :language: python
# :start-at: def induced_error
# :end-before: class Network
# ```
#
# To check the formula, we really draw the labels and count the mistakes.


# %%
def sampled_error(probabilities, domain, draws, rng):
    rows = rng.choice(len(domain.mass), draws, p=domain.mass)
    guesses, truths = (rng.multinomial(1, p[rows]) for p in (probabilities, domain.conditionals))
    return (guesses != truths).any(axis=1).mean()


# %%
domain, _ = random_domains(rng, same_conditionals=True)
probabilities = rng.dirichlet(np.ones(3), size=5)
formula = induced_error(probabilities, domain)
draws = np.geomspace(30, 100_000, 80).astype(int)
counted = np.array([sampled_error(probabilities, domain, count, rng) for count in draws])
band = 1.96 * np.sqrt(formula * (1 - formula) / draws)
inside = abs(counted - formula) <= band
expect(inside.mean() > 0.85, "the counts fall in the band")

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.5, 2.7))
axis.fill_between(np.log10(draws), formula - band, formula + band, alpha=0.2, lw=0)
axis.axhline(formula, color="black", lw=0.7)
axis.scatter(np.log10(draws), counted, s=8)
axis.set(xlabel="log₁₀ of the number of draws", ylabel="share of mistakes")
keep_figure("sampled", figure)

# %% [markdown]
# ```{glue:figure} sampled
# :name: fig-theory-sampled
# :alt: Counted error rates lie in a funnel that narrows onto the formula's value.
#
# The counted error approaches the formula (the line). 95% of counts should fall in the band.
# ```
#
# ## Three bounds that hold
#
# The bounds need a classifier whose output cannot change too fast. It is *$\rho$-Lipschitz* if
# moving its input a distance $d$ changes its probabilities by at most $\rho d$, summed over the
# labels. For a network with ReLUs and a softmax, we can take $\rho$ to be the product of the
# largest singular values of its layers.
#
# ```{literalinclude} ../lab/domains.py
# :language: python
# :start-at: class Network
# :end-before: def fine_tuning_terms
# ```
#
# ```{admonition} Theorem 2.1
# Take a family of classifiers in which the disagreement between any two, as a function of $z$, is
# $2\rho$-Lipschitz. Let $\lambda^*$ be the least $\varepsilon_S + \varepsilon_T$ of any member.
# Then every member $h$ obeys this bound {cite:p}`shen2018`:
#
# $$
# \begin{aligned}
# \varepsilon_T(h) \le{} & \varepsilon_S(h) + \lambda^* \\
# & + 2\rho\, W_1(S_Z, T_Z) .
# \end{aligned}
# $$
# ```
#
# ```{prf:proof}
# Let $h^*$ attain $\lambda^*$. The target error of $h$ is at most that of $h^*$ plus their
# disagreement on the target. By the dual form of $W_1$, they disagree on the target by at most
# $2\rho W_1$ more than on the source. On the source they disagree by at most the sum of their
# errors.
# ```
#
# We write each inequality as a function that returns its left side and its right side.


# %%
def adaptation_bound(source, target, family):
    errors = np.array([[error(h, source), error(h, target)] for h in family])
    rho = max(map(lipschitz, family)) / 2  # disagreement is half the ℓ₁ distance
    shift = 2 * rho * marginal_distance(source, target)
    return errors[0, 1], errors[0, 0] + errors.sum(axis=1).min() + shift


# %% [markdown]
# If the classifiers know only the source's labels, they are always wrong on a target with other
# classes. Then $\lambda^* \ge 1$ and the theorem says nothing, so the paper turns to the joint
# distance.
#
# ```{admonition} Proposition 3.2
# If $h$ is $\rho$-Lipschitz, then
#
# $$
# \begin{aligned}
# & \lvert \varepsilon_S(h) - \varepsilon_T(h) \rvert \\
# & \quad \le \max(\rho, 1)\, W_1(S, T) .
# \end{aligned}
# $$
# ```
#
# ```{prf:proof}
# The loss $1 - h_y(z)$ changes by at most $\rho \lVert z - z' \rVert$ when $z$ moves, and by at
# most 1 when $y$ changes. So moving a labelled point changes its loss by at most $\max(\rho, 1)$
# times the cost of that move. Sum over the best plan.
# ```


# %%
def error_gap_bound(source, target, network):
    gap = abs(error(network, source) - error(network, target))
    return gap, max(lipschitz(network), 1) * joint_distance(source, target)


# %% [markdown]
# Fine-tuning keeps the hidden features $f(z)$ and changes the last layer from $V_S$ to $V_T$, which
# turns $h$ into $h'$. Write $\sigma_{\max}$ for a matrix's largest singular value.
#
# ```{admonition} Lemma 3.2
# If $\lVert f \rVert \le \beta$, softmax is $\alpha$-Lipschitz, and $h'$ is $\rho$-Lipschitz, then
#
# $$
# \begin{aligned}
# \varepsilon_T(h') \le{} & \varepsilon_S(h) \\
# & + \max(\rho, 1)\, W_1(S, T) \\
# & + \alpha \beta\, \sigma_{\max}(V_S - V_T).
# \end{aligned}
# $$
# ```
#
# ```{prf:proof}
# Apply Proposition 3.2 to $h'$. On the source, $h'$ and $h$ differ in error by at most their
# $\ell_1$ distance, and their logits differ by at most $\beta\, \sigma_{\max}(V_S - V_T)$. Softmax
# moves by at most half the range of a change in the logits, so $\alpha = 1$ serves.
# ```
#
# ```{literalinclude} ../lab/domains.py
# :language: python
# :start-at: def fine_tuning_terms
# ```
#
# We test all three bounds on random problems. Each has a pair of five-point domains, and four
# random networks that differ only in their last layer. The errors, the shift between the domains
# and the change of layer range from tiny to large, so that the test includes problems on which a
# bound has little room to spare.


# %%
def random_task(rng):
    body, last = [(rng.normal(size=(2, 4)), rng.normal(size=4))], rng.normal(size=(3, 5))
    scale, shift, change = 10 ** rng.uniform([-1, -4, -3], [0.7, 0, 0])
    others = last + change * rng.normal(size=(3, 3, 5))
    family = [Network(body, scale * layer) for layer in (last, *others)]
    first, second = random_domains(rng, same_conditionals=True)
    source = first._replace(conditionals=np.eye(3)[family[0](first.points).argmax(axis=1)])
    return source, source._replace(mass=(1 - shift) * first.mass + shift * second.mass), family


# %%
def violated(sides):
    left, right = np.transpose(sides)
    return left > right + 1e-9


sides = {"Theorem 2.1": [], "Proposition 3.2": [], "Lemma 3.2": []}
for source, target, family in (random_task(rng) for _ in range(problem_count)):
    sides["Theorem 2.1"].append(adaptation_bound(source, target, family))
    sides["Proposition 3.2"].append(error_gap_bound(source, target, family[0]))
    terms = fine_tuning_terms(source, target, *family[:2])
    sides["Lemma 3.2"].append((error(family[1], target), sum(terms.values())))
failures = {name: violated(pairs).sum() for name, pairs in sides.items()}
expect(not any(failures.values()), "no problem breaks a bound")


# %% tags=["hide-input"]
def draw_sides(panels, height):
    figure, axes = plt.subplots(1, len(panels), figsize=(7.5, height))
    for axis, (title, pairs) in zip(axes, panels.items(), strict=True):
        (left, right), broken = np.transpose(pairs), violated(pairs)
        axis.scatter(right[~broken], left[~broken], s=5, color=BLUE, alpha=0.5, lw=0)
        axis.scatter(right[broken], left[broken], s=8, color=RED, marker="x", lw=0.5)
        axis.axline((0, 0), slope=1, color="black", lw=0.7)
        axis.set(title=f"{title}\nfails {broken.sum():,} of {len(left):,}", xlabel="right side")
        axis.set(ylabel="left side", xlim=(0, min(right.max(), 3)), ylim=(0, 1.05 * left.max()))
    return figure


keep_figure("bounds", draw_sides(sides, 2.6))

# %% [markdown]
# ```{glue:figure} bounds
# :name: fig-theory-bounds
# :alt: Three plots of a bound's left side against its right. No point is above the diagonal.
#
# Each point is one problem, and one above the line would break the bound. Problems whose right side
# is above 3 are not drawn.
# ```
#
# (theory-propositions)=
# (theory-fine-tuning)=

# %%
verdicts = {name: "refuted" if count else "holds" for name, count in failures.items()}
basis = "A proof and a numerical check, with a cost of 1 for changing a label"
statement = (
    "A classifier's error is a distance between its predictions and the labels, and the joint"
    " distance limits how far that error differs between source and target (Propositions 3.1, 3.2)"
)
tried = f"of {problem_count} random problems"
evidence = f"We prove both. The bound fails on {failures['Proposition 3.2']} {tried}"
claim("theory-propositions", statement, verdicts["Proposition 3.2"], evidence, basis)
statement = (
    "After fine-tuning, the target error is bounded by the source error, the joint distance and"
    " the change in the last layer (Lemma 3.2)"
)
evidence = (
    "We prove it, with the distance scaled by how fast the fine-tuned network's output can change."
    f" The bound fails on {failures['Lemma 3.2']} {tried}"
)
claim("theory-fine-tuning", statement, verdicts["Lemma 3.2"], evidence, basis)

# %% [markdown]
# (false-lemma)=
# ## The lemma that fails
#
# WaSS minimises the marginal distance, while the last two bounds use the joint one. Lemma 3.1 is
# meant to connect the two. Write $\delta(z)$ for how much the two domains disagree about the label
# at $z$:
#
# $$
# \delta(z) = W_1\big(S(Y \mid z),\ T(Y \mid z)\big).
# $$
#
# ```{admonition} Lemma 3.1, as published (false)
# :class: warning
# For any two domains,
#
# $$
# \begin{aligned}
# W_1(S, T) \le{} & W_1(S_Z, T_Z) \\
# & + \min(\mathbb{E}_S\, \delta,\ \mathbb{E}_T\, \delta).
# \end{aligned}
# $$
# ```


# %%
def disagreement(source, target):  # of two domains on the same points
    return np.abs(source.conditionals - target.conditionals).sum(axis=1) / 2


def stated_lemma(source, target):
    delta = disagreement(source, target)
    right = marginal_distance(source, target) + min(source.mass @ delta, target.mass @ delta)
    return joint_distance(source, target), right


# %% [markdown]
# Two points are enough to break it. Put label 0 at $z = 0$ and label 1 at $z = 0.01$, in both
# domains, so that $\delta = 0$. Give the source the masses 0.9 and 0.1, and the target 0.1 and 0.9.
#
# A mass of 0.8 must then cross from the first point to the second. Ignoring labels, that costs
# $0.8 \times 0.01 = 0.008$, which is the whole right side. But the mass also changes its label on
# the way, so the left side is $0.8 \times 1.01 = 0.808$.
#
# (theory-lemma)=

# %%
points = np.array([[0.0], [gap]])
counterexample = [Domain(points, np.array(mass), np.eye(2)) for mass in ([0.9, 0.1], [0.1, 0.9])]
left, right = stated_lemma(*counterexample)
expect(np.allclose([left, right], [0.808, 0.008]), "the sides are 0.808 and 0.008")
statement = (
    "The joint distance is at most the marginal distance, plus how much source and target disagree"
    " about labels (Lemma 3.1)"
)
evidence = (
    f"In an example with two points, the joint distance is {left:.3f} and the lemma allows only"
    f" {right:.3f}. We repair the lemma by multiplying the marginal distance by a factor that grows"
    " with how fast the labels change from point to point"
)
basis = "An exact counterexample, with a cost of 1 for changing a label"
claim("theory-lemma", statement, "refuted", evidence, basis)

# %% [markdown]
# The published proof supposes that no label need change when the two domains have equal
# conditionals. But transport moves a point to a new place, and the conditional there may differ
# from the one that it left. The remedy is to charge for how fast the conditional changes with $z$.
#
# ```{admonition} Lemma 3.1, repaired
# :class: tip
# If the target's conditional is $L_T$-Lipschitz in $z$, then
#
# $$
# \begin{aligned}
# & W_1(S, T) \le \mathbb{E}_S\, \delta \\
# & \quad {} + (1 + L_T)\, W_1(S_Z, T_Z) .
# \end{aligned}
# $$
#
# The same holds with $S$ and $T$ exchanged.
# ```
#
# ```{prf:proof}
# Draw $(z, z')$ from the best plan between the features, and then $(y, y')$ from the best plan
# between $S(Y \mid z)$ and $T(Y \mid z')$. This couples $S$ with $T$. The features cost
# $W_1(S_Z, T_Z)$. By the triangle inequality through $T(Y \mid z)$, the labels cost at most
# $\delta(z)$ plus $L_T \lVert z - z' \rVert$. Take the expectation.
# ```
#
# In the counterexample the label changes wholly over a step of 0.01, so $L_T = 100$. The right side
# becomes $101 \times 0.008 = 0.808$. That is equality, so the new factor cannot be improved.


# %%
def repaired_lemma(source, target):
    change = cdist(target.conditionals, target.conditionals, "cityblock") / 2
    apart = cdist(target.points, target.points)
    steepest = np.max(change[apart > 0] / apart[apart > 0])
    moved = (1 + steepest) * marginal_distance(source, target)
    return joint_distance(source, target), moved + source.mass @ disagreement(source, target)


expect(np.allclose(repaired_lemma(*counterexample), 0.808), "both sides are 0.808")

# %% [markdown]
# The failure is not confined to one contrived case. We try both forms on random problems.

# %%
problems = [random_domains(rng, same_conditionals=trial % 2) for trial in range(4 * problem_count)]
stated = [stated_lemma(*pair) for pair in problems]
repaired = [repaired_lemma(*pair) for pair in problems]
expect(violated(stated).mean() > 0.5 and not violated(repaired).any(), "only the repair holds")
keep_figure("lemma", draw_sides({"As published": stated, "Repaired": repaired}, 3))

# %% [markdown]
# ```{glue:figure} lemma
# :name: fig-theory-lemma
# :alt: Most points are above the diagonal for the published lemma, and none for the repaired one.
#
# Each point is a random pair of five-point domains. Half of the pairs have equal conditionals. The
# crosses, above the line, break the lemma.
# ```
#
# ## The term that was dropped
#
# WaSS gives each source class $y$ a weight $w_y$. The paper leaves $\delta$ out of its objective,
# on the ground that the source's conditional $S(Y \mid z)$ does not depend on the weights. But it
# does: by Bayes' rule it is proportional to $w_y\, p(z \mid y)$. To see the effect, take two
# overlapping classes and a target that holds them in equal parts, and vary their weights in the
# source.


# %%
def mixture(points, likelihood, first_weight):
    joint = likelihood / likelihood.sum(axis=0) * [first_weight, 1 - first_weight]
    return Domain(points, joint.sum(axis=1), joint / joint.sum(axis=1, keepdims=True))


grid, weights = np.linspace(-4, 4, 200)[:, None], np.linspace(0.02, 0.98, 49)
bells = np.exp(-((grid - [-1, 1]) ** 2) / 2)
sources, target = [mixture(grid, bells, w) for w in weights], mixture(grid, bells, 0.5)
dropped = np.array([source.mass @ disagreement(source, target) for source in sources])

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5, 2.4))
axis.plot(weights, dropped)
axis.set(xlabel="weight of the first class", ylabel="mean δ on the source")
keep_figure("dropped", figure)

# %% [markdown]
# ```{glue:figure} dropped
# :name: fig-theory-dropped
# :alt: A V-shaped curve that is zero at equal weights.
#
# The dropped term would be flat if the paper were right.
# ```
#
# (theory-conditional)=

# %%
statement = (
    "The class weights do not change how likely each label is at a point of the source, so WaSS"
    " can ignore the disagreement about labels"
)
evidence = (
    f"With two overlapping classes, that disagreement runs from {dropped.min():.2f} to"
    f" {dropped.max():.2f} as the weights change"
)
expect(np.ptp(dropped) > 0.1, "the dropped term varies")
basis = "A counterexample. If source and target share no class, the disagreement is constant"
claim("theory-conditional", statement, "refuted", evidence, basis)

# %% [markdown]
# When source and target share no class, $\delta = 1$ whatever the weights. There the term can be
# dropped after all.
#
# ## The final bound
#
# The paper's final bound is Lemma 3.2 for the reweighted source, with Lemma 3.1 in place of the
# joint distance. So it inherits the fault. On the two points of our counterexample, take a
# classifier that always says 0 and is not fine-tuned. Its source error is 0.1 and its target error
# 0.9, yet the bound allows only $0.1 + 0.008$.
#
# (theory-final)=

# %%
source, target = counterexample
always_zero = Network([], np.array([[0, 50], [0, -50]]))
left = error(always_zero, target)
right = (
    error(always_zero, source) + max(lipschitz(always_zero), 1) * stated_lemma(source, target)[1]
)
expect(np.allclose([left, right], [0.9, 0.108]), "the bound allows only 0.108")
statement = "The paper's final bound, which contains WaSS's distance, limits the target error"
evidence = (
    f"In an example with two points, the target error is {left:.3f} and the bound allows only"
    f" {right:.3f}. The repaired bound is true, but if source and target share no class it is at"
    " least 1, and so says nothing"
)
basis = "The counterexample to Lemma 3.1, in which source and target share their classes"
claim("theory-final", statement, "refuted" if left > right else "not confirmed", evidence, basis)

# %% [markdown]
# With the repaired lemma, the bound for the reweighted source $S^w$ is
#
# $$
# \begin{aligned}
# \varepsilon_T(h') \le{} & \varepsilon_{S^w}(h) + \max(\rho, 1)\, B \\
# & + \alpha \beta\, \sigma_{\max}(V_S - V_T), \\
# B ={} & (1 + L_T)\, W_1(S^w_Z, T_Z) \\
# & + \mathbb{E}_{S^w} \delta ,
# \end{aligned}
# $$
#
# and WaSS minimises the $W_1$ inside $B$. On real samples $\delta$ and $L_T$ are unknown. So [the
# next page](real_bound.py) replaces $B$ with the joint distance, which can be computed and is at
# most $B$.

# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The theory, checked
#
# The paper argues that a source nearer to the target gives a better bound on the target error. This
# page takes its statements in turn, under the paper's numbers, and tests each one. Most hold. Lemma
# 3.1 does not, and we repair it.
#
# Throughout, $S$ and $T$ are joint distributions of features $Z$ and a label $Y$ from the union of
# both label sets. Moving $(z, y)$ to $(z', y')$ costs $\lVert z - z' \rVert_2 + [y \ne y']$. A
# classifier $h$ gives a vector of probabilities, and is $\rho$-Lipschitz from $\ell_2$ to $\ell_1$.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from notebooks.lab import theory
from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.style import BLUE, RED
from notebooks.lab.theory import Domain, Network

rng = np.random.default_rng(0)


def draw_sides(axis, sides, title):
    left, right = np.array(sides).T
    broken = left > right + 1e-9
    axis.scatter(right[~broken], left[~broken], s=5, color=BLUE, alpha=0.5, lw=0)
    axis.scatter(right[broken], left[broken], s=8, color=RED, marker="x", lw=0.5)
    axis.axline((0, 0), slope=1, color="black", lw=0.7)
    axis.set(title=f"{title}: fails {broken.sum():,} of {len(left):,}", xlabel="right side")
    axis.set(ylabel="left side", xlim=(0, min(right.max(), 3)), ylim=(0, 1.05 * left.max()))


# %% [markdown]
# ## Error as a distance
#
# The *induced classifier* (Definition 3.1) draws its label at random from $h(x)$. All errors on
# this page are its errors.
#
# ```{admonition} Proposition 3.1
# With $Y$ one-hot, $\varepsilon(h) = \tfrac12\, \mathbb{E} \lVert h(X) - Y \rVert_1$.
# ```
#
# ```{prf:proof}
# The drawn label is wrong with probability $1 - h_y(x)$. The vector $h(x)$ falls short of $Y$ by
# that much at $y$, and exceeds it by the same total elsewhere.
# ```
#
# To check it, we really draw the labels, $N$ times, and count the mistakes.

# %%
domain, _ = theory.random_domains(rng, same_conditionals=True)
probabilities = rng.dirichlet(np.ones(3), size=5)
formula = theory.induced_error(probabilities, domain)
draws = np.geomspace(30, 100_000, 80).astype(int)
counted = [theory.sampled_error(probabilities, domain, count, rng) for count in draws]

# %% tags=["remove-input"]
figure, axis = plt.subplots(figsize=(5.5, 2.7))
band = 1.96 * np.sqrt(formula * (1 - formula) / draws)
axis.fill_between(np.log10(draws), formula - band, formula + band, alpha=0.2, lw=0)
axis.axhline(formula, color="black", lw=0.7)
axis.scatter(np.log10(draws), counted, s=8)
axis.set(xlabel="log₁₀ N", ylabel="share of mistakes")
show(figure, "The counted error closes on the formula (the line) within the 95% band, as 1/√N.")

# %% [markdown]
# ## Three bounds that hold
#
# ```{admonition} Theorem 2.1
# If the disagreement between any two classifiers of a family is $2\rho$-Lipschitz, and $\lambda^*$
# is the family's least $\varepsilon_S + \varepsilon_T$, then
# $\varepsilon_T(h) \le \varepsilon_S(h) + 2\rho\, W_1(S_Z, T_Z) + \lambda^*$ {cite:p}`shen2018`.
# ```
#
# ```{prf:proof}
# Let $h^*$ attain $\lambda^*$. The target error of $h$ is at most that of $h^*$ plus their
# disagreement on the target. By the dual form of $W_1$, that disagreement is within $2\rho W_1$ of
# theirs on the source, which is at most the sum of their source errors.
# ```
#
# A family that knows only the source's labels is always wrong on a disjoint target. Then
# $\lambda^* \ge 1$ and the theorem says nothing, so the paper turns to the joint distributions.
#
# ```{admonition} Proposition 3.2
# $\lvert \varepsilon_S(h) - \varepsilon_T(h) \rvert \le \max(\rho, 1)\, W_1(S, T)$.
# ```
#
# ```{prf:proof}
# The loss $1 - h_y(z)$ changes by at most $\rho \lVert z - z' \rVert$ when $z$ moves, and by at
# most 1 when $y$ does. So its slope for the joint cost is at most $\max(\rho, 1)$.
# ```
#
# Fine-tuning keeps the hidden features $f(z)$ and changes the last layer from $V_S$ to $V_T$, which
# turns $h$ into $h'$. The paper's Theorem 3.1 is a definition from {cite:t}`kalan2020`: the
# *transfer distance* $\lVert \Sigma_T^{1/2} (V_S - V_T)^\top \rVert_F$, with
# $\Sigma_T = \mathbb{E}_T\, f f^\top$. It is the root mean square change of the logits on the
# target.
#
# ```{admonition} Lemma 3.2
# If $\lVert f \rVert \le \beta$, softmax is $\alpha$-Lipschitz, and $\rho$ is the constant of $h'$,
#
# $$
# \varepsilon_T(h') \le \varepsilon_S(h) + \max(\rho, 1)\, W_1(S, T)
# + \alpha \beta\, \sigma_{\max}(V_S - V_T).
# $$
# ```
#
# ```{prf:proof}
# Apply Proposition 3.2 to $h'$. On the source, $h'$ and $h$ differ in error by at most their
# $\ell_1$ distance, and their logits differ by at most $\beta\, \sigma_{\max}(V_S - V_T)$. Softmax
# moves by at most half the range of a change in the logits, so $\alpha = 1$ serves.
# ```
#
# We test all three on random five-point domains and random small networks.

# %%
sides = {"Theorem 2.1": [], "Prop. 3.2": [], "Lemma 3.2": []}
for _ in range(500):
    *domains, networks = theory.random_task(rng)
    sides["Theorem 2.1"].append(theory.adaptation_bound(*domains, networks, chosen=0))
    sides["Prop. 3.2"].append(theory.error_gap_bound(*domains, networks[0]))
    error, *terms = theory.fine_tuning_terms(*domains, *networks[:2]).values()
    sides["Lemma 3.2"].append((error, sum(terms)))

# %% tags=["remove-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.5))
for axis, (title, pairs) in zip(axes, sides.items(), strict=True):
    draw_sides(axis, pairs, title)
show(figure, "A point above the line would break a bound. Right sides beyond 3 are not drawn.")

# %% [markdown]
# ## The lemma that fails
#
# WaSS minimises the distance between *features*, while these bounds use the distance between
# *joints*. Lemma 3.1 is the bridge. Write $\delta(z) = W_1\big(S(Y \mid z), T(Y \mid z)\big)$ for
# how much the two domains disagree about the label at $z$.
#
# ```{admonition} Lemma 3.1, as published (false)
# :class: warning
# $W_1(S, T) \le W_1(S_Z, T_Z) + \min\big(\mathbb{E}_S\, \delta,\ \mathbb{E}_T\, \delta\big)$.
# ```
#
# Two points are enough to break it. They lie close together, with different labels, and both
# domains agree on those labels. Only the masses differ.

# %%
points, labels = np.array([[0.0], [0.01]]), np.array([0, 1])
source = Domain.of_samples(points, labels, classes=2, mass=np.array([0.9, 0.1]))
target = Domain.of_samples(points, labels, classes=2, mass=np.array([0.1, 0.9]))
print("claimed: {:.3f} ≤ {:.3f}".format(*theory.stated_lemma(source, target)))

# %% [markdown]
# Most of the mass must take the tiny step, and pay in full for changing its label on the way. The
# published proof supposes that equal conditionals cost nothing. But transport moves $z$, and the
# conditional at the new place is another one. The remedy is to charge for that.
#
# ```{admonition} Lemma 3.1, repaired
# :class: tip
# If $z \mapsto T(Y \mid z)$ is $L_T$-Lipschitz in $W_1$, then
#
# $$
# W_1(S, T) \le (1 + L_T)\, W_1(S_Z, T_Z) + \mathbb{E}_S\, \delta .
# $$
#
# The same holds with $S$ and $T$ exchanged.
# ```
#
# ```{prf:proof}
# Draw $(z, z')$ from the best plan between the features, and then $(y, y')$ from the best plan
# between $S(Y \mid z)$ and $T(Y \mid z')$. This couples $S$ with $T$. The features cost
# $W_1(S_Z, T_Z)$. By the triangle inequality through $T(Y \mid z)$, the labels cost at most
# $\delta(z) + L_T \lVert z - z' \rVert$. Take the expectation.
# ```
#
# The counterexample meets it with equality, so the new factor cannot be improved.

# %%
print("repaired: {:.3f} ≤ {:.3f}".format(*theory.repaired_lemma(source, target)))
problems = [theory.random_domains(rng, same_conditionals=trial % 2) for trial in range(2000)]

# %% tags=["remove-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.9))
draw_sides(axes[0], [theory.stated_lemma(*pair) for pair in problems], "As published")
draw_sides(axes[1], [theory.repaired_lemma(*pair) for pair in problems], "Repaired")
show(figure, "Random five-point problems, half with equal conditionals. Crosses are violations.")

# %% [markdown]
# ## The term that was dropped
#
# The paper leaves $\delta$ out of its objective, on the ground that $S(Y \mid z)$ does not depend
# on the weights. By Bayes' rule it is proportional to $w_y\, p(z \mid y)$, so it does. Take two
# overlapping classes, and a target that holds them in equal parts.

# %%
grid = np.linspace(-4, 4, 200)[:, None]
likelihood = np.exp(-((grid - [-1, 1]) ** 2) / 2)
likelihood /= likelihood.sum(axis=0)
shares = np.linspace(0.02, 0.98, 49)
mixtures = [Domain.of_classes(grid, likelihood, np.array([w, 1 - w])) for w in shares]
dropped = [mixture.mass @ theory.disagreement(mixture, mixtures[24]) for mixture in mixtures]

# %% tags=["remove-input"]
figure, axis = plt.subplots(figsize=(5, 2.4))
axis.plot(shares, dropped)
axis.set(xlabel="weight of the first class", ylabel="mean δ on the source")
show(figure, "The dropped term would be flat if the paper were right.")

# %% [markdown]
# With disjoint labels $\delta = 1$ whatever the weights, so there the conclusion survives.
#
# ## The final bound on a real run
#
# Putting the repaired lemma into Lemma 3.2, for the reweighted source $S^w$, gives
#
# $$
# \varepsilon_T(h') \le \varepsilon_{S^w}(h)
# + \max(\rho, 1) \big[(1 + L_T)\, W_1(S^w_Z, T_Z) + \mathbb{E}_{S^w} \delta\big]
# + \alpha \beta\, \sigma_{\max}(V_S - V_T),
# $$
#
# and WaSS minimises the $W_1$ inside it. Here are the terms for T-shirts, trousers and pullovers.
# On samples $\delta$ and $L_T$ are unknown, so we compute the joint distance directly, which can
# only be smaller than the bracket. Both last layers are trained over all ten labels, with the bias
# as a constant feature, and $\rho$ is bounded by the layers' spectral norms.

# %% tags=["hide-input"]
import wass
from wass.data.splits import make_split
from wass.experiments.corpora import open_corpus
from wass.transfer.network import hidden_features, initial_layers
from wass.transfer.training import make_folds, train

corpus = open_corpus("fashion-sample")
split, X, y = make_split(corpus, "0 1 2", seed=0), corpus.features, corpus.numbers


def last_layer(body, rows):
    folds, hidden = make_folds(y[rows], rows, 1, rng), hidden_features(body, X[rows])
    weight, bias = train(initial_layers([256, 10], rng), hidden, y[rows], folds, 100, [rng], "cpu")[
        0
    ]
    return np.vstack([weight[0], bias[0]]).T


columns = {}
for name in ("ALL", "WaSS"):
    model = wass.WassClassifier("paper", name, folds=1, random_state=0)
    model.fit(X[split.shots], y[split.shots], X[split.source], y[split.source])
    drawn = split.source[list(wass.ClassSampler(y[split.source], model.weights_, 1000))]
    body = model.predictor_.body
    layers = [(body[0][0], body[1][0]), (body[2][0], body[3][0])]
    networks = [Network(layers, last_layer(body, rows)) for rows in (drawn, split.shots)]
    domains = [Domain.of_samples(X[rows], y[rows], 10) for rows in (drawn, split.test)]
    terms = theory.fine_tuning_terms(*domains, *networks)
    columns[name] = terms | {
        "the bound (sum of the last three)": sum(list(terms.values())[1:]),
        "W₁ of the features": theory.marginal_distance(*domains),
        "W₁ of the joints": theory.joint_distance(*domains),
        "ρ": networks[1].lipschitz,
        "transfer distance": theory.transfer_distance(*networks, domains[1]),
    }
table = pd.DataFrame(columns)
show_table(table, "The first line is what the bound bounds.", digits=2)
quote(bound=table.loc["the bound (sum of the last three)", "WaSS"])

# %% [markdown]
# WaSS does lower the distance. But the bound is {glue:text}`bound:.0f`, on an error that cannot
# pass 1. That is no accident of this run: with disjoint labels every unit of mass changes its
# label, so $W_1(S, T) \ge 1$ and the bound always exceeds 1. The theory suggests the method; only
# [experiments](../method/first_experiment.py) can say whether it works.

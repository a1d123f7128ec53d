# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The verdict
#
# We rebuilt {cite:t}`goyal2024` from its text and ran it under [a stated
# protocol](../../book/protocol.md). The selections replicate: WaSS finds the classes that a person
# would pick. The claim that they give the best classifier does not.
#
# Each verdict on an experiment below is computed from the results when this page is built. "Fails"
# means that it fails under our protocol. With no code to compare, and [much left
# open](why_different.py), we cannot say what the paper's own runs did.

# %% tags=["hide-input"]
import pandas as pd

from notebooks.lab.comparisons import before_and_after, open_set_rings, pairwise, shared_class_error
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import gain_text, p_text, show_claims
from notebooks.lab.shift import CELL, PAIR, adaptation_rows, gains_under_shift, pu_rows
from notebooks.lab.sources import folder_of, results, show_origin
from notebooks.lab.statistics import SPLIT, against, by_unit


def gain(test):
    return f"{gain_text(test)} points (p = {p_text(test['p_holm'])})"


claims = []
table1, table2 = (by_unit(results(name), SPLIT)[list(PUBLISHED)] for name in ("table1", "table2"))
wins1, wins2 = ((table.idxmax(axis=1) == "WaSS").sum() for table in (table1, table2))
tests = against(by_unit(results("table1"), SPLIT)).loc[list(PUBLISHED[:-1])]
claims += [
    (
        "WaSS is best in all but two lines",
        wins1 >= len(table1) - 2,
        f"Best in {wins1} of {len(table1)}",
        "table1",
    ),
    (
        "It leads by 1 to 2 points on average, with p < 0.05",
        ((tests["gain"] >= 1) & (tests["p_holm"] < 0.05)).all(),
        f"Against ALL: {gain(tests.loc['ALL'])}",
        "table1",
    ),
    (
        "It is best in every line of Office-31",
        wins2 == len(table2),
        f"Best in {wins2} of {len(table2)}",
        "table2",
    ),
]
for name, title in (("office_home", "Office-Home"), ("visda", "VisDA")):
    holds, evidence = None, "Not run"
    if folder_of(name):
        won = by_unit(results(name), SPLIT)[list(PUBLISHED)].idxmax(axis=1) == "WaSS"
        holds, evidence = won.all(), f"Best in {won.sum()} of {len(won)}"
    claims.append((f"It is best in every line of {title}", holds, evidence, "table2"))

few = results("ablations").query("variant == 'selection on 3 a class'")
many = results("table1").merge(few[[*SPLIT, "seed", "method"]])
both = pd.concat([few.assign(method="few"), many])
more = against(by_unit(both, SPLIT)).loc["few"]
claims += [
    (
        "Its losses come from selecting on too few target images",
        more["gain"] > more["half_width"],
        f"Selecting on 100 a class instead of 3: {gain(more)}",
        "why_different",
    ),
    ("Its losses fade on larger data sets", None, "Needs the paper profile", "why_different"),
]

winners = by_unit(results("random_splits"), SPLIT)[list(PUBLISHED)].idxmax(axis=1)["CIFAR-10"]
won = [(winners == method).sum() for method in ("ALL", "PADA")]
surely = pd.concat(
    [
        (pairwise("p_holm")[name] < 1e-4).loc["WaSS"] & (t.loc["WaSS"] > 0)
        for name, t in pairwise("t").items()
    ]
)
claims += [
    (
        "ALL and PADA win some random splits of CIFAR-10",
        min(won) > 0,
        "They win {} and {} of {}".format(*won, len(winners)),
        "figure01",
    ),
    (
        "WaSS beats every other selector with p < 0.0001",
        surely.all(),
        f"In {surely.sum()} of {len(surely)} comparisons",
        "figure10",
    ),
]

open_set = results("open_set")
accuracy, error = (
    by_unit(open_set, ["dataset"]),
    by_unit(shared_class_error(open_set), ["dataset"], "error"),
)
ahead, nearer = accuracy["WaSS"] > accuracy["OSS"], error["WaSS"] < error["OSS"]
claims += [
    (
        "In the open set WaSS is more accurate than OSS on every data set",
        ahead.all(),
        f"On {ahead.sum()} of {len(ahead)}",
        "figure02",
    ),
    (
        "Its weights are nearer the shared classes' than OSS's on every data set",
        nearer.all(),
        f"On {nearer.sum()} of {len(nearer)}",
        "figure02",
    ),
]


def listed(weights):
    return ", ".join(
        f"{name} {w:.0%}" for name, w in weights.sort_values(ascending=False).items() if w > 0.005
    )


fashion, cifar = (before_and_after(name, "0 1 2")[1] for name in ("Fashion-MNIST", "CIFAR-10"))
boots = open_set_rings("Fashion-MNIST", "9 0 1")["WaSS"][1]
added = boots.reindex(["Dress", "Pullover", "Shirt", "Coat", "Sneaker"]).fillna(0)
distances = results("projection").pivot_table(index="dataset", columns="sample", values="distance")
drop = 1 - distances["weighted"] / distances["uniform"]
claims += [
    (
        "T-shirt, Trouser and Pullover draw on Dress, Shirt and Coat",
        fashion.reindex(["Dress", "Shirt", "Coat"]).sum() > 0.95,
        listed(fashion),
        "figure03",
    ),
    (
        "Deer rises from 14% to 20%",
        cifar.get("deer", 0) > 1 / 7 + 0.01,
        f"Deer gets {cifar.get('deer', 0):.0%}",
        "figure03",
    ),
    (
        "WaSS finds the shared classes and drops Bag",
        boots[["Ankle boot", "T-shirt"]].min() > 0.2 and boots.get("Bag", 0) < 0.005,
        listed(boots),
        "figure04",
    ),
    (
        "It also adds Dress, Pullover, Shirt, Coat and Sneaker",
        (added > 0.005).all(),
        f"{(added > 0.005).sum()} of the 5 get over 0.5%",
        "figure04",
    ),
    (
        "The weighted source lies nearer the target",
        (drop > 0).all(),
        f"W₁ falls by {drop.min():.0%} to {drop.max():.0%}",
        "figure08",
    ),
]
show_claims(claims)

# %% [markdown]
# ## The theory
#
# Proofs, counterexamples and numerical checks are in [the theory chapter](../theory/bounds.py).
#
# | Claim | Verdict | Evidence |
# |---|---|---|
# | Propositions 3.1 and 3.2 | holds | Proved, and checked |
# | Lemma 3.1 | fails | A two-point counterexample; true with one more factor |
# | Lemma 3.2 | holds | Proved, if $\rho$ is that of the fine-tuned network |
# | The source's conditional does not depend on the weights | fails | Two overlapping classes |
# | The final bound | fails | It rests on Lemma 3.1. Repaired, it exceeds 1 on disjoint labels |
#
# ## The talk on label shift
#
# These are the claims of {cite:t}`gasso2022`, which [a later part](../shift/mars.py) explains. Our
# digit networks are much smaller than its own, so a failure there says less than one above.

# %% tags=["hide-input"]
toy = results("toy_shift").query("first_share >= 0.66")
toy_means = by_unit(toy, ["first_share"]).mean()
worst = toy.groupby("method")["proportion_error"].max()
adapted = adaptation_rows()
digits = adapted[adapted["dataset"] == "digits"]
rivals = ("Source", "DANN", "WD_beta0", "IW-WD")
over = gains_under_shift(digits, [("MARSc", rival) for rival in rivals]).loc["MARSc"]
visda = by_unit(adapted[adapted["dataset"] == "visda"], CELL)
pu = by_unit(pu_rows(), PAIR)
shared, crossed = pu[pu["P-W"].notna()], pu[pu["P-W"].isna()]
leads = shared[["PU", "PUSB", "P-W", "P-GW"]].idxmax(axis=1) == "P-GW"
useful = crossed["P-GW"] > crossed["all negative"]
original, coloured = (pu.loc[name, name] for name in ("Original MNIST", "Colored MNIST"))
mars, real, tables = "../shift/mars", "../shift/digits", "../shift/pu_tables"
claims = [
    (
        "Label shift breaks the alignment of marginals, and MARS repairs it",
        toy_means[["MARSc", "MARSg"]].min() > toy_means[["DANN", "WD_beta0"]].max(),
        "Toy: MARSc {MARSc:.0f}%, DANN {DANN:.0f}%, WD₀ {WD_beta0:.0f}%".format(**toy_means),
        mars,
    ),
    *(
        (
            f"{name} recovers the toy's strongly shifted shares",
            error <= 0.02,
            f"Worst error {error:.3f}",
            mars,
        )
        for name, error in worst[["MARSc", "MARSg"]].items()
    ),
    *(
        (
            f"On shifted digits MARSc beats {rival}",
            test["gain"] > 0 and test["p_holm"] < 0.05,
            gain(test),
            real,
        )
        for rival, test in over.loc[["DANN", "WD_beta0"]].iterrows()
    ),
    (
        "On VisDA MARSc beats DANN and WD_beta0",
        visda["MARSc"].mean() > visda[["DANN", "WD_beta0"]].mean().max() if len(visda) else None,
        f"Mean of {len(visda)} settings" if len(visda) else "Not run",
        real,
    ),
    (
        "P-W finds MNIST's ones better than PU and PUSB",
        original[["PU", "PUSB", "P-W"]].idxmax() == "P-W",
        "P-W {P-W:.1f}%, PU {PU:.1f}%, PUSB {PUSB:.1f}%".format(**original),
        tables,
    ),
    (
        "P-GW is unharmed by a change of colour",
        coloured["P-GW"] > coloured["all negative"],
        f"P-GW {coloured['P-GW']:.1f}%, P-W {coloured['P-W']:.1f}%",
        tables,
    ),
    (
        "P-GW is the most accurate in a shared space",
        leads.all(),
        f"In {leads.sum()} of {len(leads)} lines",
        tables,
    ),
    (
        "P-GW finds the positives across kinds of feature",
        useful.mean() > 0.5,
        f"Above “all negative” in {useful.sum()} of {len(useful)} lines",
        tables,
    ),
]
show_claims(claims)

# %% [markdown]
# ## What we would use
#
# The paper has no control that ignores the source. Ours, a linear probe on the backbone's features,
# is ahead of WaSS's recipe in [Table 1](table1.py). That is why `wass fit` uses [another
# recipe](../beyond/when_it_helps.py) by default. [The closing page](../../book/which_method.md)
# gives our advice for every kind of shift.

# %% tags=["remove-input"]
show_origin(
    "table1",
    "table2",
    "random_splits",
    "open_set",
    "ablations",
    "projection",
    "toy_shift",
    "digits",
    "pu_mnist",
    "pu_office",
)

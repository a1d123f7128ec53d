# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Training on the chosen classes
#
# The paper's idea is to pre-train on the classes that WaSS chooses.
# [Our default recipe](recipe.py), `auto`, learns from them but leaves the backbone frozen. The
# recipe `tuned` trains the backbone itself, and then runs `auto` on the new features. This page
# shows the training, measures what it gains, and asks the paper's question again: does the choice
# of classes matter?
#
# ## The loop
#
# The network learns to tell the chosen classes apart. It never sees the target's images.
#
# ```{literalinclude} ../../wass/app/models/pretraining.py
# :start-at: def pretrain
# :end-before: def _augment
# ```
#
# - The budget is {glue:text}`steps` steps of {glue:text}`batch` images, drawn by the classes'
#   weights. The first two fifths of the network's stages stay frozen.
# - Each of the three layers that `auto` reads has a loss of its own.
# - Images are turned by up to 14°, zoomed, shifted and relit, but never flipped. They are shrunk to
#   five eighths of their usual width and height, unless the network takes only one size.
# - The learning rate is set in proportion to the typical size of the network's weights. That size
#   differs between networks, so a fixed rate would hardly move some of them in so few steps.
#
# The rate, the image size and the losses were chosen on development tasks, mostly of groceries and
# characters, and never of signs or plankton. To try a loop of your own, give it to
# [`wass.Recipe`](../extending/recipe.py) as `train`.
#
# [A guard](../../book/models.md#training-the-backbone) holds twelve of the chosen classes out of
# the training. If the trained network tells those classes apart no better than the frozen one did,
# it is dropped, and the model is that of `auto`.
#
# ## Does it gain?
#
# We take the first two held-out tasks of each collection of [the mixed archive](archive.py), with
# ResNet-18 at 128 pixels and no pile. For each task we train one network, on the source classes
# that WaSS chooses from the first draw of one shot. That network, if the guard keeps it, then
# serves for all the task's draws: four with one shot and two with five. `auto` chooses its classes
# anew for each draw. The training ran in bfloat16, as it does on any processor that has that type.
# It is chaotic: with other rounding, a task's gain can differ by several points.
#
# The figures for `auto` differ from those on the archive's page, for two reasons. There are half as
# many tasks, and the classes of six tasks are taken out of the archive at once. Intervals are 95%
# intervals over the tasks.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%
import pandas as pd

import wass
from notebooks.lab.gains import TASK, TITLES
from notebooks.lab.pages import expect, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import against, by_unit, half_width
from wass.app.models.recipe import TUNED_STEPS

results = Results(folder)
rows = results.rows("tuned").replace({"collection": TITLES})
SHOTS = {1: "1 shot", 5: "5 shots"}
METHODS = ["auto", "WaSS", "nearest means", "every class", "random classes"]


def by_task(shots, value="accuracy"):
    return by_unit(rows[rows["shots"] == shots], TASK, value, include=METHODS)


def with_interval(gains):
    return plus_minus(gains.mean(), half_width(gains.dropna()), "+")


gains, columns = {}, {}
for shots, name in SHOTS.items():
    table = by_task(shots)[["auto", "WaSS"]].rename(columns={"WaSS": "tuned"})
    gains[shots] = table["tuned"] - table["auto"]
    columns[name] = table.assign(gain=gains[shots]).groupby("collection", sort=False).mean()
    columns[name].loc["all"] = columns[name].mean()
show_table(pd.concat(columns, axis=1), "Accuracy in percent, and the gain in points.")
quote(steps=TUNED_STEPS, batch=wass.Recipe().training_batch)
quote(one=with_interval(gains[1]), five=with_interval(gains[5]))

by_collection = pd.DataFrame({shots: columns[name]["gain"] for shots, name in SHOTS.items()})
others = by_collection.drop(["traffic signs", "all"], errors="ignore")
signs = gains[1].reindex(["traffic signs"], level="collection")
expect(signs.mean() > others.max(axis=None), "the signs gain most")
expect(all(g.mean() < half_width(g) for g in gains.values()), "the intervals include zero")
quote(most=signs.max(), least=signs.min(), best=others.max(axis=None), worst=-others.min(axis=None))

# %% [markdown]
# **Training gains most on traffic signs, and little elsewhere.** Their two tasks gain
# {glue:text}`most:.1f` and {glue:text}`least:.1f` points at one shot, from one training each. No
# other collection gains more than {glue:text}`best:.1f` points, or loses more than
# {glue:text}`worst:.1f`. Over all tasks the gain is {glue:text}`one` points at one shot and
# {glue:text}`five` at five, so both intervals include zero. That is why `auto` is the default.
#
# ## What the guard is worth
#
# The next table gives two gains from the training, for each task. The first is on the source
# classes that the guard held out, and is all that the guard sees. The second is the real gain, on
# the task itself. Both compare the trained network with the frozen one on the *same* source
# classes. The table above subtracts `auto` instead, which chooses its classes anew for each draw.

# %%
ours = rows.query("method == 'WaSS' and shots == 1").astype({"kept": bool})
ours = ours.assign(
    foreseen=100 * (ours["trained_accuracy"] - ours["frozen_accuracy"]),
    real=(ours["trained"] - ours["frozen"]).where(ours["was_trained"].astype(bool)),
)
guard = ours.groupby("target_classes")[["foreseen", "real", "kept"]].mean()
verdicts = guard["kept"].map({1: "kept", 0: "dropped"}).where(guard["real"].notna(), "not trained")
shown = guard.assign(kept=verdicts).set_axis(["held-out classes", "the task", "verdict"], axis=1)
shown.index = [f"{TITLES.get(c, c)} {n}" for c, _, n in shown.index.str.rpartition("-")]
show_table(shown, "What the training gained at one shot, in points.")
unguarded = by_task(1, "trained")["WaSS"] - by_task(1)["auto"]

unlike = by_unit(results.rows("tuned_unlike"), TASK, include=METHODS)
was_trained = results.rows("tuned_unlike")["was_trained"].eq(True)
expect(not was_trained.any(), "nothing is trained on an unrelated archive")
expect((unlike["WaSS"] == unlike["auto"]).all(), "an unrelated archive costs nothing")
photographs = guard[guard.index.str.startswith(("caltech101", "cifar100"))]
expect((photographs["real"] < -10).all(), "training costs photographs over ten points")
expect(not photographs["kept"].any(), "the guard drops those networks")
quote(unguarded=with_interval(unguarded), unlike=len(unlike))

# %% [markdown]
# **The guard is needed.** On objects and tiny photographs, the backbone knows more than a few dozen
# classes can teach it, and this training costs over ten points. The guard dropped all of those
# networks. Without the guard, the mean gain at one shot would be {glue:text}`unguarded` points. But
# the guard cannot tell a small gain from a small loss. A gentler rate might help photographs; we
# have not tried one.
#
# We also gave each task an archive of one unrelated collection. The recipe declined to train for
# all {glue:text}`unlike` tasks, and so `tuned` gave exactly what `auto` gives.
#
# ## The paper's question, again
#
# Does it matter which classes the network is trained on? We train for the same number of steps on
# four choices: WaSS's classes, the 48 with the *nearest means*, *every class*, and 48 *random
# classes*. `auto` then learns from the same classes, with the *frozen* network and with the
# *trained* one. No guard drops a network here.
#
# The last two choices ignore the task, so one network serves six tasks. That leaves only two random
# choices of classes in all, and the intervals do not allow for their luck.

# %%
columns = {}
for shots, name in SHOTS.items():
    before, after = (by_task(shots, value)[METHODS[1:]] for value in ("frozen", "trained"))
    leads = after.rsub(after["WaSS"], axis=0).drop(columns="WaSS")
    parts = {"frozen": before.mean(), "trained": after.mean()}
    columns[name] = pd.DataFrame(parts).assign(**{"WaSS's lead": leads.apply(with_interval)})
show_table(pd.concat(columns, axis=1), "Accuracy in percent. The lead is that after training.")

before, after = by_task(1, "frozen"), by_task(1, "trained")
leads = after.rsub(after["WaSS"], axis=0)
is_clear = against(after.drop(columns="auto").dropna(axis=1))["p_holm"] < 0.05
expect(is_clear.index[is_clear].tolist() == ["random classes"], "only random classes clearly lose")
expect(leads["every class"].mean() > 0 > leads["nearest means"].mean(), "WaSS comes second")
taught = (after - before).reindex(["traffic signs"], level="collection").mean()
expect(taught["WaSS"] > taught["every class"], "signs gain more on the chosen classes")
quote(chosen=taught["WaSS"], every=taught["every class"])
quote(seen=TUNED_STEPS * wass.Recipe().training_batch)

# %% [markdown]
# **The choice of classes matters.** At one shot, WaSS's classes beat random ones clearly. They are
# also ahead of the whole archive, and behind the nearest means, but neither of those differences
# survives Holm's correction for the three tests. Much of the lead is there before any training,
# because `auto` also learns from the chosen classes. The traffic signs show what the training
# itself adds: {glue:text}`chosen:.0f` points with WaSS's classes, and {glue:text}`every:.0f` with
# the whole archive.
#
# This gives the paper's idea some support in one setting: a short budget, and an archive that is
# mostly irrelevant. It does not show three things.
#
# - **That the Wasserstein distance is needed.** The nearest means do at least as well.
# - **That choosing wins when training is long.** This budget shows the network only
#   {glue:text}`seen:,d` images in all, so each of the whole archive's hundreds of classes gets few.
# - **That the paper's tables hold.** The paper's sources have few classes, and there
#   [we find no gain from choosing](../replication/table1.py).
#
# ## What it costs
#
# [A benchmark](../benchmarks/measure_training.py) times the whole fit, from the frozen features to
# the guard's verdict. Its yardstick is a plain loop that embeds images with the same network.

# %%
timed = results.rows("bench_training").set_index("method")
pace = timed["seconds"]["plain loop"] / timed["items"]["plain loop"]
quote(seconds=timed["seconds"]["tuned"], worth=round(timed["seconds"]["tuned"] / pace, -2))

# %% [markdown]
# On an idle machine the default budget took {glue:text}`seconds:.0f` seconds, in which the loop
# would embed about {glue:text}`worth:,.0f` images.
#
# ## A public yardstick
#
# {cite:t}`lake2015` published 400 trials on Omniglot. In each, a drawing must be matched with one
# of twenty characters of a new alphabet, given one drawing of each. Only the thirty *background*
# alphabets may be learnt from.
#
# Our network is ResNet-18 at 64 pixels. It is trained once by the loop above, on every background
# character, for 1,200 steps of 64 images. So this tests the training, and not WaSS's choice or the
# guard. Each drawing is classified alone. We developed the method on background alphabets, and
# tuned nothing on the test. Unlike the published methods, ours starts from ImageNet's weights.

# %%
PUBLISHED_ERRORS = {
    "modified Hausdorff distance": 38.8,
    "convolutional network": 13.5,
    "Siamese network": 8.0,
    "people": 4.5,
    "Bayesian program learning": 3.3,
}
lake = results.rows("lake").groupby("method", sort=False)["accuracy"]
table = pd.concat({"ours": lake.mean(), "published": 100 - pd.Series(PUBLISHED_ERRORS)}, axis=1)
show_table(table.loc[table.max(axis=1).sort_values().index], "Accuracy in percent. Chance is 5%.")
baseline = table.loc["modified Hausdorff distance"]
expect(abs(baseline["ours"] - baseline["published"]) < 0.1, "Lake's baseline is reproduced")
trained = lake.get_group("trained")
quote(lake=plus_minus(trained.mean(), half_width(trained)))

# %% [markdown]
# The trained network gets {glue:text}`lake` percent, where the 95% interval is over the twenty runs
# of twenty trials. The published figures are from Lake's paper. We reran its simplest baseline, the
# modified Hausdorff distance, and got the published figure, which shows that we read the trials
# correctly.

# %% tags=["remove-input"]
results.footer()

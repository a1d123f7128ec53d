# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Your own images
#
# You have a folder of loose images, a *pile*, and you may not know its classes yet. By the end of
# this page you will have a folder and a count for each class, and a model for new images. In a
# clone of the project, install the package, and give it your folder in place of `pile`:
#
# ```sh
# pip install .
# wass label pile
# ```
#
# That is the only command that you need. It opens a page in your browser, and the sections below
# follow the page's four screens. Our pile is 400 Greek letters, some common and some rare, and a
# script that knows them does the labelling.

# %% tags=["parameters", "remove-cell"]
seed = 0  # draws the pile
labels_a_round = 10

# %% tags=["remove-input"]
import os
import warnings
from collections import Counter
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from unicodedata import lookup

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from PIL import Image, ImageDraw, ImageFont, ImageOps

import wass
from notebooks.lab.labeller import Labeller
from notebooks.lab.pages import expect, keep_figure, show_table

os.environ["TQDM_DISABLE"] = "1"  # progress bars would fill the page
warnings.filterwarnings("ignore", "IProgress not found")
scratch = TemporaryDirectory()  # goes when Python ends
os.chdir(scratch.name)

GREEK = {"alpha": 90, "nu": 70, "sigma": 55, "zeta": 45, "gamma": 35}
GREEK |= {"delta": 30, "upsilon": 25, "rho": 20, "xi": 15, "omicron": 15}
shelf = Path(matplotlib.get_data_path(), "fonts", "ttf")
fonts = sorted(path for path in shelf.glob("DejaVu*.ttf") if "Display" not in path.name)
rng = np.random.default_rng(seed)


def drawn(name):
    """In one of matplotlib's fonts, at a random size, angle and place, in random colours."""
    font = ImageFont.truetype(rng.choice(fonts), int(rng.integers(60, 92)))
    ink, letter = Image.new("L", (128, 128)), lookup(f"GREEK SMALL LETTER {name}")
    ImageDraw.Draw(ink).text(tuple(rng.uniform(54, 74, 2)), letter, 255, font, anchor="mm")
    dark, light = (tuple(rng.integers(low, low + 110, 3).tolist()) for low in (0, 146))
    return ImageOps.colorize(ink.rotate(rng.uniform(-30, 30), Image.BICUBIC), light, dark)


letters = rng.permutation(list(Counter(GREEK).elements()))
truth = {f"{number}.png": name for number, name in enumerate(letters)}
Path("pile").mkdir()
for file, name in truth.items():
    drawn(name).save(Path("pile", file))
drawn("sigma").save("photo.png")

# %% [markdown]
# ## Name
#
# A pretrained network, the *backbone*, turns each image into a row of numbers. The first run
# downloads it. The page then shows the picture that would teach the model most, above some that it
# stands for. Type a name and press Enter; you make up the classes as you go.
#
# You can try that screen here. This copy has no model behind it. The real one also offers its
# guesses, and Enter alone takes the best.

# %% tags=["remove-input"]
pile = wass.read("pile", layers=True)
wass.suggest(pile, 8).save(copy := Path("todo.html"))
html = escape(copy.read_text(encoding="utf-8").replace(f"{Path.cwd().as_posix()}/", ""))
style = "width: 100%; height: 32rem; border: 1px solid gray"
display(HTML(f'<div><iframe title="Naming" style="{style}" srcdoc="{html}"></iframe></div>'))

# %% [markdown]
# Each label is saved at once in `labels.csv`, so you can stop with Ctrl+C, and resume with the same
# command. The top of the page says how much of the pile may be in classes that you have not seen,
# and what 20 more labels should gain. Go on until both are small. We know our classes, so we can
# add how much is really right:

# %% tags=["remove-input"]
page = wass.label("pile", browser=False)
labeller, rounds = Labeller(page, lambda path: truth[path.name]), {}
for _ in range(4):
    labeller.name(labels_a_round, hurry=2)
    state = page.session.state()
    rounds[f"{labeller.named} labels"] = {
        "classes": len(state["classes"]),
        "unseen, %": 100 * state["unseen"],
        "gain, %": 100 * state["gain"],
        "right, %": 100 * labeller.accuracy(),
    }
show_table(pd.DataFrame(rounds).T, "What the page estimates, and how much is right.", digits=0)

# %% [markdown]
# ## Confirm
#
# This screen shows a class's most doubtful pictures together. Click the few that are wrong and name
# them, then confirm the rest at once. Here you can also rename, merge and split classes. We do one
# screenful of each of the three largest.

# %% tags=["remove-input"]
for name in [name for name in GREEK if name in labeller.classes()][:3]:
    labeller.confirm(name)
print(f"Corrected {labeller.corrected} pictures and confirmed {labeller.confirmed}.")
print(f"Now {labeller.accuracy():.0%} of the pile is right.")

# %% [markdown]
# ## Check
#
# With your own pile you cannot look up how much is right. The pictures that you have labelled do
# not tell you either, since they were chosen. So name 50 random ones, for which the page hides its
# guess. The model does not learn from these.

# %% tags=["remove-input"]
labeller.check(50)
found = page.session.counts()
print(f"The guess was right for {found['agreed']} of the {found['checked']} checked pictures.")
print("About {:.0%} of the pile is right (90% interval: {:.0%} to {:.0%}).".format(*found["right"]))

# %% [markdown]
# ## Finish
#
# The button writes a new folder, `results`, and leaves the pile as it is. `results/sorted` has a
# subfolder of copies for each class.

# %% tags=["remove-input"]
results = page.finish()
page.close()
places = sorted((results / "sorted").iterdir())
mosaic = Image.new("RGB", (12 * 68, len(places) * 68), "white")
for row, place in enumerate(places):
    for column, path in enumerate(sorted(place.iterdir())[:12]):
        mosaic.paste(ImageOps.fit(Image.open(path), (64, 64)), (68 * column, 68 * row))
figure, axis = plt.subplots(figsize=(7, 0.55 * len(places)))
axis.imshow(mosaic, extent=(0, 12, len(places) - 0.5, -0.5))
axis.set_yticks(range(len(places)), [place.name for place in places])
axis.set(xticks=[], frame_on=False)
axis.grid(False)
keep_figure("folders", figure)

right = [truth[path.name] == path.parent.name for path in results.glob("sorted/*/*")]
expect(len(right) == len(truth) and np.mean(right) > 0.85, "nearly all images are sorted rightly")

# %% [markdown]
# ```{glue:figure} folders
# :name: fig-tutorial-folders
# :alt: A row of images for each sorted folder. Nearly all show the letter that names their row.
#
# The first twelve images of each folder.
# ```
#
# The folders' sizes include the model's mistakes. `results/counts.csv` has the counts as the check
# corrects them. Quote a count with its interval; a larger check narrows it.

# %% tags=["remove-input"]
counts = pd.read_csv(results / "counts.csv", index_col="class").assign(true=pd.Series(GREEK))
show_table(counts, "The counts, their 90% limits, and what our pile really has.", digits=0)

# %% [markdown]
# ## New images
#
# `results/model.npz` holds the backbone too, so it is all that another machine needs.
#
# ```sh
# wass predict results/model.npz new
# ```
#
# In Python, for a sigma that is not in the pile:

# %%
model = wass.load("results/model.npz")
print(*model.predict("photo.png"))

# %% [markdown]
# ## Next
#
# - [Labelling a pile](../../book/labelling.md) has the keys, the file, and how to label from a
#   notebook or over SSH.
# - If you have an *archive*, labelled folders of other classes, name it first:
#   `wass label archive pile`.
# - If you already have a folder for each class, there is nothing to label: use
#   [`wass fit`](../../book/models.md), which also explains how to export a model to ONNX.

"""Redraw the README's picture from the committed results. Run it from the checkout:
PYTHONPATH=. python scripts/draw_picture.py
"""

import matplotlib.pyplot as plt

from notebooks.lab.gains import draw_steps, task_scores, whole_archive
from notebooks.lab.sources import BOOK, Results
from notebooks.lab.style import use_style

use_style()
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "wass"})  # text, and the same ids
rows = whole_archive(Results().rows("archive")).query("shots == 1")
draw_steps(task_scores(rows)).savefig(BOOK / "_static" / "archive.svg", metadata={"Date": None})

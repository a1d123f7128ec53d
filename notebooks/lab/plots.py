"""The kinds of figure that more than one page draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.collections import LineCollection
from scipy import sparse

from notebooks.lab.statistics import half_width
from notebooks.lab.style import PALETTE, colours


def toy_problem() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Five source classes in the plane, and a target whose two clumps lie near some of them."""
    rng = np.random.default_rng(4)
    centres = np.array([[-2.6, 1.4], [0, 2.4], [2.6, 1.2], [-1.6, -1.6], [3.4, -1.8]])
    codes = np.repeat(np.arange(5), 30)
    clumps = np.repeat([[-2.0, 0.3], [1.6, 0.8]], [14, 26], axis=0)
    source = centres[codes] + 0.4 * rng.normal(size=(150, 2))
    return (
        source,
        np.array(list("ABCDE"))[codes],
        clumps + rng.normal(size=(40, 2)) * np.array([0.4, 0.6]),
    )


def draw_plan(axis: Any, source: np.ndarray, target: np.ndarray, plan: Any) -> None:
    """A line for each arc, darker the more it carries."""
    arcs = sparse.coo_array(plan)
    shades = np.full((arcs.nnz, 4), 0.3)
    shades[:, 3] = 0.6 * arcs.data / arcs.data.max()
    segments = list(np.stack([source[arcs.row], target[arcs.col]], axis=1))
    axis.add_collection(LineCollection(segments, colors=shades, linewidths=0.7, zorder=0))


def draw_mixture(
    axis: Any, source: np.ndarray, labels: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> None:
    for colour, label, weight in zip(PALETTE, np.unique(labels), weights, strict=False):
        points = source[labels == label]
        axis.scatter(*points.T, s=5 + 40 * weight, color=colour, alpha=1 if weight else 0.3, lw=0)
        height = points[:, 1].max() + 0.15 if points[:, 1].mean() > 0 else points[:, 1].min() - 0.5
        place = points[:, 0].mean(), height
        axis.annotate(f"{label}: {weight:.0%}", place, ha="center")
    axis.scatter(*target.T, marker="x", s=16, color="black", lw=0.9, label="target")
    axis.set(aspect="equal", xticks=[], yticks=[])
    axis.margins(y=0.14)
    axis.spines[:].set_visible(False)


def rings(panels: Mapping[str, tuple[pd.Series, pd.Series]], columns: int = 2) -> Any:
    """Inner and outer shares for each panel. Outer slices are named, so colour is only a guide."""
    rows = -(-len(panels) // columns)
    figure, axes = plt.subplots(rows, columns, figsize=(7.5, 3.1 * rows), squeeze=False)
    for axis, (title, (inner, outer)) in zip(axes.flat, panels.items(), strict=False):
        names = sorted({*inner.index, *outer.index})
        fills = dict(zip(names, sns.color_palette(PALETTE, len(names)), strict=True))
        for shares, radius, width in ((inner, 0.74, 0.66), (outer, 1.0, 0.22)):
            shares = shares[shares > 0].sort_index()
            if radius == 1:
                labels = [f"{n} {s:.0%}" if s >= 0.04 else "" for n, s in shares.items()]
            else:
                labels = list(shares.index) if len(shares) <= 10 else [""] * len(shares)
            axis.pie(
                shares,
                radius=radius,
                colors=[fills[name] for name in shares.index],
                labels=labels,
                labeldistance=1.1 if radius == 1 else 0.62,
                startangle=90,
                counterclock=False,
                wedgeprops={
                    "width": width,
                    "edgecolor": "white",
                    "alpha": 0.3 + 0.7 * (radius == 1),
                },
                textprops={"fontsize": 7.5} | ({} if radius == 1 else {"ha": "center"}),
            )
        axis.set_title(title, pad=14)
    return figure


def draw_means(axis: Any, table: pd.DataFrame) -> None:
    """For each column: its values as dots, and their mean with a 95% interval."""
    rng = np.random.default_rng(0)
    for place, (name, colour) in enumerate(colours(table.columns).items()):
        values = table[name].dropna()
        spots = place + rng.uniform(-0.22, 0.22, len(values))
        axis.scatter(values, spots, s=9, color=colour, alpha=0.4, lw=0)
        axis.errorbar(values.mean(), place, xerr=half_width(values), fmt="D", color=colour, ms=4.5)
    axis.set_yticks(range(table.shape[1]), table.columns)
    axis.set_ylim(table.shape[1] - 0.5, -0.5)


def means_by_dataset(table: pd.DataFrame, label: str, height: float = 2.8) -> Any:
    """`draw_means` for each data set in the table's index."""
    groups = table.groupby("dataset", sort=False)
    figure, axes = plt.subplots(1, len(groups), figsize=(7.5, height), sharey=True, squeeze=False)
    for axis, (dataset, part) in zip(axes[0], groups, strict=True):
        draw_means(axis, part)
        axis.set_title(dataset)
    figure.supxlabel(label, fontsize="medium")
    return figure


def pair_heatmaps(
    matrices: Mapping[str, pd.DataFrame], texts: Mapping[str, pd.DataFrame], **scale: Any
) -> Any:
    figure, axes = plt.subplots(1, len(matrices), figsize=(8, 3.4), squeeze=False)
    for axis, (title, matrix) in zip(axes[0], matrices.items(), strict=True):
        style = {"fmt": "", "cbar": False, "linewidths": 1, "annot_kws": {"fontsize": 8}}
        sns.heatmap(matrix, annot=texts[title], ax=axis, **style, **scale)
        axis.set(title=title, xlabel="", ylabel="")
        axis.tick_params(length=0, labelrotation=0)
    return figure


def thumbnails(strips: Mapping[str, Sequence[np.ndarray]]) -> Any:
    figure, axes = plt.subplots(len(strips), figsize=(7, 0.62 * len(strips)), squeeze=False)
    for axis, (title, pictures) in zip(axes[:, 0], strips.items(), strict=True):
        axis.imshow(np.hstack(pictures), cmap="gray_r")
        axis.set(xticks=[], yticks=[])
        axis.set_ylabel(title, rotation=0, ha="right", va="center")
        axis.spines[:].set_visible(False)
    return figure

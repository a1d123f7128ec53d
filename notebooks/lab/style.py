"""One colour-blind-safe style for every figure."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import seaborn as sns

PALETTE = sns.color_palette("colorblind")
BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = PALETTE
METHOD_COLOURS = {
    "WaSS": BLUE, "ALL": ORANGE, "RND": BROWN, "MN": PURPLE, "PADA": GREEN, "OSS": RED,
    "NN-vote": SKY, "UOT-select": PINK, "target-only": (0.2, 0.2, 0.2), "untrained": GREY,
    "auto": GREEN, "WaSS-12": SKY,
}  # fmt: skip
ADAPTER_COLOURS = {
    "Source": (0.2, 0.2, 0.2), "DANN": ORANGE, "WD_beta0": RED, "WD_beta1": PINK, "IW-WD": PURPLE,
    "MARSg": SKY, "MARSc": GREEN, "WaSS-WD": BLUE,
}  # fmt: skip


def colours(methods: Iterable[str], known: Mapping[str, Any] = METHOD_COLOURS) -> dict[str, Any]:
    """A colour for each method: its usual one, or else one that none of the others has."""
    methods = list(dict.fromkeys(methods))
    taken = [known[method] for method in methods if method in known]
    spare = cycle(c for c in (*PALETTE, *sns.color_palette("dark")) if c not in taken)
    return {method: known[method] if method in known else next(spare) for method in methods}


def use_style() -> None:
    settings = {
        "figure.figsize": (7.5, 3.2),
        "figure.dpi": 130,
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,  # a class may be called "$x$"
    }
    sns.set_theme("paper", "ticks", PALETTE, font_scale=1.05, rc=settings)

"""One colour-blind-safe style for every figure."""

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
DATASET_TITLES = {
    "fashion-sample": "Fashion-MNIST sample", "fashion-mnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10", "cifar100": "CIFAR-100", "pacs": "PACS", "office31": "Office-31",
    "office-home": "Office-Home", "visda": "VisDA-2017",
}  # fmt: skip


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

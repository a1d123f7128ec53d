"""The paper's network, and the selectors that rival WaSS."""

from wass.base.lazy import on_first_use

# Steps that the book's pages call; not public. Imported on first use, as some need torch.
_HOMES = {
    "paper": ("finetune",),
    "selectors": (
        "class_means",
        "find_selector",
        "named_selectors",
        "unbalanced_transport",
        "uniform",
    ),
    "training": ("Schedule", "outputs"),
}
__getattr__ = on_first_use(__name__, _HOMES)

"""Progress bars that stay out of logs."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    steps: Iterable[Any] | None,
    description: str,
    total: int | None = None,
    *,
    show: bool = True,
    **options: Any,
) -> tqdm:
    """Shown on a terminal or in a notebook, unless TQDM_DISABLE is set. `options` are tqdm's."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    show = show and is_watched and not os.environ.get("TQDM_DISABLE")
    return tqdm(steps, description, total, disable=not show, **options)

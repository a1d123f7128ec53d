"""`wass proportions MODEL PILE`: counting a pile with a fitted model."""

import json
from collections.abc import Sequence
from pathlib import Path

from wass.cli.options import ReadingFlags
from wass.cli.predict import open_model


def count_piles(
    flags: ReadingFlags, model_file: Path, piles: Sequence[Path], sheet: Path | None, as_json: bool
) -> None:
    from wass.app.labelling.check_sample import read_check
    from wass.app.labelling.counts import count
    from wass.app.reading import Inputs

    model = open_model(model_file)
    inputs = Inputs(flags, piles=piles, like=model)
    check = read_check(sheet, inputs.pile.paths, flags, piles) if sheet else None
    pile = inputs.read().pile
    counts = count(model, pile, check)
    print(json.dumps(counts.summary() | {"skipped": pile.skipped}, indent=1) if as_json else counts)

"""The `find` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wass.cli import options as o
from wass.cli.output import Outputs, csv_text, print_csv, tell

_METHOD = "How to search: wasserstein or gromov."
_OUT = "Where to save the CSV. [default: standard output]"


@o.with_reading_flags()
def find(
    flags: o.ReadingFlags,
    positives: Annotated[Path, Argument(help="Examples of what you want: images or a table.")],
    pool: Annotated[Path, Argument(help="The images or rows to search.")],
    prior: Annotated[
        float | None,
        Option(help="The share of the pool that is positive, such as 0.1. [default: estimated]"),
    ] = None,
    method: Annotated[str, o.flag(_METHOD, o.METHOD)] = "wasserstein",
    out: Annotated[Path | None, Option("--out", "-o", help=_OUT)] = None,
    seed: o.Seed = 0,
) -> None:
    """Search a pool for more images like your examples, the positives.

    It writes CSV, with the best matches first. A score is a rank, not a probability. Some rows are
    marked as positive even if the pool holds none.
    """
    from wass.app.reading import Inputs
    from wass.partial.predict import check_problem, rank_positive

    outputs = Outputs([positives, pool, flags.weights], ranking=out)
    if prior is None and method == "gromov":
        raise ValueError("gromov needs --prior, since an estimate compares places and not shapes")
    inputs = Inputs(flags, positives, piles=[pool])
    share = "auto" if prior is None else prior
    check_problem(len(inputs.target), len(inputs.pile), share, method)

    examples, data = inputs.target.table, inputs.pile.table
    if method != "gromov" or not (examples and data):  # only gromov can do without a shared space
        found = inputs.read()
        examples, data = found.target, found.pile
    scores, mask = ranking = rank_positive(examples, data, share, method, random_state=seed)
    basis = "--prior, and is no evidence that the pool holds any positive"
    if ranking.estimate:
        estimate, low, high, _ = ranking.estimate
        tell(f"Estimated prior: {estimate:.3g} (95% interval {low:.3g} to {high:.3g}).")
        basis = "the estimate, which takes your positives for a random sample of their kind"
    kind, names = ("row", range(len(data))) if data.paths is None else ("path", data.paths)
    header = [kind, "score", "positive"]
    rows = [[names[i], f"{scores[i]:.7g}", int(mask[i])] for i in (-scores).argsort(kind="stable")]
    if out:
        outputs.save(ranking=csv_text(header, rows))
    else:
        print_csv(header, rows)
    tell(
        f"Marked {mask.sum():,} of {len(data):,}. That count rests on {basis}: "
        "look at the best and the worst of those marked."
    )
    if method == "gromov":
        tell("warning: gromov matches shapes, not places; on photographs it has been at chance")

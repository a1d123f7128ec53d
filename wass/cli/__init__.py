"""The `wass` command. Heavy libraries are imported inside the commands, so that help is quick."""

import sys
import warnings
from typing import Any

import typer

from wass.cli.batch import run
from wass.cli.commands import embed, fit, predict, select
from wass.cli.output import tell

app = typer.Typer(
    help="Choose the source classes nearest to a target task, and learn from them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _command in (embed, select, fit, predict, run):
    app.command()(_command)


def main(arguments: list[str] | None = None) -> None:
    """Bad input ends in one line and exit status 2."""

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        tell(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            app(arguments, prog_name="wass")
        except (ValueError, OSError) as error:
            tell(f"error: {error}")
            sys.exit(2)

"""The `wass` command. Heavy libraries are imported inside the commands, so that help is quick."""

import io
import logging
import os
import re
import sys
import warnings
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from wass.cli import (
    batch,
    compare,
    embed,
    export,
    find,
    fit,
    label,
    predict,
    select,
    shift,
    suggest,
)
from wass.cli.output import tell

# What torch, the loader of shared libraries and the threading module say when memory runs out.
_OUT_OF_MEMORY = re.compile("allocate memory|out of memory|bad_alloc|map segment|start new thread")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of a flag that is given twice, typer would keep the last value without a word."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not flag.multiple:
                raise ValueError(f"{flag.opts[0]} is given {count} times; give it once")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The arguments and the first flags, and then each group under its title."""
        groups: dict[str, list[Any]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            title = getattr(parameter, "rich_help_panel", None) or usual
            groups.setdefault(title, []).append(parameter.get_help_record(ctx))
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


app = typer.Typer(
    help="Choose the source classes nearest to a target task, and learn from them.",
    epilog="Set WASS_TRACEBACK=1 to see where in the code an error arose.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _command in (
    label.label,
    embed.embed,
    select.select,
    suggest.suggest,
    fit.fit,
    compare.compare,
    predict.predict,
    export.export,
    shift.proportions,
    shift.adapt,
    find.find,
    batch.run,
    batch.gather,
    batch.recheck,
):
    app.command(cls=_Command)(_command)


def main(arguments: list[str] | None = None) -> None:
    """Bad input ends in one line and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("wass")  # says how inputs were read, and how long training will take
    log.addHandler(to_stderr := logging.StreamHandler())
    log.setLevel(logging.INFO)
    shown = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:  # each fold and resample would repeat it
            shown.add(str(message))
            tell(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            app(arguments, prog_name="wass")
        except Exception as error:
            if os.environ.get("WASS_TRACEBACK", "0") not in ("", "0"):
                raise
            if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
                tell(
                    f"error: out of memory ({str(error) or 'no size given'}). Use fewer rows or "
                    "images, or allow the process more memory"
                )
            elif isinstance(error, ValueError | OSError):
                tell(f"error: {error}")
            else:
                raise
            sys.exit(2)
        finally:
            log.removeHandler(to_stderr)

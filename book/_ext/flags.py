"""A Sphinx extension that writes the commands' reference from the code.

The line `% flags: COMMAND` becomes that command's description, usage and table of flags, and
`% flags: shared` the table of the flags for reading, which most commands take.
"""

import inspect
import re
from dataclasses import fields
from typing import Any

import typer
from sphinx.application import Sphinx


def commands() -> dict[str, Any]:
    from wass.cli import app

    return typer.main.get_command(app).commands


def shared_names() -> list[str]:
    from wass.app.io.flags import ReadingFlags

    return [field.name for field in fields(ReadingFlags)]


def prose(text: str) -> str:
    """Help is plain text, whose flags and wildcards Markdown must leave alone."""
    return re.sub(
        r"(`[^`]*`)|(--[\w-]+)|(\*)", lambda m: m[1] or (m[2] and f"`{m[2]}`") or r"\*", text
    )


def usage(argument: Any) -> str:
    return argument.metavar or argument.name.upper()


def row(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        names = [usage(parameter).replace("|", " or ")]
    else:
        names = [*parameter.opts, *parameter.secondary_opts]
    meaning, _, described = parameter.help.removesuffix("]").partition("[default: ")
    meaning = prose(meaning)
    if described:
        meaning += f" Default: {prose(described)}."
    elif parameter.default is True:
        meaning += f" Default: `{names[0]}`."
    elif parameter.default is not None and parameter.default is not False:
        meaning += f" Default: `{parameter.default}`."
    return f"| {', '.join(f'`{name}`' for name in names)} | {meaning.strip()} |"


def table(parameters: list[Any]) -> str:
    """The first flags, and then each group of the help under its title."""
    groups: dict[str | None, list[str]] = {}
    for parameter in parameters:
        groups.setdefault(parameter.rich_help_panel, []).append(row(parameter))
    lines = ["| Option | Meaning |", "|---|---|", *groups.pop(None, [])]
    for title, rows in groups.items():
        lines += [f"| **{title}** | |", *rows]
    return "\n".join(lines)


def describe(name: str) -> str:
    shared = shared_names()
    if name == "shared":
        return table([p for p in commands()["embed"].params if p.name in shared])
    command = commands()[name]
    arguments = [usage(p) for p in command.params if p.param_type_name == "argument"]
    parts = [
        f"```text\nwass {name} {' '.join(arguments)}\n```",
        prose(inspect.cleandoc(command.help)),
        table([p for p in command.params if p.name not in shared]),
    ]
    own = {p.name for p in command.params}
    lacking = [f"`--{flag.replace('_', '-')}`" for flag in shared if flag not in own]
    if len(lacking) < len(shared):
        exception = f", except {', '.join(lacking)}" if lacking else ""
        parts.append(f"It also takes [the flags for reading](#flags-for-reading){exception}.")
    return "\n\n".join(parts)


def expand(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = re.sub(r"^% flags: (\S+)$", lambda m: describe(m[1]), source[0], flags=re.MULTILINE)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", expand)
    return {"parallel_read_safe": True}

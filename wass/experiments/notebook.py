"""What the runner reads in a notebook: its parameters, its checks and its code."""

import ast
import typing
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import jupytext
from IPython.core.inputtransformer2 import TransformerManager
from pydantic import ValidationError

from wass.experiments.options import explain


class Notebook:
    """A jupytext or .ipynb file, whose cells may be tagged `parameters`, `checks` or `methods`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        form = "py:percent" if path.suffix == ".py" else path.suffix
        self.content = jupytext.reads(path.read_text(encoding="utf-8-sig"), form)
        self.content.cells = [
            c for c in self.content.cells if "injected-parameters" not in _tags(c)
        ]
        # The notebook may import from its project, whether or not that is installed.
        projects = (f for f in path.resolve().parents if (f / "pyproject.toml").exists())
        self.project = next(projects, None)
        as_python = TransformerManager().transform_cell  # rewrites IPython's magics
        self._cells = [
            (_tags(cell), ast.parse(as_python(cell.source), f"cell {number} of {path.name}"))
            for number, cell in enumerate(self.content.cells, 1)
            if cell.cell_type == "code"
        ]
        # papermill's own reading of this cell misses some names.
        nodes = [n for tags, cell in self._cells if "parameters" in tags for n in ast.walk(cell)]
        stored = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        self.parameters = [node.id for node in stored]
        assigned = [node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign)]
        self._lines = {name.id: n for n in assigned for name in stored if name in ast.walk(n)}

    def code(self, without_methods: bool = False) -> str:
        """All of it, or all but the definitions whose use `remembered` follows by itself."""
        return "\n".join(
            ast.unparse(line)
            for tags, cell in self._cells
            for line in cell.body
            if not (without_methods and "methods" in tags and _is_definition(line))
        )

    def default(self, name: str) -> Any:
        return ast.literal_eval(self._lines[name].value or "None")

    def annotation(self, name: str) -> Any:
        with suppress(Exception):  # it has none, or one that only the notebook can make sense of
            return eval(ast.unparse(self._lines[name].annotation), {**vars(typing)})  # type: ignore[union-attr]
        return Any

    def check(self, parameters: Mapping[str, Any]) -> None:
        """Execute the notebook as far as its last cell tagged `checks`, in this process."""
        checks = [place for place, (tags, _) in enumerate(self._cells, 1) if "checks" in tags]
        variables = {"__name__": "__main__", "get_ipython": Mock(), "display": Mock()}
        try:
            with redirect_stdout(None):
                for tags, cell in self._cells[: max(checks, default=0)]:
                    exec(compile(cell, "<notebook>", "exec"), variables)
                    variables |= deepcopy(dict(parameters)) if "parameters" in tags else {}
        except ValidationError as error:
            raise ValueError(explain(error)) from error
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(f"the notebook's checks raised {error!r}") from error


def _is_definition(line: ast.stmt) -> bool:
    if isinstance(line, ast.Assign):
        return all(isinstance(target, ast.Name) for target in line.targets)
    return isinstance(line, ast.FunctionDef | ast.Import | ast.ImportFrom)


def _tags(cell: Any) -> list[str]:
    return cell.metadata.get("tags", [])

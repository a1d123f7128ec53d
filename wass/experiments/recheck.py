"""`wass recheck`: execute afresh the runs that made some stored rows, and compare."""

import shlex
import shutil
import uuid
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from wass.base.checks import check_names
from wass.experiments.agreement import is_cost, judge_cell, read_cells
from wass.experiments.canaries import read_canary
from wass.experiments.corpora import plan_corpus
from wass.experiments.grids import Grid, Plan, Run
from wass.experiments.results import read_record, read_table, write_record
from wass.experiments.runner import Say, Workplace, backbones, execute_all, write_features

# For some rows of a table, the runs that made them: one, unless the columns cannot tell runs apart.
Groups = dict[tuple[int, ...], list[Run]]


def recheck_tables(
    tables: list["Stored"], workplace: Workplace, tolerance: float, say: Say, renew: bool = False
) -> bool:
    """Whether all rows agree. Missing data stop it before any row is computed."""
    plan, verdicts = cache(plan_corpus), []
    for table, groups in [(table, table.groups(plan)) for table in tables]:
        # A run is executed whole, and any of its methods may be the one that changed.
        rows = sorted(row for own in groups for row in own) if renew else table.wanted
        verdicts.append(table.compare(rows, groups, workplace, tolerance, say))
        if renew and verdicts[-1]:
            record = table.record | {"canary": read_canary(table.notebook.path)}
            write_record(table.file.parent, table.file.stem, record)
    return all(verdicts)


class Stored(Grid):
    """Some rows of a result table, with the part of its grid that made them."""

    def __init__(
        self, table: Path, rows: list[int], sample: int | None, seed: int, ignored: list[str]
    ) -> None:
        self.file = table.with_suffix(".csv")
        if not table.with_suffix(".json").is_file():
            raise FileNotFoundError(f"{table} is no main table of `wass run`: it has no .json file")
        self.record = read_record(table.parent, table.stem)
        size = len(read_table(table.parent, table.stem))  # refuses a table that was edited
        if outside := [row for row in rows if not 1 <= row <= size]:
            raise ValueError(f"{self.file} has rows 1 to {size}, so no row {outside[0]}")
        self.table = read_cells(self.file)
        methods = self.table.get("method", pd.Series(index=self.table.index))
        check_names(ignored, [*self.table, *methods.dropna().unique()], "column or method")
        self.ignored = self.table.columns.isin([*ignored, *filter(is_cost, self.table)])
        self.skipped = methods.isin(ignored).to_numpy()
        if sample is None:
            sample = 0 if rows else size
        shuffled = np.random.default_rng(seed).permutation(size)
        drawn = shuffled[~self.skipped[shuffled]][:sample].tolist()
        self.wanted = sorted({*drawn, *(row - 1 for row in rows)})
        if self.skipped[self.wanted].all():
            raise ValueError(f"--ignore leaves no row of {self.file} to compare")
        if "profile" not in self.record:
            raise ValueError(f"{self.file} was joined by `wass gather`, so no grid can remake it")
        if not (path := Path(shlex.split(self.record["command"])[2])).is_file():
            raise FileNotFoundError(
                f"{self.file} was made from {path}, which is missing; recheck it from the folder "
                "in which `wass run` was given"
            )
        super().__init__(path, self.record["profile"])
        if self.settings.datasets and "dataset" in self.table:  # the other data may be absent
            needed = set(self.table["dataset"][self.wanted])
            self._cases = [case for case in self._cases if case[0] in needed]

    def compare(
        self, rows: list[int], groups: Groups, workplace: Workplace, tolerance: float, say: Say
    ) -> bool:
        """Show each row beside its recomputed self, and say whether all agree."""
        aside = workplace.work / "rechecks" / uuid.uuid4().hex
        fresh = self._recompute(groups, replace(workplace, aside=aside), say)
        shutil.rmtree(aside)  # after an error it stays, for its executed notebook
        verdicts = []
        for row in (row for row in rows if not self.skipped[row]):
            shown = pd.DataFrame({"stored": self.table.loc[row], "recomputed": fresh[row]})
            shown = shown.loc[self.table.columns].fillna("")  # newer code may write more columns
            cells = shown.itertuples()
            shown[""] = [judge_cell(self.table[c], a, b, tolerance) for c, a, b in cells]
            shown.loc[self.ignored, ""] = "not compared"
            verdicts.append(_worst(set(shown[""])))
            text = shown[shown[["stored", "recomputed"]].any(axis=1)].to_string(max_colwidth=40)
            for line in f"\n{self.file}, row {row + 1}: {verdicts[-1]}\n{text}".split("\n"):
                say(line.rstrip())
        same, close, differ = map(verdicts.count, ("same", "close", "DIFFERS"))
        say("")
        say(f"{self.file}: {same} the same, {close} within {tolerance:g}, {differ} different")
        return not differ

    def _changed(self, how: str) -> ValueError:
        return ValueError(f"{self.path} or its notebook has changed since {self.file}: {how}")

    def groups(self, plan: Plan) -> Groups:
        runs = self.runs(plan)
        for name, kept in self.record["images_per_class"].items():
            if name in self.settings.datasets and self.per_class(name) != kept:
                raise self._changed(f"{name} had per_class {kept}, and has {self.per_class(name)}")
        if new := set(backbones(self, runs)) - set(self.record["backbone"]):
            raise self._changed(f"the backbone was {self.record['backbone'][0]}, and is {min(new)}")
        # A row names its run in the columns that are called like the grid's varying parameters.
        keys = self.table.columns.intersection(["dataset", "target_classes", *self.settings.each])
        groups: Groups = {}
        for run in runs:
            is_own = pd.Series(True, self.table.index)
            for key in keys:
                if isinstance(value := run.parameters.get(key), str | int | float):
                    spellings = [str(value), f"{value:.6g}" if isinstance(value, float) else value]
                    is_own &= self.table[key].isin(spellings)
            if is_own[self.wanted].any():
                groups.setdefault(tuple(self.table.index[is_own]), []).append(run)
        if lost := set(self.wanted).difference(*groups):
            raise self._changed(f"none of its runs makes row {min(lost) + 1}")
        return groups

    def _recompute(self, groups: Groups, workplace: Workplace, say: Say) -> dict[int, pd.Series]:
        """Every row of the groups' runs, by its place in the stored table."""
        every = [run for runs in groups.values() for run in runs]
        write_features(every, workplace)
        if failures := execute_all(every, workplace, True, say):
            raise OSError(failures[0])
        fresh: dict[int, pd.Series] = {}
        for rows, runs in groups.items():
            made = pd.concat(read_cells(workplace.destination(run) / "rows.csv") for run in runs)
            if len(made) != len(rows):
                raise self._changed(f"{runs[0].name} made {len(rows)} rows, and makes {len(made)}")
            fresh |= {row: made.iloc[place] for place, row in enumerate(rows)}
        return fresh


def _worst(verdicts: set[str]) -> str:
    if "DIFFERS" in verdicts:
        return "DIFFERS"
    return "close" if "close" in verdicts else "same"

"""Result tables on disk: tidy CSV files, and a JSON file that says what made them."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from wass.base.paths import replacing
from wass.base.text import as_text, from_text

FORMAT_VERSION = 1
RECEIPT = "receipt.json"  # in each finished run's folder
_TEXT = ["dataset", "domain", "target_classes", "source_classes", "weights", "name", "variant"]
_TEXT += ["changes", "method"]


def write_table(table: Any, output: str | Path, name: str = "rows") -> pd.DataFrame:
    """For a run's notebook: write `output/name.csv`, and return the table."""
    frame = pd.DataFrame(table)
    with replacing(Path(output) / f"{name}.csv") as scratch:
        inert = frame.map(as_text).rename(columns=as_text)
        inert.to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")
    return frame


def write_receipt(folder: Path, origins: list[dict[str, Any]]) -> None:
    """Record what made a run's tables, and their hashes."""
    for name in {"rows.csv", *_hashes(folder)}:
        if not ((folder / name).exists() and (folder / name).read_bytes().strip()):
            raise RuntimeError(f"the notebook wrote no {name} into `output`, or an empty one")
    receipt = {"origins": origins, "sha256": _hashes(folder)}
    (folder / RECEIPT).write_text(json.dumps(receipt), encoding="utf-8")


def is_finished(folder: Path) -> bool:
    """Whether a run's tables are all there, as it wrote them."""
    try:
        return json.loads((folder / RECEIPT).read_bytes())["sha256"] == _hashes(folder)
    except (FileNotFoundError, ValueError, KeyError):
        return False


def _hashes(folder: Path) -> dict[str, str]:
    return {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in folder.glob("*.csv")}


@contextmanager
def locked(path: Path, minutes: float) -> Iterator[None]:
    """Where there is no `flock`, the lock is the file itself, which a killed process leaves."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=60 * minutes):
            yield
    except Timeout as error:
        raise TimeoutError(
            f"locked for {minutes:g} minutes; if no other `wass run` is at work, delete {path}"
        ) from error


def gather(experiment: str, folders: list[Path], out: Path, about: Mapping[str, Any]) -> None:
    """Join the tables of finished runs into `out/<experiment>.csv` and its companions."""
    origins = [origin for folder in folders for origin in _origins(folder)]
    record = {"version": FORMAT_VERSION, **about, "runs": len(folders), "sha256": {}}
    for field in ("commit", "hardware", "versions"):
        record[field] = list({str(origin[field]): origin[field] for origin in origins}.values())
    tables = {}
    for name in sorted({path.name for folder in folders for path in folder.glob("*.csv")}):
        parts = [
            pd.read_csv(folder / name, dtype=str, keep_default_na=False)
            for folder in folders
            if (folder / name).exists()
        ]
        table = pd.concat(parts).drop_duplicates() if name == "classes.csv" else pd.concat(parts)
        file = f"{experiment}.csv" if name == "rows.csv" else f"{experiment}_{name}"
        tables[file] = table.to_csv(index=False, lineterminator="\n").encode()
        record["sha256"][file] = hashlib.sha256(tables[file]).hexdigest()
    out.mkdir(parents=True, exist_ok=True)
    with locked(out / ".lock", minutes=1):
        for file, content in tables.items():
            with replacing(out / file) as scratch:
                scratch.write_bytes(content)
        write_record(out, experiment, record)


def gather_outputs(experiment: str, folders: list[Path], out: Path) -> None:
    """As `gather`, for the `output` folders of notebooks that were run by hand or by papermill."""
    if not re.fullmatch(r"[\w-]+", experiment):
        raise ValueError(f"first give the table's name, such as table1; got {experiment!r}")
    seen: dict[bytes, Path] = {}
    for folder in folders:
        if not (folder / "rows.csv").is_file():
            raise FileNotFoundError(f"{folder} has no rows.csv; did its notebook finish?")
        if (rows := (folder / "rows.csv").read_bytes()) in seen:
            raise ValueError(
                f"{seen[rows]} and {folder} hold the same rows, which would count twice"
            )
        seen[rows] = folder
    if out.resolve() in map(Path.resolve, folders):
        raise ValueError(f"{out} is one of the runs' folders; give --out a folder of its own")
    command = shlex.join(["wass", "gather", experiment, *map(str, folders), "--out", str(out)])
    gather(experiment, folders, out, {"command": command, "backbone": [], "images_per_class": {}})


def _origins(folder: Path) -> list[dict[str, Any]]:
    """Only `wass run` leaves a receipt."""
    receipt = folder / RECEIPT
    return json.loads(receipt.read_bytes())["origins"] if receipt.exists() else []


def write_record(folder: Path, experiment: str, record: Mapping[str, Any]) -> None:
    with replacing(folder / f"{experiment}.json") as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def read_record(folder: Path, experiment: str) -> dict[str, Any]:
    record = json.loads((folder / f"{experiment}.json").read_bytes())
    if record["version"] > FORMAT_VERSION:
        raise ValueError(f"{folder / experiment}.json is from a newer wass; upgrade to read it")
    return record


def read_table(folder: Path, experiment: str, part: str | None = None) -> pd.DataFrame:
    """A result table, refused if it is not the one that its record describes."""
    record = read_record(folder, experiment)
    path = folder / (f"{experiment}_{part}.csv" if part else f"{experiment}.csv")
    if hashlib.sha256(path.read_bytes()).hexdigest() != record["sha256"][path.name]:
        raise ValueError(f"{path} was changed after it was made; run `{record['command']}` again")
    table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values="")
    table = table.fillna(dict.fromkeys(_TEXT, ""))
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].map(lambda x: from_text(x) if isinstance(x, str) else x)
    return table.rename(columns=from_text)


def summary(table: pd.DataFrame, parameters: Iterable[str] = ()) -> str:
    """Each method's mean accuracy by data set, variant and `parameters`; or else the first rows."""
    if "method" not in table or "accuracy" not in table.select_dtypes("number"):
        return f"{len(table)} rows, beginning:\n{table.head().to_string(index=False, max_cols=8)}"
    varied = set(table.columns[table.nunique() > 1]) - {"method", "accuracy"}
    lines = [name for name in dict.fromkeys([*parameters, "variant"]) if name in varied]
    columns = ["dataset"] if "dataset" in varied else None
    means = table.pivot_table("accuracy", [*lines, "method"], columns, sort=False)
    text = means.to_string(float_format="%.1f", na_rep="")
    return f"mean accuracy in percent, over {len(table)} rows:\n{text}"

"""Build the book, executing its notebooks afresh if the code or the results have changed.

Sphinx would execute one page at a time. So the pages are executed here first, several at once, into
the cache that it reads. Given a page's file, it builds that page alone, into _build/page.
"""

import hashlib
import html
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import jupytext
import yaml
from dask.system import CPU_COUNT  # which knows a container's limit
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn, JupyterCacheAbstract
from jupyter_cache.executors.utils import ExecutionResult, single_nb_execution
from nbformat import NotebookNode
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path.cwd()
BUILD = ROOT / "_build"
SETTINGS = yaml.safe_load((ROOT / "_config.yml").read_bytes())["execute"]
CODE = ["wass", "notebooks/lab", "notebooks/runs", "notebooks/extending/files", "examples"]
RESULTS = ["book/results", "book/published"]
BUILDER = Path(sys.executable).with_name("jupyter-book")
PAGES_AT_ONCE = min(CPU_COUNT, 4)  # each may need a gigabyte or two


def forget_if_changed(folders: list[Path]) -> None:
    """Jupyter Book's own cache looks only at a notebook's cells, so it would keep stale numbers."""
    hasher = hashlib.sha256()
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        if path.is_file() and "__pycache__" not in path.parts:
            hasher.update(bytes(path) + path.read_bytes())
    stamp = BUILD / "inputs.sha256"
    if not stamp.exists() or stamp.read_text() != hasher.hexdigest():
        shutil.rmtree(BUILD, ignore_errors=True)
        BUILD.mkdir()
        stamp.write_text(hasher.hexdigest())


def uncached_pages(toc: Path, cache: JupyterCacheAbstract) -> Iterator[tuple[Path, NotebookNode]]:
    for name in parse_toc_yaml(toc):
        page = Path(f"{name}.py")
        if page.exists() and not any(map(page.match, SETTINGS["exclude_patterns"])):
            notebook = jupytext.read(page, fmt="py:percent")
            try:
                cache.match_cache_notebook(notebook)
            except KeyError:
                yield page, notebook


def execute(page: Path, notebook: NotebookNode) -> ExecutionResult:
    quiet = ["--log-level=ERROR", "--HistoryManager.enabled=False"]  # kernels share one history
    folder, timeout = str(ROOT / page.parent), SETTINGS["timeout"]
    return single_nb_execution(notebook, folder, timeout, allow_errors=False, extra_arguments=quiet)


def execute_pages(toc: Path, build: Path) -> list[str]:
    """Fill the cache, and return the error of each page that failed."""
    cache, errors = get_cache(build / ".jupyter_cache"), []
    pool = ThreadPoolExecutor(PAGES_AT_ONCE)
    try:
        pages = {pool.submit(execute, page, nb): page for page, nb in uncached_pages(toc, cache)}
        for future in as_completed(pages):
            page = pages[future]
            if error := future.exception():  # as when another kernel took this one's ports
                print(f"Left to Sphinx: {page} ({error})", flush=True)
            elif (result := future.result()).err:
                print(f"FAILED: {page}", flush=True)
                errors.append(f"{page} failed. {result.err}")
            else:
                print(f"Executed {page} in {result.time:.0f} s", flush=True)
                bundle = CacheBundleIn(result.nb, str(ROOT / page))
                cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
    finally:
        pool.shutdown(cancel_futures=True)  # or the waiting pages would still run after Ctrl-C
    return errors


def unmet_conclusions() -> Iterator[str]:
    for page in sorted((BUILD / "html").rglob("*.html")):
        for note in re.findall(r'<p class="wass-unmet"[^>]*>([^<]*)', page.read_text("utf-8")):
            yield f"{page.relative_to(BUILD / 'html').with_suffix('')}: {html.unescape(note)}"


def build_page(page: Path) -> int | str:
    """Its links to other pages become plain text. It need not be in the table of contents."""
    if not (page.is_file() and page.resolve().is_relative_to(ROOT.resolve())):
        return f"PAGE must be a file in the repository, but there is no {page}"
    name, out = (
        page.resolve().relative_to(ROOT.resolve()).with_suffix("").as_posix(),
        BUILD / "page",
    )
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    companions = [
        {"file": f"book/{one}"} for one in ("bibliography", "lab") if f"book/{one}" != name
    ]
    toc = out / "_toc.yml"
    toc.write_text(yaml.safe_dump({"format": "jb-book", "root": name, "chapters": companions}))
    if errors := execute_pages(toc, out / "_build"):
        return "\n".join(errors)
    line = [BUILDER, "build", ROOT, "--toc", toc, "--path-output", out]
    if (built := subprocess.run(line, capture_output=True, text=True)).returncode:
        return built.stderr
    print(f"Open {out / '_build/html' / name}.html")
    return 0


def build_book(own_results: bool) -> int | str:
    errors = execute_pages(ROOT / "_toc.yml", BUILD)
    # Sphinx executes a failed page again, and builds the others. Without -W a failing cell is only
    # a warning, and without --all it is reported only once.
    built = subprocess.run([BUILDER, "build", ROOT, "--all", "-W", "-n", "--keep-going"])
    errors += [] if own_results else unmet_conclusions()
    return "\n".join(errors) or built.returncode


def main(page: str | None = None) -> int | str:
    folders = [ROOT / name for name in (*CODE, *RESULTS)]
    if chosen := os.environ.get("WASS_RESULTS"):
        if not Path(chosen).is_dir():
            return f"RESULTS must be a folder of results, but there is no {chosen}"
        folders.append(Path(chosen).resolve())
        os.environ["WASS_RESULTS"] = str(folders[-1])  # notebooks run in their own folders

    # The pages import notebooks.lab, and this checkout's wass even if another copy is installed.
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    if page is not None:
        return build_page(Path(page))
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, str(CPU_COUNT // PAGES_AT_ONCE))
    forget_if_changed(folders)
    return build_book(own_results=bool(chosen))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Running a notebook with no kernel, for tests of what it computes and not of how it is started."""

from contextlib import chdir

from distributed import LocalCluster
from IPython.core.compilerop import CachingCompiler

from wass.experiments.plugins import inside


def local_cluster(workers, processes=True):
    return LocalCluster(
        n_workers=workers,
        processes=processes,
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        memory_limit=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def run_cell(source, variables):
    """As in a kernel, the cell's text is kept for `remembered` to read."""
    exec(compile(source, CachingCompiler().cache(source), "exec"), variables)


def execute(notebook, parameters):
    """The notebook's variables, after running it with these parameters."""
    variables = {"__name__": "__main__"}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            run_cell(cell.source, variables)
            variables |= parameters if "parameters" in cell.metadata.get("tags", []) else {}
    return variables


def run_notebook(job, scratch):
    """In place of the worker's call of papermill, and failing as that does."""
    with chdir(job.folder), inside(job.folder, job.project):
        try:
            execute(job.notebook, job.parameters | job.files | {"output": str(scratch)})
        except Exception as error:
            raise RuntimeError(f"{type(error).__name__}: {error}") from error

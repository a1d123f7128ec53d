PYTHON ?= python3
PROFILE ?= cpu
RESULTS ?=
# Further flags for `wass run`, such as --scheduler ADDRESS, or for JupyterLab.
FLAGS ?=

# With VENV= the active environment is used as it is, as conda users will want.
VENV ?= .venv
# LOCK=1 installs the very versions that made the committed results.
INSTALLED := $(VENV)/.installed$(if $(LOCK),-locked)
READY := $(if $(VENV),$(INSTALLED))
BIN := $(if $(VENV),PATH="$(abspath $(VENV))/bin:$$PATH")

# Idle threads sleep. If they spin, a machine with other work to do slows to a crawl.
export OMP_WAIT_POLICY ?= PASSIVE
export OPENBLAS_THREAD_TIMEOUT ?= 4
# The book runs on this environment's kernel, even if you have registered another `python3`.
export JUPYTER_PREFER_ENV_PATH := 1

SAMPLE := notebooks/runs/grids/sample.yml
GRIDS := $(if $(filter demo,$(PROFILE)),$(SAMPLE),$(filter-out $(SAMPLE),$(wildcard notebooks/runs/grids/*.yml)))
OUT := $(if $(RESULTS),--out "$(RESULTS)")

.PHONY: book page edit browser test lowest wheel reproduce bench gpu

book: $(READY)
	$(BIN) PYTHONPATH="$(CURDIR)" python -m wass run $(SAMPLE)
	$(BIN) WASS_RESULTS="$(RESULTS)" python scripts/build_book.py

# One page, as in `make page PAGE=notebooks/theory/primer.py`.
page: $(READY)
	$(if $(findstring first_experiment,$(PAGE)),$(BIN) PYTHONPATH="$(CURDIR)" python -m wass run $(SAMPLE))
	$(BIN) WASS_RESULTS="$(RESULTS)" python scripts/build_book.py "$(PAGE)"

# The pages in JupyterLab, which the settings tell to open a .py file as a notebook.
edit: $(READY)
	$(BIN) python -c "import jupyterlab" 2>/dev/null || $(BIN) python -m pip install --quiet -e ".[edit]"
	$(BIN) PYTHONPATH="$(CURDIR)" python -m jupyterlab --LabApp.app_settings_dir="$(CURDIR)/book/_jupyterlab" \
		--ServerApp.root_dir="$(CURDIR)" $(FLAGS) $(or $(PAGE),notebooks/welcome.py)

# Tries the labelling pages, and looks at the book that `make book` built.
# CHROMIUM=… names a browser that is not on the PATH.
browser: $(READY)
	$(BIN) python -m pytest -q tests/browser/check_*.py

# A process for each core, each with one thread. More than four would only wait for the batch tests.
ONE_THREAD := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(ONE_THREAD) python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadgroup

test: $(READY)
	$(BIN) python -m ruff check .
	$(BIN) python -m ruff format --check .
	$(BIN) python -m mypy
	$(BIN) $(PYTEST)

# The tests again, in an environment of their own with the lowest version that each bound allows.
# pip searches for minutes among versions so old; uv does not.
LOWEST ?= .venv-lowest
lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -nE 's/.*"([a-z][a-z0-9-]*)(\[.*\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/lowest.txt -e ".[dev]"
	PATH="$(abspath $(LOWEST))/bin:$$PATH" $(PYTEST)

wheel: $(READY)
	$(BIN) sh scripts/check_wheel.sh

reproduce: $(READY)
	$(BIN) python -m wass run $(GRIDS) --profile $(PROFILE) $(OUT) $(FLAGS)

bench: $(READY)
	$(BIN) python -m wass run notebooks/benchmarks/grids/*.yml --workers 1 --rerun $(OUT) $(FLAGS)

# All that needs a GPU, within ten minutes. DEVICE=cpu rehearses it, and fetches what it needs.
DEVICE ?= cuda
gpu: $(READY)
	$(BIN) python -c "import geomloss" 2>/dev/null || $(BIN) python -m pip install --quiet -e ".[gpu]"
	$(BIN) python -m scripts.bench_gpu $(DEVICE) $(OUT)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet $(if $(LOCK),--requirement requirements.lock) -e ".[dev]"
	touch $@

PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: study setup test test-long test-dask quick lint install-check notebook-check bench test-slurm test-s3 pins

# On all cores, or: make CORES=2
study: $(READY)
	$(BIN)/reviewfit run $(if $(CORES),--cores $(CORES))

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "reviewfit needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps -e .
	$(BIN)/python -m compileall -q src
	touch $@

test: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not long and not dask"

test-long: $(READY)
	$(BIN)/pytest -m long

test-dask: $(READY)
	$(BIN)/pytest tests/workflow/test_dask.py

# The fast tests of the library.
QUICK = config features model scoring solvers text corpus/test_formats.py corpus/test_labels.py corpus/test_splits.py
quick: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile -m "not long and not dask" $(addprefix tests/,$(QUICK))

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(BIN)/python tools/list_kernels.py --check

install-check: $(READY)
	bash tools/install.sh $(BIN)/python

notebook-check: $(READY)
	$(BIN)/python tools/notebook.py

# make bench DATA=reviews.jsonl
bench: $(READY)
	$(BIN)/python -m pip install --quiet -c requirements.txt -e '.[bench]'
	$(BIN)/python benchmarks/speed/bench.py $(if $(DATA),"$(DATA)")

test-slurm: $(READY)
	$(BIN)/python -m pip install --quiet -c requirements.txt -e '.[slurm]'
	$(BIN)/python tools/cluster/slurm.py

test-s3: $(READY)
	$(BIN)/python -m pip install --quiet -c requirements.txt -e '.[s3,test-s3]'
	$(BIN)/python tools/cluster/s3.py

# Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o requirements.txt

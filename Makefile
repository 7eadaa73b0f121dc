PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.ready

.PHONY: quick setup test lint bench ranges lowest newest

quick: $(READY)
	$(BIN)/snakemake --cores $(CORES) --configfile config/presets/quick.yaml

setup: $(READY)

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.speed

# The tests and the quick preset, at both ends of the ranges in pyproject.toml.
ranges: lowest newest
lowest: VERSION = 3.11
lowest: RESOLUTION = lowest-direct
newest: VERSION = 3.13
newest: RESOLUTION = highest
lowest newest: $(READY)
	$(BIN)/uv venv --clear --seed --python $(VERSION) .venv-$@
	$(BIN)/uv pip install --python .venv-$@ --resolution $(RESOLUTION) --editable .
	$(BIN)/uv pip install --python .venv-$@ --compile-bytecode --editable '.[dev]'
	$(MAKE) test BIN=.venv-$@/bin
	.venv-$@/bin/snakemake --cores $(CORES) --configfile config/presets/quick.yaml \
		--config results_dir=.venv-$@/results

$(READY): envs/requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mimicdp needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement envs/requirements.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@

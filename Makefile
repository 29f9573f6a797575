PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup run test lint format docs constraints

setup: $(READY)

$(READY): pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
	touch $@

run: $(READY)
	$(BIN)/snakemake --cores $(CORES)

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses $(CORES) --dist loadgroup

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile workflow

docs: $(READY)
	$(BIN)/python -m oncosieve.study.reference > docs/config.md

# Pin what is installed now.
constraints:
	$(BIN)/pip list --format freeze --exclude oncosieve --exclude pip --exclude setuptools > envs/constraints.txt

# Each target does its own set-up, in .venv. It needs Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: report cluster-report lab test test-all lint benchmark docker-check

report: $(VENV)/.has-workbench
	$(BIN)/workbench report top_movies

cluster-report: $(VENV)/.has-workbench
	$(BIN)/workbench cluster up
	$(BIN)/workbench report top_movies --profile cluster
	@echo "The cluster is still running. Stop it with: $(BIN)/workbench cluster down"

lab: $(VENV)/.has-workbench
	$(BIN)/workbench lab

test: $(VENV)/.has-test
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-all: $(VENV)/.has-test
	$(BIN)/pytest -n 2 --dist worksteal -m "" $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.has-benchmark
	$(BIN)/workbench cluster up
	$(BIN)/python -m benchmarks $(ARGS)

docker-check: $(VENV)/.has-workbench
	$(BIN)/python docker/check.py $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-workbench: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV); this takes a minute or two, once."
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

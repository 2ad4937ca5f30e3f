PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: train test lint bench

train: $(VENV)/.has-train
	$(BIN)/python train.py --team prune $(ARGS)

test: $(VENV)/.has-dev
	$(BIN)/python tests/agents/table/chromium.py
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs one extra, at the pinned versions.
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

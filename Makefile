PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: train test lint bench examples matrix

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

# Ray contacts outside addresses when it starts, so on Linux it gets no network but loopback.
OFFLINE := $(if $(filter Linux,$(shell uname)),.venv-rllib/bin/python -m benchmarks.loopback)

examples: $(VENV)/.has-train .venv-torchrl/.ready .venv-rllib/.ready
	$(BIN)/python examples/self_play_ppo.py $(ARGS)
	$(BIN)/python examples/sb3_maskable_ppo.py $(ARGS)
	.venv-torchrl/bin/python examples/torchrl_ppo.py $(ARGS)
	.venv-torchrl/bin/python tests/in_torchrl.py
	RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
		$(OFFLINE) .venv-rllib/bin/python examples/rllib_shared_policy.py $(ARGS)

# The environment's tests on a bare install: the oldest Python and Gymnasium that are supported, then the newest.
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.13

matrix:
	$(call test_bare,.venv-oldest,$(OLDEST_PYTHON),gymnasium==1.2.2)
	$(call test_bare,.venv-newest,$(NEWEST_PYTHON),gymnasium)

define test_bare
	$(2) -m venv $(1)
	$(1)/bin/python -m pip install --quiet --upgrade --editable . $(3) hypothesis pytest
	$(1)/bin/python -m pytest tests/gnak_env --deselect tests/gnak_env/test_batch.py::test_threads_leave_torch_alone $(ARGS)
endef

# A library's own virtualenv. It takes only torch's pin, since RLlib pins an older Gymnasium.
.venv-%/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	grep '^torch==' constraints.txt > $(@D)/constraints.txt
	$(@D)/bin/python -m pip install --quiet --constraint $(@D)/constraints.txt --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs one extra, at the pinned versions.
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

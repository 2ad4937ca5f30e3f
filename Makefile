PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# On Linux, PyPI's torch brings about 3 GB of CUDA libraries. TORCH=cpu takes PyTorch's own build without them.
TORCH ?=
CPU_INDEX := https://download.pytorch.org/whl/cpu

# Compiling every installed module takes minutes, so pip leaves it to Python, which must then keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test test-slow test-jaxmarl lint bench examples matrix lowest

train: $(VENV)/.has-train
	exec $(BIN)/python train.py --team prune $(ARGS)

# Compiling is most of the JAX tests' time, so only the slow ones have it optimise.
test: $(VENV)/.has-dev
	$(BIN)/python tests/agents/web/chromium.py
	JAX_DISABLE_MOST_OPTIMIZATIONS=1 $(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

test-slow: $(VENV)/.has-dev
	$(BIN)/python -m pytest -n 2 -m slow $(ARGS)

# JaxMARL gets a virtualenv of its own, since it needs an older Gymnasium.
test-jaxmarl:
	$(call new_venv,.venv-jaxmarl,$(PYTHON))
	.venv-jaxmarl/bin/python -m pip install --quiet --editable ".[jaxmarl]" hypothesis pytest
	.venv-jaxmarl/bin/python -c "import jaxmarl.wrappers.baselines"
	.venv-jaxmarl/bin/python -m pytest tests/gnak_env/jax/test_jaxmarl.py -m "" $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Ray contacts outside addresses when it starts, so on Linux it gets no network but loopback.
OFFLINE := $(if $(filter Linux,$(shell uname)),.venv-rllib/bin/python -m benchmarks.loopback)

examples: $(VENV)/.has-train $(VENV)/.has-jax .venv-torchrl/.ready .venv-rllib/.ready
	$(BIN)/python examples/self_play_ppo.py $(ARGS)
	$(BIN)/python examples/sb3_maskable_ppo.py $(ARGS)
	$(BIN)/python examples/small_game_ppo.py $(ARGS)
	$(BIN)/python examples/recurrent_ppo.py $(ARGS)
	$(BIN)/python examples/fine_tune_champion.py $(ARGS)
	$(BIN)/python examples/psro.py $(ARGS)
	$(BIN)/python examples/jax_ppo.py $(ARGS)
	$(BIN)/python examples/jax_search.py $(ARGS)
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
	$(call new_venv,$(1),$(2))
	$(1)/bin/python -m pip install --quiet --upgrade --editable . $(3) hypothesis pytest
	$(1)/bin/python -m pytest tests/gnak_env --deselect tests/gnak_env/test_batch.py::test_threads_leave_torch_alone $(ARGS)
endef

# The tests and TorchRL's checks, with each lower bound of pyproject.toml installed.
lowest:
	$(call new_venv,.venv-lowest,$(OLDEST_PYTHON))
	.venv-lowest/bin/python tests/lowest.py > .venv-lowest/constraints.txt
	$(call install,.venv-lowest,.venv-lowest/constraints.txt,dev$(comma)torchrl)
	.venv-lowest/bin/python -m pytest -n 2 $(ARGS)
	.venv-lowest/bin/python tests/in_torchrl.py
	.venv-lowest/bin/python examples/torchrl_ppo.py --steps 10000 --games 20

# A library's own virtualenv. It takes only torch's pin, since RLlib pins an older Gymnasium.
.venv-%/.ready: pyproject.toml constraints.txt
	$(call new_venv,$(@D),$(PYTHON))
	grep '^torch==' constraints.txt > $(@D)/constraints.txt
	$(call install,$(@D),$(@D)/constraints.txt,$*)
	touch $@

# Installs one extra, at the pinned versions.
$(VENV)/.has-%: pyproject.toml constraints.txt
	$(call new_venv,$(VENV),$(PYTHON))
	$(call install,$(VENV),constraints.txt,$*)
	touch $@

comma := ,
IS_SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))

# Keeps a virtualenv that works. One that a wrong Python or a failed start has left is made again.
define new_venv
	@$(1)/bin/python -c 'import pip; $(IS_SUPPORTED)' 2>/dev/null || { \
		$(2) -c '$(IS_SUPPORTED)' || { \
			echo "error: this needs Python 3.11 to 3.14, and $(2) is $$($(2) -V 2>&1). Name another: make PYTHON=python3.12" >&2; \
			exit 2; }; \
		$(2) -m venv $(if $(wildcard $(1)/pyvenv.cfg),--clear) $(1); }
endef

define install
	$(if $(filter cpu,$(TORCH)),$(1)/bin/python -m pip install --constraint $(2) --no-deps --index-url $(CPU_INDEX) torch,\
		@echo "On Linux, torch may bring 3 GB of CUDA libraries. To do without: make TORCH=cpu" >&2)
	$(1)/bin/python -m pip install --no-compile --constraint $(2) --editable ".[$(3)]"
endef

# Targets run in .venv, which they set up with BASE_PYTHON.
# Name another PYTHON, as in `make test-gpu PYTHON=python3`, and nothing is installed.
BASE_PYTHON ?= python3
PYTHON ?= .venv/bin/python
export PYTHONPATH := $(CURDIR)/workflow_scripts$(if $(PYTHONPATH),:$(PYTHONPATH))

ifeq ($(PYTHON),.venv/bin/python)
RUNTIME := .venv/installed-requirements
TOOLS := .venv/installed-requirements-dev
PEERS := .venv-peers/installed
endif

.PHONY: run setup test test-slow test-cluster test-gpu benchmark docs lint format lock

run: $(RUNTIME)
	@$(PYTHON) -m freerun.cli run $(ARGS)

setup: $(RUNTIME)

test: $(TOOLS)
	$(PYTHON) -m pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

test-slow: $(TOOLS)
	$(PYTHON) -m pytest -m slow $(ARGS)

# Starts a two-node Slurm on this host, and stops it afterwards. Needs Debian and root.
test-cluster: $(TOOLS)
	$(PYTHON) -m pytest -m cluster tests/cluster $(ARGS)

test-gpu: $(TOOLS)
	$(PYTHON) -m pytest -m gpu tests/gpu $(ARGS)

benchmark: $(TOOLS) $(PEERS)
	$(PYTHON) -m benchmarks $(if $(PEERS),--peers $(CURDIR)/.venv-peers/bin/python) $(ARGS)

docs: $(RUNTIME)
	$(PYTHON) docs/generate.py

lint: $(TOOLS)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(PYTHON) -m snakefmt --check Snakefile rules
	$(PYTHON) -c 'from importlinter.cli import lint_imports_command as check; check()' --no-logo

format: $(TOOLS)
	$(PYTHON) -m ruff check --fix-only
	$(PYTHON) -m ruff format
	$(PYTHON) -m snakefmt Snakefile rules

# The mark .venv/whole is absent while pip works, so an interrupted installation starts afresh.
.venv/installed-%: envs/%.txt envs/requirements.txt pyproject.toml
	@$(BASE_PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "freerun needs Python 3.11 or newer, which $(BASE_PYTHON) is not." >&2; \
	  echo "Name another, as in: make run BASE_PYTHON=python3.12" >&2; exit 1; }
	@test -e .venv/whole || $(BASE_PYTHON) -m venv --clear .venv
	@rm -f .venv/whole .venv/installed-*
	@echo "Installing $< into .venv. This takes a few minutes, once."
	@.venv/bin/python -m pip install --quiet --requirement $< --editable .
	@touch .venv/whole .venv/installed-requirements $@

# The peers get the same release of torch as freerun has.
.venv-peers/installed: envs/peers.txt $(TOOLS)
	@echo "Installing $< into .venv-peers. This takes a few minutes, once."
	@$(BASE_PYTHON) -m venv --clear .venv-peers
	@.venv-peers/bin/python -m pip install --quiet --requirement $< \
	  "torch==$$($(PYTHON) -c 'import torch; print(torch.__version__.split("+")[0])')"
	@touch $@

# Pin the newest versions that pyproject.toml allows; needs uv. torch keeps its range, because
# the build that suits a machine is the user's choice, and it has its own say on setuptools.
COMPILE = printf 'torch\npip\nsetuptools\n' | uv pip compile pyproject.toml --quiet --universal \
  --python-version 3.11 --no-header --no-annotate --excludes /dev/stdin
lock:
	{ echo '# Written by `make lock`.'; grep -o 'torch>=[^"]*' pyproject.toml; $(COMPILE); } \
	  > envs/requirements.txt
	{ echo '# Written by `make lock`.'; echo '-r requirements.txt'; \
	  $(COMPILE) --extra dev | grep -vxFf envs/requirements.txt; } > envs/requirements-dev.txt

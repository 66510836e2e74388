PYTHON ?= python3
BIN := .venv/bin
# Python compiles just the modules that are used, and must be allowed to keep them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: reproduce examples test test-lowest lint benchmark reference lock

# This alone needs none of the development tools.
reproduce: $(or $(wildcard .venv/installed),.venv/runnable)
	$(BIN)/pingfield reproduce $(ARGS)

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

# The tests again, on the oldest libraries that pyproject.toml allows, with the locked test tools.
LOWEST ?= .venv/lowest
test-lowest:
	uv venv --clear --python 3.11 $(LOWEST)
	uv pip install --python $(LOWEST) --resolution lowest-direct --editable .
	uv pip install --python $(LOWEST) $$(grep -Eo '^(pytest|hypothesis|ipython)==[^ ]+' requirements.lock | sort -u -t= -k1,1)
	$(LOWEST)/bin/pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow

examples: .venv/installed
	.ci/examples

benchmark: .venv/installed
	$(BIN)/python benchmarks/run.py $(ARGS)

# Refresh what CI compares with: the numbers, the verdicts, and the manual's generated parts.
# ARGS may name some studies, as in `make reference ARGS=mfp_gap`.
RECORD := $(BIN)/pingfield reproduce --config .ci/config.yaml --record
reference: .venv/installed
	$(RECORD) $(or $(ARGS),page mfp measured extras validation)
	$(RECORD) $(or $(ARGS),extras validation) --preset quick --out results/quick
	$(if $(ARGS),,cd examples/follow_up && ../../$(BIN)/pingfield reproduce --record)
	$(BIN)/python .ci/python_page.py refresh

lock:
	uv pip compile --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

# uv installs several times as fast as pip, but does not read pip's settings, such as a mirror.
# Python's own pip, if it has one, fetches uv sooner than one that must first be put in .venv.
UV := uv==0.14.0
PIP_INSTALL = $(PYTHON) -m venv .venv && $(BIN)/pip install
define install
	$(PYTHON) -m venv --without-pip .venv
	$(PYTHON) -m pip --python .venv install --quiet $(UV) 2> /dev/null \
		|| ($(PIP_INSTALL) --quiet $(UV)) || true
	$(BIN)/uv pip install --python .venv --constraint requirements.lock pip --editable $(1) \
		|| ($(PIP_INSTALL) --constraint requirements.lock --editable $(1))
endef

.venv/runnable: requirements.lock pyproject.toml
	$(call install,.)
	touch $@

.venv/installed: requirements.lock pyproject.toml
	$(call install,".[dev]" --compile)
	$(BIN)/python -m compileall -q src
	touch $@

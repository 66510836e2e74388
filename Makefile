PYTHON ?= python3
BIN := .venv/bin

.PHONY: reproduce examples test test-lowest lint benchmark reference lock

reproduce: .venv/installed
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
	$(BIN)/python .ci/python_page.py refresh

lock:
	uv pip compile --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --compile --no-deps --requirement requirements.lock
	$(BIN)/pip install --no-deps --editable .
	$(BIN)/python -m compileall -q src
	touch $@

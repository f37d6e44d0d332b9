PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PYTEST := $(BIN)/pytest -n auto --dist loadgroup
CODES := .pytest_cache/codes
DAGSTER_HOME ?= $(CURDIR)/dagster_home
export DAGSTER_HOME

.PHONY: verify ui test test-integration test-codes lint docs install constraints

# The table is printed whatever the job's exit code, and lists only reports that this job wrote.
verify: $(READY)
	@echo "dagster asset materialize -m oms_assets --select '*'"
	@started=$$($(BIN)/python -c 'import time; print(time.time())'); \
	$(BIN)/python -W ignore $(BIN)/dagster asset materialize -m oms_assets --select '*' \
	    --config-json '{"loggers": {"brief": {}}}'; job=$$?; \
	$(BIN)/python -m oms_assets.summary $$started && exit $$job

# It shares its instance and its reports with `make verify`.
ui: $(READY)
	@OMS_PROJECTS="$${OMS_PROJECTS:-sources/projects}" OMS_REPORTS="$${OMS_REPORTS:-reports}" \
	    OMS_SNAPSHOTS="$${OMS_SNAPSHOTS:-snapshots}" \
	    OMS_SCENARIOS="$${OMS_SCENARIOS:-sources/scenarios}" $(BIN)/oms ui

test: $(READY)
	$(PYTEST) -m 'not integration' --codes-to=$(CODES)/quick

# The tests that start a server, a browser, QGIS, the Dagster command or a wheel build,
# and the slowest others.
test-integration: $(READY)
	$(PYTEST) -m integration --codes-to=$(CODES)/integration

# Fails if a code was seen in the latest run of neither, and no scenario pins it.
test-codes: $(READY)
	$(BIN)/python -m tests.helpers.codes $(CODES)/quick $(CODES)/integration

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

# The pages of checks and the JSON Schemas. A test fails if they are out of date.
docs: $(READY)
	$(BIN)/python -m oms_checks.cli.manual
	$(BIN)/python -m oms_checks.schemas

install: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	    "OMS Verify needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	@echo "Installing into .venv; this takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q oms_checks oms_assets
	@touch $@

# Needs uv. Its universal resolution serves every platform and writes no download addresses.
constraints:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	    --extra dev pyproject.toml --output-file constraints.txt

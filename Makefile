PYTHON ?= python3
BIN := .venv/bin
# Programs that `.ci/install` puts into the checkout come after the machine's own.
export PATH := $(PATH):$(CURDIR)/.tools/conda/bin:$(CURDIR)/.tools/valkey/bin
export PYTHON

.PHONY: demo test test-backends test-browser test-clients test-models lint generate

demo: .venv/runs
	$(BIN)/memsvc demo

test: .venv/installed
	$(BIN)/pytest -m "not (backends or browser or clients or models)"
	@echo "Left out: test-backends (Postgres, Redis), test-browser, test-clients and test-models."

test-backends test-browser test-clients test-models: test-%: .venv/installed
	REQUIRE_TOOLS=1 $(BIN)/pytest -m $*

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	buf lint proto

generate: .venv/installed
	scripts/generate-python
	$(BIN)/python scripts/generate-docs.py

.venv/runs: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/installed: .venv/runs
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@

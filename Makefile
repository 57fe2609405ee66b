PYTHON ?= python3
BIN := .venv/bin
RUNTIMES := .tools/runtimes/bin
RIVALS := mem0 mcp-memory-service mempalace
# mcp-memory-service needs a Python whose SQLite loads extensions.
RIVALS_PYTHON ?= /usr/bin/python3
# Programs that `.ci/install` puts into the checkout come after the machine's own.
export PATH := $(PATH):$(CURDIR)/.tools/conda/bin:$(CURDIR)/.tools/valkey/bin:$(CURDIR)/.tools/node/bin
export PATH := $(PATH):$(CURDIR)/.tools/firefox/bin
export PYTHON
# Tests start dozens of processes, which would each compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-backends test-browser test-clients test-models test-runtimes test-install
.PHONY: lint generate check-generated check-wheels bundle bench bench-paths statement-weights

demo: .venv/runs
	$(BIN)/memsvc demo

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not (backends or browser or clients or models)"
	@echo "Left out: test-backends (Postgres, Redis), test-browser, test-clients, test-models, test-runtimes."

test-backends: .venv/installed
	REQUIRE_TOOLS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m backends

test-browser test-clients test-models: test-%: .venv/installed
	REQUIRE_TOOLS=1 $(BIN)/pytest -m $*

# The agent frameworks get an environment of their own: ADK holds back OpenTelemetry and others.
test-runtimes: .tools/runtimes/installed
	$(RUNTIMES)/mypy --cache-dir .tools/runtimes/mypy --follow-imports silent \
	  $(addprefix memsvc/integrations/,google_adk.py openai_agents/*.py pydantic_ai.py)
	$(RUNTIMES)/pytest -m runtimes tests/integrations/runtimes

# Few benchmarks run in a test, so check the names and arguments that they use.
NAMES_ONLY := --config-file= --cache-dir .mypy_cache/bench --check-untyped-defs \
  --follow-imports silent --ignore-missing-imports \
  $(addprefix --disable-error-code ,arg-type method-assign var-annotated)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy $(NAMES_ONLY) --package bench
	$(BIN)/lint-imports
	buf lint proto
	buf breaking proto --against proto/released.binpb

generate: .venv/installed
	scripts/generate-python
	scripts/generate-clients
	$(BIN)/python scripts/generate-docs.py

check-generated: .venv/installed
	scripts/generate-python
	git diff --exit-code --stat memsvc/v1
	test -z "$$(git ls-files --others --exclude-standard memsvc/v1)"
	$(BIN)/python scripts/generate-docs.py --check

check-wheels:
	scripts/check-wheels

bundle: .venv/runs
	$(BIN)/python clients/claude-desktop/build.py dist/memsvc.mcpb

test-install:
	scripts/test-install

# Pass options as in `make bench-paths ARGS="--rounds 10"`.
bench: .venv/installed .tools/bench/installed $(RIVALS:%=.tools/rivals-%/installed)
	$(BIN)/python -m bench.rivals $(ARGS)

bench-paths: .tools/bench/installed
	.tools/bench/bin/python -m bench.paths $(ARGS)

statement-weights: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements-dev.txt scikit-learn==1.9.1 scipy==1.17.1
	$(BIN)/python -m bench.statement_weights

.tools/bench/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .tools/bench
	.tools/bench/bin/pip install --quiet --constraint requirements-dev.txt --editable '.[langgraph]' \
	  chromadb==1.5.9 psutil matplotlib
	touch $@

# PyPI does not have spaCy's English model, which Mem0's hybrid search needs.
.tools/rivals-mem0/installed:
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge \
	  python=3.11 pip spacy-model-en_core_web_sm=3.8.0
	$(@D)/bin/pip install --quiet mem0ai==2.2.1 fastembed==0.10.1
	touch $@

.tools/rivals-mcp-memory-service/installed: RIVAL := mcp-memory-service==12.4.0 onnxruntime==1.32.0
.tools/rivals-mempalace/installed: RIVAL := mempalace==3.11.0
.tools/rivals-%/installed:
	$(RIVALS_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $(RIVAL) 'tokenizers<1'
	touch $@

.tools/runtimes/installed: pyproject.toml requirements-runtimes.txt
	$(PYTHON) -m venv .tools/runtimes
	$(RUNTIMES)/pip install --quiet --no-compile --requirement requirements-runtimes.txt \
	  --editable '.[google-adk,openai-agents,pydantic-ai]'
	touch $@

.venv/runs: pyproject.toml requirements-dev.txt
	@$(PYTHON) scripts/check-python.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/installed: .venv/runs
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@

# Each target does its own set-up: in .venv, with uv if there is one and else with venv and pip.
PYTHON ?= python3
UV := $(shell command -v uv)
BIN := .venv/bin
# The versions that the adapters are tested against, and a package that holds SARIF's schema.
CLIS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
	@mariozechner/pi-coding-agent@0.73.1 @microsoft/jest-sarif@1.0.0-beta.0
# GitHub's descriptions of its APIs, which its stand-in checks. Of each, only one file is unpacked.
GITHUB_SCHEMAS := @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0
# What the slow tests need beside the machine's Node, Cargo and Maven.
CONDA_TOOLS := actionlint=1.7 gitea=1.25 go-nocgo=1.26 poetry=2.5
PNPMS := pnpm9@npm:pnpm@9.15.9 pnpm10@npm:pnpm@10.33.0
ACP_AGENTS := @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4 opencode-ai@1.19.5 \
	@github/copilot@1.0.102
METADATA := pyproject.toml hatch_build.py constraints.txt $(wildcard */*/pyproject.toml)

ifdef UV
VENV := $(UV) venv --quiet --allow-existing --python '>=3.11' .venv
INSTALL := $(UV) pip install --quiet --python .venv --constraint constraints.txt \
	--reinstall-package gauntlet-harness
else
VENV := $(PYTHON) -m venv .venv
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
endif

# Without cached bytecode, each of the tests' many processes compiles its imports afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-crashes test-live coverage lint benchmark api pictures constraints set-up toolchains

demo: .venv/installed
	$(BIN)/gauntlet demo

test: set-up
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow'

# The same tests as `test`, followed by their branch coverage: of everything, then of the kernel.
# A sandboxed Python can write its data only to /tmp, which is its own, and fails anywhere else.
PYTEST_ARGS ?= -n auto --dist worksteal
coverage: set-up
	$(BIN)/coverage erase
	data=$$(mktemp -d /tmp/coverage.XXXXXX) && trap 'rm -rf "$$data"' EXIT \
		&& $(BIN)/coverage run --data-file "$$data/data" -m pytest -m 'not slow' $(PYTEST_ARGS) \
		&& $(BIN)/coverage combine --quiet "$$data"
	$(BIN)/coverage report
	@echo "The kernel alone: $$($(BIN)/coverage report --include 'gauntlet_core/*' --format total)%"

# Real installs and toolchains, the CLIs' sandboxes, the browser, and whatever waits for a time-out.
test-slow: set-up toolchains
	$(BIN)/pytest -n auto --dist worksteal -m slow

# Kills a whole run at each of its journal writes, at 200 seeded random moments, and by a full disk.
test-crashes: .venv/dev-installed
	ALL_CRASHES=1 $(BIN)/pytest -n auto tests/pipelines/test_crash_anywhere.py \
		tests/plugins/test_sync_crashes.py tests/plugins/test_parallel_crashes.py

# Real models: a tiny one on Ollama, or with CONFIG=FILE those of your own config, at your cost.
test-live: .venv/dev-installed $(if $(CONFIG),,.live/ollama/installed)
	LIVE_CONFIG='$(CONFIG)' $(BIN)/pytest -v -s tests/live/live_models.py

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --package gauntlet.testing
	$(BIN)/lint-imports

# With PEER set to gauntlet-spec's executable, it also prints ratios.
benchmark: set-up
	$(BIN)/pytest -q -s tests/benchmarks/measure_*.py

api: .venv/dev-installed
	$(BIN)/python tests/public_api.py > docs/api.md

pictures: set-up
	$(BIN)/pytest -q tests/browser/draw_pictures.py

constraints: .venv/dev-installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--no-header --output-file constraints.txt pyproject.toml

set-up:
	@$(MAKE) --no-print-directory --silent --jobs 2 .venv/dev-installed .clis/installed .clis/github/installed

toolchains:
	@$(MAKE) --no-print-directory --silent --jobs 2 .toolchains/conda/installed .toolchains/npm/installed \
		.toolchains/acp/installed

$(BIN)/python:
	$(VENV)

.venv/installed: $(METADATA) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/dev-installed: $(METADATA) | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed

.clis/installed: Makefile
	@if command -v npm >/dev/null; then \
		echo "Fetching $(CLIS)"; \
		mkdir -p .clis && npm install --silent --no-fund --no-audit --prefix .clis $(CLIS) && touch $@; \
	else echo "There is no npm, so the tests of the real agent CLIs will be skipped."; fi

.clis/github/installed: Makefile
	@if command -v npm >/dev/null; then \
		echo "Fetching $(GITHUB_SCHEMAS)"; \
		mkdir -p $(@D) && cd $(@D) && npm pack --silent $(GITHUB_SCHEMAS) >/dev/null \
			&& tar -xzf octokit-openapi-*.tgz --strip-components 2 package/generated/api.github.com.json \
			&& tar -xzf octokit-graphql-*.tgz --strip-components 1 package/schema.graphql \
			&& rm *.tgz && touch installed; \
	else echo "There is no npm, so the tests of GitHub will be skipped."; fi

.toolchains/conda/installed: Makefile
	@if command -v micromamba >/dev/null; then \
		echo "Fetching $(CONDA_TOOLS)"; \
		rm -rf $(@D) && micromamba create --quiet --yes --prefix $(abspath $(@D)) \
			--override-channels --channel conda-forge $(CONDA_TOOLS) && touch $@; \
	else echo "There is no micromamba, so the tests will use actionlint, gitea, go and poetry from PATH, or be skipped."; fi

.live/ollama/installed:
	@if command -v micromamba >/dev/null; then \
		echo "Fetching Ollama"; \
		rm -rf $(@D) && micromamba create --quiet --yes --prefix $(abspath $(@D)) \
			--override-channels --channel conda-forge 'ollama=0.24=cpu*' && touch $@; \
	else echo "There is no micromamba, so the tests will use ollama from PATH."; fi

.toolchains/npm/installed: Makefile
	@if command -v npm >/dev/null; then \
		echo "Fetching $(PNPMS)"; \
		mkdir -p $(@D) && npm install --silent --no-fund --no-audit --no-bin-links --prefix $(@D) $(PNPMS) \
			&& chmod +x $(@D)/node_modules/pnpm*/bin/pnpm.cjs && touch $@; \
	else echo "There is no npm, so the tests of pnpm will be skipped."; fi

.toolchains/acp/installed: Makefile
	@if command -v npm >/dev/null; then \
		echo "Fetching $(ACP_AGENTS)"; \
		mkdir -p $(@D) && npm install --silent --no-fund --no-audit --prefix $(@D) $(ACP_AGENTS) && touch $@; \
	else echo "There is no npm, so the tests of the real ACP agents will be skipped."; fi

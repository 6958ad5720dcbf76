PYTHON ?= python3
PROCESSOR ?= $(shell uname -m)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: bench bundle fixture settings demo test lint

demo: .venv/.installed
	@$(BIN)/loadvane demo

test: lint
	@scripts/with-servers $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY names some of them, as in: make bench ONLY="ingest cycle"
bench: .venv/.installed-dev .venv/chronos/.installed
	@scripts/with-servers $(BIN)/python -m benchmarks $(ONLY)

# For a gateway with no internet. PYTHON is the same version as the gateway's; PROCESSOR is x86_64 or aarch64.
bundle:
	rm -rf dist/loadvane-bundle
	mkdir -p dist
	scripts/make-bundle $(PYTHON) $(PROCESSOR) dist/loadvane-bundle

settings: .venv/.installed-dev
	$(BIN)/python scripts/describe_settings.py docs/settings.md

fixture: .venv/.installed-dev
	$(BIN)/python -m tests.daemon.store.fixture

.venv/.installed: pyproject.toml
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(PYTHON) -m venv .venv
	scripts/get-cpu-torch $(BIN)/python install
	$(PIP) install --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) install --editable '.[dev]'
	@touch $@

# The peer of one benchmark. Its libraries stay out of loadvane's own environment.
.venv/chronos/.installed: | .venv/.installed
	$(PYTHON) -m venv .venv/chronos
	scripts/get-cpu-torch .venv/chronos/bin/python install
	.venv/chronos/bin/python -m pip --quiet --disable-pip-version-check install chronos-forecasting==3.0.0
	@touch $@

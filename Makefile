PYTHON ?= python3
PROCESSOR ?= $(shell uname -m)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: bundle fixture settings demo test lint

demo: .venv/.installed
	@$(BIN)/loadvane demo

test: lint
	@scripts/with-servers $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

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

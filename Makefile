PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: demo test lint

demo: .venv/.installed
	@$(BIN)/loadvane demo

test: lint
	@scripts/with-servers $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	@echo "Installing into .venv, which takes a minute or two the first time."
	$(PYTHON) -m venv .venv
	scripts/install-cpu-torch $(BIN)/python
	$(PIP) install --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) install --editable '.[dev]'
	@touch $@

VENV ?= .venv
BIN := $(VENV)/bin
ROOT := $(dir $(lastword $(MAKEFILE_LIST)))

.PHONY: demo test environment

# An environment of another Python version, or one whose interpreter is gone, is rebuilt whatever its dates.
ifeq ($(filter $(shell cat $(ROOT).python-version).%,$(shell $(BIN)/python --version 2>/dev/null)),)
.PHONY: $(VENV)/installed
endif

demo: $(VENV)/installed
	$(BIN)/shiftfold predict examples/2l9r/shifts.nef -o demo/results --overwrite
	$(BIN)/shiftfold fold examples/2l9r/shifts.nef -o demo/structure --overwrite $(FOLD_OPTIONS)

test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

environment: $(VENV)/installed-dev

$(VENV)/installed: pyproject.toml
	@$(ROOT).ci/create-venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test install lint surface

## Run a campaign against the real service, and compare it with random choice.
demo: install
	$(BIN)/python deploy/examples/demo.py

## Run every check.
test: .venv/.test-tools install lint
	sh deploy/install.sh chromium
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

## Put `nextbatch` in .venv/bin, with a Redis for it to run.
install: .venv/.project
	sh deploy/install.sh redis

lint: .venv/.test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

## Record additions to the public surface in docs/openapi.json and docs/surface.txt.
surface: .venv/.test-tools
	$(BIN)/python -m tests.surface

.venv/.project: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nextbatch needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.test-tools: .venv/.project
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@

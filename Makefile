# Needs only Python 3.11+ and make. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin

# Without bytecode, every process that a test starts would compile the package anew.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-slow lint docs

demo: .venv/installed
	@rm -rf logs/demo
	$(BIN)/harness demo --logs logs/demo

test: .venv/installed-test
	$(PYTEST) -m 'not slow'

test-slow: .venv/installed-test
	$(PYTEST) -m slow

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[test]'
	@touch $@ .venv/installed

.venv/installed-lint: .venv/installed-test
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[lint]'
	@touch $@

docs: .venv/installed
	$(BIN)/python -m tests.support.reference > docs/commands.md

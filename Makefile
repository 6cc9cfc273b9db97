PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-postgres lint benchmark

demo: .venv/installed
	$(BIN)/tagvote demo

# Three workers on two cores, because many tests wait for a server or a browser.
test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal --db sqlite $(ARGS)

test-postgres:
	$(MAKE) test ARGS="--db postgres $(ARGS)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

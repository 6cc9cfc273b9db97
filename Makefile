PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-postgres lint benchmark

demo: .venv/installed
	$(BIN)/tagvote demo

# Three workers on two cores, because many tests wait for a server or a browser.
PYTEST := $(BIN)/pytest -n 3 --dist worksteal
# These kill servers and workers, walk through every page, or label in a browser.
SLOW := tests/operations/test_faults.py tests/runner/test_killed_workers.py tests/test_whole_loop.py \
	tests/cluster/test_workers.py tests/feeds/test_bluesky.py tests/collecting/test_killed_collectors.py \
	tests/attaching/test_killed_runs.py tests/web/test_accessibility.py tests/web/test_every_route.py \
	tests/attaching/test_changes.py tests/voting/test_labelling_page.py tests/questions/test_in_the_browser.py

test: .venv/installed-dev
	$(PYTEST) --db sqlite $(addprefix --ignore=,$(SLOW)) $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) --db sqlite $(SLOW) $(ARGS)

test-postgres: .venv/installed-dev
	$(PYTEST) --db postgres $(ARGS)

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

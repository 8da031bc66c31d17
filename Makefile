# Each target installs what it needs into .venv on first use.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench clean

demo: .venv/.demo
	$(BIN)/waymask-sim demo --out out/demo

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/waymask-sim bench

clean:
	rm -rf .venv out dist

.venv/.pip:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	touch $@

.venv/.demo: pyproject.toml .venv/.pip
	$(BIN)/pip install -q -e ".[sim]"
	touch $@

.venv/.test: pyproject.toml .venv/.pip
	$(BIN)/pip install -q -e ".[all]" --group test --group lint
	touch $@

.venv/.bench: .venv/.test
	$(BIN)/pip install -q --group bench
	touch $@

UV := $(shell command -v uv || echo .uv/bin/uv)
BIN := .venv/bin
# Without bytecode, every command would start nearly three times slower.
INSTALL := $(UV) pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt
COMPILE := $(BIN)/python -m compileall -q src flows

.PHONY: demo test test-long lint benchmarks

demo: .venv/.core
	$(COMPILE)
	$(BIN)/tidings demo

test: .venv/.test
	$(COMPILE)
	$(BIN)/pytest --numprocesses 2 -m 'not long'

test-long: .venv/.test
	$(COMPILE)
	$(BIN)/pytest --numprocesses 2 -m long

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

benchmarks: .venv/.test
	$(INSTALL) --editable '.[benchmarks]'
	$(COMPILE)
	$(BIN)/python -m benchmarks $(DATA)

# Any Python can install uv. In this folder, pyenv's python3 would insist on the one in .python-version.
.uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet --constraint constraints.txt uv

# uv reads .python-version, and fetches that Python if the machine lacks it.
.venv/.python: .python-version | $(filter .uv/%,$(UV))
	$(UV) venv --quiet --clear .venv
	touch $@

.venv/.core: pyproject.toml constraints.txt .venv/.python
	$(INSTALL) --editable .
	touch $@

.venv/.test: pyproject.toml constraints.txt .venv/.python
	$(INSTALL) --editable '.[test]'
	touch $@ .venv/.core

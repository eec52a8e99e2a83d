PYTHON ?= python3
WORKERS ?= 4
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

.PHONY: demo test lint install bench-env constraints reference

demo: .venv/.package ## Break a small shop, and diagnose it
	@$(BIN)/housecall demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.dev ## Write docs/reference from the code
	$(BIN)/python -m tools.reference

install: .venv/.package

bench-env: .venv/.package
	$(INSTALL) --editable '.[all]' --group bench

constraints: $(BIN)/uv ## Pin every dependency at its newest version
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --group bench --output-file constraints.txt pyproject.toml

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit("Housecall needs Python 3.11 or newer: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Making .venv" >&2
	@$(PYTHON) -m venv --clear .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.package: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Housecall into .venv" >&2
	@$(INSTALL) --editable .
	@touch $@

.venv/.dev: .venv/.package
	@echo "Installing the test tools" >&2
	@$(INSTALL) --editable '.[all]' --group dev
	@touch $@

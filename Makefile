PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python scripts/install_packages.py
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder
# Modules are compiled when first imported, and not again in each process that a test starts.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-all test-fast lint wheel-check constraints

install: .venv/installed-dev

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed

demo: .venv/installed
	$(BIN)/fewglot demo

# The linters use the CPU time that pytest leaves idle while it waits for a disk or a process.
test: install
	$(MAKE) --jobs 2 lint test-all

test-all: install
	$(PYTEST)

test-fast: install
	$(PYTEST) -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

wheel-check: install
	$(BIN)/python tests/wheel_check.py

# Pins the latest release of every dependency. PyTorch pins its own platform-specific packages.
constraints:
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/pip install --quiet --dry-run --ignore-installed \
		--report build/constraints/report.json '.[dev]' hatchling uv
	$(PYTHON) scripts/write_constraints.py build/constraints/report.json > constraints.txt

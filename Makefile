PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Without bytecode, each nodelint that a test starts would compile all its sources.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo test test-sample snapshots test-real test-vm lint docs dist dist-windows bench fuzz

# The demo needs only what nodelint itself needs.
$(VENV)/runs: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/has-%: $(VENV)/runs
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

demo: $(VENV)/runs
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

test: $(VENV)/has-test
	$(PYTEST)

# Every case once, and the readers of text, which depend most on the version of Python.
test-sample: $(VENV)/has-test
	$(PYTEST) tests/test_snapshots.py tests/test_rules.py tests/api tests/core tests/formats tests/roots/test_archives.py tests/fixes/test_apply.py

snapshots: $(VENV)/has-test
	NODELINT_WRITE_SNAPSHOTS=1 $(PYTEST) tests/test_snapshots.py

test-real: $(VENV)/has-test
	$(BIN)/pytest -q -n 2 --dist loadfile tests/real

test-vm: $(VENV)/has-test
	$(BIN)/pytest -v --durations=0 tests/vm

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/has-docs
	$(BIN)/python -m scripts.rule_catalogue
	$(BIN)/python -m scripts.readme_picture

dist: $(VENV)/runs
	$(BIN)/python -m scripts.build_dist

dist-windows: $(VENV)/runs
	$(BIN)/python -m scripts.build_windows

bench: $(VENV)/has-test
	$(BIN)/python -m scripts.benchmark
	$(BIN)/python -m scripts.measure_diagnose

fuzz: $(VENV)/has-test $(VENV)/has-fuzz
	$(BIN)/python -m tests.fuzz.run

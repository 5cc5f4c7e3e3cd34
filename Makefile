# Each target sets up what it needs in a virtual environment, and nothing outside it.
PYTHON ?= python3
VENV ?= .venv
# ricxappframe installs on Python 3.11 alone and pins an old protobuf, so it lives apart.
OSC_PYTHON ?= python3.11
OSC_VENV ?= $(VENV)-osc
# How many tests run side by side. `auto` is one for each core, and 0 runs them in one process.
JOBS ?= auto

BIN = $(VENV)/bin
CPP := $(shell find ns3-scenario xapp/core -name build -prune -o \( -name '*.cc' -o -name '*.h' \) -print)
BUILD_INPUTS = pyproject.toml $(wildcard CMakeLists.txt */CMakeLists.txt xapp/core/CMakeLists.txt) $(CPP)
# A file's tests stay together, so that its fixtures are made once.
SIDE_BY_SIDE = $(BIN)/python -m pytest --numprocesses $(JOBS) --maxprocesses 8 --dist loadfile

# Prints the requirements of the extras named after it. Installing them by name, not as
# `.[extra]`, spares a second build of the simulator.
REQUIREMENTS = $(BIN)/python -c 'import sys, tomllib; \
	extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; \
	print(*(line for name in sys.argv[1:] for line in extras[name]), sep="\n")'

.PHONY: demo install test lint format docs
.PHONY: test-slow test-training test-faults test-lte test-manual test-osc test-sctp test-deploy
.DELETE_ON_ERROR:
.NOTPARALLEL:

demo: $(VENV)/.honor $(VENV)/.report
	$(BIN)/honor demo $(ARGS)

install: $(VENV)/.honor $(VENV)/.extras

test: install
	$(SIDE_BY_SIDE) -m "not slow" --ignore tests/training $(ARGS)

test-slow: install
	$(SIDE_BY_SIDE) -m slow --ignore tests/training $(ARGS)

test-training: install
	$(SIDE_BY_SIDE) tests/training $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP) </dev/null
	$(BIN)/lint-imports
	$(BIN)/mypy

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

docs: install
	$(BIN)/mkdocs build

test-osc: $(OSC_VENV)/.honor
	$(OSC_VENV)/bin/python -m pytest tests/osc $(ARGS)

test-faults test-lte test-manual test-sctp test-deploy: test-%: install
	$(BIN)/python -m pytest tests/$* $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"HONOR needs Python 3.11 or later: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.honor: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing HONOR in $(VENV) and compiling it. This takes a few minutes."
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.report: pyproject.toml | $(BIN)/pip
	@$(REQUIREMENTS) report >$@
	$(BIN)/pip install --quiet --requirement $@

$(VENV)/.extras: pyproject.toml | $(BIN)/pip
	@$(REQUIREMENTS) train sim cluster test lint docs >$@
	$(BIN)/pip install --quiet --requirement $@

$(OSC_VENV)/.honor: $(BUILD_INPUTS)
	$(OSC_PYTHON) -m venv $(OSC_VENV)
	HONOR_SIMULATORS=OFF $(OSC_VENV)/bin/pip install --quiet --editable '.[osc,test]'
	@touch $@

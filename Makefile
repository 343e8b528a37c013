PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint conformance

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# All of piglit's OpenCL and compute tests. docs/testing.md says what they need.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
piglit = $(BIN)/python -m conformance.$(1) --jobs $(JOBS) --known conformance/known/$(1).txt
conformance: $(INSTALLED)
	$(call piglit,opencl) --compiler llvm --known conformance/known/llvm.txt
	$(call piglit,opencl) --known conformance/known/lanewise.txt
	$(call piglit,compute) --wave 32
	$(call piglit,compute) --wave 64

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

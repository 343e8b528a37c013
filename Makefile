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
conformance: $(INSTALLED)
	$(BIN)/python -m conformance.opencl --jobs $(JOBS) --compiler llvm --known conformance/known/llvm.txt
	$(BIN)/python -m conformance.opencl --jobs $(JOBS) --known conformance/known/opencl.txt
	$(BIN)/python -m conformance.compute --jobs $(JOBS) --wave 32 --known conformance/known/compute.txt
	$(BIN)/python -m conformance.compute --jobs $(JOBS) --wave 64 --known conformance/known/compute.txt

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

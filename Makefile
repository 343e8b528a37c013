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

# All of piglit's tests that apply, darktable and Shadertoy. docs/testing.md says what they need.
TARGET ?= gfx1030
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PIGLIT = --target $(TARGET) --jobs $(JOBS) --known --brief
conformance: $(INSTALLED)
	$(BIN)/python -m conformance.opencl $(PIGLIT) --compiler llvm
	$(BIN)/python -m conformance.opencl $(PIGLIT)
	$(BIN)/python -m conformance.compute $(PIGLIT)
	$(BIN)/python -m conformance.graphics $(PIGLIT) --warm-glslang
	$(BIN)/python -m conformance.shadertoy --target $(TARGET)
	$(BIN)/python -m conformance.darktable --target $(TARGET) --at-least 285
	$(BIN)/python -m conformance.llvm_figures

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

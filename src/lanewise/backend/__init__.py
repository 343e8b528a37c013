"""From IR to machine code."""

from __future__ import annotations

from lanewise.backend.gcn.pipeline import generate_code
from lanewise.backend.gcn.state import Compilation
from lanewise.codeobject.program import Program
from lanewise.ir.nodes import Module
from lanewise.passes.driver import Observer
from lanewise.passes.options import CompileOptions
from lanewise.passes.pipeline import optimize


def compile_module(
    module: Module, options: CompileOptions, observer: Observer | None = None
) -> Program:
    """Optimise the module, in place, and generate its code."""
    optimize(module, options, observer)
    return generate_code(Compilation(module, options), observer)

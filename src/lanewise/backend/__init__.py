"""From IR to machine code."""

from __future__ import annotations

from dataclasses import replace

from lanewise.backend.gcn.pipeline import MACHINE_PASSES, PREPARATION, generate_code
from lanewise.backend.gcn.state import Compilation
from lanewise.codeobject.program import Program
from lanewise.errors import UnsupportedError
from lanewise.ir.nodes import Module
from lanewise.passes.driver import REQUIRED, Observer
from lanewise.passes.options import CompileOptions
from lanewise.passes.pipeline import optimize, split_preamble

_OPTIONAL = {p.name for p in (*PREPARATION, *MACHINE_PASSES) if p.lowest_level != REQUIRED}


def compile_module(
    module: Module, options: CompileOptions, observer: Observer | None = None
) -> Program:
    """Optimise the module, in place, and generate its code. A preamble is a second kernel."""
    return run_passes(Compilation(module, options), observer)


def portable_options(options: CompileOptions) -> CompileOptions:
    """The options as the optimiser takes them, which does not know the back end's passes."""
    return replace(options, disabled_passes=options.disabled_passes - _OPTIONAL)


def run_passes(compilation: Compilation, observer: Observer | None = None) -> Program:
    """As `compile_module`, for a caller that looks at `compilation` on the way or afterwards."""
    module, options = compilation.module, compilation.options
    portable = portable_options(options)
    if options.preamble and module.interface.wiring is not None:
        raise UnsupportedError("only a compute shader can have a preamble", module.entry.location)
    preamble = split_preamble(module, portable) if options.preamble else None
    optimize(module, portable, observer)
    program = generate_code(compilation, observer)
    if preamble:
        optimize(preamble, portable)
        extra = generate_code(Compilation(preamble, options))
        program.code += extra.code
        program.kernels += extra.kernels
        program.data += extra.data
    return program

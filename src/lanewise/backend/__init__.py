"""From IR to machine code. Each back end is imported only when its target is asked for."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from lanewise.errors import UnsupportedError
from lanewise.ir.nodes import Module
from lanewise.passes.driver import Observer
from lanewise.passes.options import CompileOptions
from lanewise.passes.pipeline import optimize, split_preamble

if TYPE_CHECKING:
    from lanewise.backend.gcn.state import Compilation as GcnCompilation
    from lanewise.backend.vliw.state import Compilation as VliwCompilation
    from lanewise.codeobject.program import Program
    from lanewise.codeobject.vliw.program import VliwProgram

    Compilation = GcnCompilation | VliwCompilation


def compile_module(
    module: Module, options: CompileOptions, observer: Observer | None = None
) -> Program | VliwProgram:
    """Optimise the module, in place, and generate its code. A preamble is a second kernel."""
    return run_passes(begin(module, options), observer)


def begin(module: Module, options: CompileOptions) -> Compilation:
    if options.target.vliw:
        from lanewise.backend.vliw.state import Compilation as ForVliw

        return ForVliw(module, options)
    from lanewise.backend.gcn.state import Compilation as ForGcn

    return ForGcn(module, options)


def portable_options(options: CompileOptions) -> CompileOptions:
    """The options as the optimiser takes them, which does not know the back end's passes."""
    if options.target.vliw:
        from lanewise.backend.vliw.pipeline import OPTIONAL_PASSES
    else:
        from lanewise.backend.gcn.pipeline import OPTIONAL_PASSES
    return replace(options, disabled_passes=options.disabled_passes - OPTIONAL_PASSES)


def run_passes(compilation: Compilation, observer: Observer | None = None) -> Program | VliwProgram:
    """As `compile_module`, for a caller that looks at `compilation` on the way or afterwards."""
    module, options = compilation.module, compilation.options
    portable = portable_options(options)
    if options.preamble and module.interface.wiring is not None:
        raise UnsupportedError("only a compute shader can have a preamble", module.entry.location)
    preamble = split_preamble(module, portable) if options.preamble else None
    optimize(module, portable, observer)
    if preamble:
        optimize(preamble, portable)
    if options.target.vliw:
        return _vliw_code(cast("VliwCompilation", compilation), preamble, observer)
    return _gcn_code(cast("GcnCompilation", compilation), preamble, observer)


def _gcn_code(c: GcnCompilation, preamble: Module | None, observer: Observer | None) -> Program:
    from lanewise.backend.gcn.pipeline import generate_code

    program = generate_code(c, observer)
    if preamble:
        extra = generate_code(type(c)(preamble, c.options))
        program.code += extra.code
        program.kernels += extra.kernels
        program.data += extra.data
    return program


def _vliw_code(
    c: VliwCompilation, preamble: Module | None, observer: Observer | None
) -> VliwProgram:
    from lanewise.backend.vliw.pipeline import generate_code

    program = generate_code(c, observer)
    if preamble:
        extra = generate_code(type(c)(preamble, c.options))
        program.shaders += extra.shaders
        program.data += extra.data
    return program

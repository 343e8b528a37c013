"""Translates an entry point, with every function that it reaches, into a module."""

from __future__ import annotations

import math

from lanewise.errors import InputError
from lanewise.frontend.builtins import dispatch
from lanewise.frontend.source import EntryPoint
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.context import Context, Program
from lanewise.frontend.spirv.convergence import anchor_wave_ops
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.enums import BUILT_INS, Decoration, Mode, Storage
from lanewise.frontend.spirv.float_rules import read_float_rules
from lanewise.frontend.spirv.functions import FunctionReader, instantiate
from lanewise.frontend.spirv.memory import store
from lanewise.frontend.spirv.stages import wrap_stage
from lanewise.frontend.spirv.synchronization import shared_barrier
from lanewise.interface import Interface, Wiring
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.nodes import Const, Function, Module, const
from lanewise.ir.types import B32

MAX_WORKGROUP_LANES = 1024


def translate_entry(declared: Declarations, entry: EntryPoint) -> Module:
    id = declared.entries[entry]
    if id not in declared.binary.functions:
        raise invalid(f"the module is truncated: it has no function for '{entry.name}'")
    modes = declared.modes.get(id, [])
    floats = read_float_rules(declared, modes)
    module = Module(_interface(declared, entry, modes), flush_denormals=floats.flush_denormals)
    program = Program(declared, module, floats, modes)
    main = instantiate(program, (id, ()), [])
    readers = []
    while program.pending:
        readers.append(FunctionReader(program, program.pending.popleft()))
        readers[-1].read()
    _initialize_globals(readers[0].context)
    main.name = entry.name
    if entry.stage != "compute":
        main.name += ".body"
        wrapper = Function(entry.name, location=main.location)
        wrap_stage(Context(program, wrapper), main, declared.listed[entry])
        module.functions.insert(0, wrapper)
    loops = {}
    for reader in readers:
        reader.close_prologue()
        loops[reader.b.function] = [(top, reader.blocks.get(end)) for top, end in reader.loops]
    anchor_wave_ops(module, loops)
    program.bindings.finish()
    return module


def workgroup_size(declared: Declarations, entry: EntryPoint) -> tuple[int, int, int]:
    sizes = []
    for mode, *operands in declared.modes.get(declared.entries[entry], []):
        if mode == Mode.LOCAL_SIZE:
            sizes = operands
        elif mode == Mode.LOCAL_SIZE_ID:
            sizes = [declared.integer(id) for id in operands]
    for id, values in declared.constants.items():
        built_in = declared.decorations_of(id).get(Decoration.BUILT_IN)
        if built_in and BUILT_INS.get(built_in[0]) == "WorkgroupSize":
            sizes = [value.bits for value in values if isinstance(value, Const)]
    if len(sizes) != 3:
        raise invalid("the entry point has no workgroup size")
    x, y, z = sizes
    if not 0 < math.prod(sizes) <= MAX_WORKGROUP_LANES:
        raise InputError(
            f"the workgroup size is {x}x{y}x{z}, but must have 1 to {MAX_WORKGROUP_LANES} lanes"
        )
    return x, y, z


def _interface(declared: Declarations, entry: EntryPoint, modes: list[list[int]]) -> Interface:
    if entry.stage != "compute":
        return Interface(
            entry.name, entry.stage, wiring=Wiring(early_tests=[Mode.EARLY_TESTS] in modes)
        )
    size = workgroup_size(declared, entry)
    if [Mode.DERIVATIVE_QUADS] in modes and (size[0] % 2 or size[1] % 2):
        raise InputError("derivatives in quads need an even workgroup width and height")
    return Interface(entry.name, entry.stage, workgroup_size=size)


def _initialize_globals(context: Context) -> None:
    """Only now is it known which of them any function uses."""
    lasting, b = context.program.allocator.lasting, context.b
    b.at_end(b.function.entry).location = b.function.location
    shared: list[Variable] = []
    for id, variable in context.declared.variables.items():
        if variable.initializer is None or id not in lasting:
            continue
        if variable.storage == Storage.WORKGROUP:
            shared += lasting[id]  # Zero is the only initializer that these can have.
        else:
            store(context, context.pointer(id), context.get(variable.initializer))
    for storage in shared:
        _clear(context, storage)
    if shared:
        shared_barrier(context)


def _clear(context: Context, variable: Variable) -> None:
    """The lanes share the words out; those past the end write the last word again."""
    b = context.b
    first = b(ops.SHL, dispatch.local_index(b, dispatch.local_id(b)), 2)
    for start in range(0, variable.size, 4 * b.module.interface.workgroup_lanes):
        offset = b(ops.UMIN, b(ops.IADD, first, start), variable.size - 4)
        b.store(b.ptradd(b.address(variable), offset), Access(Space.SHARED), const(B32, 0))

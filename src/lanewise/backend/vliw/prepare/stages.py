"""Gives a vertex or pixel shader its inputs, kills and exports, and notes the wiring they need.

The hardware starts whole quads, and keeps a killed pixel running as a helper. So a kill needs a
branch only in or before a loop, which that pixel might never leave; and only a shader that writes
memory, or asks, has to know which lanes are helpers.
"""

from __future__ import annotations

from lanewise.analysis.layout import Layout
from lanewise.backend.common import endings, helpers
from lanewise.backend.vliw import memory_ops as machine
from lanewise.backend.vliw.memory_ops import Export
from lanewise.backend.vliw.prepare.dwords import padded
from lanewise.codeobject.vliw.slots import DEPTH_EXPORT, POSITION_EXPORT
from lanewise.errors import UnsupportedError
from lanewise.interface import Wiring
from lanewise.ir import ops
from lanewise.ir.attributes import OutputKind, System
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.ir.types import B32, VOID, vector_of
from lanewise.isa.vliw.control import ExportKind
from lanewise.passes.context import PassContext


def lower_stage(function: Function, context: PassContext) -> bool:
    interface, traits = context.module.interface, context.options.target.vliw
    wiring = interface.wiring
    if wiring is None:
        return False
    endings.unify_returns(function, context)
    b = context.builder(function)
    if interface.stage == "fragment":
        reads = [i for i in function.instructions() if i.op in (ops.INTERPOLATE, ops.FLAT_INPUT)]
        if traits and traits.interpolates_in_shader:
            _interpolate_in_pairs(b, wiring, reads)
        else:
            _take_from_registers(b, wiring, reads)
        _lower_kills(b)
        _export_pixel(b)
    else:
        positions, parameters = endings.take_vertex_outputs(b, wiring)
        for base, values in enumerate(positions, POSITION_EXPORT):
            b.insert(machine.EXPORT, VOID, values, Export(ExportKind.POSITION, base))
        for base, values in enumerate(parameters or [padded([])]):
            b.insert(machine.EXPORT, VOID, values, Export(ExportKind.PARAMETER, base))
    endings.check_parameter_count(function, wiring)
    return True


def _interpolate_in_pairs(b: Builder, wiring: Wiring, reads: list[Inst]) -> None:
    wiring.parameters = sorted({read.attr.location for read in reads})
    pairs: dict[object, Inst] = {}
    for read in reads:
        if read.op is ops.INTERPOLATE:
            half, member = divmod(read.attr.component, 2)
            attr = read.attr.location, half
            key = attr, read.block, *read.args
            if key not in pairs:
                type = vector_of(B32, 2)
                pairs[key] = b.at(read).insert(machine.INTERPOLATE_PAIR, type, read.args, attr)
            read.replace_with(b.at(read).insert(ops.EXTRACT, B32, [pairs[key]], member))


def _take_from_registers(b: Builder, wiring: Wiring, reads: list[Inst]) -> None:
    wanted = {read: (read.attr.location, _interpolation(read)) for read in reads}
    parameters = sorted(set(wanted.values()))
    wiring.parameters = [location for location, _ in parameters]
    wiring.interpolation = [mode for _, mode in parameters]
    for read, parameter in wanted.items():
        home = parameters.index(parameter), read.attr.component
        read.replace_with(b.at(read).insert(machine.INTERPOLATED, B32, attr=home))
    for inst in b.function.instructions():
        if inst.op is ops.BARYCENTRIC and any(extract.users for extract in inst.users):
            raise UnsupportedError("barycentrics need Evergreen or later", inst.location)


def _interpolation(read: Inst) -> str:
    if read.op is ops.FLAT_INPUT:
        return "flat"
    pair = read.args[0].args[0] if read.args[0].op is ops.EXTRACT else None
    if not isinstance(pair, Inst) or pair.op is not ops.BARYCENTRIC:
        raise UnsupportedError("interpolating at an offset needs Evergreen or later", read.location)
    perspective, at = pair.attr
    mode = "perspective" if perspective else "linear"
    return mode if at == "center" else f"{mode}_{at}"


def _lower_kills(b: Builder) -> None:
    function = b.function
    instructions = list(function.instructions())
    kills = [inst for inst in instructions if inst.op in (ops.DEMOTE, ops.DISCARD)]
    for kill in kills:
        b.at(kill).insert(machine.KILL, VOID, kill.args)
    leaving = _before_loops(function, kills) if kills else []
    # A helper's atomics give nothing back, and a loop may wait for them.
    for inst in filter(helpers.writes_memory, instructions):
        helpers.guard_write(b, inst)
    outputs = helpers.branch_on_kills(b, leaving) if leaving else None
    if kills or any(inst.op is ops.IS_HELPER for inst in function.instructions()):
        assert function.entry.first is not None
        covered = b(ops.INE, b.at(function.entry.first).system(System.SAMPLE_MASK), 0)
        helpers.track_live_lanes(b, covered, outputs)


def _before_loops(function: Function, kills: list[Inst]) -> list[Inst]:
    """Those that a loop can follow, and whose lanes no neighbour needs afterwards."""
    layout = Layout(function)
    meets_loop: set[Block] = set()
    for block in reversed(layout.order):
        if layout.forest.depth(block) or not meets_loop.isdisjoint(block.succs):
            meets_loop.add(block)
    needed = helpers.kills_that_leave_helpers(kills, layout)
    return [kill for kill in kills if kill.block in meets_loop and kill not in needed]


def _export_pixel(b: Builder) -> None:
    exports = {
        DEPTH_EXPORT if kind is OutputKind.DEPTH else location: values
        for (kind, location), values in endings.take_outputs(b).items()
    }
    for base, values in (exports or {0: padded([])}).items():
        b.insert(machine.EXPORT, VOID, values, Export(ExportKind.PIXEL, base))

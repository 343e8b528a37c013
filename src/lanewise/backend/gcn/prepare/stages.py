"""Turns the outputs of a vertex or pixel shader into exports, and notes the wiring they need.

From RDNA 3 on, a vertex shader is a primitive shader: each lane may also pass on a primitive, and
parameters go to a ring in memory.
"""

from __future__ import annotations

from lanewise.backend.common.endings import (
    check_parameter_count,
    take_outputs,
    take_vertex_outputs,
    unify_returns,
)
from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.machine_ops import Export
from lanewise.backend.gcn.prepare.helper_lanes import lower_helper_lanes
from lanewise.errors import UnsupportedError
from lanewise.interface import ATTRIBUTE_RING_BINDING, Binding, Kind, Wiring, fits_half_floats
from lanewise.ir import ops
from lanewise.ir.attributes import Fence, OutputKind, Resource, Scope, System
from lanewise.ir.builder import Builder
from lanewise.ir.edges import split_block
from lanewise.ir.nodes import TRUE, Block, Function, Undef, Value, const, undef
from lanewise.ir.types import B32, BUFFER, VOID
from lanewise.isa.targets import Feature
from lanewise.passes.context import PassContext

_DEPTH, _NULL, _POSITION, _PRIMITIVE, _PARAMETER = 8, 9, 12, 20, 32
_NOTHING: list[Value] = [undef(B32)] * 4


def lower_stage(function: Function, context: PassContext) -> bool:
    module = context.module
    wiring = module.interface.wiring
    if wiring is None:
        return False
    if function is not module.entry:
        raise UnsupportedError("only a compute shader can be recursive", function.location)
    unify_returns(function, context)
    b = context.builder(function)
    if module.interface.stage == "fragment":
        alive = lower_helper_lanes(b, context.options.target)
        _export_pixel(b, context, wiring, alive)
    else:
        _export_vertex(b, context, wiring)
    check_parameter_count(function, wiring)
    return True


def _export_pixel(b: Builder, context: PassContext, wiring: Wiring, alive: Value) -> None:
    reads = (i for i in b.function.instructions() if i.op in (ops.INTERPOLATE, ops.FLAT_INPUT))
    wiring.parameters = sorted({inst.attr.location for inst in reads})
    exports: list[tuple[Export, list[Value]]] = []
    for (kind, location), values in take_outputs(b).items():
        if kind is OutputKind.DEPTH:
            exports.insert(0, (Export(_DEPTH), values))
        elif _packs(context, location):
            wiring.packed_colors |= 1 << location
            halves = [_pack_halves(b, *values[:2]), _pack_halves(b, *values[2:])]
            exports.append((Export(location, packed=True), halves + _NOTHING[2:]))
        else:
            exports.append((Export(location), values))
    if not exports:
        has_null = not context.options.target.has(Feature.PRIMITIVE_SHADERS)
        exports.append((Export(_NULL * has_null), _NOTHING))
    targets = (*(export for export, _ in exports[:-1]), exports[-1][0]._replace(done=True))
    b.insert(machine.EXPORT, VOID, [alive, *(v for _, values in exports for v in values)], targets)


def _packs(context: PassContext, location: int) -> bool:
    declared = [v.texel for v in context.module.interface.outputs if v.location == location]
    formats = context.options.color_formats
    format = formats[min(location, len(formats) - 1)] if formats else "rgba8"
    return fits_half_floats(format) and all(texel == "float" for texel in declared)


def _pack_halves(b: Builder, low: Value, high: Value) -> Value:
    if isinstance(low, Undef) and isinstance(high, Undef):
        return low
    halves = (b(ops.F2H_RTZ, value) for value in (low, high))
    return b(ops.PACK, *halves, type=B32)


def _export_vertex(b: Builder, context: PassContext, wiring: Wiring) -> None:
    positions, parameters = take_vertex_outputs(b, wiring)
    is_primitive_shader = context.options.target.has(Feature.PRIMITIVE_SHADERS)
    if is_primitive_shader and parameters:
        _store_attributes(b, parameters)
    for slot, values in enumerate(positions):
        _export(b, Export(_POSITION + slot, done=slot == len(positions) - 1), values)
    if is_primitive_shader:
        _become_primitive_shader(b)
    else:
        for slot, values in enumerate(parameters):
            _export(b, Export(_PARAMETER + slot), values)


def _export(b: Builder, export: Export, values: list[Value]) -> None:
    b.insert(machine.EXPORT, VOID, [TRUE, *values], (export,))


def _store_attributes(b: Builder, parameters: list[list[Value]]) -> None:
    """They must be in memory before the last position goes, since that can start pixel shaders."""
    interface = b.module.interface
    interface.add(Binding(ATTRIBUTE_RING_BINDING, Kind.STORAGE_BUFFER, writable=True))
    ring = b.insert(ops.RESOURCE, BUFFER, [const(B32, 0)], Resource(len(interface.bindings) - 1))
    lane = b.system(System.LANE_ID)
    for slot, values in enumerate(parameters):
        length = max(at for at, value in enumerate(values, 1) if not isinstance(value, Undef))
        b.insert(machine.STORE_ATTRIBUTE, VOID, [ring, lane, *values[:length]], 16 * slot)
    b.insert(ops.FENCE, VOID, attr=Fence(Scope.DEVICE, shared=False, acquire=False))


def _become_primitive_shader(b: Builder) -> None:
    """The lanes below one count each pass on a primitive, and those below another run a vertex."""
    function, ending = b.function, b.before
    assert ending is not None
    body_end, last = ending.block, split_block(function, ending)
    b.at_end(body_end).jump(last)
    body = function.entry
    start, passing, between = Block("start"), Block("primitive"), Block("vertex")
    function.blocks[:0] = start, passing, between
    b.at_end(start)
    lane, counts = b.system(System.LANE_ID), b.insert(machine.WAVE_INFO, B32)
    b.branch(b(ops.ULT, lane, b(ops.UBFE, counts, 8, 8)), passing, between)
    primitive = b.at_end(passing).insert(machine.PRIMITIVE, B32)
    _export(b, Export(_PRIMITIVE, done=True), [primitive, *_NOTHING[1:]])
    b.jump(between)
    b.at_end(between).branch(b(ops.ULT, lane, b(ops.AND, counts, 0xFF)), body, last)

"""Gives a pixel shader its helper lanes, and carries out discards.

If anything reads a neighbour in the quad, the whole shader runs with helpers on, and a boolean
says which lanes are real pixels. Writes to memory are guarded by it, and votes and sums leave the
other lanes out. A discarded lane stays as a helper for as long as its quad needs one; otherwise it
jumps to the exports. Those always run, even for no pixel, since the wave must send its last one.

Needs one return. Guarantees that no `demote`, `discard`, `is_helper` or `derivative` is left.
Returns the lanes that are alive at the end.
"""

from __future__ import annotations

from lanewise.analysis.layout import Layout
from lanewise.backend.common.helpers import (
    READS_QUAD,
    branch_on_kills,
    guard_write,
    is_pixel,
    kills_that_leave_helpers,
    track_live_lanes,
    writes_memory,
)
from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.prepare.folds import identity_of
from lanewise.backend.gcn.prepare.shuffles import within_quad
from lanewise.ir import ops
from lanewise.ir.attributes import Derivative
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Block, Inst, Value
from lanewise.ir.types import B1
from lanewise.isa.targets import Feature, Target

_INTERPOLATES = (ops.INTERPOLATE, ops.FLAT_INPUT)
_FOLDS = (ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN)
# For each derivative, the lanes of the quad that it subtracts: the later ones, then the earlier.
_DIFFERENCES = {
    Derivative(0, False): ((1, 1, 1, 1), (0, 0, 0, 0)),
    Derivative(1, False): ((2, 2, 2, 2), (0, 0, 0, 0)),
    Derivative(0, True): ((1, 1, 3, 3), (0, 0, 2, 2)),
    Derivative(1, True): ((2, 3, 2, 3), (0, 1, 0, 1)),
}


def lower_helper_lanes(b: Builder, target: Target) -> Value:
    function = b.function
    instructions = list(function.instructions())
    loads_parameters = target.has(Feature.PARAMETER_LOADS)
    has_helpers = any(
        inst.op in READS_QUAD or (loads_parameters and inst.op in _INTERPOLATES)
        for inst in instructions
    )
    kills = [inst for inst in instructions if inst.op in (ops.DEMOTE, ops.DISCARD)]
    stays_as_helper = kills_that_leave_helpers(kills, Layout(function))
    if loads_parameters:
        _interpolate_on_entry(function.entry, instructions)
    for inst in instructions:
        if inst.op is ops.DERIVATIVE:
            inst.replace_with(_difference(b.at(inst), inst, target))
        elif has_helpers:
            _leave_helpers_out(b, inst)

    def quad_goes_on(kill: Inst) -> Value | None:
        return b(machine.ANY_IN_QUAD, is_pixel(b)) if kill in stays_as_helper else None

    exports = branch_on_kills(b, kills, quad_goes_on) if kills else None
    assert function.entry.first is not None
    alive = b.at(function.entry.first).insert(machine.ENTER_QUADS, B1) if has_helpers else TRUE
    return track_live_lanes(b, alive, exports)


def _interpolate_on_entry(entry: Block, instructions: list[Inst]) -> None:
    """A parameter is spread over its quad's lanes, so it must be used while they are all on."""

    def lift(value: Value) -> bool:
        if not isinstance(value, Inst) or value.block is entry:
            return True
        movable = value.op.pure or value.op is ops.DERIVATIVE
        if movable and all(map(lift, value.args)):
            value.move_before(entry.terminator)
        return value.block is entry

    for inst in instructions:
        if inst.op in _INTERPOLATES:
            lift(inst)


def _difference(b: Builder, derivative: Inst, target: Target) -> Value:
    [value] = derivative.args
    later, earlier = (
        within_quad(b, value, machine.quad_permute(*lanes), target)
        for lanes in _DIFFERENCES[derivative.attr]
    )
    return b(ops.FSUB, later, earlier)


def _leave_helpers_out(b: Builder, inst: Inst) -> None:
    if inst.op is ops.BALLOT:
        inst.set_arg(0, b.at(inst)(ops.AND, inst.args[0], is_pixel(b)))
    elif inst.op is ops.READ_FIRST:
        inst.replace_with(b(ops.READ_LANE, inst.args[0], _first_pixel(b.at(inst))))
    elif inst.op in _FOLDS:
        identity = identity_of(ops.OPS[inst.attr.operation], inst.type)
        inst.set_arg(0, b(ops.SELECT, is_pixel(b.at(inst)), inst.args[0], identity))
    elif writes_memory(inst):
        guard_write(b, inst)


def _first_pixel(b: Builder) -> Value:
    """Where only helpers are on, the first of them: a loop that serves each value must end."""
    pixels = b(ops.BALLOT, is_pixel(b))
    return b(ops.CTZ, b(ops.SELECT, b(ops.INE, pixels, 0), pixels, b(ops.BALLOT, TRUE)))

"""Allocates registers, and spills only if they do not fit.

Colouring splits no range, so it can need a little more than the pressure. If the result is over a
limit, the function is spilled to a lower pressure, from its unspilled form, and coloured again.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from lanewise.backend.gcn.allocate.coalesce import coalesce
from lanewise.backend.gcn.allocate.color import Affinities, color
from lanewise.backend.gcn.allocate.ranges import Ranges
from lanewise.backend.gcn.allocate.spill import spill
from lanewise.backend.gcn.allocate.tuples import form_families
from lanewise.backend.gcn.arguments import Arguments
from lanewise.backend.gcn.dead_code import remove_dead_code
from lanewise.backend.gcn.inputs import Inputs
from lanewise.backend.gcn.liveness import Pressure
from lanewise.backend.gcn.mir import CALL, MFunction, Temp, bundles
from lanewise.errors import UnsupportedError


@dataclass(slots=True)
class Allocation:
    vgprs: int = 0
    sgprs: int = 0
    spilled_vgprs: list[Temp] = field(default_factory=list)
    spilled_sgprs: list[Temp] = field(default_factory=list)


def allocate_registers(
    function: MFunction, inputs: Inputs, arguments: Arguments, most: Pressure, thorough: bool
) -> Allocation:
    kept = {*arguments.pointer, *inputs.shared, *_loosen_calls(function)}
    unspilled = [list(block.instructions) for block in function.blocks]
    variable_bytes = function.scratch_bytes
    vector_limit, scalar_limit = most if function.on_stack else (None, None)
    while True:
        for block, instructions in zip(function.blocks, unspilled, strict=True):
            block.instructions = list(instructions)
        function.scratch_bytes, function.pinned = variable_bytes, []
        result = Allocation()
        inputs.define(function)
        if scalar_limit is not None:
            result.spilled_sgprs = spill(function, arguments, False, scalar_limit, kept)
        if vector_limit is not None:
            limit = vector_limit - len(function.pinned)
            result.spilled_vgprs = spill(function, arguments, True, limit, kept)
        if scalar_limit or vector_limit:
            remove_dead_code(function)
            inputs.define(function)
        _color(function, result, most, thorough)
        if result.vgprs <= most.vector and result.sgprs <= most.scalar:
            return result
        if result.sgprs > most.scalar:
            scalar_limit = _lowered(scalar_limit, most.scalar, result.sgprs, "SGPRs")
        if result.vgprs > most.vector:
            vector_limit = _lowered(vector_limit, most.vector, result.vgprs, "VGPRs")


def _loosen_calls(function: MFunction) -> list[Temp]:
    """Let spill code in between a call and its copies. Returns the temps that must stay put."""
    fixed = [temp for parameter in function.parameters for temp in parameter]
    for block in function.blocks:
        for run in bundles(block.instructions):
            if any(inst.name in (CALL, "s_setpc_b64") for inst in run):
                for inst in run:
                    inst.glued = False
                    fixed += [t for t in (*inst.reads, *inst.writes) if t.fixed is not None]
    return fixed


def _color(function: MFunction, result: Allocation, most: Pressure, thorough: bool) -> None:
    families = form_families(function)
    ranges = Ranges(function)
    groups = coalesce(function, ranges, families)
    affinities = Affinities(function, ranges)
    enough = min(ranges.pressure(vector=True), most.vector) if thorough else most.vector
    result.vgprs = color(groups, affinities, True, enough)
    result.sgprs = color(groups, affinities, False, most.scalar)


def _lowered(limit: int | None, most: int, used: int, kind: str) -> int:
    if limit is None:
        return most
    if limit <= 1:
        raise UnsupportedError(f"the shader cannot fit in {most} {kind}, even with spilling")
    return max(limit - max(used - most, (most - limit) // 2), 1)

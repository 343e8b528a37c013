"""Allocates registers, and spills only if they do not fit.

Colouring splits no range, so it can need a little more than the pressure. If the result is over a
limit, the function is spilled to a lower pressure, from its unspilled form, and coloured again.
"""

from __future__ import annotations

from dataclasses import dataclass

from lanewise.backend.gcn.allocate.coalesce import coalesce
from lanewise.backend.gcn.allocate.color import Affinities, color
from lanewise.backend.gcn.allocate.ranges import Ranges
from lanewise.backend.gcn.allocate.spill import spill
from lanewise.backend.gcn.allocate.tuples import form_families
from lanewise.backend.gcn.dead_code import remove_dead_code
from lanewise.backend.gcn.inputs import KernelInputs
from lanewise.backend.gcn.mir import MFunction, Temp
from lanewise.errors import UnsupportedError


@dataclass(slots=True)
class Allocation:
    vgprs: int
    sgprs: int
    spilled_vgprs: list[Temp]
    spilled_sgprs: list[Temp]


def allocate_registers(
    function: MFunction, inputs: KernelInputs, most_vgprs: int, thorough: bool
) -> Allocation:
    most_sgprs = function.target.addressable_sgprs
    unspilled = [list(block.instructions) for block in function.blocks]
    variable_bytes = function.scratch_bytes
    vector_limit = scalar_limit = None
    while True:
        for block, instructions in zip(function.blocks, unspilled, strict=True):
            block.instructions = list(instructions)
        function.scratch_bytes, function.pinned = variable_bytes, []
        result = Allocation(0, 0, [], [])
        inputs.assign_registers(function)
        if scalar_limit is not None:
            result.spilled_sgprs = spill(function, inputs, False, scalar_limit)
        if vector_limit is not None:
            result.spilled_vgprs = spill(
                function, inputs, True, vector_limit - len(function.pinned)
            )
        if function.scratch_bytes:
            inputs.set_up_scratch(function)
        if scalar_limit or vector_limit or function.scratch_bytes:
            remove_dead_code(function)
            inputs.assign_registers(function)
        _color(function, result, most_vgprs, most_sgprs, thorough)
        if result.vgprs <= most_vgprs and result.sgprs <= most_sgprs:
            return result
        if result.sgprs > most_sgprs:
            scalar_limit = _lowered(scalar_limit, most_sgprs, result.sgprs, "SGPRs")
        if result.vgprs > most_vgprs:
            vector_limit = _lowered(vector_limit, most_vgprs, result.vgprs, "VGPRs")


def _color(
    function: MFunction, result: Allocation, most_vgprs: int, most_sgprs: int, thorough: bool
) -> None:
    families = form_families(function)
    ranges = Ranges(function)
    groups = coalesce(function, ranges, families)
    affinities = Affinities(function, ranges)
    fewest = ranges.pressure(vector=True)
    enough = min(fewest, most_vgprs) if thorough else most_vgprs
    result.vgprs = color(groups, affinities, True, enough)
    result.sgprs = color(groups, affinities, False, most_sgprs)


def _lowered(limit: int | None, most: int, used: int, kind: str) -> int:
    if limit is None:
        return most
    if limit <= 1:
        raise UnsupportedError(f"the shader cannot fit in {most} {kind}, even with spilling")
    return max(limit - max(used - most, (most - limit) // 2), 1)

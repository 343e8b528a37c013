"""Allocates registers, and spills only if they do not fit.

Colouring splits no range, so it can need a little more than the pressure. If the result is over a
limit, the function is spilled to a lower pressure, from its unspilled form, and coloured again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.backend.gcn.allocate.coalesce import coalesce
from lanewise.backend.gcn.allocate.color import Affinities, color
from lanewise.backend.gcn.allocate.ranges import Ranges
from lanewise.backend.gcn.allocate.spill import Spilling
from lanewise.backend.gcn.allocate.tuples import form_families
from lanewise.backend.gcn.arguments import Arguments
from lanewise.backend.gcn.dead_code import remove_dead_code
from lanewise.backend.gcn.inputs import Inputs
from lanewise.backend.gcn.liveness import Pressure
from lanewise.backend.gcn.mir import CALL, MFunction, Temp, bundles
from lanewise.errors import UnsupportedError

_ALIGNMENT_SLACK = 6


@dataclass(slots=True)
class Allocation:
    vgprs: int = 0
    sgprs: int = 0
    spilled_vgprs: list[Temp] = field(default_factory=list)
    spilled_sgprs: list[Temp] = field(default_factory=list)


class Limits(NamedTuple):
    most: Pressure  # Beyond this, values are spilled.
    free_sgprs: Callable[[int], int]  # The SGPRs that cost no wave, given the VGPRs.
    thorough: bool  # Whether to look for the fewest VGPRs.


def allocate_registers(
    function: MFunction, inputs: Inputs, arguments: Arguments, limits: Limits
) -> Allocation:
    allocator, most = _Allocator(function, inputs, arguments, limits), limits.most
    vector_limit, scalar_limit = most if function.on_stack else (None, None)
    while True:
        result = allocator.attempt(vector_limit, scalar_limit)
        if result.vgprs <= most.vector and result.sgprs <= most.scalar:
            break
        if result.sgprs > most.scalar:
            scalar_limit = _lowered(scalar_limit, most.scalar, result.sgprs, "SGPRs")
        if result.vgprs > most.vector:
            vector_limit = _lowered(vector_limit, most.vector, result.vgprs, "VGPRs")
    wanted = limits.free_sgprs(result.vgprs)
    if result.sgprs <= wanted or not limits.thorough or result.spilled_sgprs:
        return result
    # Where SGPRs limit occupancy, loading arguments again may win a wave.
    for limit in (wanted, wanted - _ALIGNMENT_SLACK):
        leaner = allocator.attempt(vector_limit, limit, only_recipes=True)
        if leaner.sgprs <= wanted:
            break
    return leaner if leaner.sgprs < result.sgprs else allocator.attempt(vector_limit, scalar_limit)


class _Allocator:
    def __init__(
        self, function: MFunction, inputs: Inputs, arguments: Arguments, limits: Limits
    ) -> None:
        self.function, self.inputs, self.limits = function, inputs, limits
        kept = {*inputs.always_at_hand, *_loosen_calls(function)}
        self.spilling = Spilling(function, inputs, arguments, kept)
        self.unspilled = [list(block.instructions) for block in function.blocks]
        self.variable_bytes = function.scratch_bytes

    def attempt(
        self, vector_limit: int | None, scalar_limit: int | None, only_recipes: bool = False
    ) -> Allocation:
        function, result = self.function, Allocation()
        for block, instructions in zip(function.blocks, self.unspilled, strict=True):
            block.instructions = list(instructions)
        function.scratch_bytes, function.pinned = self.variable_bytes, []
        self.inputs.define(function)
        if scalar_limit is not None:
            result.spilled_sgprs = self.spilling.spill(False, scalar_limit, only_recipes)
        if vector_limit is not None:
            result.spilled_vgprs = self.spilling.spill(True, vector_limit - len(function.pinned))
        if scalar_limit or vector_limit:
            remove_dead_code(function)
            self.inputs.define(function)
        self._color(result, self.limits.most.scalar if scalar_limit is None else scalar_limit)
        return result

    def _color(self, result: Allocation, enough_sgprs: int) -> None:
        function, (most, free_sgprs, thorough) = self.function, self.limits
        families = form_families(function)
        ranges = Ranges(function)
        groups = coalesce(function, ranges, families)
        affinities = Affinities(function, ranges)
        enough = min(ranges.pressure(vector=True), most.vector) if thorough else most.vector
        result.vgprs = color(groups, affinities, True, enough)
        result.sgprs = color(groups, affinities, False, min(enough_sgprs, free_sgprs(result.vgprs)))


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


def _lowered(limit: int | None, most: int, used: int, kind: str) -> int:
    if limit is None:
        return most
    if limit <= 1:
        raise UnsupportedError(f"the shader cannot fit in {most} {kind}, even with spilling")
    return max(limit - max(used - most, (most - limit) // 2), 1)

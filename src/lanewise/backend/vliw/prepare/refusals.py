"""Names what no VLIW chip can run: recursion, ops across a wave, and the clock."""

from __future__ import annotations

from lanewise.errors import UnsupportedError
from lanewise.ir import ops
from lanewise.ir.nodes import Function
from lanewise.passes.context import PassContext
from lanewise.passes.lowering.legal import LANE_READS, WAVE_FOLDS

_ACROSS_A_WAVE = (ops.BALLOT, ops.BITS_BELOW_LANE, *LANE_READS, *WAVE_FOLDS)


def refuse_impossible(function: Function, context: PassContext) -> bool:
    for inst in function.instructions():
        if inst.op is ops.CALL:
            problem = f"has no call stack, so cannot run the recursive function `{inst.attr.name}`"
        elif inst.op in _ACROSS_A_WAVE:
            problem = f"has no wave operations, such as `{inst.op}`"
        elif inst.op is ops.CLOCK:
            problem = "has no clock for a shader to read"
        else:
            continue
        raise UnsupportedError(f"{context.options.target.name} {problem}", inst.location)
    return False

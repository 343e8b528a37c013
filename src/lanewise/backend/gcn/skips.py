"""Jumps over code for which no lane is left, where that is needed or pays.

With EXEC zero, vector instructions do nothing, so a short stretch is cheaper to run than to test.
But scalar instructions still run. A stretch is always skipped if it holds a loop or a uniform
branch, or reads a lane or scalar memory, since its operands would then be garbage.
"""

from __future__ import annotations

from itertools import accumulate

from lanewise.backend.gcn.mir import MBlock, MFunction, MInst
from lanewise.isa.instruction import Label
from lanewise.isa.opcodes import Kind, Unit

_WORTH_A_JUMP = 16  # Issue cycles.
_CYCLES = {Unit.TRANS: 4, Unit.LDS: 4, Unit.VMEM: 4, Unit.FLAT: 4}


def insert_skips(function: MFunction) -> None:
    position = {block: index for index, block in enumerate(function.blocks)}
    headers = {
        successor
        for block in function.blocks
        for successor in block.successors
        if position[successor] <= position[block]
    }
    costs = (_WORTH_A_JUMP if block in headers else _cost(block) for block in function.blocks)
    cost_before = [0, *accumulate(costs)]
    for index, gate in enumerate(function.blocks):
        if gate.skip and cost_before[position[gate.skip]] - cost_before[index + 1] >= _WORTH_A_JUMP:
            jump = function.make("s_cbranch_execz", [], [Label(gate.skip.label)])
            jump.effect = jump.at_boundary = True
            jump.location = next(
                (i.location for i in function.blocks[index + 1].instructions), None
            )
            gate.instructions.append(jump)
            gate.taken = gate.skip


def _cost(block: MBlock) -> int:
    return _WORTH_A_JUMP if block.needs_lanes else sum(map(_cycles, block.instructions))


def _cycles(inst: MInst) -> int:
    opcode = inst.opcode
    if opcode is None:
        return 0
    reads_a_lane = opcode.unit is Unit.VALU and opcode.defs and opcode.defs[0].kind is Kind.SGPR
    if reads_a_lane or opcode.unit is Unit.SMEM or (inst.effect and opcode.unit is Unit.CONTROL):
        return _WORTH_A_JUMP
    if opcode.unit in (Unit.VMEM, Unit.FLAT) and inst.writes:
        return _WORTH_A_JUMP
    return _CYCLES.get(opcode.unit, 1)

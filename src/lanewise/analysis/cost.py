"""Rough costs in machine instructions, for choices that the optimiser makes before selection."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from lanewise.analysis.aliasing import PLAIN_READS, is_ordinary
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import APPROXIMATE, FEW_ULP
from lanewise.ir.nodes import Block, Const, Inst
from lanewise.ir.types import B1, B64

_FREE = (
    *(ops.PHI, ops.EXTRACT, ops.PARAMETER, ops.JUMP, ops.ADDRESS, ops.RESOURCE, ops.SYSTEM),
    *(ops.TRUNC, ops.HIGH, ops.FNEG, ops.FABS, ops.FSAT),
)
_COSTS = {
    **dict.fromkeys(_FREE, 0),
    **dict.fromkeys((ops.RCP, ops.RSQ, ops.SQRT_APPROX, ops.EXP2, ops.LOG2), 2),
    **dict.fromkeys((ops.SIN_TURNS, ops.COS_TURNS, ops.BRANCH, ops.SHUFFLE), 2),
    **dict.fromkeys((ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN, ops.CALL), 12),
}
_DIVISIONS = frozenset({ops.UDIV, ops.SDIV, ops.UREM, ops.SREM})


def cost(inst: Inst) -> int:
    op = inst.op
    if op in _COSTS:
        return _COSTS[op]
    wide = inst.type is B64
    if op in _DIVISIONS:
        return (4 if isinstance(inst.args[1], Const) else 20) * (5 if wide else 1)
    if op is ops.FDIV or op is ops.SQRT:
        return 3 if inst.flags & APPROXIMATE else 6 if inst.flags & FEW_ULP else 12
    if op is ops.PTRADD and isinstance(inst.args[1], Const):
        return 0
    if (op is ops.NOT and inst.type is B1) or (op is ops.PACK and wide):
        return 0
    if op is ops.LOAD and inst.attr.space is Space.ARGUMENT:
        return 0
    return 2 if wide and op.pure and op is not ops.ZEXT and op is not ops.SEXT else 1


def cost_of_blocks(blocks: Iterable[Block]) -> int:
    return sum(cost(inst) for block in blocks for inst in block.listed())


def shared_costs(insts: Iterable[Inst], own: Callable[[Inst], int]) -> dict[Inst, float]:
    """What each costs, with its share of those before it that it needs."""
    costs: dict[Inst, float] = {}
    for inst in insts:
        inner = [arg for arg in inst.args if isinstance(arg, Inst) and arg in costs]
        costs[inst] = sum((costs[arg] / len(arg.users) for arg in inner), 0.0) + own(inst)
    return costs


def can_speculate(inst: Inst) -> bool:
    """Whether it is harmless to run `inst` where the program would not have."""
    if inst.op is ops.RESOURCE:
        return isinstance(inst.args[0], Const)  # A branch may guard the index into the table.
    if inst.op.pure:
        return True
    if inst.op not in PLAIN_READS or not is_ordinary(inst):
        return False
    if inst.op is not ops.LOAD or inst.attr.space is Space.BUFFER:
        return True
    pointer = inst.args[0]
    if isinstance(pointer, Inst) and pointer.op is ops.ADDRESS:
        return bool(0 <= inst.attr.offset <= pointer.attr.size - inst.type.size)
    return inst.attr.space is Space.ARGUMENT and isinstance(pointer, Const)

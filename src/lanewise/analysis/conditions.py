"""What a branch tells the blocks that only one of its edges reaches."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.nodes import Block, Inst, Value
from lanewise.ir.ops import Op

MAX_TERMS = 24

# The comparison that holds when this one fails, with its arguments swapped.
OPPOSITE = {
    ops.IEQ: ops.INE,
    ops.INE: ops.IEQ,
    ops.ULT: ops.ULE,
    ops.ULE: ops.ULT,
    ops.SLT: ops.SLE,
    ops.SLE: ops.SLT,
}


class Comparison(NamedTuple):
    op: Op
    left: Value
    right: Value


def edge_truths(source: Block, target: Block) -> list[tuple[Inst, bool]]:
    """The booleans whose values are known to a lane that takes this edge."""
    branch = source.last
    if branch is None or branch.op is not ops.BRANCH:
        return []
    found: list[tuple[Inst, bool]] = []
    pending = [(branch.args[0], target is source.succs[0])]
    while pending and len(found) < MAX_TERMS:
        value, truth = pending.pop()
        if isinstance(value, Inst):
            found.append((value, truth))
            if value.op is ops.NOT:
                pending.append((value.args[0], not truth))
            elif value.op is (ops.AND if truth else ops.OR):
                pending += [(arg, truth) for arg in value.args]
    return found


def edge_comparisons(source: Block, target: Block) -> list[Comparison]:
    """The integer comparisons that hold on this edge."""
    return [
        Comparison(test.op, test.args[0], test.args[1])
        if truth
        else Comparison(OPPOSITE[test.op], test.args[1], test.args[0])
        for test, truth in edge_truths(source, target)
        if test.op in OPPOSITE
    ]

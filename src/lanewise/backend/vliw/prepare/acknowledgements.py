"""Waits for earlier writes before each read that may see them, and at each fence.

RAT and scratch writes leave through the exports, and a fetch can overtake them. LDS keeps its own
order, and so does scratch on R600. Guarantees that no `fence` is left.
"""

from __future__ import annotations

from lanewise.backend.vliw import memory_ops as machine
from lanewise.ir import ops
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.ir.order import block_order
from lanewise.ir.types import VOID
from lanewise.isa.vliw.traits import Encoding
from lanewise.passes.context import PassContext

_DEVICE, _SCRATCH = 1, 2
_WRITES = {machine.RAT_WRITE: _DEVICE, machine.SCRATCH_WRITE: _SCRATCH}
_READS = {
    machine.FETCH: _DEVICE,
    machine.TEXTURE: _DEVICE,
    machine.TEXTURE_IN_QUAD: _DEVICE,
    machine.SCRATCH_READ: _SCRATCH,
}


def await_writes(function: Function, context: PassContext) -> bool:
    traits = context.options.target.vliw
    is_ordered = traits is not None and traits.encoding is Encoding.R600
    order = [] if is_ordered else block_order(function)
    at_end = dict.fromkeys(function.blocks, 0)
    waits: dict[Inst, None] = {}
    changed = True
    while changed:
        changed = False
        for block in order:
            pending = at_end[block] | _scan(block, at_end, waits)
            changed |= pending != at_end[block]
            at_end[block] = pending
    b = context.builder(function)
    for inst in waits:
        b.at(inst).insert(machine.AWAIT_WRITES, VOID)
    for inst in function.instructions():
        if inst.op is ops.FENCE:
            inst.erase()
    return True


def _scan(block: Block, at_end: dict[Block, int], waits: dict[Inst, None]) -> int:
    """Gives the memories that may have writes under way at the block's end."""
    pending = 0
    for pred in block.preds:
        pending |= at_end[pred]
    for inst in block:
        if inst.op is ops.FENCE:
            needed = _DEVICE * inst.attr.device
        else:
            needed = 0 if inst.flags & INVARIANT else _READS.get(inst.op, 0)
        if pending & needed:
            waits[inst] = None
        if pending & needed or inst.op is machine.RAT_ATOMIC:
            pending = 0
        pending |= _WRITES.get(inst.op, 0)
    return pending

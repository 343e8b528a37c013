"""Marks the reads whose memory cannot change under them.

Such a read can move anywhere, and can take the scalar cache, which no store updates.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.aliasing import (
    DEVICE,
    IMAGES,
    PLAIN_READS,
    Aliasing,
    Place,
    is_invariant,
    is_ordinary,
)
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.ir.order import block_order
from lanewise.passes.context import PassContext

Writes = dict[Place, Inst]  # With one instruction that writes each place.


def mark_invariant(function: Function, context: PassContext) -> bool:
    """Mark the reads of memory that nothing in the whole dispatch writes."""
    aliasing = Aliasing(context.module.interface)
    reads = _candidates(function.instructions(), aliasing)
    if not reads:
        return False
    written = {
        aliasing.place(inst)
        for other in context.module.functions
        for inst in other.instructions()
        if inst.op.writes and inst.op is not ops.FENCE and inst.op is not ops.CALL
    }
    changed = False
    for read, place in reads.items():
        if aliasing.is_read_only(place) or not any(aliasing.overlap(place, w) for w in written):
            read.flags |= INVARIANT
            changed = True
    return changed


def mark_unclobbered(function: Function, context: PassContext) -> bool:
    """Mark the uniform loads that no write or fence can precede. No pass may move them later."""
    aliasing = Aliasing(context.module.interface)
    loads = _candidates((i for i in function.instructions() if i.op is ops.LOAD), aliasing)
    if not loads or function is not context.module.entry:
        return False
    uniformity = Uniformity(function)
    changed = False
    for block, writes in _writes_before(function, aliasing).items():
        for inst in block:
            if inst.op.writes:
                writes.setdefault(aliasing.place(inst), inst)
            elif inst in loads and not uniformity.is_divergent(inst):
                clobbers = [place for place in writes if aliasing.overlap(loads[inst], place)]
                if clobbers:
                    _explain(context, inst, loads[inst], clobbers, writes[clobbers[0]])
                else:
                    inst.flags |= INVARIANT
                    changed = True
    return changed


def _candidates(insts: Iterable[Inst], aliasing: Aliasing) -> dict[Inst, Place]:
    reads = (i for i in insts if i.op in PLAIN_READS and is_ordinary(i) and not is_invariant(i))
    places = ((read, aliasing.place(read)) for read in reads)
    return {read: place for read, place in places if place.memories in (DEVICE, IMAGES)}


def _writes_before(function: Function, aliasing: Aliasing) -> dict[Block, Writes]:
    order = block_order(function)
    before: dict[Block, Writes] = {block: {} for block in order}
    own = {block: {aliasing.place(i): i for i in block if i.op.writes} for block in order}
    changed = True
    while changed:
        changed = False
        for block in order:
            known = len(before[block])
            for pred in block.preds:
                before[block] |= before[pred] | own[pred]
            changed |= len(before[block]) > known
    return before


def _explain(
    context: PassContext, load: Inst, place: Place, clobbers: list[Place], write: Inst
) -> None:
    """Speak only where a promise about aliasing would help."""
    origins = place.origins
    if not origins or any(not c.origins or c.origins & origins for c in clobbers):
        return
    bindings = context.module.interface.bindings
    names = ", ".join(sorted(f"'{bindings[o].name}'" for o in origins if isinstance(o, int)))
    where = f" on line {write.location.line}" if write.location else ""
    context.remark(
        "aliased-load",
        load.location,
        f"this uniform load from {names} misses the scalar cache, because the write{where} "
        "may reach the same memory",
        f"declare {names} restrict, or bind it as a read-only buffer",
    )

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
from lanewise.ir.nodes import Function, Inst, Module
from lanewise.passes.context import PassContext


def mark_invariant(function: Function, context: PassContext) -> bool:
    """Mark the reads of memory that nothing in the whole dispatch writes."""
    aliasing = Aliasing(context.module.interface)
    reads = _candidates(function.instructions(), aliasing)
    if not reads:
        return False
    written = _writes(context.module, aliasing)
    changed = False
    for read, place in reads.items():
        if aliasing.is_read_only(place) or not any(aliasing.overlap(place, w) for w in written):
            read.flags |= INVARIANT
            changed = True
    return changed


def explain_aliased_loads(function: Function, context: PassContext) -> bool:
    """Remark on the uniform loads that a promise about aliasing would let into the scalar cache."""
    aliasing = Aliasing(context.module.interface)
    loads = _candidates((i for i in function.instructions() if i.op is ops.LOAD), aliasing)
    if not loads:
        return False
    uniformity, writes = Uniformity(function), _writes(context.module, aliasing)
    for load, place in loads.items():
        clobbers = [written for written in writes if aliasing.overlap(place, written)]
        if clobbers and not uniformity.is_divergent(load):
            _explain(context, load, place, clobbers, writes[clobbers[0]])
    return False


def _candidates(insts: Iterable[Inst], aliasing: Aliasing) -> dict[Inst, Place]:
    reads = (i for i in insts if i.op in PLAIN_READS and is_ordinary(i) and not is_invariant(i))
    places = ((read, aliasing.place(read)) for read in reads)
    return {read: place for read, place in places if place.memories in (DEVICE, IMAGES)}


def _writes(module: Module, aliasing: Aliasing) -> dict[Place, Inst]:
    """Each place that is written, with one instruction that writes it."""
    return {
        aliasing.place(inst): inst
        for function in module.functions
        for inst in function.instructions()
        if inst.op.writes and inst.op is not ops.FENCE and inst.op is not ops.CALL
    }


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

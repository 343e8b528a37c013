"""Removes stores that nothing can read: to a write-only variable, or overwritten first."""

from __future__ import annotations

from collections.abc import Hashable

from lanewise.analysis.aliasing import PRIVATE, SHARED, Aliasing, Place, is_ordinary
from lanewise.analysis.linear import address_of
from lanewise.ir import ops
from lanewise.ir.nodes import Function, Inst, Undef
from lanewise.passes.context import PassContext


def remove_dead_stores(function: Function, context: PassContext) -> bool:
    aliasing = Aliasing(context.module.interface)
    read = {
        aliasing.place(inst)
        for other in context.module.functions
        for inst in other.instructions()
        if inst.op.reads and inst.op is not ops.FENCE and inst.op is not ops.CALL
    }
    dead = []
    for block in function.blocks:
        overwritten: dict[tuple[Place, Hashable], set[int]] = {}
        for inst in reversed([inst for inst in block if inst.op.reads or inst.op.writes]):
            place = aliasing.place(inst)
            if inst.op is not ops.STORE or not is_ordinary(inst):
                for key in [key for key in overwritten if aliasing.overlap(key[0], place)]:
                    del overwritten[key]
            elif _is_unseen(inst, place, read, aliasing) or _is_covered(inst, place, overwritten):
                dead.append(inst)
    for store in dead:
        store.erase()
    return bool(dead)


def _is_unseen(store: Inst, place: Place, read: set[Place], aliasing: Aliasing) -> bool:
    if all(isinstance(value, Undef) for value in store.args[1:]):
        return True
    on_chip = place.memories in (PRIVATE, SHARED)
    return on_chip and not any(aliasing.overlap(place, other) for other in read)


def _is_covered(
    store: Inst, place: Place, overwritten: dict[tuple[Place, Hashable], set[int]]
) -> bool:
    """Whether later stores write all its bytes. Either way, they now count as overwritten."""
    address = address_of(store)
    written = range(address.offset, address.offset + sum(v.type.size for v in store.args[1:]))
    later = overwritten.setdefault((place, address.family), set())
    covered = bool(written) and later.issuperset(written)
    later.update(written)
    return covered

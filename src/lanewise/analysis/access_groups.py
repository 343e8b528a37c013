"""Finds the loads, and the stores, of a block that differ only by a constant and can be brought
together: loads by moving up to the first of their group, stores by moving down to the last."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from lanewise.analysis.aliasing import Aliasing, Place, is_ordinary
from lanewise.analysis.linear import Address, address_of
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.nodes import Block, Inst
from lanewise.ir.ops import Op

MAX_OPEN_GROUPS = 64


@dataclass(slots=True)
class AccessGroup:
    op: Op
    place: Place
    address: Address  # Of its first access.
    offsets: dict[Inst, int] = field(default_factory=dict)  # In the order of the block.
    written: set[int] = field(default_factory=set)  # By its own stores, or since its first load.


def access_groups(block: Block, aliasing: Aliasing) -> Iterator[AccessGroup]:
    growing: dict[Hashable, AccessGroup] = {}
    for inst in block:
        if not inst.op.reads and not inst.op.writes:
            continue
        place = aliasing.place(inst)
        address = address_of(inst) if _can_merge(inst) else None
        if place.memories:
            near = [key for key, g in growing.items() if aliasing.overlap(place, g.place)]
            for key in near:
                if not _can_pass(inst, address, growing[key]):
                    yield growing.pop(key)
        if address:
            key = inst.op, inst.flags, address.family
            group = growing.setdefault(key, AccessGroup(inst.op, place, address))
            group.offsets[inst] = address.offset
            if inst.op is ops.STORE:
                group.written.update(_bytes_of(inst, address))
            if len(growing) > MAX_OPEN_GROUPS:
                yield growing.pop(next(iter(growing)))
    yield from growing.values()


def _can_pass(inst: Inst, address: Address | None, group: AccessGroup) -> bool:
    """Whether the group can go on beyond `inst`, which may touch the same memory."""
    if address is None or address.family != group.address.family:
        return group.op is ops.LOAD and not inst.op.writes
    if group.op is ops.LOAD and inst.op is ops.STORE:
        group.written.update(_bytes_of(inst, address))
        return True
    return group.written.isdisjoint(_bytes_of(inst, address))


def _bytes_of(access: Inst, address: Address) -> range:
    size = access.type.size + sum(value.type.size for value in access.args[1:])
    return range(address.offset, address.offset + size)


def _can_merge(inst: Inst) -> bool:
    """The back end groups the loads of fixed arguments itself."""
    if inst.op is not ops.LOAD and inst.op is not ops.STORE:
        return False
    types = {value.type for value in inst.args[1:]} or set(inst.type.members or [inst.type])
    if len(types) > 1 or not types.pop().size or not is_ordinary(inst):
        return False
    return inst.attr.space is not Space.ARGUMENT or isinstance(inst.args[0], Inst)

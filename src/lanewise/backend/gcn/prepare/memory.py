"""Makes every memory access one that the hardware has.

Afterwards a load or store moves one byte, one short, or whole dwords, and is aligned as its space
demands. An atomic that the target lacks becomes a compare-and-swap loop. Where there are no flat
instructions, an access through a generic pointer becomes a branch to one access for each space.
"""

from __future__ import annotations

from lanewise.backend.common.memory import (
    branch_on_space,
    compare_and_swap_loop,
    split_access,
    update_in_place,
)
from lanewise.backend.gcn.select.atomics import atomic_mnemonic
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space
from lanewise.ir.nodes import Function
from lanewise.isa.targets import Feature
from lanewise.passes.context import PassContext

_DEVICE_SPACES = (Space.GLOBAL, Space.CONSTANT, Space.BUFFER)


def legalize_memory(function: Function, context: PassContext) -> bool:
    builder, target = context.builder(function), context.options.target
    changed = False
    # Lists, since splitting a block moves the instructions that are still to come.
    for inst in [] if target.has(Feature.FLAT_INSTS) else list(function.instructions()):
        if isinstance(inst.attr, Access) and inst.attr.space is Space.GENERIC:
            branch_on_space(builder.at(inst), inst)
            changed = True
    for inst in list(function.instructions()):
        if inst.erased:
            continue
        if inst.op is ops.LOAD or inst.op is ops.STORE:
            tolerant = inst.attr.space in _DEVICE_SPACES and target.has(Feature.UNALIGNED_ACCESS)
            changed |= split_access(builder, inst, tolerant)
        elif inst.op is ops.ATOMIC and inst.attr.space is Space.PRIVATE:
            update_in_place(builder.at(inst), inst)
            changed = True
        elif inst.op in (ops.ATOMIC, ops.IMAGE_ATOMIC) and not atomic_mnemonic(inst, target):
            compare_and_swap_loop(builder.at(inst), inst)
            changed = True
    return changed

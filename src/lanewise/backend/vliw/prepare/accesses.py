"""Leaves only accesses to a known space, of a byte, a short or whole dwords, each aligned.

A generic pointer has its space in its upper half, and an access through one becomes a branch to
an access for each space. An atomic on floats becomes a compare-and-swap loop.
"""

from __future__ import annotations

from lanewise.backend.common.memory import (
    branch_on_space,
    compare_and_swap_loop,
    split_access,
    update_in_place,
)
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Inst, Value, const
from lanewise.ir.types import B32, B64
from lanewise.passes.context import PassContext

_TAGS = {Space.SHARED: 1, Space.PRIVATE: 2}
_FLOAT_ATOMICS = ("fadd", "fmin", "fmax")


def legalize_accesses(function: Function, context: PassContext) -> bool:
    b = context.builder(function)
    # Lists, since splitting a block moves the instructions that are still to come.
    for inst in list(function.instructions()):
        if isinstance(inst.attr, Access) and inst.attr.space is Space.GENERIC:
            branch_on_space(b.at(inst), inst)
    for inst in list(function.instructions()):
        if inst.op is ops.ATOMIC and inst.attr.space is Space.PRIVATE:
            update_in_place(b.at(inst), inst)
        elif inst.op in (ops.ATOMIC, ops.IMAGE_ATOMIC) and inst.attr.operation in _FLOAT_ATOMICS:
            compare_and_swap_loop(b.at(inst), inst)
    for inst in function.instructions():
        if inst.op is ops.LOAD or inst.op is ops.STORE:
            split_access(b, inst)
        elif inst.op is ops.SPACE_CAST:
            inst.replace_with(_cast(b.at(inst), inst))
        elif inst.op is ops.IN_SPACE:
            tag = b.at(inst)(ops.HIGH, inst.args[0], type=B32)
            inst.replace_with(b(ops.IEQ, tag, _TAGS.get(inst.attr, 0)))
    return True


def _cast(b: Builder, cast: Inst) -> Value:
    if cast.attr.source in _TAGS:
        return b(ops.PACK, cast.args[0], const(B32, _TAGS[cast.attr.source]), type=B64)
    return b.resize(cast.args[0], cast.type)

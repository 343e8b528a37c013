"""Loads and stores seen as whole dwords, for the memories that know nothing smaller."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Undef, Value, undef
from lanewise.ir.types import B32, B64
from lanewise.passes.repacking import cut_value
from lanewise.passes.sroa import accessed_types, replace_members


def size_of(access: Inst) -> int:
    return sum(type.size for type in accessed_types(access))


def stored_dwords(b: Builder, store: Inst) -> list[Value]:
    """A byte or a short is zero-extended."""
    dwords: list[Value] = []
    for value in store.args[1:]:
        if isinstance(value, Undef):
            dwords += [undef(B32)] * -(-value.type.size // 4)
        else:
            dwords.append(b.resize(value, B32))
            if value.type is B64:
                dwords.append(b(ops.HIGH, value, type=B32))
    return dwords


def replace_load(b: Builder, load: Inst, dwords: Sequence[Value]) -> None:
    """A byte or a short is the low end of its dword."""
    values, offset = [], 0
    for type in accessed_types(load):
        values.append(cut_value(b, dwords, offset, type))
        offset += type.size
    replace_members(load, values)


def add(b: Builder, value: Value, number: int) -> Value:
    return b(ops.IADD, value, number) if number else value


def padded(values: Sequence[Value]) -> list[Value]:
    """The four channels of a register."""
    return [*values, *[undef(B32)] * (4 - len(values))]

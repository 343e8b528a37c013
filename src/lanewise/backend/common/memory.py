"""Rewrites of the loads, stores and atomics that a GPU has no single instruction for."""

from __future__ import annotations

from itertools import accumulate

from lanewise.ir import ops
from lanewise.ir.attributes import Access, ImageAccess, Scope, Space
from lanewise.ir.builder import Builder
from lanewise.ir.edges import split_block
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.signatures import ATOMIC_OPS
from lanewise.ir.types import B32, B64, BY_WIDTH, Type
from lanewise.passes.lowering.integers import WIDE
from lanewise.passes.sroa import replace_members


def branch_on_space(b: Builder, access: Inst) -> None:
    pointer, *data = access.args
    test, after = access.block, split_block(b.function, access)
    rows = []
    for space in (Space.SHARED, Space.PRIVATE, Space.GLOBAL):
        b.at_end(test)
        if space is not Space.GLOBAL:
            here, test = b.function.new_block(space), b.function.new_block("generic")
            b.branch(b(ops.IN_SPACE, pointer, attr=space), here, test)
            b.at_end(here)
        args = [b.resize(pointer, space.pointer), *data]
        rows.append(
            b.members(b.insert(access.op, access.type, args, access.attr._replace(space=space)))
        )
        b.jump(after)
    replace_members(access, [after.add_phi(row[0].type, row) for row in zip(*rows, strict=True)])


def split_access(b: Builder, inst: Inst, tolerant: bool = False) -> bool:
    """Leave a byte, a short or whole dwords, aligned unless the hardware is `tolerant`."""
    access: Access = inst.attr
    is_load = inst.op is ops.LOAD
    types = list(inst.type.members or [inst.type]) if is_load else [v.type for v in inst.args[1:]]
    unit = 4 if tolerant else min(access.align, 4)
    if all(min(type.size, 4) <= unit for type in types) and (
        len(types) == 1 or all(type.size >= 4 for type in types)
    ):
        return False
    b.at(inst)
    runs = _runs(sum(type.size for type in types), unit)
    if is_load:
        _load_in_runs(b, inst, types, runs)
    else:
        parts = _Bytes(b, inst.args[1:])
        for start, element, count in runs:
            values = [parts.take(start + i * element.size, element) for i in range(count)]
            b.store(inst.args[0], _advanced(access, start), *values)
        inst.erase()
    return True


def _runs(size: int, unit: int) -> list[tuple[int, Type, int]]:
    """The offset, element type and count of each access that it takes to move `size` bytes."""
    start = size - size % 4 if unit == 4 else 0
    runs = [(0, B32, start // 4)] if start else []
    while start < size:
        width = 2 if unit > 1 and size - start > 1 else 1
        runs.append((start, BY_WIDTH[8 * width], 1))
        start += width
    return runs


def _advanced(access: Access, by: int) -> Access:
    align = min(access.align, by & -by) if by else access.align
    return access._replace(offset=access.offset + by, align=align)


def _load_in_runs(
    b: Builder, inst: Inst, types: list[Type], runs: list[tuple[int, Type, int]]
) -> None:
    loaded = [
        value
        for start, element, count in runs
        for value in b.load(inst.args[0], _advanced(inst.attr, start), element, count, inst.flags)
    ]
    parts = _Bytes(b, loaded)
    if not inst.type.members:
        inst.replace_with(parts.take(0, inst.type))
        return
    offsets = [0, *accumulate(type.size for type in types)]
    for extract in list(inst.users):
        extract.replace_with(parts.take(offsets[extract.attr], extract.type))
    inst.erase()


class _Bytes:
    """Values laid end to end, from which a value of any width can be taken."""

    def __init__(self, builder: Builder, values: list[Value]) -> None:
        self.b = builder
        self.owners = [(value, at) for value in values for at in range(value.type.size)]

    def take(self, offset: int, type: Type) -> Value:
        b = self.b
        value, at = self.owners[offset]
        if value.type is B64 and type is not B64:
            value, at = b(ops.HIGH if at >= 4 else ops.TRUNC, value, type=B32), at % 4
        if at + type.size > value.type.size:
            half = BY_WIDTH[type.bits // 2]
            low, high = self.take(offset, half), self.take(offset + half.size, half)
            return b(ops.PACK, low, high, type=type)
        if at:
            value = b(ops.LSHR, b.resize(value, B32), 8 * at)
        return b.resize(value, type)


def _updated(b: Builder, operation: str, old: Value, operands: list[Value]) -> Value:
    if operation == "exchange":
        return operands[0]
    if operation == "compare_exchange":
        return b(ops.SELECT, b(ops.IEQ, old, operands[0]), operands[1], old)
    op = ATOMIC_OPS[operation]
    if old.type is B64 and op in WIDE:  # The pass that lowers arithmetic has run already.
        return WIDE[op](b, old, operands[0])
    return b(op, old, operands[0])


def update_in_place(b: Builder, atomic: Inst) -> None:
    """No other lane can see private memory."""
    pointer, access = atomic.args[0], atomic.attr._replace(operation="")
    [old] = b.load(pointer, access, atomic.type)
    b.store(pointer, access, _updated(b, atomic.attr.operation, old, atomic.args[1:]))
    atomic.replace_with(old)


def compare_and_swap_loop(b: Builder, atomic: Inst) -> None:
    before, how = atomic.block, atomic.attr
    swap = how._replace(operation="compare_exchange")
    if isinstance(how, ImageAccess):
        data_at = how.roles.index("data")
        swap = swap._replace(roles=(*how.roles[:data_at], "data", *how.roles[data_at:]))
        guess: Value = const(atomic.type, 0)
    else:
        data_at = 1
        peek = how._replace(operation="", scope=Scope.DEVICE)
        [guess] = b.load(atomic.args[0], peek, atomic.type)
    after, loop = split_block(b.function, atomic), b.function.new_block("retry")
    b.at_end(before).jump(loop)
    expected = loop.add_phi(atomic.type, [guess])
    args = list(atomic.args)
    wanted = _updated(b.at_end(loop), how.operation, expected, [args[data_at]])
    args[data_at : data_at + 1] = expected, wanted
    found = b.insert(atomic.op, atomic.type, args, swap)
    b.branch(b(ops.IEQ, found, expected), after, loop)
    expected.add_arg(found)
    atomic.replace_with(found)

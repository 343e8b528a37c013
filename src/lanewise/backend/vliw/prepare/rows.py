"""Private memory as rows of up to four dwords, whose channels an instruction fixes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from math import gcd
from typing import NamedTuple

from lanewise.analysis.linear import exact_stride, linear, split_pointer, wrapping_stride
from lanewise.backend.vliw.prepare.dwords import add, replace_load, size_of, stored_dwords
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.types import B32

ROW_BYTES = 16
_FAR_ROW = 1 << 16


class Place(NamedTuple):
    """An address, as `variable + row` whole rows and some bytes."""

    variable: Value
    row: int
    channel: int
    shift: Value  # In bits, within the dword, modulo 32.


def by_dwords(
    b: Builder,
    access: Inst,
    shift: Value,
    read: Callable[[int], list[Value]],
    write: Callable[[list[Value]], None],
) -> None:
    size = size_of(access)
    if access.op is ops.LOAD:
        dwords = read(-(-size // 4))
        replace_load(b, access, dwords if size >= 4 else [b(ops.LSHR, dwords[0], shift)])
        return
    dwords = stored_dwords(b, access)
    if size < 4:
        mask = b(ops.SHL, const(B32, (1 << 8 * size) - 1), shift)
        dwords = [b(ops.BIT_SELECT, mask, b(ops.SHL, dwords[0], shift), read(1)[0])]
    write(dwords)
    access.erase()


def _addends(access: Inst) -> list[Value]:
    root, offsets = split_pointer(access.args[0])
    return offsets if root.op is ops.ADDRESS else [*offsets, root]


def row_bytes(accesses: Iterable[Inst], widest: int) -> int:
    """The most, dividing `widest`, that leaves each access at a fixed dword of its row."""
    for access in accesses:
        stride = wrapping_stride(*_addends(access))
        widest = gcd(widest, max(access.attr.align, 4) if stride % 4 else stride)
    return widest


def locate(b: Builder, access: Inst, stride: int) -> Place:
    addends = _addends(access)
    terms, constant = linear(*addends)
    constant += access.attr.offset
    if any(scale % stride for scale in terms.values()):
        address = add(b, access.args[0], access.attr.offset)
        shift = b(ops.SHL, address, 3) if access.attr.align < 4 else const(B32, 0)
        return Place(b(ops.LSHR, address, stride.bit_length() - 1), 0, 0, shift)
    parts = [
        _scaled(b, b.resize(value, B32, extension is ops.SEXT), scale // stride)
        for (value, extension), scale in terms.items()
    ]
    index = reduce(lambda x, y: b(ops.IADD, x, y), parts) if parts else const(B32, 0)
    row, byte = divmod(constant, stride)
    if terms and exact_stride(*addends) % stride:
        # What wrapped away in the address comes back in the top bits of the quotient.
        lost = (stride & -stride).bit_length() - 1
        if abs(row) >= _FAR_ROW:
            index, row = add(b, index, row), 0
        index = b(ops.ASHR, b(ops.SHL, index, lost), lost)
    return Place(index, row, byte // 4, const(B32, byte % 4 * 8))


def _scaled(b: Builder, value: Value, scale: int) -> Value:
    if scale < 0 or scale.bit_count() > 1:
        return b(ops.IMUL, value, scale)
    return b(ops.SHL, value, scale.bit_length() - 1) if scale > 1 else value

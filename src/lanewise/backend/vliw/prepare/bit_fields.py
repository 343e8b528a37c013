"""The operations on bits that came with Evergreen, spelled out for R600 and R700."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.nodes import Const, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B32
from lanewise.passes.lowering.site import Site

_ALTERNATING = {1: 0x5555_5555, 2: 0x3333_3333, 4: 0x0F0F_0F0F, 8: 0x00FF_00FF, 16: 0xFFFF}


def _unsigned_field(b: Site, x: Value, offset: Value, count: Value) -> Value:
    return b(ops.AND, b(ops.LSHR, x, offset), b(ops.IADD, b(ops.SHL, 1, count), -1))


def _signed_field(b: Site, x: Value, offset: Value, count: Value) -> Value:
    if isinstance(offset, Const) and isinstance(count, Const):
        start, width = offset.bits % 32, count.bits % 32
        if width and start + width <= 32:
            return b(ops.ASHR, b(ops.SHL, x, 32 - start - width), 32 - width)
    spare = b(ops.ISUB, 32, count)
    field = b(ops.ASHR, b(ops.SHL, b(ops.ASHR, x, offset), spare), spare)
    return b(ops.SELECT, b(ops.IEQ, b(ops.AND, count, 31), 0), 0, field)


def _bit_select(b: Site, mask: Value, x: Value, y: Value) -> Value:
    return b(ops.OR, b(ops.AND, x, mask), b(ops.AND, y, b(ops.NOT, mask)))


def _funnel(b: Site, high: Value, low: Value, count: Value) -> Value:
    return b(ops.OR, b(ops.LSHR, low, count), b(ops.SHL, b(ops.SHL, high, 1), b(ops.NOT, count)))


def _reverse(b: Site, x: Value) -> Value:
    for span, mask in _ALTERNATING.items():
        down, up = b(ops.AND, b(ops.LSHR, x, span), mask), b(ops.SHL, b(ops.AND, x, mask), span)
        x = b(ops.OR, down, up)
    return x


def _count(b: Site, x: Value) -> Value:
    for span in (1, 2, 4):
        mask = _ALTERNATING[span]
        x = b(ops.IADD, b(ops.AND, x, mask), b(ops.AND, b(ops.LSHR, x, span), mask))
    return b(ops.LSHR, b(ops.IMUL, x, 0x0101_0101), 24)


def _exponent_field(b: Site, x: Value) -> Value:
    return b(ops.LSHR, b(ops.U2F, x, type=B32), 23)


def _leading_zeros(b: Site, x: Value) -> Value:
    """With the bit under the top one cleared, converting cannot round up to a power of two."""
    field = _exponent_field(b, b(ops.AND, x, b(ops.NOT, b(ops.LSHR, x, 1))))
    return b(ops.SELECT, b(ops.IEQ, x, 0), -1, b(ops.ISUB, 127 + 31, field))


def _trailing_zeros(b: Site, x: Value) -> Value:
    field = _exponent_field(b, b(ops.AND, x, b(ops.ISUB, 0, x)))
    return b(ops.SMAX, b(ops.IADD, field, -127), -1)


# Each takes the site and the op's arguments.
BIT_OPERATIONS: dict[Op, Callable[..., Value]] = {
    ops.UBFE: _unsigned_field,
    ops.SBFE: _signed_field,
    ops.BIT_SELECT: _bit_select,
    ops.FUNNEL_RIGHT: _funnel,
    ops.BIT_REVERSE: _reverse,
    ops.POPCOUNT: _count,
    ops.CLZ: _leading_zeros,
    ops.CTZ: _trailing_zeros,
}

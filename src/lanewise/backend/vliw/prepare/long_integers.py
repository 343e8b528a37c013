"""64-bit integer ops on pairs of words, the low one first."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32

Words = tuple[Value, ...]

_ZERO = const(B32, 0)


def _add(b: Builder, x: Words, y: Words) -> Words:
    low = b(ops.IADD, x[0], y[0])
    carry = b.resize(b(ops.ULT, low, x[0] if isinstance(x[0], Const) else y[0]), B32)
    return low, b(ops.IADD, b(ops.IADD, x[1], y[1]), carry)


def _subtract(b: Builder, x: Words, y: Words) -> Words:
    borrow = b.resize(b(ops.ULT, x[0], y[0]), B32)
    return b(ops.ISUB, x[0], y[0]), b(ops.ISUB, b(ops.ISUB, x[1], y[1]), borrow)


def _by_size(b: Builder, count: Value, long: Words, short: Words) -> Words:
    """The result of a shift by 32 or more, or else that of a shorter one."""
    is_short = b(ops.IEQ, b(ops.AND, count, 32), 0)
    if isinstance(is_short, Const):
        return short if is_short.bits else long
    return tuple(b(ops.SELECT, is_short, *pair) for pair in zip(short, long, strict=True))


def _shift_left(b: Builder, x: Words, by: Words) -> Words:
    (low, high), (count,) = x, by
    moved = b(ops.SHL, low, count)
    if isinstance(count, Const):
        joined = b(ops.FUNNEL_RIGHT, high, low, -count.bits % 32) if count.bits % 32 else high
    else:  # In two steps, since a funnel cannot shift by 32.
        halved = b(ops.LSHR, high, 1), b(ops.FUNNEL_RIGHT, high, low, 1)
        joined = b(ops.FUNNEL_RIGHT, *halved, b(ops.NOT, count))
    return _by_size(b, count, (_ZERO, moved), (moved, joined))


def _shift_right(op: Op, b: Builder, x: Words, by: Words) -> Words:
    (low, high), (count,) = x, by
    moved = b(op, high, count)
    filling = b(op, high, 31) if op is ops.ASHR else _ZERO
    return _by_size(b, count, (moved, filling), (b(ops.FUNNEL_RIGHT, high, low, count), moved))


def _scan(op: Op, b: Builder, x: Words) -> Words:
    """A word with no bit set gives all ones, which survives the `or` and loses the `umin`."""
    first, second = x if op is ops.CTZ else x[::-1]
    return (b(ops.UMIN, b(op, first), b(ops.OR, b(op, second), 32)),)


def _equality(op: Op, join: Op, b: Builder, x: Words, y: Words) -> Words:
    return (b(join, b(op, x[0], y[0]), b(op, x[1], y[1])),)


def _order(on_low: Op, on_high: Op, b: Builder, x: Words, y: Words) -> Words:
    return (b(ops.SELECT, b(ops.IEQ, x[1], y[1]), b(on_low, x[0], y[0]), b(on_high, x[1], y[1])),)


# Each takes a builder, and the words of each of the op's arguments.
ON_PAIRS: dict[Op, Callable[..., Words]] = {
    ops.IADD: _add,
    ops.ISUB: _subtract,
    ops.SHL: _shift_left,
    ops.LSHR: partial(_shift_right, ops.LSHR),
    ops.ASHR: partial(_shift_right, ops.ASHR),
    ops.POPCOUNT: lambda b, x: (b(ops.IADD, b(ops.POPCOUNT, x[0]), b(ops.POPCOUNT, x[1])),),
    ops.CLZ: partial(_scan, ops.CLZ),
    ops.CTZ: partial(_scan, ops.CTZ),
    ops.IEQ: partial(_equality, ops.IEQ, ops.AND),
    ops.INE: partial(_equality, ops.INE, ops.OR),
    ops.ULT: partial(_order, ops.ULT, ops.ULT),
    ops.ULE: partial(_order, ops.ULE, ops.ULT),
    ops.SLT: partial(_order, ops.ULT, ops.SLT),
    ops.SLE: partial(_order, ops.ULE, ops.SLT),
}

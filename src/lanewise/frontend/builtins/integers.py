"""Integer and bit functions, and small helpers that leave out work on constants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from lanewise.frontend.builtins.packing import regroup
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B8, B32, Type


def add(b: Builder, x: Value, y: Value | int) -> Value:
    return x if y == 0 or y is const(x.type, 0) else b(ops.IADD, x, y)


def scale(b: Builder, x: Value, factor: int, flags: int = 0) -> Value:
    if factor == 1:
        return x
    if factor.bit_count() == 1:
        return b(ops.SHL, x, factor.bit_length() - 1, flags=flags)
    return b(ops.IMUL, x, factor, flags=flags)


def combine(b: Builder, op: Op, values: Sequence[Value]) -> Value:
    return reduce(lambda x, y: b(op, x, y), values)


def choose(b: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    if isinstance(condition, Const):
        return if_true if condition.bits else if_false
    return b(ops.SELECT, condition, if_true, if_false)


def pick(b: Builder, values: Sequence[Value], index: Value) -> Value:
    """`values[index]`, or the first if the index is out of range."""
    picked = values[0]
    for position in range(1, len(values)):
        picked = choose(b, b(ops.IEQ, index, position), values[position], picked)
    return picked


def floored_remainder(b: Builder, x: Value, divisor: Value) -> Value:
    """The remainder that has the divisor's sign."""
    known = divisor.signed if isinstance(divisor, Const) else 0
    if known > 0 and known.bit_count() == 1:
        return b(ops.AND, x, known - 1)
    rest = b(ops.SREM, x, divisor)
    adjusted = b(ops.IADD, rest, divisor)
    if known > 0:
        return b(ops.UMIN, rest, adjusted)  # A negative remainder is huge when unsigned.
    opposed = b(ops.AND, b(ops.SLT, b(ops.XOR, rest, divisor), 0), b(ops.INE, rest, 0))
    return choose(b, opposed, adjusted, rest)


def add_with_carry(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    total = b(ops.IADD, x, y)
    return total, b.resize(b(ops.ULT, total, x), x.type)


def subtract_with_borrow(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    return b(ops.ISUB, x, y), b.resize(b(ops.ULT, x, y), x.type)


def extract_field(b: Builder, x: Value, offset: Value, count: Value, signed: bool) -> Value:
    offset, count, bits = b.resize(offset, B32), b.resize(count, B32), x.type.bits
    if bits <= 32:
        field = b(ops.SBFE if signed else ops.UBFE, b.resize(x, B32), offset, count)
        # The instruction takes the count modulo 32.
        return choose(b, b(ops.ULT, count, 32), b.resize(field, x.type), x)
    spare = b(ops.ISUB, bits, count)
    field = b(ops.ASHR if signed else ops.LSHR, b(ops.SHL, x, b(ops.ISUB, spare, offset)), spare)
    return choose(b, b(ops.IEQ, count, 0), const(x.type, 0), field)


def field_mask(b: Builder, count: Value, offset: Value, type: Type = B32) -> Value:
    return b(ops.SHL, b(ops.ISUB, b(ops.SHL, const(type, 1), count), 1), offset)


def insert_short_field(b: Builder, count: Value, offset: Value, field: Value, x: Value) -> Value:
    """Direct3D's form, which takes the count modulo the width."""
    return b(ops.BIT_SELECT, field_mask(b, count, offset, x.type), b(ops.SHL, field, offset), x)


def leading_sign_bits(b: Builder, x: Value) -> Value:
    """How many of the highest bits equal the sign, or -1 if all do."""
    return b(ops.CLZ, b(ops.XOR, x, b(ops.ASHR, x, x.type.bits - 1)))


def insert_field(b: Builder, x: Value, field: Value, offset: Value, count: Value) -> Value:
    offset, count = b.resize(offset, B32), b.resize(count, B32)
    merged = insert_short_field(b, count, offset, field, x)
    return choose(b, b(ops.ULT, count, x.type.bits), merged, field)


def highest_bit(b: Builder, x: Value) -> Value:
    """The position of the highest one, or -1."""
    zeros = b(ops.CLZ, x)
    # With no ones the count is -1, which the xor turns into a smaller number still.
    return b(ops.SMAX, b(ops.XOR, zeros, x.type.bits - 1), -1)


def highest_signed_bit(b: Builder, x: Value) -> Value:
    """The position of the highest bit that differs from the sign, or -1."""
    return highest_bit(b, b(ops.XOR, x, b(ops.ASHR, x, x.type.bits - 1)))


def dot(b: Builder, x: list[Value], y: list[Value], signed: tuple[bool, bool], to: Type) -> Value:
    """The dot product of two vectors, or of two words that each pack four bytes."""
    if len(x) == 1 or (len(x) == 4 and x[0].type is B8):
        if signed[0] == signed[1]:
            words = regroup(b, x, B32) + regroup(b, y, B32)
            return b.resize(b(ops.SDOT4 if signed[0] else ops.UDOT4, *words, 0), to, signed[0])
        x, y = regroup(b, x, B8), regroup(b, y, B8)
    products = [
        b(ops.IMUL, b.resize(left, to, signed[0]), b.resize(right, to, signed[1]))
        for left, right in zip(x, y, strict=True)
    ]
    return combine(b, ops.IADD, products)

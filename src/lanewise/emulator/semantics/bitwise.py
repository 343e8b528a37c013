"""Bit manipulation that the scalar and the vector unit share."""

from __future__ import annotations

from lanewise.emulator.vector import (
    I32,
    SIGNED,
    UNSIGNED,
    Vector,
    bit_length,
    bits,
    cast,
    constant,
    count_ones,
    minimum,
    select,
    type_of,
    width,
)

_AMOUNT_MASKS = {
    dtype: constant(8 * dtype.itemsize - 1, dtype)
    for dtype in (*UNSIGNED.values(), *SIGNED.values())
}


def _amount(x: Vector, amount: Vector) -> Vector:
    dtype = type_of(x)
    return cast(amount, dtype) & _AMOUNT_MASKS[dtype]


def shift_left(x: Vector, amount: Vector) -> Vector:
    return x << _amount(x, amount)


def shift_right(x: Vector, amount: Vector) -> Vector:
    """Arithmetic if `x` is signed."""
    return x >> _amount(x, amount)


def extract(x: Vector, offset: Vector, size: Vector) -> Vector:
    """A bit field, sign-extended if `x` is signed."""
    spare = width(x) - minimum(size, width(x))
    return shift_right(shift_left(shift_right(x, offset), spare), spare) * (size != 0)


def field_mask(size: Vector, offset: Vector) -> Vector:
    return shift_left(shift_left(size * 0 + 1, size) - 1, offset)


def leading_zeros(x: Vector) -> Vector:
    """-1 for zero."""
    return select(x == 0, -1, width(x) - bit_length(x))


def leading_sign_bits(x: Vector) -> Vector:
    return leading_zeros(bits(x ^ x >> (width(x) - 1)))


def trailing_zeros(x: Vector) -> Vector:
    """-1 for zero."""
    return select(x == 0, -1, cast(count_ones(~x & (x - 1)), I32))


def add_with_carry(a: Vector, b: Vector, carry: Vector = None) -> tuple[Vector, Vector]:
    total = a + b
    if carry is None:
        return total, total < a
    with_carry = total + carry
    return with_carry, (total < a) | (with_carry < total)


def subtract_with_borrow(a: Vector, b: Vector, borrow: Vector = None) -> tuple[Vector, Vector]:
    difference = a - b
    if borrow is None:
        return difference, a < b
    return difference - borrow, (a < b) | (difference < borrow)

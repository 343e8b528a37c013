"""The part of the vector interface that NumPy lacks: fused multiply-add and directed rounding.

A sum is rounded to odd in double precision, which keeps enough of what was lost for a second
rounding to be right (Boldo and Melquiond, "Emulation of a FMA and correctly-rounded sums").
"""

from __future__ import annotations

import math
from enum import IntEnum
from fractions import Fraction

import numpy as np

from lanewise.emulator.vector import F64, FORMATS, I64, Type, Vector, overridable


class Rounding(IntEnum):
    """In the order of the mode register."""

    NEAREST = 0
    UP = 1
    DOWN = 2
    ZERO = 3


_BELOW_A_TIE = np.array((1 << 28) - 1, I64)
_VELTKAMP = np.array(2.0**27 + 1)
_SAFE_PRODUCT = 2.0**-900
_OUT_OF_REACH = 200  # An addend this many binades from the product is sticky, or is the result.


@overridable
def fma(
    a: Vector, b: Vector, c: Vector, rounding: Rounding = Rounding.NEAREST, scale: Vector = None
) -> Vector:
    """`(a * b + c) * 2**scale`, rounded once, in the type of `a`."""
    if rounding is Rounding.DOWN:  # This gives an exact zero its sign too.
        return -fma(-a, b, -c, Rounding.UP, scale)
    simple = rounding is Rounding.NEAREST and scale is None
    if a.dtype == F64:
        if simple and (result := _fma_of_moderate_doubles(a, b, c)) is not None:
            return result
        a, b, c, scale = np.broadcast_arrays(np.atleast_2d(a), b, c, 0 if scale is None else scale)
        return _fma_double(a, b, c, rounding, scale)
    if simple:
        total = a.astype(F64) * b.astype(F64) + c.astype(F64)
        result = total.astype(a.dtype)
        # Rounding twice can differ only where the first lands exactly between two results.
        tail = total.view(I64) & _BELOW_A_TIE
        if np.count_nonzero(tail) == tail.size:
            return result
        if not np.count_nonzero(np.logical_not(tail) & (result != total)):
            return result
    return fma_in_doubles(a, b, c, rounding, scale)


def fma_in_doubles(
    a: Vector, b: Vector, c: Vector, rounding: Rounding, scale: Vector = None
) -> Vector:
    """For halves and floats, whose products are exact there."""
    total = _add_to_odd(a.astype(F64) * b.astype(F64), c.astype(F64))
    return narrow(total if scale is None else np.ldexp(total, scale), a.dtype, rounding)


def narrow(x: Vector, dtype: Type, rounding: Rounding) -> Vector:
    """Convert to a narrower float."""
    nearest = x.astype(dtype)
    if rounding is Rounding.NEAREST:
        return nearest
    if rounding is Rounding.ZERO:
        wrong, towards = abs(nearest) > abs(x), 0.0
    elif rounding is Rounding.UP:
        wrong, towards = nearest < x, math.inf
    else:
        wrong, towards = nearest > x, -math.inf
    return np.where(wrong, np.nextafter(nearest, dtype.type(towards)), nearest)


def _two_sum(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _two_product(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    def halves(x: Vector) -> tuple[Vector, Vector]:
        spread = x * _VELTKAMP
        high = spread - (spread - x)
        return high, x - high

    product, (a_high, a_low), (b_high, b_low) = a * b, halves(a), halves(b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _add_to_odd(a: Vector, b: Vector) -> Vector:
    total, error = _two_sum(a, b)
    inexact = abs(error) > 0
    overshot = inexact & (np.signbit(error) != np.signbit(total))
    return ((total.view(I64) - overshot) | inexact).view(F64)


def _fma_of_moderate_doubles(a: Vector, b: Vector, c: Vector) -> Vector:
    """None if any step may have overflowed or underflowed."""
    high, low = _two_product(a, b)
    total, error = _two_sum(c, high)
    rest = _add_to_odd(error, low)
    result = total - (0 - rest)  # Unlike a sum, this keeps a negative zero.
    safe = np.isfinite(result) & ((abs(high) > _SAFE_PRODUCT) | (a == 0) | (b == 0))
    return result if safe.all() else None


def _fma_double(a: Vector, b: Vector, c: Vector, rounding: Rounding, scale: Vector) -> Vector:
    """Works on the significands, so that nothing overflows or underflows on the way."""
    (a_part, a_power), (b_part, b_power), (c_part, c_power) = map(np.frexp, (a, b, c))
    power = a_power + b_power
    gap = c_power - power
    high, low = _two_product(a_part, b_part)
    addend = np.ldexp(c_part, np.minimum(np.maximum(gap, -_OUT_OF_REACH), _OUT_OF_REACH))
    total, error = _two_sum(addend, high)
    total += _add_to_odd(error, low)
    power = np.where((gap > _OUT_OF_REACH) & (c != 0), c_power - _OUT_OF_REACH, power) + scale
    ordinary = np.isfinite(total) & (high != 0)
    result = np.where(ordinary, np.ldexp(total, power), np.ldexp(a_part * b_part + c, scale))

    hard = ordinary
    if rounding is Rounding.NEAREST:  # A denormal was rounded twice; that matters only on a tie.
        hard = ordinary & (abs(result) <= FORMATS[F64].smallest_normal)
        if np.count_nonzero(hard):
            hard &= abs(np.ldexp(total, power + 1074)) % 1 == 0.5
    if np.count_nonzero(hard):
        columns = (x[hard].tolist() for x in (a, b, c, scale))
        result[hard] = [
            _round_exactly((Fraction(x) * Fraction(y) + Fraction(z)) * Fraction(2) ** n, rounding)
            for x, y, z, n in zip(*columns, strict=True)
        ]
    return result


def _round_exactly(exact: Fraction, rounding: Rounding) -> float:
    try:
        nearest = float(exact)
    except OverflowError:
        nearest = math.inf if exact > 0 else -math.inf
    if rounding is Rounding.UP and nearest < exact:
        return math.nextafter(nearest, math.inf)
    if rounding is Rounding.ZERO and abs(nearest) > abs(exact):
        return math.nextafter(nearest, 0)
    return nearest

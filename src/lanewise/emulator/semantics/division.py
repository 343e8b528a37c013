"""The helpers for correctly rounded division, and for reducing a huge angle.

AMD's pseudo-code for `v_div_scale` and `v_div_fmas` does not divide correctly as printed: the
scales of the two do not cancel. Here they do, so the usual sequence gives the IEEE quotient.
"""

from __future__ import annotations

import math
from functools import cache

from lanewise.emulator import vector
from lanewise.emulator.rounding import Rounding, fma
from lanewise.emulator.semantics.table import define
from lanewise.emulator.vector import (
    F32,
    F64,
    FORMATS,
    I32,
    U64,
    Vector,
    cast,
    exponent_field,
    is_infinite,
    is_nan,
    select,
    type_of,
)

_SCALE = {F32: 64, F64: 128}
_HUGE_QUOTIENT = {F32: 96, F64: 768}
_TINY_NUMERATOR = {F32: 23, F64: 53}
_TWO_OVER_PI_BITS = 1201
_TWO_OVER_PI_WORDS = 44  # Enough for the last segment of the largest exponent; the rest are zero.


def _scale(x: Vector, denominator: Vector, numerator: Vector) -> tuple[Vector, Vector]:
    """Move `x`, which is one of the other two, to where the iteration is safe.

    The flag says that the quotient has been scaled, and not just both of its terms.
    """
    dtype = type_of(x)
    step, normal = _SCALE[dtype], FORMATS[dtype].smallest_normal
    huge = exponent_field(numerator) - exponent_field(denominator) >= _HUGE_QUOTIENT[dtype]
    tiny = abs(numerator / denominator) < normal
    tiny_reciprocal = abs(denominator) > 1 / normal
    small_terms = (abs(denominator) < normal) | (
        exponent_field(numerator) <= _TINY_NUMERATOR[dtype]
    )
    cases = (
        (huge, (x == denominator) * step),
        (tiny & tiny_reciprocal, (x == denominator) * -step),
        (tiny_reciprocal, -step),
        (tiny, (x == numerator) * step),
    )
    power = small_terms * step
    for applies, amount in reversed(cases):
        power = select(applies, amount, power)
    zero = (numerator == 0) | (denominator == 0)
    return select(zero, math.nan, vector.ldexp(x, cast(power, I32))), (huge | tiny) & ~zero


def _last_step(a: Vector, b: Vector, quotient: Vector, scaled: Vector) -> Vector:
    def undo_scale() -> Vector:
        step = _SCALE[type_of(a)]
        power = select(abs(quotient) >= 2, step, -step)
        return fma(a, b, quotient, Rounding.NEAREST, cast(power, I32))

    return vector.unless_none(scaled, fma(a, b, quotient), undo_scale)


def _fix_up(quotient: Vector, denominator: Vector, numerator: Vector) -> Vector:
    fraction_bits, bias = FORMATS[type_of(quotient)]
    gap = exponent_field(numerator) - exponent_field(denominator)
    size = select(is_nan(quotient), math.inf, abs(quotient))
    size = select(gap < -(bias + fraction_bits), 0, size)
    plain = numerator / denominator
    special = is_nan(plain) | (numerator == 0) | (denominator == 0)
    special = special | is_infinite(numerator) | is_infinite(denominator)
    return select(special, plain, vector.copy_sign(size, plain))


@cache
def _two_over_pi() -> tuple[int, ...]:
    """The fraction of 2/pi in 64-bit words, by Machin's formula."""
    one = 1 << _TWO_OVER_PI_BITS + 64

    def arctangent_of_inverse(n: int) -> int:
        return sum((-1) ** k * (one // ((2 * k + 1) * n ** (2 * k + 1))) for k in range(280))

    pi = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239)
    fraction = (2 * one << _TWO_OVER_PI_BITS) // pi << 64 * _TWO_OVER_PI_WORDS - _TWO_OVER_PI_BITS
    return tuple(fraction >> 64 * word & (1 << 64) - 1 for word in range(_TWO_OVER_PI_WORDS))[::-1]


def _segment_of_two_over_pi(x: Vector, segment: Vector) -> Vector:
    """53 bits of 2/pi, skipping those that would only add whole turns to `x`."""
    exponent = exponent_field(x)
    skip = (segment & 31) * 53 + vector.maximum(exponent - 1077, 0)
    first, second = (vector.lookup(_two_over_pi(), (skip >> 6) + word) for word in (0, 1))
    offset = cast(skip & 63, U64)
    window = first << offset | second >> 1 >> (63 - offset)
    power = -53 - skip + cast(exponent >= 1968, I32) * 128
    return vector.ldexp(cast(window >> 11, F64), power)


for _t in ("f32", "f64"):
    define(f"v_div_scale_{_t}", f"{_t} mask = {_t} {_t} {_t}", _scale)
    define(f"v_div_fmas_{_t}", f"{_t} = {_t} {_t} {_t} vcc:mask", _last_step)
for _t in ("f16", "f32", "f64"):
    define(f"v_div_fixup_{_t}", f"{_t} = {_t} {_t} {_t}", _fix_up)
define("v_trig_preop_f64", "f64 = f64 i32", _segment_of_two_over_pi)

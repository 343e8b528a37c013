"""Functions with exact results: signs, exponents, rounding and remainders."""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths.operands import Class, Integer, Real, Truth, repeat, select
from lanewise.frontend.builtins.maths.primitives import (
    cancel,
    copysign,
    floor,
    ldexp,
    rint,
    rough_reciprocal,
    times_sign,
    trunc,
)
from lanewise.ir import floats, ops
from lanewise.ir.flags import CONTRACT

# How many quotient bits one step of a remainder can take from a rough reciprocal.
_QUOTIENT_BITS = {32: 19, 64: 29}


def round_away(x: Real) -> Real:
    just_below_half = 0.5 - 2.0 ** (-1 - x.precision)
    return trunc(x + copysign(x.like(just_below_half), x))


def mad(a: Real, b: Real, c: Real) -> Real:
    product = a.emit(ops.FMUL, a.value, b.value, flags=CONTRACT)
    return Real(a.emit, a.emit(ops.FADD, product, c.value, flags=CONTRACT))


def fdim(x: Real, y: Real) -> Real:
    return select(x <= y, 0.0, x - y)


def maxmag(x: Real, y: Real) -> Real:
    return select(abs(x) > abs(y), x, select(abs(y) > abs(x), y, x.apply(ops.FMAX, y)))


def minmag(x: Real, y: Real) -> Real:
    return select(abs(x) < abs(y), x, select(abs(y) < abs(x), y, x.apply(ops.FMIN, y)))


def fract(x: Real) -> tuple[Real, Real]:
    is_special = x.is_class(Class.ZERO | Class.INFINITE)
    return select(is_special, copysign(x.like(0), x), x.apply(ops.FRACT)), floor(x)


def modf(x: Real) -> tuple[Real, Real]:
    whole = trunc(x)
    return copysign(select(x.is_class(Class.INFINITE), 0.0, x - whole), x), whole


def frexp(x: Real) -> tuple[Real, Integer]:
    return x.mantissa(), x.exponent()


def ilogb(x: Real) -> Integer:
    finite = select(x.equals(0), -(1 << 31), x.exponent() - 1)
    return select(x.is_class(Class.NAN | Class.INFINITE), (1 << 31) - 1, finite)


def logb(x: Real) -> Real:
    finite = select(x.equals(0), -math.inf, (x.exponent() - 1).to_real(x))
    return select(x.is_class(Class.NAN | Class.INFINITE), abs(x), finite)


def nan(code: Real) -> Real:
    quiet = floats.to_bits(math.nan, code.width)
    return (code.bits() & (1 << code.precision - 2) - 1 | quiet).as_real()


def nextafter(x: Real, y: Real) -> Real:
    bits = x.bits()
    upward = select(x < y, bits.like(1), -1)
    moved = (bits + select(bits < 0, -upward, upward)).as_real()
    moved = select(x.equals(0), copysign(bits.like(1).as_real(), y), moved)
    is_nan = x.is_class(Class.NAN) | y.is_class(Class.NAN)
    return select(is_nan, math.nan, select(x.equals(y), y, moved))


def _divide_magnitudes(x: Real, y: Real) -> tuple[Real, Integer]:
    """Long division of the mantissas: the remainder, and the low bits of the quotient."""
    divisor = abs(y).mantissa()
    inverse = rough_reciprocal(divisor)

    def step(
        rest: Real, whole: Integer, gap: Integer
    ) -> tuple[Truth, tuple[Real, Integer, Integer]]:
        shift = gap.apply(ops.SMIN, _QUOTIENT_BITS[x.width])
        rest, gap = ldexp(rest, shift), gap - shift
        digit = rint(rest * inverse)
        return gap > 0, (cancel(-digit, divisor, rest), (whole << shift) + digit.to_integer(), gap)

    scale = y.exponent()
    rest, whole, _ = repeat(step, (abs(x).mantissa(), scale.like(0), x.exponent() - scale))
    overshot, is_small = rest < 0, abs(x) < abs(y)
    rest = ldexp(select(overshot, rest + divisor, rest), scale)
    return select(is_small, abs(x), rest), select(is_small, 0, whole - overshot.to_integer())


def fmod(x: Real, y: Real) -> Real:
    return copysign(_divide_magnitudes(x, y)[0], x)


def remquo(x: Real, y: Real) -> tuple[Real, Integer]:
    rest, whole = _divide_magnitudes(x, y)
    shortfall = abs(y) - rest
    rounds_up = (shortfall < rest) | (shortfall.equals(rest) & whole.is_odd())
    whole = whole + rounds_up.to_integer() & 0x7F
    signed_whole = select(x.top_word() ^ y.top_word() < 0, -whole, whole)
    return times_sign(select(rounds_up, -shortfall, rest), x), signed_whole


def remainder(x: Real, y: Real) -> Real:
    return remquo(x, y)[0]

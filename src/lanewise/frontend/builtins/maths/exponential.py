"""Exponentials, and the hyperbolic functions that are made of them."""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths import coefficients
from lanewise.frontend.builtins.maths.coefficients import LN_2, LOG2_10, LOG2_E, LOG10_2, Table
from lanewise.frontend.builtins.maths.operands import Integer, Real, select
from lanewise.frontend.builtins.maths.primitives import (
    cancel,
    copysign,
    fma,
    fuses,
    ldexp,
    limit_magnitude,
    odd_series,
    polynomial,
    reciprocal,
    rint,
    scales_cheaply,
)
from lanewise.ir import ops

_SATURATED = 2048  # Every exponential of this overflows, and underflows of its negative.
_EXP_JUST_OVERFLOWS = {32: 89, 64: 710}


def exp2_series(fraction: Real) -> Real:
    return fma(fraction, polynomial(fraction, coefficients.EXP2), 1)


def _exp2_parts(x: Real, factor: Table | None, by_series: bool = False) -> tuple[Real, Integer]:
    """2 ^ (x * factor), as a number near 1 and a power of two to scale it by.

    For the hardware's exp2, the conversion to an integer saturates and the fraction takes the
    excess, so huge and infinite arguments need no test.
    """
    by_series = by_series or x.width == 64
    if by_series:
        x = limit_magnitude(x, _SATURATED)
    power = x * factor[x.width][0] if factor else x
    if by_series:
        whole = rint(power)
        exponent = whole.to_integer()
    else:
        exponent = power.to_integer()
        whole = exponent.to_real(x)
    if factor:
        high, low = factor[x.width]
        fraction = fma(x, low, cancel(x, high, -whole))
    else:
        fraction = x - whole
    return exp2_series(fraction) if by_series else fraction.apply(ops.EXP2), exponent


def exp2(x: Real) -> Real:
    if x.width == 32 and x.emit.module.flush_denormals:
        return x.apply(ops.EXP2)
    return ldexp(*_exp2_parts(x, None))


def _corrected_exp2(x: Real, base: float, inverse: Table) -> Real:
    """base ^ x, as the hardware's exp2 of a rounded product, corrected for that rounding."""
    power = x * math.log2(base)
    high, low = inverse[32]
    error = fma(power, -low, cancel(power, -high, x))
    rough = power.apply(ops.EXP2)
    error = error if base == math.e else error * math.log(base)
    corrected = fma(rough, error, rough) if fuses(x) else rough * (error + 1)  # Or it may flush.
    return corrected.apply(ops.FMAX, rough * 0.5)  # At zero and infinity, the correction is NaN.


def exp(x: Real) -> Real:
    if not scales_cheaply(x):
        return _corrected_exp2(x, math.e, LN_2)
    return ldexp(*_exp2_parts(x, LOG2_E))


def exp10(x: Real) -> Real:
    if not scales_cheaply(x):
        return _corrected_exp2(x, 10, LOG10_2)
    return ldexp(*_exp2_parts(x, LOG2_10))


def expm1(x: Real) -> Real:
    ln2_high, ln2_low = LN_2[x.width]
    overflows = _EXP_JUST_OVERFLOWS[x.width]
    bounded = select(x < -64, -64, select(x > overflows, overflows, x))
    whole = rint(bounded * LOG2_E[x.width][0])
    high, low = cancel(whole, -ln2_high, bounded), whole * -ln2_low
    rest = high + low
    series = high + fma(rest * rest, polynomial(rest, coefficients.EXPM1), low)
    # The scale is halved, since it can overflow where the result does not.
    half_scale = ldexp(x.like(0.5), whole.to_integer())
    result = fma(half_scale, series, half_scale - 0.5) * 2
    return select(abs(x) < 2.0**-60, x, result)


def _half_exponentials(x: Real) -> tuple[Real, Real]:
    """e^|x| / 2 and e^-|x| / 2."""
    near_one, exponent = _exp2_parts(abs(x), LOG2_E, by_series=True)
    rising = ldexp(near_one, exponent - 1)
    return rising, reciprocal(rising) * 0.25


def cosh(x: Real) -> Real:
    rising, falling = _half_exponentials(x)
    return rising + falling


def sinh(x: Real) -> Real:
    rising, falling = _half_exponentials(x)
    return select(abs(x) < 1, odd_series(x, coefficients.SINH), copysign(rising - falling, x))


def tanh(x: Real) -> Real:
    far = fma(reciprocal(exp(abs(x) * 2) + 1), -2, 1)
    return select(abs(x) < 0.625, odd_series(x, coefficients.TANH), copysign(far, x))

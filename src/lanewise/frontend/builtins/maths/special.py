"""The error and gamma functions."""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths import coefficients
from lanewise.frontend.builtins.maths.exponential import exp
from lanewise.frontend.builtins.maths.logarithm import log
from lanewise.frontend.builtins.maths.operands import Class, Integer, Real, Truth, repeat, select
from lanewise.frontend.builtins.maths.power import is_odd_integer
from lanewise.frontend.builtins.maths.primitives import (
    Pair,
    cancel,
    copysign,
    floor,
    fma,
    ldexp,
    polynomial,
    quotient,
    reciprocal,
    rint,
)
from lanewise.frontend.builtins.maths.trigonometry import sinpi
from lanewise.ir import ops

_ERFC_UNDERFLOWS = 28
_GAMMA_SATURATES = {32: 46, 64: 190}
_FACTORIAL_SCALE = {32: 80, 64: 400}  # Keeps the factorial of the above finite.
_STIRLING_FROM = 12


def _erfc_of_magnitude(x: Real) -> Real:
    size = select(abs(x) > _ERFC_UNDERFLOWS, _ERFC_UNDERFLOWS, abs(x))
    inverse = quotient(x.like(1), size + 3)
    scaled = polynomial((size - 3) * inverse, coefficients.ERFC) * inverse
    square = size * size
    return exp(-square) * fma(scaled, cancel(-size, size, square), scaled)


def erfc(x: Real) -> Real:
    tail = _erfc_of_magnitude(x)
    return select(x < 0, 2 - tail, tail)


def erf(x: Real) -> Real:
    near_zero = x * polynomial(x * x, coefficients.ERF)
    return select(abs(x) < 1, near_zero, copysign(1 - _erfc_of_magnitude(x), x))


def _rising_product(fraction: Real, count: Real) -> Real:
    """(fraction + 1) ... (fraction + count), scaled down. Each factor is exact."""

    def step(high: Real, low: Real, left: Real) -> tuple[Truth, tuple[Real, Real, Real]]:
        high, low = Pair(high, low).times(select(left > 0, left + fraction, 1))
        return left > 1, (high, low, left - 1)

    start = count.like(2.0 ** -_FACTORIAL_SCALE[count.width])
    high, low, _ = repeat(step, (start, count.like(0), count))
    return high + low


def tgamma(x: Real) -> Real:
    """By the recurrence, from gamma(1 + fraction)."""
    whole = rint(x)
    fraction = select(whole.equals(0), x, x - whole)
    is_rising = whole > 0
    count = select(is_rising, whole - 1, -whole).apply(ops.FMIN, _GAMMA_SATURATES[x.width])
    product = _rising_product(select(is_rising, fraction, -fraction), count)
    inverse = fma(fraction, polynomial(fraction, coefficients.INVERSE_GAMMA), 1)
    divisor = select(is_rising, inverse, product * inverse * fraction.mantissa())
    dividend = select(is_rising, product, select(is_odd_integer(whole), x.like(-1), 1))
    scale = _FACTORIAL_SCALE[x.width]
    result = ldexp(dividend / divisor, select(is_rising, scale, -fraction.exponent() - scale))
    result = select((x < 0) & fraction.equals(0), math.nan, result)
    return select(x.equals(math.inf), x, result)


def lgamma(x: Real) -> Real:
    size = abs(x)
    is_far, log_size, inverse = size > _STIRLING_FROM, log(size), reciprocal(size)
    tail = fma(
        inverse, polynomial(inverse * inverse, coefficients.STIRLING), math.log(math.tau) / 2 - 0.5
    )
    stirling = fma(size - 0.5, log_size - 1, tail)
    reflection = math.pi / (size * sinpi(x))
    logged = log(abs(select(is_far, reflection, tgamma(select(is_far, 1, x)))))
    result = select(is_far, select(x < 0, logged - stirling, stirling), logged)
    result = select(size < 2.0**-60, -log_size, result)
    return select(_is_pole(x) | x.is_class(Class.INFINITE), math.inf, result)


def _is_pole(x: Real) -> Truth:
    return (x <= 0) & floor(x).equals(x)


def lgamma_r(x: Real) -> tuple[Real, Integer]:
    is_negative = (x < 0) & is_odd_integer(floor(x))
    return lgamma(x), select(_is_pole(x), 0, -is_negative.to_integer() | 1)

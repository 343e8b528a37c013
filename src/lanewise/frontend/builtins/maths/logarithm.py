"""Logarithms, and the inverse hyperbolic functions that are made of them."""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths import coefficients
from lanewise.frontend.builtins.maths.coefficients import LN_2, LOG2_E, LOG10_2, LOG10_E
from lanewise.frontend.builtins.maths.operands import Class, Integer, Real, Truth, select
from lanewise.frontend.builtins.maths.primitives import (
    SMALLEST_NORMAL_FLOAT,
    copysign,
    fma,
    ldexp,
    polynomial,
    quotient,
    square_root,
    times_constant,
)
from lanewise.ir import ops
from lanewise.ir.types import B32

_DENORMAL_SHIFT = 32


def _hardware_log2(x: Real, factor: float) -> tuple[Real, Real]:
    """log2 of a float that is scaled up if denormal, and `factor` times what undoes the scaling."""
    if x.emit.module.flush_denormals:
        return x.apply(ops.LOG2), x.like(-0.0)
    is_tiny = x < SMALLEST_NORMAL_FLOAT
    scaled = x * select(is_tiny, x.like(2.0**_DENORMAL_SHIFT), 1)
    return scaled.apply(ops.LOG2), select(is_tiny, x.like(-_DENORMAL_SHIFT * factor), 0)


def centred_exponent(x: Real) -> Integer:
    """The power of two that leaves a mantissa from 3/4 to 3/2."""
    return x.exponent() - (x.mantissa() < 0.75).to_integer()


def _log_shortfall(a: Real) -> Real:
    """a - ln(1 + a), from -1/4 to 1/2. With s = a / (2 + a), ln(1 + a) is 2 atanh(s)."""
    s = quotient(a, a + 2)
    square = s * s
    return s * fma(-square, polynomial(square, coefficients.LOG), a)


def _natural_log(exponent: Integer, a: Real) -> Real:
    """ln(2 ^ exponent * (1 + a))."""
    high, low = LN_2[a.width]
    whole = exponent.to_real(a)
    return fma(whole, high, a) - fma(whole, -low, _log_shortfall(a))


def _decompose(x: Real) -> tuple[Integer, Real]:
    exponent = centred_exponent(x)
    return exponent, ldexp(x, -exponent) - 1


def with_log_specials(x: Real, result: Real) -> Real:
    """The hardware's logarithm knows what zero, infinity and negative numbers give."""
    special = x.mantissa().convert(B32).apply(ops.LOG2).convert(x.value.type)
    return select(x.is_class(Class.POSITIVE_FINITE), result, special)


def log(x: Real) -> Real:
    if x.width == 32:
        scaled, correction = _hardware_log2(x, math.log(2))
        return fma(scaled, math.log(2), correction)
    return with_log_specials(x, _natural_log(*_decompose(x)))


def log2(x: Real) -> Real:
    if x.width == 32:
        scaled, correction = _hardware_log2(x, 1)
        return scaled + correction
    exponent, a = _decompose(x)
    high, low = LOG2_E[64]
    rest = fma(a, low, _log_shortfall(a) * -high)
    return with_log_specials(x, fma(a, high, rest) + exponent.to_real(x))


def log10(x: Real) -> Real:
    if x.width == 32:
        scaled, correction = _hardware_log2(x, math.log10(2))
        high, low = LOG10_2[32]
        return fma(scaled, high, fma(scaled, low, correction))
    return times_constant(log(x), LOG10_E)


def log1p(x: Real, doubled: Truth | None = None) -> Real:
    """ln(1 + x), or ln(2 + 2x) where `doubled`."""
    total = x + 1
    exponent = centred_exponent(total)
    a = ldexp(x, -exponent) + (ldexp(x.like(1), -exponent) - 1)
    if doubled is not None:
        exponent += doubled.to_integer()
    return select(x.equals(0), x, with_log_specials(total, _natural_log(exponent, a)))


def _is_huge(x: Real) -> Truth:
    return x > 2.0 ** (x.precision + 2)


def asinh(x: Real) -> Real:
    size = abs(x)
    is_huge = _is_huge(size)
    excess = size + quotient(x * x, square_root(fma(x, x, 1)) + 1)
    return copysign(log1p(select(is_huge, size, excess), is_huge), x)


def acosh(x: Real) -> Real:
    above, is_huge = x - 1, _is_huge(x)
    excess = above + fma(above, above, above * 2).apply(ops.SQRT)
    return select(x < 1, math.nan, log1p(select(is_huge, x, excess), is_huge))


def atanh(x: Real) -> Real:
    return copysign(log1p(abs(x) * 2 / (1 - abs(x))) * 0.5, x)

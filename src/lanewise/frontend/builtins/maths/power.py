"""Powers and roots."""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths import coefficients
from lanewise.frontend.builtins.maths.coefficients import LOG2_E
from lanewise.frontend.builtins.maths.exponential import exp2_series
from lanewise.frontend.builtins.maths.logarithm import centred_exponent, with_log_specials
from lanewise.frontend.builtins.maths.operands import Class, Integer, Real, Truth, select, when
from lanewise.frontend.builtins.maths.primitives import (
    SMALLEST_NORMAL_FLOAT,
    Pair,
    cancel,
    copysign,
    fma,
    ldexp,
    polynomial,
    rint,
    rough_reciprocal,
    scales_cheaply,
    square_root,
    trunc,
)
from lanewise.frontend.builtins.scaling import Scale
from lanewise.ir import ops
from lanewise.ir.types import B32

# Up to this exponent, the error of the hardware's log2 of a mantissa fits pow's 16 ULP.
_SMALL_EXPONENT = 7
_SATURATED = 2048
MOST_FACTORS = 8  # For a constant exponent that is multiplied out.


def by_multiplying(x: Real, count: int) -> Real:
    if count == 1:
        return x
    root = by_multiplying(x, count // 2)
    return root * root * x if count % 2 else root * root


def _atanh_argument(mantissa: Real) -> Pair:
    """s = (m - 1) / (m + 1), for which ln(m) is 2 atanh(s)."""
    a, inverse = mantissa - 1, rough_reciprocal(mantissa + 1)
    s = a * inverse
    return Pair(s, cancel(-s, a, fma(s, -2, a)) * inverse)


def _float_log2(x: Real) -> Pair:
    """The hardware's logarithm, and its error."""
    rough = x.apply(ops.LOG2)
    whole = rint(rough)
    down = (-whole).to_integer()
    near_one = ldexp(x, down) if scales_cheaply(x) else (x.bits() + (down << 23)).as_real()
    s, s_low = _atanh_argument(near_one)
    high, low = (2 * part for part in LOG2_E[32])
    square = s * s
    tail = fma(square, polynomial(square, coefficients.LOG2_TAIL), low)
    error = fma(s, tail, cancel(s, high, whole - rough))
    return Pair(rough, fma(s_low, fma(square, high, high), error))


def _double_log2(x: Real) -> Pair:
    exponent = centred_exponent(x)
    s = Pair.ordered_sum(*_atanh_argument(ldexp(x, -exponent)))
    square = s.times(s)
    two_thirds = Pair.constant(coefficients.TWO_THIRDS, x)
    far_tail = fma(square.high, polynomial(square.high, coefficients.LOG_FAR_TAIL), two_thirds.low)
    tail = square.times(s).times(Pair.ordered_sum(two_thirds.high, far_tail))
    natural = Pair(s.high * 2, s.low * 2).plus_smaller(tail)
    fraction = natural.times(Pair.constant(LOG2_E, x))
    total = Pair.ordered_sum(exponent.to_real(x), fraction.high)
    return Pair(with_log_specials(x, total.high), total.low + fraction.low)


def _split_product(y: Real, y_low: Real | None, log: Pair) -> tuple[Real, Real, Real]:
    """y * log: roughly, and as a whole number and the rest."""
    rough = y * log.high
    whole = rint(rough)
    rest = cancel(y, log.high, -whole)
    if y_low is not None:
        rest = fma(y_low, log.high, rest)
    return rough, whole, fma(y, log.low, rest)


def _float_power(x: Real, y: Real, y_low: Real | None, one_is_fixed: bool) -> Real:
    def with_long_logarithm() -> tuple[Real, Real]:
        rough, whole, rest = _split_product(y, y_low, _float_log2(x))
        rest = select(abs(rough) < _SATURATED, rest, rough)
        if one_is_fixed and not scales_cheaply(x):
            whole = select(x.equals(1), 0, whole)
        return whole, select(x.equals(1), 0, rest) if one_is_fixed else rest

    log = Pair(x.exponent().to_real(x), x.mantissa().apply(ops.LOG2))
    _, whole, rest = _split_product(y, y_low, log)
    is_large = ~(abs(y) <= _SMALL_EXPONENT)
    if not one_is_fixed:
        is_large &= ~(x < 0)  # The hardware's log2 would take a negative denormal for zero.
    whole, rest = when(is_large, with_long_logarithm, (whole, rest))
    if scales_cheaply(x):
        return ldexp(rest.apply(ops.EXP2), whole.to_integer())
    normal = whole.apply(ops.FMAX, -126).apply(ops.FMIN, 127)
    return (whole - normal + rest).apply(ops.EXP2) * normal.apply(ops.EXP2)


def _power(x: Real, y: Real, y_low: Real | None = None, one_is_fixed: bool = True) -> Real:
    """2 ^ (y log2 x). With `one_is_fixed`, x is not negative, and 1 to any power is 1."""
    if x.width == 32:
        return _float_power(x, y, y_low, one_is_fixed)
    if one_is_fixed:
        y = select(x.equals(1), 0, y)
    rough, whole, rest = _split_product(y, y_low, _double_log2(x))
    saturated = rough.convert(B32).apply(ops.EXP2).convert(x.value.type)
    return select(abs(rough) < _SATURATED, ldexp(exp2_series(rest), whole.to_integer()), saturated)


def is_odd_integer(y: Real) -> Truth:
    return (abs(y) * 0.5).apply(ops.FRACT).equals(0.5)


def signed_if(is_odd: Truth, magnitude: Real, x: Real) -> Real:
    return select(is_odd, copysign(magnitude, x), magnitude)


def powr(x: Real, y: Real) -> Real:
    return _power(x, y, one_is_fixed=False)


def pow(x: Real, y: Real) -> Real:
    result = signed_if(is_odd_integer(y), _power(select(y.equals(0), 1, abs(x)), y), x)
    if x.emit.no_nan:
        return result
    is_negative = x.is_class(Class.NEGATIVE_FINITE)
    if x.width == 32 and x.emit.module.flush_denormals:
        is_negative &= x < 0
    return select(is_negative & ~trunc(y).equals(y), math.nan, result)


def pown(x: Real, n: Integer) -> Real:
    y = n.to_real(x)
    y_low = (n - y.to_integer()).to_real(x) if x.width == 32 else None
    return signed_if(n.is_odd(), _power(select(n.equals(0), 1, abs(x)), y, y_low), x)


def rootn(x: Real, n: Integer) -> Real:
    count = n.to_real(x)
    y = 1 / count
    result = signed_if(n.is_odd(), _power(abs(x), y, cancel(-y, count, 1) * y), x)
    return select(n.equals(0) | ((x < 0) & ~n.is_odd()), math.nan, result)


def cbrt(x: Real) -> Real:
    """From r near |x|^(-2/3), the root is x r, and 1 - x^2 r^3 says how wrong that is."""
    if x.width == 32:
        scaled = x
        if x.emit.module.flush_denormals:
            log = abs(x).apply(ops.LOG2)
        else:
            log = abs(x).mantissa().apply(ops.LOG2) + x.exponent().to_real(x)
    else:
        third = x.exponent() * 0x5555 >> 16
        scaled = ldexp(x, third * -3)
        log = abs(scaled).convert(B32).apply(ops.LOG2)
    r = (log * (-2 / 3)).apply(ops.EXP2).convert(x.value.type)
    guess = scaled * r
    error = cancel(-guess, guess * r, 1)
    if x.width == 32:
        root = fma(guess, error * (1 / 3), guess)
    else:
        root = ldexp(fma(guess, error * fma(error, 2 / 9, 1 / 3), guess), third)
    is_special = x.is_class(Class.ZERO | Class.INFINITE)
    if x.width == 32 and x.emit.module.flush_denormals:
        is_special |= x.equals(0)
    return select(is_special, x, root)


def rsqrt(x: Real) -> Real:
    if x.width == 64:
        guess = x.apply(ops.RSQ)
        error = fma(-x * guess, guess, 1)
        refined = fma(guess * error, fma(error, 0.375, 0.5), guess)
        return select(x.is_class(Class.POSITIVE_FINITE), refined, guess)
    if x.emit.module.flush_denormals:
        return x.apply(ops.RSQ)
    scale = select(x < SMALLEST_NORMAL_FLOAT, x.like(2.0**12), 1)
    return (x * scale * scale).apply(ops.RSQ) * scale


def hypot(x: Real, y: Real) -> Real:
    larger = abs(x).apply(ops.FMAX, abs(y))
    scale = Scale(x.emit, larger.value)
    a, b = (Real(x.emit, scale.down(side.value)) for side in (x, y))
    result = Real(x.emit, scale.up(square_root(fma(a, a, b * b)).value))
    # Only a NaN beside an infinity needs this.
    return result if x.emit.no_nan else select(larger.is_class(Class.INFINITE), larger, result)

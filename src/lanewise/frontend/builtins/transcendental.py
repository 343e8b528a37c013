"""Transcendental functions in the short forms that Vulkan's precision rules allow.

They take 16 or 32 bits. The accurate forms that OpenCL needs are in `maths`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import wraps

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.elementary import multiply_add, with_sign_of
from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value, float_const
from lanewise.ir.types import B32, B64

LOG2_E = 1 / math.log(2)

# Minimax fits, lowest power first.
_ATAN = (1, -0.33308898, 0.196182866, -0.122514221, 0.0587691892, -0.0139546129)  # 5e-6 relative.
_ASIN = (1, 0.166801282, 0.0718994231, 0.0641086001)  # Up to 1/2; 2e-6 relative.
_ACOS = (1.57078747, -0.214119602, 0.084649484, -0.0357352418, 0.00864002548)  # 9e-6.

Function = Callable[..., Value]


def _native(function: Function) -> Function:
    @wraps(function)
    def checked(b: Builder, *args: Value) -> Value:
        if args[0].type is B64:
            raise UnsupportedError(f"Vulkan has no {function.__name__} for doubles")
        return function(b, *args)

    return checked


def _in_single_precision(function: Function) -> Function:
    """For a formula whose steps would overflow or cancel in 16 bits."""

    @wraps(function)
    def widened(b: Builder, *args: Value) -> Value:
        if args[0].type is B32:
            return function(b, *args)
        result = function(b, *(b(ops.FCONVERT, arg, type=B32) for arg in args))
        return b(ops.FCONVERT, result, type=args[0].type)

    return _native(widened)


def _polynomial(b: Builder, x: Value, coefficients: Sequence[float]) -> Value:
    total: Value = float_const(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(b, total, x, float(coefficient))
    return total


def _turns(b: Builder, angle: Value) -> Value:
    return b(ops.FMUL, angle, 1 / math.tau)


@_native
def sin(b: Builder, x: Value) -> Value:
    return b(ops.SIN_TURNS, _turns(b, x))


@_native
def cos(b: Builder, x: Value) -> Value:
    return b(ops.COS_TURNS, _turns(b, x))


@_native
def tan(b: Builder, x: Value) -> Value:
    turns = _turns(b, x)
    return b(ops.FDIV, b(ops.SIN_TURNS, turns), b(ops.COS_TURNS, turns))


@_native
def exp2(b: Builder, x: Value) -> Value:
    return b(ops.EXP2, x)


@_native
def log2(b: Builder, x: Value) -> Value:
    return b(ops.LOG2, x)


@_native
def exp(b: Builder, x: Value) -> Value:
    return b(ops.EXP2, b(ops.FMUL, x, LOG2_E))


@_native
def log(b: Builder, x: Value) -> Value:
    return b(ops.FMUL, b(ops.LOG2, x), math.log(2))


@_in_single_precision
def power(b: Builder, x: Value, y: Value) -> Value:
    if isinstance(y, Const) and y.real in _SHORT_POWERS:
        return _SHORT_POWERS[y.real](b, x)
    b.float_flags &= ~flags.NO_INF  # For x = 0 the logarithm is infinite, and the result is 0.
    return b(ops.EXP2, b(ops.FMUL, b(ops.LOG2, x), y))


def _square(b: Builder, x: Value) -> Value:
    return b(ops.FMUL, x, x)


_SHORT_POWERS: dict[float, Function] = {
    -1: lambda b, x: b(ops.FDIV, 1.0, x),
    -0.5: lambda b, x: b(ops.RSQ, x),
    0: lambda b, x: float_const(x.type, 1.0),
    0.5: lambda b, x: b(ops.SQRT, x),
    1: lambda b, x: x,
    2: _square,
    3: lambda b, x: b(ops.FMUL, _square(b, x), x),
    4: lambda b, x: _square(b, _square(b, x)),
}


@_in_single_precision
def asin(b: Builder, x: Value) -> Value:
    # Above 1/2, asin(a) = pi/2 - 2 asin(sqrt((1 - a) / 2)).
    a = b(ops.FABS, x)
    large = b(ops.FLT, 0.5, a)
    square = b(ops.SELECT, large, multiply_add(b, a, -0.5, 0.5), _square(b, a))
    root = b(ops.SELECT, large, b(ops.SQRT, square), a)
    angle = b(ops.FMUL, root, _polynomial(b, square, _ASIN))
    return with_sign_of(
        b, b(ops.SELECT, large, multiply_add(b, angle, -2.0, math.pi / 2), angle), x
    )


@_in_single_precision
def acos(b: Builder, x: Value) -> Value:
    a = b(ops.FABS, x)
    angle = b(ops.FMUL, b(ops.SQRT, b(ops.FSUB, 1.0, a)), _polynomial(b, a, _ACOS))
    return b(ops.SELECT, b(ops.FLT, x, 0.0), b(ops.FSUB, math.pi, angle), angle)


def _first_quadrant(b: Builder, ratio: Value, steep: Value) -> Value:
    """The angle whose tangent is `ratio`, at most 1; or whose cotangent is, if `steep`."""
    angle = b(ops.FMUL, ratio, _polynomial(b, _square(b, ratio), _ATAN))
    return b(ops.SELECT, steep, b(ops.FSUB, math.pi / 2, angle), angle)


@_in_single_precision
def atan(b: Builder, x: Value) -> Value:
    a = b(ops.FABS, x)
    ratio = b(ops.FMIN, a, b(ops.RCP, a))
    return with_sign_of(b, _first_quadrant(b, ratio, b(ops.FLT, 1.0, a)), x)


@_in_single_precision
def atan2(b: Builder, y: Value, x: Value) -> Value:
    rise, run = b(ops.FABS, y), b(ops.FABS, x)
    b.float_flags &= ~flags.NO_NAN  # Saturating turns the NaN of 0 / 0 into an angle of 0.
    ratio = b(ops.FSAT, b(ops.FDIV, b(ops.FMIN, rise, run), b(ops.FMAX, rise, run)))
    angle = _first_quadrant(b, ratio, b(ops.FLT, run, rise))
    return with_sign_of(b, b(ops.SELECT, b(ops.FLT, x, 0.0), b(ops.FSUB, math.pi, angle), angle), y)


def _half_exponentials(b: Builder, x: Value) -> tuple[Value, Value]:
    rising, falling = (multiply_add(b, x, factor, -1.0) for factor in (LOG2_E, -LOG2_E))
    return b(ops.EXP2, rising), b(ops.EXP2, falling)


@_in_single_precision
def sinh(b: Builder, x: Value) -> Value:
    return b(ops.FSUB, *_half_exponentials(b, x))


@_in_single_precision
def cosh(b: Builder, x: Value) -> Value:
    return b(ops.FADD, *_half_exponentials(b, x))


@_in_single_precision
def tanh(b: Builder, x: Value) -> Value:
    b.float_flags &= ~flags.NO_INF  # The exponential may overflow, and the result is then 1.
    growth = b(ops.EXP2, b(ops.FMUL, x, 2 * LOG2_E))
    return multiply_add(b, b(ops.RCP, b(ops.FADD, growth, 1.0)), -2.0, 1.0)


@_in_single_precision
def asinh(b: Builder, x: Value) -> Value:
    root = b(ops.SQRT, multiply_add(b, x, x, 1.0))
    return with_sign_of(b, log(b, b(ops.FADD, b(ops.FABS, x), root)), x)


@_in_single_precision
def acosh(b: Builder, x: Value) -> Value:
    return log(b, b(ops.FADD, x, b(ops.SQRT, multiply_add(b, x, x, -1.0))))


@_in_single_precision
def atanh(b: Builder, x: Value) -> Value:
    ratio = b(ops.FDIV, b(ops.FADD, 1.0, x), b(ops.FSUB, 1.0, x))
    return b(ops.FMUL, b(ops.LOG2, ratio), math.log(2) / 2)

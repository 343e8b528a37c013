"""The short forms that the `approx` flag allows, as Vulkan and OpenCL's relaxed maths define them.

Their steps carry the caller's flags, so they may fuse with the code around them.
"""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths import coefficients
from lanewise.frontend.builtins.maths.operands import Integer, Real, select
from lanewise.frontend.builtins.maths.power import is_odd_integer, signed_if
from lanewise.frontend.builtins.maths.primitives import copysign, fma, polynomial
from lanewise.frontend.builtins.maths.trigonometry import unfold_octant
from lanewise.ir import ops


def exp2(x: Real) -> Real:
    return x.apply(ops.EXP2)


def exp(x: Real) -> Real:
    return exp2(x * math.log2(math.e))


def exp10(x: Real) -> Real:
    return exp2(x * math.log2(10))


def log2(x: Real) -> Real:
    return x.apply(ops.LOG2)


def log(x: Real) -> Real:
    return log2(x) * math.log(2)


def log10(x: Real) -> Real:
    return log2(x) * math.log10(2)


def rsqrt(x: Real) -> Real:
    return x.apply(ops.RSQ)


def powr(x: Real, y: Real) -> Real:
    return exp2(y * log2(x))


def pow(x: Real, y: Real) -> Real:
    return signed_if(is_odd_integer(y), select(y.equals(0), 1, powr(abs(x), y)), x)


def pown(x: Real, n: Integer) -> Real:
    return signed_if(n.is_odd(), select(n.equals(0), 1, powr(abs(x), n.to_real(x))), x)


def sin(x: Real) -> Real:
    return (x * (1 / math.tau)).apply(ops.SIN_TURNS)


def cos(x: Real) -> Real:
    return (x * (1 / math.tau)).apply(ops.COS_TURNS)


def tan(x: Real) -> Real:
    return sin(x) * cos(x).apply(ops.RCP)


def cosh(x: Real) -> Real:
    power = x * math.log2(math.e)
    return (exp2(power) + exp2(-power)) * 0.5


def sinh(x: Real) -> Real:
    power = x * math.log2(math.e)
    return (exp2(power) - exp2(-power)) * 0.5


def tanh(x: Real) -> Real:
    return fma((exp2(x * (2 * math.log2(math.e))) + 1).apply(ops.RCP), -2, 1)


def asinh(x: Real) -> Real:
    return copysign(log(abs(x) + fma(x, x, 1).apply(ops.SQRT_APPROX)), x)


def acosh(x: Real) -> Real:
    return log(x + fma(x, x, -1).apply(ops.SQRT_APPROX))


def atanh(x: Real) -> Real:
    return log2((x + 1) * (1 - x).apply(ops.RCP)) * (math.log(2) / 2)


def _arccosine_of_magnitude(x: Real) -> Real:
    series = fma(abs(x), polynomial(abs(x), coefficients.ACOS_SHORT), math.pi / 2)
    return (1 - abs(x)).apply(ops.SQRT_APPROX) * series


def acos(x: Real) -> Real:
    angle = _arccosine_of_magnitude(x)
    return select(x < 0, math.pi - angle, angle)


def asin(x: Real) -> Real:
    near_zero = fma(x * x, x * (1 / 6), x)
    return select(abs(x) < 0.125, near_zero, copysign(math.pi / 2 - _arccosine_of_magnitude(x), x))


def _arctangent(slope: Real) -> Real:
    square = slope * slope
    return fma(slope * square, polynomial(square, coefficients.ATAN_SHORT), slope)


def atan(x: Real) -> Real:
    angle = _arctangent(abs(x).apply(ops.FMIN, abs(x).apply(ops.RCP)))
    return copysign(select(abs(x) > 1, math.pi / 2 - angle, angle), x)


def atan2(y: Real, x: Real) -> Real:
    rise, run = abs(x).apply(ops.FMIN, abs(y)), abs(x).apply(ops.FMAX, abs(y))
    # Saturating turns the NaN of two zeros into no angle.
    slope = (rise * run.apply(ops.RCP)).apply(ops.FSAT)
    return unfold_octant(_arctangent(slope), abs(y) > abs(x), y, x, math.pi)

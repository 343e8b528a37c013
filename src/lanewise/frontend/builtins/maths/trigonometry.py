"""The circular functions and their inverses, in radians and in half turns."""

from __future__ import annotations

import math

from lanewise.frontend.builtins.maths import coefficients
from lanewise.frontend.builtins.maths.coefficients import INVERSE_PI, PI
from lanewise.frontend.builtins.maths.operands import Integer, Real, Truth, select
from lanewise.frontend.builtins.maths.primitives import (
    copysign,
    floor,
    fma,
    ldexp,
    negate_if_odd,
    odd_series,
    quotient,
    reciprocal,
    rint,
    square_root,
    times_constant,
    times_sign,
)
from lanewise.frontend.builtins.maths.reduction import Grid, reduce_angle
from lanewise.frontend.builtins.scaling import Scale
from lanewise.ir import ops

_ASIN_SERIES_LIMIT = 0.57


def sin(x: Real) -> Real:
    rest, count = reduce_angle(x, Grid())
    return negate_if_odd(odd_series(rest, coefficients.SIN), count)


def cos(x: Real) -> Real:
    rest, count = reduce_angle(x, Grid(offset=0.5))
    return negate_if_odd(odd_series(-rest, coefficients.SIN), count)


def tan(x: Real) -> Real:
    rest, count = reduce_angle(x, Grid(density=2))
    tangent = odd_series(rest, coefficients.TAN)
    return select(count.is_odd(), quotient(x.like(-1), tangent), tangent)


def _reduce_half_turns(x: Real, density: int) -> tuple[Real, Integer]:
    """|x| as a count of 1 / density, modulo a whole turn, and an exact rest."""
    within_turn = fma(floor(abs(x) * 0.5), -2, abs(x))
    count = rint(within_turn * density)
    return fma(count, -1 / density, within_turn), count.to_integer()


def _sine_of_half_turns(rest: Real, count: Integer) -> Real:
    """Adding +0 makes every zero positive."""
    return negate_if_odd(odd_series(times_constant(rest, PI), coefficients.SIN), count) + 0.0


def sinpi(x: Real) -> Real:
    return times_sign(_sine_of_half_turns(*_reduce_half_turns(x, 1)), x)


def cospi(x: Real) -> Real:
    rest, count = _reduce_half_turns(x, 1)
    return _sine_of_half_turns(0.5 - abs(rest), count)


def tanpi(x: Real) -> Real:
    rest, count = _reduce_half_turns(x, 2)
    tangent = odd_series(times_constant(rest, PI), coefficients.TAN)
    # The sign of a zero here picks the specified signs of the zeros and poles.
    tangent = select(rest.equals(0), negate_if_odd(x.like(0), count + 1 >> 1), tangent)
    return times_sign(select(count.is_odd(), -1 / tangent, tangent), x)


def _in_unit(radians: Real, half_turn: float) -> Real:
    return radians if half_turn == math.pi else times_constant(radians, INVERSE_PI)


def _arcsine_core(x: Real, half_turn: float) -> tuple[Truth, Real]:
    """asin |x| near zero, and else acos(|x|) / 2."""
    is_near_zero = abs(x) < _ASIN_SERIES_LIMIT
    square = select(is_near_zero, x * x, fma(abs(x), -0.5, 0.5))
    root = select(is_near_zero, abs(x), square_root(square))
    return is_near_zero, _in_unit(odd_series(root, coefficients.ASIN, square), half_turn)


def asin(x: Real, half_turn: float = math.pi) -> Real:
    is_near_zero, angle = _arcsine_core(x, half_turn)
    return copysign(select(is_near_zero, angle, fma(angle, -2, half_turn / 2)), x)


def acos(x: Real, half_turn: float = math.pi) -> Real:
    is_near_zero, angle = _arcsine_core(x, half_turn)
    far = select(x < 0, fma(angle, -2, half_turn), angle * 2)
    return select(is_near_zero, half_turn / 2 - copysign(angle, x), far)


def atan(x: Real, half_turn: float = math.pi) -> Real:
    is_steep = abs(x) > 1
    slope = select(is_steep, reciprocal(abs(x)), abs(x))
    angle = _in_unit(odd_series(slope, coefficients.ATAN), half_turn)
    return copysign(select(is_steep, half_turn / 2 - angle, angle), x)


def unfold_octant(angle: Real, is_steep: Truth, y: Real, x: Real, half_turn: float) -> Real:
    angle = select(is_steep, half_turn / 2 - angle, angle)
    return copysign(select(x.top_word() < 0, half_turn - angle, angle), y)


def atan2(y: Real, x: Real, half_turn: float = math.pi) -> Real:
    is_steep = abs(y) > abs(x)
    rise, run = select(is_steep, abs(x), abs(y)), select(is_steep, abs(y), abs(x))
    if x.width == 32 and half_turn == math.pi:
        scale = Scale(x.emit, run.value)
        top = Real(x.emit, scale.down(rise.value))
        slope = top * Real(x.emit, scale.scaled_magnitude()).apply(ops.RCP)
    else:
        slope = rise / run
    angle = _in_unit(odd_series(slope, coefficients.ATAN), half_turn)
    # Two zeros give no angle, and two infinities give an eighth of a turn.
    diagonal = ldexp(rise, 2000).apply(ops.FMIN, half_turn / 4)
    return unfold_octant(select(rise.equals(run), diagonal, angle), is_steep, y, x, half_turn)

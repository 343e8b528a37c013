"""Each function's limit in ULP from the OpenCL specification, and what it should give.

`exact` is mpmath. `ieee` is the host's C library, or the specification's table of edge cases; it
decides wherever an argument or the result is zero, infinite or NaN.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from mpmath import mp

NAN, INF = math.nan, math.inf


class Reference(NamedTuple):
    limit: float
    exact: Callable
    ieee: Callable
    arguments: str = "x"  # x is a float, and n an integer.
    floor: float = 0  # An ULP is never less than this number's.


def sinpi(x):
    if not math.isfinite(x):
        return NAN
    return math.copysign(0, x) if x == int(x) else float(mp.sinpi(x))


def cospi(x):
    return float(mp.cospi(x)) if math.isfinite(x) else NAN


def power(x, y):
    """Given one exponent, NumPy would take a square root, whose edge cases differ."""
    return np.power([x, x], [y, y])[0]


def powr(x, y):
    undefined = x < 0 or (y == 0 and x in (0, INF)) or (x == 1 and abs(y) == INF)
    return NAN if undefined or math.isnan(x) or math.isnan(y) else np.power(abs(x), y)


def rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return NAN
    return math.copysign(np.power(abs(x), 1 / n), x if n % 2 else 1)


def tgamma(x):
    try:
        return math.gamma(x)
    except OverflowError:
        return math.copysign(INF, x)
    except ValueError:
        return math.copysign(INF, x) if x == 0 else NAN


def lgamma(x):
    try:
        return math.lgamma(x)
    except (OverflowError, ValueError):
        return INF


def remainder(x, y):
    return NAN if y == 0 or math.isinf(x) else math.remainder(x, y)


def remquo(x, y):
    if not (math.isfinite(x) and math.isfinite(y) and y):
        return remainder(x, y), None
    whole = round(Fraction(x) / Fraction(y))
    return remainder(x, y), abs(whole) % 128 * (-1 if whole < 0 else 1)


def round_away(x):
    return math.copysign(int(abs(Fraction(x)) + Fraction(1, 2)), x) if math.isfinite(x) else x


def logb(x):
    if not math.isfinite(x):
        return abs(x)
    return float(math.frexp(x)[1] - 1) if x else -INF


def ilogb(x):
    return int(max(logb(x), -(2**31))) if math.isfinite(x) else 2**31 - 1


def by_magnitude(sign, tie):
    def choose(x, y):
        if abs(x) == abs(y) or math.isnan(x) or math.isnan(y):
            return None if x == y == 0 else tie(x, y)
        return x if (abs(x) - abs(y)) * sign > 0 else y

    return choose


def in_half_turns(limit, exact, ieee, arguments="x"):
    return Reference(limit, lambda *a: exact(*a) / mp.pi, lambda *a: ieee(*a) / np.pi, arguments)


ROUNDED = {
    "acos": Reference(4, mp.acos, np.arccos),
    "acosh": Reference(4, mp.acosh, np.arccosh),
    "acospi": in_half_turns(5, mp.acos, np.arccos),
    "asin": Reference(4, mp.asin, np.arcsin),
    "asinh": Reference(4, mp.asinh, np.arcsinh),
    "asinpi": in_half_turns(5, mp.asin, np.arcsin),
    "atan": Reference(5, mp.atan, np.arctan),
    "atan2": Reference(6, mp.atan2, np.arctan2, "xx"),
    "atan2pi": in_half_turns(6, mp.atan2, np.arctan2, "xx"),
    "atanh": Reference(5, mp.atanh, np.arctanh),
    "atanpi": in_half_turns(5, mp.atan, np.arctan),
    "cbrt": Reference(2, lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt),
    "cos": Reference(4, mp.cos, np.cos),
    "cosh": Reference(4, mp.cosh, np.cosh),
    "cospi": Reference(4, mp.cospi, cospi),
    "erf": Reference(16, lambda x: mp.erf(max(-30, min(x, 30))), math.erf),
    "erfc": Reference(16, lambda x: mp.erfc(max(x, -30)), math.erfc),
    "exp": Reference(3, mp.exp, np.exp),
    "exp2": Reference(3, lambda x: mp.power(2, x), np.exp2),
    "exp10": Reference(3, lambda x: mp.power(10, x), lambda x: np.power(10.0, x)),
    "expm1": Reference(3, lambda x: mp.expm1(max(x, -1000)), np.expm1),
    "hypot": Reference(4, mp.hypot, np.hypot, "xx"),
    # OpenCL sets no limit. Ours is absolute where the result is below 1.
    "lgamma": Reference(32, lambda x: mp.loggamma(x).real, lgamma, floor=1),
    "log": Reference(3, mp.log, np.log),
    "log10": Reference(3, mp.log10, np.log10),
    "log1p": Reference(2, mp.log1p, np.log1p),
    "log2": Reference(3, lambda x: mp.log(x, 2), np.log2),
    "pow": Reference(16, lambda x, y: mp.power(x, y).real, power, "xx"),
    "pown": Reference(16, mp.power, lambda x, n: np.power(x, float(n)), "xn"),
    "powr": Reference(16, mp.power, powr, "xx"),
    "rootn": Reference(16, lambda x, n: mp.sign(x) * mp.power(abs(x), mp.one / n), rootn, "xn"),
    "rsqrt": Reference(2, lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x)),
    "sin": Reference(4, mp.sin, np.sin),
    "sinh": Reference(4, mp.sinh, np.sinh),
    "sinpi": Reference(4, mp.sinpi, sinpi),
    "tan": Reference(5, mp.tan, np.tan),
    "tanh": Reference(5, lambda x: mp.tanh(max(-100, min(x, 100))), np.tanh),
    "tanpi": Reference(
        6, lambda x: mp.sinpi(x) / mp.cospi(x), lambda x: np.divide(sinpi(x), cospi(x))
    ),
    "tgamma": Reference(16, mp.gamma, tgamma),
}

# These take NumPy scalars of the right width. None stands for an unspecified result.
EXACT = {
    "copysign": ("xx", np.copysign),
    "fdim": ("xx", lambda x, y: 0.0 if x <= y else x - y),
    "fmod": ("xx", np.fmod),
    "fract": (
        "x",
        lambda x: (
            math.copysign(0, x)
            if x == 0 or math.isinf(x)
            else np.minimum(x - np.floor(x), np.nextafter(type(x)(1), type(x)(0))),
            np.floor(x),
        ),
    ),
    "frexp": ("x", math.frexp),
    "ilogb": ("x", ilogb),
    "ldexp": ("xn", np.ldexp),
    "logb": ("x", logb),
    "maxmag": ("xx", by_magnitude(1, np.fmax)),
    "minmag": ("xx", by_magnitude(-1, np.fmin)),
    "modf": ("x", math.modf),
    "nextafter": ("xx", lambda x, y: y if x == y else np.nextafter(x, y)),
    "remainder": ("xx", lambda x, y: remainder(float(x), float(y))),
    "remquo": ("xx", lambda x, y: remquo(float(x), float(y))),
    "round": ("x", lambda x: round_away(float(x))),
}

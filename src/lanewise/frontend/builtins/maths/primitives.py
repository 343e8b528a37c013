"""The small steps that the functions share."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from lanewise.frontend.builtins.maths.coefficients import Table
from lanewise.frontend.builtins.maths.operands import Integer, Real, select
from lanewise.ir import ops

SMALLEST_NORMAL_FLOAT = 2.0**-126


def fma(a: Real, b: Real | float, c: Real | float) -> Real:
    """It rounds twice on a chip that cannot fuse. Where that will not do, use `cancel`."""
    return a.apply(ops.FMA, b, c) if fuses(a) else a * b + c


def cancel(a: Real, b: Real | float, c: Real | float) -> Real:
    """a * b + c, for finite terms that nearly cancel, so that the whole product counts."""
    if fuses(a):
        return a.apply(ops.FMA, b, c)
    excess = product = a * b
    for a_half, b_half in itertools.product(_halves(a), _halves(a.like(b))):
        excess = excess if 0 in (a_half.known, b_half.known) else excess - a_half * b_half
    return product + c - excess


def fuses(x: Real) -> bool:
    return x.width != 32 or x.emit.module.alu.has_fma


def _halves(x: Real) -> tuple[Real, Real]:
    """Twelve bits each, so that their products are exact."""
    upper = (x.bits() & -1 << 12).as_real()
    return upper, x - upper


def rint(x: Real) -> Real:
    return x.apply(ops.RINT)


def floor(x: Real) -> Real:
    return x.apply(ops.FLOOR)


def trunc(x: Real) -> Real:
    return x.apply(ops.FTRUNC)


def ldexp(x: Real, exponent: Integer | int) -> Real:
    by = exponent if isinstance(exponent, int) else exponent.value
    return Real(x.emit, x.emit(ops.LDEXP, x.value, by))


def scales_cheaply(x: Real) -> bool:
    """Whether `ldexp` is one instruction."""
    return x.width != 32 or x.emit.module.alu.has_ldexp


def copysign(magnitude: Real, sign: Real) -> Real:
    def merge(word: Integer) -> Integer:
        return word.like((1 << word.width - 1) - 1).apply(ops.BIT_SELECT, word, sign.top_word())

    return magnitude.with_top_word(merge)


def negate_if_odd(x: Real, count: Integer) -> Real:
    """Adding the top bit flips it, and a shift with an add is one instruction."""
    return x.with_top_word(lambda word: word + (count << 31))


def times_sign(x: Real, sign: Real) -> Real:
    return x.with_top_word(lambda word: word ^ (sign.top_word() & 1 << 31))


def limit_magnitude(x: Real, limit: float) -> Real:
    """Clamp, but keep a NaN."""
    return select(abs(x) > limit, copysign(x.like(limit), x), x)


def polynomial(x: Real, table: Table) -> Real:
    *rest, highest = table[x.width]
    total = x.like(highest)
    for coefficient in reversed(rest):
        total = fma(total, x, coefficient)
    return total


def odd_series(x: Real, table: Table, square: Real | None = None) -> Real:
    """x + x^3 P(x^2). Adding +0 to the product keeps the sign of a zero."""
    square = x * x if square is None else square
    return fma(x, fma(square, polynomial(square, table), 0.0), x)


def times_constant(x: Real, constant: Table) -> Real:
    """Rounds once, and in effect only once."""
    high, low, *_ = constant[x.width]
    return fma(x, high, x * low)


def reciprocal(x: Real) -> Real:
    """Within 1 ULP. A float's denormals count as zero, in and out."""
    return x.apply(ops.RCP) if x.width == 32 else 1 / x


def square_root(x: Real) -> Real:
    """Within 1 ULP. A float's denormals count as zero."""
    return x.apply(ops.SQRT_APPROX if x.width == 32 else ops.SQRT)


def rough_reciprocal(x: Real) -> Real:
    """Wrong in at most the last quarter of its bits. `x` must be far from zero and infinity."""
    guess = x.apply(ops.RCP)
    return guess if x.width == 32 else fma(fma(-x, guess, 1), guess, guess)


def quotient(a: Real, b: Real) -> Real:
    """Almost correctly rounded. `b` must be far from zero and infinity."""
    inverse = rough_reciprocal(b)
    guess = a * inverse
    return fma(cancel(-guess, b, a), inverse, guess)


class Pair(NamedTuple):
    """An unevaluated sum, with nearly twice the precision of its parts."""

    high: Real
    low: Real

    @staticmethod
    def constant(table: Table, like: Real) -> Pair:
        return Pair(*map(like.like, table[like.width][:2]))

    @staticmethod
    def exact_sum(a: Real, b: Real) -> Pair:
        total = a + b
        b_part = total - a
        return Pair(total, (a - (total - b_part)) + (b - b_part))

    @staticmethod
    def ordered_sum(larger: Real, smaller: Real) -> Pair:
        total = larger + smaller
        return Pair(total, smaller - (total - larger))

    def plus_smaller(self, other: Pair) -> Pair:
        total = Pair.ordered_sum(self.high, other.high)
        return Pair(total.high, total.low + (self.low + other.low))

    def times(self, other: Pair | Real) -> Pair:
        factor = other.high if isinstance(other, Pair) else other
        high = self.high * factor
        low = fma(self.low, factor, cancel(self.high, factor, -high))
        return Pair(high, fma(self.high, other.low, low) if isinstance(other, Pair) else low)

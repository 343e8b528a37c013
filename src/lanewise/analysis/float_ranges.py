"""Bounds of floats, from a look at the few instructions that make them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.analysis.facts import Facts
from lanewise.ir import floats, ops
from lanewise.ir.flags import NO_NAN
from lanewise.ir.nodes import Block, Const, Inst, Value
from lanewise.ir.ops import Op

MAX_DEPTH = 6
SLACK = 2.0**-9  # Covers a few ULP of any width.


class FloatRange(NamedTuple):
    """Any value but NaN lies in [low, high], and is zero or at least `least` in magnitude."""

    low: float = -math.inf
    high: float = math.inf
    nan: bool = True
    integral: bool = False
    least: float = 0.0

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def finite(self) -> bool:
        return not self.nan and self.magnitude < math.inf


ANY = FloatRange()


class FloatRanges:
    def __init__(
        self, integer_facts: Callable[[Value, Block], Facts], memo: dict[Any, Any] | None = None
    ) -> None:
        self._memo = {} if memo is None else memo
        self._integer_facts = integer_facts
        self._ranges: dict[Value, FloatRange] = {}

    def of(self, value: Value, depth: int = 0) -> FloatRange:
        found = self._ranges.get(value)
        if found is not None:
            return found
        if value.type.bits < 16:
            return ANY
        if isinstance(value, Const):
            key = value.op, value
            found = self._memo[key] = self._memo.get(key) or _constant(value.real, value.type.bits)
        elif isinstance(value, Inst) and depth <= MAX_DEPTH:
            found = self._compute(value, depth + 1)
        else:
            return ANY
        self._ranges[value] = found
        return found

    def _compute(self, inst: Inst, depth: int) -> FloatRange:
        op, args = inst.op, inst.args
        if op is ops.SELECT or (op is ops.PHI and len(args) == 2):
            self._ranges[inst] = ANY
            return _either(self.of(args[-2], depth), self.of(args[-1], depth))
        if op is ops.S2F or op is ops.U2F:
            facts = self._integer_facts(args[0], inst.block)
            low, high = (facts.smin, facts.smax) if op is ops.S2F else (facts.umin, facts.umax)
            found = FloatRange(float(low), float(high), nan=False, integral=True)
        elif op in _TRANSFER:
            return self._transfer(inst, [self.of(arg, depth) for arg in args])
        elif op is ops.AND or op is ops.OR:
            found = _of_bits(self._integer_facts(inst, inst.block), inst.type.bits)
        else:
            return ANY
        return _result(found, inst)

    def _transfer(self, inst: Inst, ranges: list[FloatRange]) -> FloatRange:
        op, args = inst.op, inst.args
        is_square = (op is ops.FMUL or op is ops.FMA) and args[0] is args[1]
        key = (op, inst.type, inst.flags, is_square, *ranges)
        found: FloatRange | None = self._memo.get(key)
        if found is None:
            if is_square:
                ranges[0] = ranges[1] = _absolute(ranges[0])
            found = self._memo[key] = _result(_TRANSFER[op](*ranges), inst)
        return found


def _result(exact: FloatRange, inst: Inst) -> FloatRange:
    found = _rounded(exact, inst.type.bits)
    return found._replace(nan=False) if inst.flags & NO_NAN else found


def _constant(number: float, width: int) -> FloatRange:
    if math.isnan(number):
        return ANY
    return _rounded(FloatRange(number, number, False, number.is_integer(), abs(number)), width)


def _of_bits(facts: Facts, width: int) -> FloatRange:
    """Positive floats are ordered as their bits are."""
    if facts.umax > floats.infinity(width):
        return ANY
    return FloatRange(floats.to_float(facts.umin, width), floats.to_float(facts.umax, width), False)


def _rounded(exact: FloatRange, width: int) -> FloatRange:
    """Rounding is monotonic, so the bounds round as values do. A denormal may be flushed."""
    low, high = (floats.to_float(floats.to_bits(x, width), width) for x in exact[:2])
    if math.isnan(low) or math.isnan(high):
        return ANY
    normal = 2.0 ** (1 - floats.EXPONENT_BIAS[width])
    low, high = 0.0 if 0 < low < normal else low, 0.0 if -normal < high < 0 else high
    least = max(
        min(exact.least, 1.0) * (1 - SLACK) if exact.least >= normal else 0.0,
        low,
        -high,
        float(exact.integral),
    )
    return FloatRange(low, high, exact.nan, exact.integral, least)


def _either(a: FloatRange, b: FloatRange) -> FloatRange:
    bounds = min(a.low, b.low), max(a.high, b.high)
    return FloatRange(*bounds, a.nan or b.nan, a.integral and b.integral, min(a.least, b.least))


def _negated(a: FloatRange) -> FloatRange:
    return a._replace(low=-a.high, high=-a.low)


def _absolute(a: FloatRange) -> FloatRange:
    return a._replace(low=max(a.low, -a.high, 0.0), high=a.magnitude)


def _sum(a: FloatRange, b: FloatRange) -> FloatRange:
    cancel = (a.high == math.inf == -b.low) or (b.high == math.inf == -a.low)
    # Near a large term, floats are far apart, so what is left of a cancellation is large too.
    apart = max(a.low, -a.high, b.low, -b.high, 0.0) * 2.0**-55
    integral = a.integral and b.integral
    return FloatRange(a.low + b.low, a.high + b.high, a.nan or b.nan or cancel, integral, apart)


def _product(a: FloatRange, b: FloatRange) -> FloatRange:
    corners = [x * y if x and y else 0.0 for x in a[:2] for y in b[:2]]
    nan = not (a.finite and b.finite)
    least = a.least * b.least if a.least and b.least else 0.0
    return FloatRange(min(corners), max(corners), nan, a.integral and b.integral, least)


def _fused(a: FloatRange, b: FloatRange, c: FloatRange) -> FloatRange:
    product = _product(a, b)
    unrounded = product._replace(low=-_above(-product.low), high=_above(product.high))
    return _sum(unrounded, c)._replace(least=0.0)


def _above(bound: float) -> float:
    return max(bound * (1 - SLACK), bound * (1 + SLACK))


def _maximum(a: FloatRange, b: FloatRange) -> FloatRange:
    """A NaN loses, so a bound holds only if the side that gives it is a number."""
    sure = [side.low for side in (a, b) if not side.nan]
    return _either(a, b)._replace(low=max(sure, default=min(a.low, b.low)), nan=not sure)


def _root(a: FloatRange) -> FloatRange:
    low = math.sqrt(a.low) * (1 - SLACK) if a.low >= 2.0**-126 else 0.0
    high = _above(math.sqrt(max(a.high, 0.0)))
    return FloatRange(low, high, a.nan or a.low < 0)


def _reciprocal(a: FloatRange) -> FloatRange:
    if a.low < 2.0**-126:
        return FloatRange(nan=a.nan)
    return FloatRange(0.0, _above(1 / a.low), a.nan)


def _whole(a: FloatRange) -> FloatRange:
    low = float(math.floor(a.low)) if math.isfinite(a.low) else a.low
    high = float(math.ceil(a.high)) if math.isfinite(a.high) else a.high
    return FloatRange(low, high, a.nan, integral=True)


_TRANSFER: dict[Op, Callable[..., FloatRange]] = {
    ops.FNEG: _negated,
    ops.FABS: _absolute,
    ops.FADD: _sum,
    ops.FSUB: lambda a, b: _sum(a, _negated(b)),
    ops.FMUL: _product,
    ops.FMA: _fused,
    ops.FMAX: _maximum,
    ops.FMIN: lambda a, b: _negated(_maximum(_negated(a), _negated(b))),
    ops.FSAT: lambda a: FloatRange(0.0, 1.0, nan=False),
    ops.FRACT: lambda a: FloatRange(0.0, 1.0, nan=not a.finite),
    ops.RCP: _reciprocal,
    ops.FCONVERT: lambda a: a,
    ops.SQRT: _root,
    ops.SQRT_APPROX: _root,
    ops.EXP2: lambda a: FloatRange(0.0, math.inf, a.nan),
    ops.SIN_TURNS: lambda a: FloatRange(-1.0, 1.0, not a.finite),
    ops.COS_TURNS: lambda a: FloatRange(-1.0, 1.0, not a.finite),
    **dict.fromkeys((ops.FLOOR, ops.CEIL, ops.FTRUNC, ops.RINT), _whole),
}

"""A float's exponent, mantissa and class, for which these chips have no instruction.

32-bit denormals are zero to everything here but `fclass`, which looks only at bits.
"""

from __future__ import annotations

import math
from functools import partial, reduce
from itertools import groupby, pairwise

from lanewise.ir import floats, ops
from lanewise.ir.nodes import FALSE, Const, Inst, Value
from lanewise.ir.types import B16, B32, B64
from lanewise.passes.lowering.site import Site

_SIGN = 0x8000_0000
_EXPONENT = 0x7F80_0000
_LEAST, _MOST = -126, 127  # The exponents of normal floats.

# Masks of `fclass`.
_NAN, _INFINITE, _ALL = 0x003, 0x204, 0x3FF
FINITE = _ALL ^ _NAN ^ _INFINITE
# The class bits of zero, denormal, normal, infinite, signalling and quiet values of each sign.
_POSITIVE, _NEGATIVE = (6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1)


def _doubled(b: Site, x: Value) -> tuple[Value, Value]:
    """2x, and whether x is normal. Zero, infinity and NaN stay, and a denormal is flushed."""
    twice = b(ops.FMUL, x, 2.0)
    return twice, b(ops.FLT, b(ops.FABS, x), b(ops.FABS, twice))


def mantissa(b: Site, inst: Inst) -> Value:
    x = inst.args[0]
    special, is_normal = _doubled(b, x)
    return b(ops.SELECT, is_normal, b(ops.BIT_SELECT, _EXPONENT, 0.5, x), special)


def exponent(b: Site, inst: Inst) -> Value:
    x = inst.args[0]
    _, is_normal = _doubled(b, x)
    return b(ops.SELECT, is_normal, b(ops.IADD, b(ops.UBFE, x, 23, 8), _LEAST), 0)


def scale(b: Site, inst: Inst) -> Value:
    """Multiplies by as few powers of two as the exponent's range allows."""
    x, count = inst.args
    facts = b.facts(count)
    if facts.smin >= _LEAST and facts.smax <= _MOST:
        return b(ops.FMUL, x, _power_of_two(b, count))
    if facts.smin >= 2 * _LEAST and facts.smax <= 2 * _MOST:
        half = b(ops.ASHR, count, 1)
        steps = [half, b(ops.ISUB, count, half)]
    else:  # In this order, no product leaves the range unless the last one does.
        half = _to_exponent(b, b(ops.ASHR, count, 1))
        steps = [half, _to_exponent(b, b(ops.ISUB, count, b(ops.SHL, half, 1))), half]
    for step in steps:
        x = b(ops.FMUL, x, _power_of_two(b, step))
    return x


def _to_exponent(b: Site, count: Value) -> Value:
    return b(ops.SMIN, b(ops.SMAX, count, _LEAST), _MOST)


def _power_of_two(b: Site, count: Value) -> Value:
    return b(ops.IADD, b(ops.SHL, count, 23), 1.0)


def classify(b: Site, inst: Inst) -> Value:
    x, mask = inst.args
    if isinstance(mask, Const):
        return _is_in(b, x, mask.bits & _ALL)
    tests = [
        b(ops.AND, _is_in(b, x, 1 << bit), b(ops.INE, b(ops.AND, mask, 1 << bit), 0))
        for bit in range(_ALL.bit_length())
    ]
    return _any(b, tests)


def _any(b: Site, tests: list[Value]) -> Value:
    return reduce(partial(b, ops.OR), tests) if tests else FALSE


def _is_in(b: Site, x: Value, mask: int) -> Value:
    # A class test sees NaN even where fast maths denies it, but a comparison would be folded.
    may_compare = x.type is B32 and b.float_range(x).nan
    if may_compare and mask in (_NAN, _INFINITE, FINITE):
        if mask == _NAN:
            return b(ops.NOT, b(ops.FORDERED, x, x))
        return b(ops.FLT if mask == FINITE else ops.FEQ, b(ops.FABS, x), math.inf)
    if may_compare and mask ^ _ALL in (_NAN, _INFINITE, FINITE):
        return b(ops.NOT, _is_in(b, x, mask ^ _ALL))
    word, fraction_bits = _top_word(b, x)
    normal = 1 << fraction_bits
    infinity = _SIGN - normal
    starts = [0, 1, normal, infinity, infinity + 1, infinity + normal // 2]
    positive, negative = ([mask >> bit & 1 for bit in bits] for bits in (_POSITIVE, _NEGATIVE))
    if positive == negative:
        return _in_ranges(b, b(ops.AND, word, ~_SIGN), [*starts, _SIGN], positive)
    starts += [start + _SIGN for start in starts]
    return _in_ranges(b, word, [*starts, 2 * _SIGN], positive + negative)


def _top_word(b: Site, x: Value) -> tuple[Value, int]:
    """A word that tells the class, with the sign in its top bit, and how long its fraction is."""
    width = x.type.bits
    fraction_bits = floats.MANTISSA_BITS[width] + 32 - width
    if x.type is B64:
        return b(ops.OR, b.high(x), b(ops.UMIN, b.low(x), 1)), fraction_bits
    return b(ops.SHL, b.resize(x, B32), 16) if x.type is B16 else x, fraction_bits


def _in_ranges(b: Site, word: Value, bounds: list[int], wanted: list[int]) -> Value:
    tests = []
    for is_wanted, group in groupby(zip(wanted, pairwise(bounds), strict=True), lambda it: it[0]):
        ranges = [span for _, span in group]
        start, end = ranges[0][0], ranges[-1][1]
        if is_wanted:
            tests.append(b(ops.ULE, b(ops.ISUB, word, start), end - start - 1))
    return _any(b, tests)

"""Integer division, for which the hardware has no instruction.

A constant divisor becomes a multiply and a shift (Granlund and Montgomery). A variable one
becomes an estimate from the float reciprocal that is never too large, and is then stepped up.
The bounds below allow `rcp` an error of 1.5 ULP. All that depends on the divisor alone comes
first, so that value numbering shares it and it leaves loops.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Const, Inst, Value, const
from lanewise.ir.types import B32, B64
from lanewise.passes.lowering.integers import negate_where, sign_mask
from lanewise.passes.lowering.site import Site

# (x + 1/2) / y is at least 1 / (2y) from any integer, and the float result is off by a relative
# 2^-22 at most. So truncation is exact if x < 2^21. It is not for the 24 bits that a float holds.
EXACT_IN_FLOAT = 1 << 21
_BITS_PER_ROUND = 19  # Of a quotient, from a float reciprocal that is made to be too small.


def divide(b: Site, inst: Inst) -> Value:
    x, y = inst.args
    remainder = inst.op in (ops.UREM, ops.SREM)
    if inst.op in (ops.UDIV, ops.UREM) or min(b.facts(x).smin, b.facts(y).smin) >= 0:
        return _unsigned(b, x, y, remainder)
    if isinstance(y, Const) and y.bits:
        quotient = _signed_by_constant(b, x, y.signed)
        return _left_over(b, x, y, quotient) if remainder else quotient
    magnitude = _unsigned(b, _magnitude(b, x), _magnitude(b, y), remainder)
    signed = [side for side in ((x,) if remainder else (x, y)) if b.facts(side).smin < 0]
    if not signed:
        return magnitude
    sign = b(ops.XOR, x, y) if len(signed) == 2 else signed[0]
    return negate_where(b, magnitude, sign_mask(b, sign))


def _magnitude(b: Site, value: Value) -> Value:
    return value if b.facts(value).smin >= 0 else b(ops.IABS, value)


def _left_over(b: Site, x: Value, y: Value, quotient: Value) -> Value:
    if isinstance(y, Const) and y.bits.bit_count() == 1:
        return b(ops.ISUB, x, b(ops.SHL, quotient, y.bits.bit_length() - 1))
    return b(ops.ISUB, x, b(ops.IMUL, quotient, y))


def _unsigned(b: Site, x: Value, y: Value, remainder: bool) -> Value:
    largest = b.facts(x).umax
    if x.type is B64 and max(largest, b.facts(y).umax) < 1 << 32:
        return b.resize(_unsigned(b, b.low(x), b.low(y), remainder), B64)
    if isinstance(y, Const) and y.bits:
        if remainder and y.bits.bit_count() == 1:
            return b(ops.AND, x, y.bits - 1)
        quotient = _unsigned_by_constant(b, x, y.bits, largest)
    elif x.type is B64:
        close = _long_estimate(b, x, y) if b.fast_doubles else _estimate_by_floats(b, x, y, largest)
        return _step_up(b, y, *close, steps=1)[remainder]
    elif largest < EXACT_IN_FLOAT:
        reciprocal = b(ops.RCP, b(ops.U2F, y, type=B32))
        raised = b(ops.FADD, b(ops.U2F, x, type=B32), 0.5)
        quotient = b(ops.F2U, b(ops.FMUL, raised, reciprocal), type=B32)
    else:
        estimate = b(ops.UMULHI, x, _fixed_point_reciprocal(b, y))
        steps = 1 if largest <= 1 << 31 else 2
        return _step_up(b, y, estimate, _left_over(b, x, y, estimate), steps)[remainder]
    return _left_over(b, x, y, quotient) if remainder else quotient


def _fixed_point_reciprocal(b: Site, y: Value) -> Value:
    """2^32 / y, too small by at most 2: a low float estimate, then one Newton step."""
    scaled = b(ops.FMUL, b(ops.RCP, b(ops.U2F, y, type=B32)), 2.0**32 - 2048)
    estimate = b(ops.F2U, scaled, type=B32)
    error = b(ops.IMUL, b(ops.ISUB, 0, y), estimate)
    return b(ops.IADD, estimate, b(ops.UMULHI, estimate, error))


def _long_estimate(b: Site, x: Value, y: Value) -> tuple[Value, Value]:
    """A quotient that is at most 1 too small, and what it leaves. Each round gains 39 bits."""
    divisor = b(ops.U2F, y, type=B64)
    rough = b(ops.RCP, divisor)
    reciprocal = b(ops.FMA, rough, b(ops.FMA, b(ops.FNEG, divisor), rough, 1 - 2.0**-40), rough)
    first = b(ops.F2U, b(ops.FMUL, b(ops.U2F, x, type=B64), reciprocal), type=B64)
    rest = _left_over(b, x, y, first)
    second = b.resize(
        b(ops.F2U, b(ops.FMUL, b(ops.U2F, rest, type=B64), reciprocal), type=B32), B64
    )
    return b(ops.IADD, first, second), _left_over(b, rest, y, second)


def _estimate_by_floats(b: Site, x: Value, y: Value, largest: int) -> tuple[Value, Value]:
    """As `_long_estimate`, in single precision."""
    reciprocal = b(ops.FMUL, b(ops.RCP, _roughly(b, y)), 1 - 2.0**-20)
    quotient: Value = const(B64, 0)
    for bits in range(largest.bit_length() + 1, 0, -_BITS_PER_ROUND):
        estimate = b(ops.FMUL, _roughly(b, x), reciprocal)
        part = b.resize(b(ops.F2U, estimate, type=B64 if bits > 32 else B32), B64)
        quotient, x = b(ops.IADD, quotient, part), _left_over(b, x, y, part)
    return quotient, x


def _roughly(b: Site, x: Value) -> Value:
    high, low = (b(ops.U2F, word, type=B32) for word in (b.high(x), b.low(x)))
    return b(ops.FADD, b(ops.FMUL, high, 2.0**32), low)


def _step_up(b: Site, y: Value, quotient: Value, rest: Value, steps: int) -> tuple[Value, Value]:
    for _ in range(steps):
        short = b(ops.ULE, y, rest)
        quotient = b(ops.IADD, quotient, b.resize(short, y.type))
        less = b(ops.ISUB, rest, y)
        # If the subtraction wraps, it gives the larger number.
        rest = b(ops.UMIN, rest, less) if y.type is B32 else b(ops.SELECT, short, less, rest)
    return quotient, rest


def _multiplier(divisor: int, largest: int, shift: int) -> tuple[int, int]:
    """The least shift from `shift` up, and its m, such that x * m >> shift is x // divisor."""
    while (-(1 << shift) % divisor) * largest >= 1 << shift:
        shift += 1
    return -(-(1 << shift) // divisor), shift


def _unsigned_by_constant(b: Site, x: Value, divisor: int, largest: int) -> Value:
    width = x.type.bits
    if divisor.bit_count() == 1:
        return b(ops.LSHR, x, divisor.bit_length() - 1)
    if largest < 2 * divisor:
        return b.resize(b(ops.ULE, divisor, x), x.type)
    multiplier, shift = _multiplier(divisor, largest, 0)
    if largest * multiplier < 1 << width and shift < width:  # A 24-bit multiply is full rate.
        return b(ops.LSHR, b(ops.IMUL, x, multiplier), shift)
    multiplier, shift = _multiplier(divisor, largest, width)
    if multiplier < 1 << width:
        return _shifted(b, ops.LSHR, b(ops.UMULHI, x, multiplier), shift - width)
    if divisor % 2 == 0:
        return _unsigned_by_constant(b, b(ops.LSHR, x, 1), divisor // 2, largest // 2)
    # The multiplier needs one more bit, but the one below it works on x + 1. That may saturate:
    # only a divisor of 2^width - 1 could tell, and those never come here.
    shift = width + divisor.bit_length() - 1
    high = b(ops.UMULHI, b(ops.UADD_SAT, x, 1), (1 << shift) // divisor)
    return b(ops.LSHR, high, shift - width)


def _signed_by_constant(b: Site, x: Value, divisor: int) -> Value:
    width, size = x.type.bits, abs(divisor)
    if size == 1:
        quotient = x
    elif size.bit_count() == 1:
        bits = size.bit_length() - 1
        bias = b(ops.LSHR, sign_mask(b, x) if bits > 1 else x, width - bits)
        quotient = b(ops.ASHR, b(ops.IADD, x, bias), bits)
    else:
        facts = b.facts(x)
        multiplier, shift = _multiplier(size, max(-facts.smin, facts.smax), width)
        high = b(ops.SMULHI, x, multiplier)
        if multiplier >> width - 1:
            high = b(ops.IADD, high, x)
        rounded_down = _shifted(b, ops.ASHR, high, shift - width)
        quotient = b(ops.ISUB, rounded_down, sign_mask(b, x))
    return quotient if divisor > 0 else b(ops.ISUB, const(x.type, 0), quotient)


def _shifted(b: Site, op: ops.Op, value: Value, count: int) -> Value:
    return b(op, value, count) if count else value

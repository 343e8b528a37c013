"""Conversions that take several steps, each arranged so that it rounds only once."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Inst, Value
from lanewise.ir.types import B16, B32, B64
from lanewise.passes.lowering.integers import clamp_to_width, negate_where
from lanewise.passes.lowering.site import Site


def between_floats(b: Site, inst: Inst) -> Value:
    (x,) = inst.args
    if x.type is inst.type:
        return x
    single = b(ops.FCONVERT, x, type=B32)
    if x.type is B64:
        single = _round_to_odd(b, x, single)
    return b(inst.op, single, type=inst.type)


def _round_to_odd(b: Site, exact: Value, nearest: Value) -> Value:
    """Round toward zero, and set the last bit if that lost anything: a tie is then a true tie."""
    back = b(ops.FCONVERT, nearest, type=B64)
    went_up = b(ops.FLT, b(ops.FABS, exact), b(ops.FABS, back))
    toward_zero = b(ops.ISUB, nearest, b.resize(went_up, B32))
    return b(ops.OR, toward_zero, b.resize(b(ops.FLG, exact, back), B32))


def to_integer(b: Site, inst: Inst) -> Value:
    op, (x,) = inst.op, inst.args
    if x.type is B16:
        return b(op, b(ops.FCONVERT, x, type=B32), type=inst.type)
    signed = op is ops.F2S
    if inst.type is not B64:
        return b.resize(clamp_to_width(b, b(op, x, type=B32), inst.type.bits, signed), inst.type)
    if x.type is B32 and not b.fast_doubles:
        return _single_to_long(b, x, signed)
    # Out of range, the high word saturates, and what it leaves saturates the low word.
    if signed:
        x = b(ops.FTRUNC, x)
    if x.type is B32:
        x = b(ops.FCONVERT, x, type=B64)
    scaled = b(ops.FMUL, x, 2.0**-32)
    high = b(op, b(ops.FLOOR, scaled) if signed else scaled, type=B32)
    rest = b(ops.FMA, b(ops.S2F if signed else ops.U2F, high, type=B64), -(2.0**32), x)
    return b.pack(b(ops.F2U, rest, type=B32), high)


def _single_to_long(b: Site, x: Value, signed: bool) -> Value:
    size = b(ops.FABS, x) if signed else x
    upper = b(ops.FTRUNC, b(ops.FMUL, b(ops.FMAX, size, 0.0), 2.0**-32))
    lower = b(ops.FADD, b(ops.FMUL, upper, -(2.0**32)), size)
    whole = b.pack(b(ops.F2U, lower, type=B32), b(ops.F2U, upper, type=B32))
    if not signed:
        return b(ops.SELECT, b(ops.FLE, 2.0**64, x), -1, whole)
    sign = b.resize(b(ops.ASHR, x, 31), B64, signed=True)
    limit = b(ops.XOR, sign, (1 << 63) - 1)
    return b(ops.SELECT, b(ops.FLE, 2.0**63, size), limit, negate_where(b, whole, sign))


def from_integer(b: Site, inst: Inst) -> Value:
    op, (x,) = inst.op, inst.args
    if inst.type is B16:  # An integer that a single must round is too large for a half anyway.
        return b(ops.FCONVERT, b(op, x, type=B32), type=B16)
    if x.type is not B64:
        return b(op, b.resize(x, B32, op is ops.S2F), type=inst.type)
    if inst.type is B64:
        return b(ops.FMA, b(op, b.high(x), type=B64), 2.0**32, b(ops.U2F, b.low(x), type=B64))
    if op is ops.S2F:
        magnitude = b(ops.U2F, b(ops.IABS, x), type=B32)
        return b(ops.BIT_SELECT, 0x7FFFFFFF, magnitude, b.high(x))
    shift = b(ops.UMIN, b(ops.CLZ, b.high(x)), 32)
    normalised = b(ops.SHL, x, shift)
    sticky = b(ops.OR, b.high(normalised), b(ops.UMIN, b.low(normalised), 1))
    return b(ops.LDEXP, b(ops.U2F, sticky, type=B32), b(ops.ISUB, 32, shift))

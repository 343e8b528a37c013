"""Half-float arithmetic, saturating sums and the rounding of doubles, for chips without them."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B16, B32, B64

_SIGN = 1 << 31
_WORKS_ON_BITS = (ops.FNEG, ops.FABS, ops.FCONVERT)


def computes_on_halves(inst: Inst) -> bool:
    return (
        inst.op.arguments[:1] == "F" and inst.args[0].type is B16 and inst.op not in _WORKS_ON_BITS
    )


def in_single_precision(b: Builder, inst: Inst) -> Value:
    if inst.op is ops.FCLASS:
        return b(ops.FCLASS, _same_class(b, inst.args[0]), inst.args[1])
    args = [b(ops.FCONVERT, arg, type=B32) if arg.type is B16 else arg for arg in inst.args]
    result = b(inst.op, *args)
    if inst.op is ops.FRACT:
        result = b(ops.SELECT, b(ops.FLT, 1 - 2**-11, result), 1 - 2**-11, result)
    return b(ops.FCONVERT, result, type=B16) if inst.type is B16 else result


def _same_class(b: Builder, half: Value) -> Value:
    """A conversion would make denormals normal, so the fields are moved instead."""
    bits = b.resize(half, B32, signed=True)
    moved = b(ops.AND, b(ops.SHL, bits, 13), _SIGN | 0x7FFF << 13)
    is_special = b(ops.IEQ, b(ops.AND, bits, 0x7C00), 0x7C00)
    return b(ops.SELECT, is_special, b(ops.OR, moved, 0x7F80_0000), moved)


def saturating(b: Builder, inst: Inst) -> Value:
    x, y = inst.args
    if inst.op is ops.UADD_SAT:
        return b(ops.IADD, b(ops.UMIN, x, b(ops.NOT, y)), y)
    if inst.op is ops.USUB_SAT:
        return b(ops.ISUB, b(ops.UMAX, x, y), y)
    adds = inst.op is ops.SADD_SAT
    wrapped = b(ops.IADD if adds else ops.ISUB, x, y)
    should_fall = b(ops.SLT, y, 0) if adds else b(ops.SLT, 0, y)
    overflowed = b(ops.XOR, b(ops.SLT, wrapped, x), should_fall)
    return b(ops.SELECT, overflowed, b(ops.XOR, b(ops.ASHR, wrapped, 31), _SIGN), wrapped)


def _with_sign_of(b: Builder, magnitude: Value, signed: Value) -> Value:
    highs = (b(ops.HIGH, value, type=B32) for value in (signed, magnitude))
    high = b(ops.BIT_SELECT, const(B32, _SIGN), *highs)
    return b(ops.PACK, b(ops.TRUNC, magnitude, type=B32), high, type=B64)


def rounded(b: Builder, inst: Inst) -> Value:
    return round_double(b, inst.op, inst.args[0])


def round_double(b: Builder, op: Op, x: Value) -> Value:
    """Adding 2^52 and taking it away again rounds to the nearest integer."""
    b.float_flags = 0
    size = b(ops.FABS, x)
    nearest = b(ops.FSUB, b(ops.FADD, size, 2.0**52), 2.0**52)
    nearest = b(ops.SELECT, b(ops.FLT, size, 2.0**52), nearest, size)
    if op is ops.FTRUNC:
        nearest = b(ops.FSUB, nearest, b(ops.SELECT, b(ops.FLT, size, nearest), 1.0, 0.0, type=B64))
    elif op is not ops.RINT:
        nearest = _with_sign_of(b, nearest, x)
        overshot = b(ops.FLT, x, nearest) if op is ops.FLOOR else b(ops.FLT, nearest, x)
        step = b(ops.SELECT, overshot, -1.0 if op is ops.FLOOR else 1.0, 0.0, type=B64)
        nearest = b(ops.FADD, nearest, step)
    return _with_sign_of(b, nearest, x)

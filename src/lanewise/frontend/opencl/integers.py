"""The integer functions, with min, max and clamp for floats too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.frontend.builtins.integers import extract_field, insert_field
from lanewise.frontend.opencl.call import Builtin, Scalar, elementwise, overloaded
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64, BY_WIDTH, Type


def saturate(b: Builder, x: Value, signed: bool, type: Type, to_signed: bool) -> Value:
    """Convert an integer to another type, giving the nearest value that fits."""
    highest = (1 << type.bits - to_signed) - 1
    if signed and not to_signed:
        x = b(ops.SMAX, x, 0)
    elif signed and type.bits < x.type.bits:
        x = b(ops.SMAX, x, -highest - 1)
    if highest < (1 << x.type.bits - signed) - 1:
        x = b(ops.SMIN if signed else ops.UMIN, x, highest)
    return b.resize(x, type, signed and to_signed)


def count_zeros(op: Op, b: Builder, x: Value) -> Value:
    """CLZ or CTZ, but the width for zero."""
    return b.resize(b(ops.UMIN, b(op, x), x.type.bits), x.type)


def funnel_shift(b: Builder, high: Value, low: Value, by: Value, left: bool) -> Value:
    """Shift the pair by `by` modulo the width, and give the half that the bits move into."""
    by = b.resize(by, B32)
    if high.type is B32 and not left:
        return b(ops.FUNNEL_RIGHT, high, low, by)
    if high.type is B32 and high is low:
        return b(ops.FUNNEL_RIGHT, high, low, b(ops.ISUB, 0, by))
    main, other = (high, low) if left else (low, high)
    forwards, backwards = (ops.SHL, ops.LSHR) if left else (ops.LSHR, ops.SHL)
    by = b(ops.AND, by, high.type.bits - 1)
    entering = b(backwards, b(backwards, other, 1), b(ops.XOR, by, high.type.bits - 1))
    return b(ops.OR, b(forwards, main, by), entering)


def _abs_diff(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    larger, smaller = (ops.SMAX, ops.SMIN) if signed else (ops.UMAX, ops.UMIN)
    return b(ops.ISUB, b(larger, x, y), b(smaller, x, y))


def _half_difference(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    return b(ops.ASHR if signed else ops.LSHR, b(ops.XOR, x, y), 1)


def _hadd(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    return b(ops.IADD, b(ops.AND, x, y), _half_difference(b, x, y, signed))


def _rhadd(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    return b(ops.ISUB, b(ops.OR, x, y), _half_difference(b, x, y, signed))


def _mul_hi(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    return b(ops.SMULHI if signed else ops.UMULHI, x, y)


def _mad_hi(b: Builder, x: Value, y: Value, z: Value, signed: bool) -> Value:
    return b(ops.IADD, _mul_hi(b, x, y, signed), z)


def _mad_sat(b: Builder, x: Value, y: Value, z: Value, signed: bool) -> Value:
    type = x.type
    if type is not B64:
        x, y, z = (b.resize(it, B64 if type is B32 else B32, signed) for it in (x, y, z))
        return saturate(b, b(ops.IADD, b(ops.IMUL, x, y), z), signed, type, signed)
    low = b(ops.IADD, b(ops.IMUL, x, y), z)
    high = b(ops.IADD, _mul_hi(b, x, y, signed), b.resize(b(ops.ULT, low, z), B64))
    if not signed:
        return b(ops.SELECT, b(ops.IEQ, high, 0), low, -1)
    high = b(ops.IADD, high, b(ops.ASHR, z, 63))
    limit = b(ops.XOR, b(ops.ASHR, high, 63), (1 << 63) - 1)
    return b(ops.SELECT, b(ops.IEQ, high, b(ops.ASHR, low, 63)), low, limit)


def mul24(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    if signed and not b.module.alu.has_signed_mul24:
        return b(ops.IMUL, x, y)  # What wider arguments give is for the implementation to say.
    x, y = (b(ops.SBFE, it, 0, 24) if signed else b(ops.AND, it, 0xFFFFFF) for it in (x, y))
    return b(ops.IMUL, x, y)


def _mad24(b: Builder, x: Value, y: Value, z: Value, signed: bool) -> Value:
    return b(ops.IADD, mul24(b, x, y, signed), z)


def _by_sign(function: Callable[..., Value]) -> Builtin:
    return overloaded(int=partial(function, signed=True), uint=partial(function, signed=False))


def _clamp(larger: Op, smaller: Op) -> Scalar:
    return lambda b, x, low, high: b(smaller, b(larger, x, low), high)


BUILTINS: dict[str, Builtin] = {
    "min": overloaded(int=ops.SMIN, uint=ops.UMIN, float=ops.FMIN),
    "max": overloaded(int=ops.SMAX, uint=ops.UMAX, float=ops.FMAX),
    "clamp": overloaded(
        int=_clamp(ops.SMAX, ops.SMIN),
        uint=_clamp(ops.UMAX, ops.UMIN),
        float=_clamp(ops.FMAX, ops.FMIN),
    ),
    "abs": overloaded(int=ops.IABS, uint=lambda b, x: x),
    "add_sat": overloaded(int=ops.SADD_SAT, uint=ops.UADD_SAT),
    "sub_sat": overloaded(int=ops.SSUB_SAT, uint=ops.USUB_SAT),
    "abs_diff": _by_sign(_abs_diff),
    "hadd": _by_sign(_hadd),
    "rhadd": _by_sign(_rhadd),
    "mul_hi": _by_sign(_mul_hi),
    "mad_hi": _by_sign(_mad_hi),
    "mad_sat": _by_sign(_mad_sat),
    "mul24": _by_sign(mul24),
    "mad24": _by_sign(_mad24),
    "clz": elementwise(partial(count_zeros, ops.CLZ)),
    "ctz": elementwise(partial(count_zeros, ops.CTZ)),
    "popcount": elementwise(lambda b, x: b.resize(b(ops.POPCOUNT, x), x.type)),
    "rotate": elementwise(lambda b, x, by: funnel_shift(b, x, x, by, left=True)),
    "upsample": elementwise(lambda b, hi, lo: b(ops.PACK, lo, hi, type=BY_WIDTH[2 * lo.type.bits])),
    "bit_reverse": elementwise(ops.BIT_REVERSE),
    "bitfield_insert": elementwise(insert_field),
    "bitfield_extract_signed": elementwise(partial(extract_field, signed=True)),
    "bitfield_extract_unsigned": elementwise(partial(extract_field, signed=False)),
}

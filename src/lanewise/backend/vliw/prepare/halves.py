"""Half floats, which these chips can at most convert."""

from __future__ import annotations

from lanewise.ir import floats, ops
from lanewise.ir.nodes import Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B16, B32
from lanewise.passes.lowering.site import Site

_SIGN = 0x8000_0000
_EXPONENT = 0x7F80_0000
_DROPPED_BITS = 13
_BIAS_CHANGE = 112 << 23
_SMALLEST_NORMAL = 2.0**-14

# Both keep the half in the low bits of a word. The hardware rounds toward zero.
FROM_HALF = Op(
    "from_half", "w>w", lambda _, __, a: floats.to_bits(floats.to_float(a & 0xFFFF, 16), 32), 0
)
TO_HALF = Op(
    "to_half", "w>w", lambda _, __, a: floats.narrow_toward_zero(floats.to_float(a, 32), 16), 0
)


def change_sign(b: Site, inst: Inst) -> Value:
    x = inst.args[0]
    return b(ops.XOR, x, 0x8000) if inst.op is ops.FNEG else b(ops.AND, x, 0x7FFF)


def round_to_nearest(b: Site, inst: Inst) -> Value:
    """An addition rounds away the bits that a half lacks, so that converting loses nothing."""
    x = inst.args[0]
    binade = b(ops.FMIN, b(ops.FMAX, b(ops.AND, x, _EXPONENT), _SMALLEST_NORMAL), 2.0**16)
    pivot = b(ops.FMUL, binade, 2.0**_DROPPED_BITS)
    rounded = b(ops.FSUB, b(ops.FADD, b(ops.FABS, x), pivot), pivot)
    overflowed = b(ops.FMUL, b(ops.FMUL, rounded, 2.0**112), 2.0**-112)
    return b(ops.F2H_RTZ, b(ops.BIT_SELECT, _SIGN, x, overflowed), type=B16)


def widen_by_bits(b: Site, inst: Inst) -> Value:
    half = inst.args[0]
    size = b(ops.AND, half, 0x7FFF)
    moved = b(ops.IADD, b(ops.SHL, size, _DROPPED_BITS), _BIAS_CHANGE)
    denormal = b(ops.FMUL, b(ops.U2F, size, type=B32), 2.0**-24)
    finite = b(ops.SELECT, b(ops.ULT, size, 0x400), denormal, moved)
    result = b(ops.SELECT, b(ops.ULT, size, 0x7C00), finite, b(ops.OR, moved, _EXPONENT))
    return b(ops.OR, result, b(ops.AND, b(ops.SHL, half, 16), _SIGN))


def narrow_by_bits(b: Site, inst: Inst) -> Value:
    x = inst.args[0]
    size = b(ops.AND, x, ~_SIGN)
    normal = b(ops.UMIN, b(ops.LSHR, b(ops.ISUB, size, _BIAS_CHANGE), _DROPPED_BITS), 0x7BFF)
    denormal = b(ops.F2U, b(ops.FMUL, size, 2.0**24), type=B32)
    finite = b(ops.SELECT, b(ops.FLT, size, _SMALLEST_NORMAL), denormal, normal)
    special = b(ops.SELECT, b(ops.IEQ, size, _EXPONENT), 0x7C00, 0x7E00)
    result = b(ops.SELECT, b(ops.ULT, size, _EXPONENT), finite, special)
    return b(ops.OR, result, b(ops.AND, b(ops.LSHR, x, 16), 0x8000))

"""The shading languages' common float functions, for any width."""

from __future__ import annotations

import math

from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const, float_const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64

_NAN_CLASSES = 0b00_0000_0011
_INFINITE_CLASSES = 0b10_0000_0100


def is_nan(b: Builder, x: Value) -> Value:
    b.float_flags = 0
    return b(ops.FCLASS, x, _NAN_CLASSES)


def is_infinite(b: Builder, x: Value) -> Value:
    b.float_flags = 0
    return b(ops.FCLASS, x, _INFINITE_CLASSES)


def multiply_add(b: Builder, x: Value, y: Value | float, z: Value | float) -> Value:
    """Two instructions, which fuse later where the float rules allow it."""
    return b(ops.FADD, b(ops.FMUL, x, y), z)


def with_sign_of(b: Builder, magnitude: Value, sign: Value) -> Value:
    return b(ops.BIT_SELECT, const(sign.type, sign.type.mask >> 1), magnitude, sign)


def sign(b: Builder, x: Value) -> Value:
    if x.type is B32:
        return b(ops.S2F, integer_sign(b, x), type=B32)
    one, zero = float_const(x.type, 1.0), const(x.type, 0)
    return b(ops.SELECT, b(ops.FLG, x, zero), with_sign_of(b, one, x), zero)


def integer_sign(b: Builder, x: Value) -> Value:
    """A float's bits have its sign as an integer too, once adding zero has made -0 positive."""
    allowed, b.float_flags = b.float_flags, 0
    bits = b(ops.FADD, x, 0.0)
    b.float_flags = allowed
    return b(ops.SMIN, b(ops.SMAX, bits, -1), 1)


def radians(b: Builder, x: Value) -> Value:
    return b(ops.FMUL, x, math.pi / 180)


def degrees(b: Builder, x: Value) -> Value:
    return b(ops.FMUL, x, 180 / math.pi)


def remainder(b: Builder, x: Value, y: Value, rounding: Op) -> Value:
    return b(ops.FSUB, x, b(ops.FMUL, y, b(rounding, b(ops.FDIV, x, y))))


def inverse_sqrt(b: Builder, x: Value) -> Value:
    return b(ops.FDIV, 1.0, b(ops.SQRT, x)) if x.type is B64 else b(ops.RSQ, x)


def clamp(b: Builder, x: Value, lowest: Value, highest: Value) -> Value:
    if lowest is const(x.type, 0) and highest is float_const(x.type, 1.0):
        return b(ops.FSAT, x)
    return b(ops.FMIN, b(ops.FMAX, x, lowest), highest)


def mix(b: Builder, x: Value, y: Value, amount: Value) -> Value:
    if b.float_flags & flags.REASSOCIATE:
        return multiply_add(b, b(ops.FSUB, y, x), amount, x)
    # This form gives exactly y when the amount is 1.
    return multiply_add(b, x, b(ops.FSUB, 1.0, amount), b(ops.FMUL, y, amount))


def step(b: Builder, edge: Value, x: Value) -> Value:
    return b(ops.SELECT, b(ops.FLT, x, edge), const(x.type, 0), float_const(x.type, 1.0))


def smooth_step(b: Builder, start: Value, end: Value, x: Value) -> Value:
    t = b(ops.FSAT, b(ops.FDIV, b(ops.FSUB, x, start), b(ops.FSUB, end, start)))
    return b(ops.FMUL, b(ops.FMUL, t, t), multiply_add(b, t, -2.0, 3.0))


def split_whole(b: Builder, x: Value) -> tuple[Value, Value]:
    """The fraction and the whole part, both with the sign of x."""
    whole = b(ops.FTRUNC, x)
    return b(ops.FSUB, x, whole), whole


def split_exponent(b: Builder, x: Value) -> tuple[Value, Value]:
    return b(ops.FREXP_MANTISSA, x), b(ops.FREXP_EXPONENT, x)

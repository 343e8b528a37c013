"""convert_T, with saturation and rounding modes.

The hardware rounds to nearest. Another mode converts that way, converts back to see on which
side the result fell, and steps to the neighbouring float if that is the wrong one.
"""

from __future__ import annotations

import math
import re

from lanewise.frontend.opencl.call import Call
from lanewise.frontend.opencl.integers import saturate
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.floats import MANTISSA_BITS
from lanewise.ir.nodes import Value
from lanewise.ir.types import B16, B32, B64, Type

CONVERT = re.compile(
    r"convert_(?P<type>u?(?:char|short|int|long)|half|float|double)\d*"
    r"(?P<saturated>_sat)?(?:_(?P<mode>rt[ezpn]))?"
)
_ROUNDINGS = {"rte": ops.RINT, "rtp": ops.CEIL, "rtn": ops.FLOOR}


def convert(call: Call) -> list[Value]:
    match = CONVERT.fullmatch(call.name)
    assert match is not None
    b, xs, type, mode = call.b, call.args[0], call.result[0], match["mode"]
    signed, to_signed = call.kind == "int", not match["type"].startswith("u")
    if match["type"] in ("half", "float", "double"):
        if call.kind == "float":
            return [float_to_float(b, x, type, mode) for x in xs]
        return [_integer_to_float(b, x, signed, type, mode) for x in xs]
    if call.kind == "float":
        xs = [b(_ROUNDINGS[mode], x) for x in xs] if mode in _ROUNDINGS else xs
        op, signed = (ops.F2S, True) if to_signed else (ops.F2U, False)
        xs = [b(op, x, type=B64 if type is B64 else B32) for x in xs]
    if match["saturated"]:
        return [saturate(b, x, signed, type, to_signed) for x in xs]
    return [b.resize(x, type, signed) for x in xs]


def float_to_float(b: Builder, x: Value, type: Type, mode: str | None) -> Value:
    if x.type is type:
        return x
    if mode == "rtz" and x.type is B32 and type is B16:
        return b(ops.F2H_RTZ, x)
    if mode in (None, "rte") or type.bits > x.type.bits:
        return b(ops.FCONVERT, x, type=type)
    b.float_flags = 0
    nearest = b(ops.FCONVERT, x, type=type)
    back = b(ops.FCONVERT, nearest, type=x.type)
    return _directed(b, nearest, b(ops.FLT, x, back), b(ops.FLT, back, x), mode)


def _integer_to_float(b: Builder, x: Value, signed: bool, type: Type, mode: str | None) -> Value:
    is_exact = x.type.bits <= MANTISSA_BITS[type.bits]
    x = x if x.type is B64 else b.resize(x, B32, signed)
    to_float, to_integer, less = (
        (ops.S2F, ops.F2S, ops.SLT) if signed else (ops.U2F, ops.F2U, ops.ULT)
    )
    nearest = b(to_float, x, type=type)
    if is_exact or mode in (None, "rte"):
        return nearest
    b.float_flags = 0
    back = b(to_integer, nearest, type=x.type)
    # Converting back saturates, which hides a result beyond the integer type's range.
    too_high = b(ops.FLE, 2.0 ** (x.type.bits - signed), nearest)
    too_low = b(ops.FEQ, nearest, -math.inf)
    above, below = b(ops.OR, b(less, x, back), too_high), b(ops.OR, b(less, back, x), too_low)
    return _directed(b, nearest, above, below, mode)


def _directed(b: Builder, nearest: Value, above: Value, below: Value, mode: str | None) -> Value:
    """`above` and `below` say where `nearest` lies from the exact value."""
    negative = b(ops.SLT, nearest, 0)
    inward, outward = b(ops.ISUB, nearest, 1), b(ops.IADD, nearest, 1)
    if mode == "rtp":
        return b(ops.SELECT, below, b(ops.SELECT, negative, inward, outward), nearest)
    if mode == "rtn":
        return b(ops.SELECT, above, b(ops.SELECT, negative, outward, inward), nearest)
    return b(ops.SELECT, b(ops.SELECT, negative, below, above), inward, nearest)

"""Integers of more than 64 bits, which LLVM's optimiser makes of structs and of loop sums."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.errors import UnsupportedError
from lanewise.frontend.llvm import types
from lanewise.frontend.llvm.translate.bits import narrow, repack, widen
from lanewise.frontend.llvm.translate.shapes import limb_widths
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B64


def each(type: types.Type, function: Callable[..., list[Value]], *args: list[Value]) -> list[Value]:
    """Apply `function` to the limbs of each element of a vector, or to those of a scalar."""
    size = len(args[0]) // type.count
    rows = ([arg[start : start + size] for arg in args] for start in range(0, len(args[0]), size))
    return [limb for row in rows for limb in function(*row)]


def _sign_extended(b: Builder, parts: list[Value], widths: list[int], count: int) -> list[Value]:
    """As `count` whole limbs."""
    top = widen(b, parts[-1], widths[-1], B64, True)
    return [*parts[:-1], top, *[b(ops.ASHR, top, 63)] * (count - len(parts))]


def resize(b: Builder, source: int, target: int, signed: bool, parts: list[Value]) -> list[Value]:
    old, new = limb_widths(source), limb_widths(target)
    if signed:
        parts, old = _sign_extended(b, parts, old, len(new)), [64] * len(new)
    return repack(b, parts, old, new)


def arithmetic(
    b: Builder, opcode: str, type: types.Type, xs: list[Value], ys: list[Value]
) -> list[Value]:
    widths = limb_widths(type.scalar.bits)
    if opcode in ("shl", "lshr", "ashr") and isinstance(ys[0], Const):
        if opcode == "ashr":
            limbs = _sign_extended(b, xs, widths, 2 * len(xs))
            return repack(b, limbs, [64] * len(limbs), widths, ys[0].bits)
        return repack(b, xs, widths, widths, -ys[0].bits if opcode == "shl" else ys[0].bits)
    if len(widths) > 2 or opcode not in ("add", "sub", "mul"):
        raise UnsupportedError(f"'{opcode}' on {type} is not supported")
    x, y, x_high, y_high = xs[0], ys[0], b.resize(xs[1], B64), b.resize(ys[1], B64)
    if opcode == "mul":
        low = b(ops.IMUL, x, y)
        cross = b(ops.IADD, b(ops.IMUL, x, y_high), b(ops.IMUL, x_high, y))
        high = b(ops.IADD, cross, b(ops.UMULHI, x, y))
    else:
        op = ops.IADD if opcode == "add" else ops.ISUB
        low = b(op, x, y)
        carry = b(ops.ULT, low, x) if opcode == "add" else b(ops.ULT, x, y)
        high = b(op, b(op, x_high, y_high), b.resize(carry, B64))
    return [low, narrow(b, high, widths[1])]


def compare(b: Builder, op: Op, type: types.Type, xs: list[Value], ys: list[Value]) -> list[Value]:
    """The highest limb that differs decides."""
    widths = limb_widths(type.scalar.bits)
    unsigned = {ops.SLT: ops.ULT, ops.SLE: ops.ULE}.get(op, op)
    result = b(unsigned, xs[0], ys[0])
    for index in range(1, len(widths)):
        signed = op is not unsigned and index == len(widths) - 1
        x, y = (widen(b, limbs[index], widths[index], B64, signed) for limbs in (xs, ys))
        result = b(ops.SELECT, b(ops.IEQ, x, y), result, b(op if signed else unsigned, x, y))
    return [result]

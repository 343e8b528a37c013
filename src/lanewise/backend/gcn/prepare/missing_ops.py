"""Spells out the arithmetic that an older generation lacks, or gets wrong at the edges."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B16, B32, B64
from lanewise.isa.targets import Feature, Target
from lanewise.passes.context import PassContext

_SIGN = 1 << 31
_FINITE = 0x1F8  # As an `fclass` mask.
_WORKS_ON_BITS = (ops.FNEG, ops.FABS, ops.FCONVERT)

Expansion = Callable[[Builder, Inst], Value]


def expand_missing_ops(function: Function, context: PassContext) -> bool:
    target, builder = context.options.target, context.builder(function)
    if not target.has(Feature.TRIG_REDUCED_RANGE):
        return False  # What has no need of this has all the rest too.
    changed = False
    if not target.has(Feature.INSTS_16BIT):
        for inst in function.instructions():
            if _computes_on_halves(inst):
                inst.replace_with(_in_single_precision(builder.at(inst), inst))
                changed = True
    expansions = _expansions(target)
    for inst in function.instructions():
        if inst.args and (expand := expansions.get((inst.op, inst.args[0].type.bits))):
            inst.replace_with(expand(builder.at(inst), inst))
            changed = True
    return changed


def _expansions(target: Target) -> dict[tuple[Op, int], Expansion]:
    """By op, and the width of its first argument."""
    table: dict[tuple[Op, int], Expansion] = {
        (op, bits): _reduced_angle for op in (ops.SIN_TURNS, ops.COS_TURNS) for bits in (16, 32)
    }
    if not target.has(Feature.ADD_NO_CARRY):
        table |= {(op, 32): _saturating for op in (ops.SADD_SAT, ops.SSUB_SAT)}
    if not target.has(Feature.INSTS_16BIT):
        table |= {(op, 32): _saturating for op in (ops.UADD_SAT, ops.USUB_SAT)}
    if not target.has(Feature.ROUND_F64):
        table |= {(op, 64): _rounded for op in (ops.FTRUNC, ops.FLOOR, ops.CEIL, ops.RINT)}
    if target.has(Feature.FRACT_BUG):
        table[ops.FRACT, 64] = _fraction
        parts = (ops.FREXP_MANTISSA, ops.FREXP_EXPONENT)
        table |= {(op, bits): _finite_only for op in parts for bits in (32, 64)}
    return table


def _computes_on_halves(inst: Inst) -> bool:
    return (
        inst.op.arguments[:1] == "F" and inst.args[0].type is B16 and inst.op not in _WORKS_ON_BITS
    )


def _in_single_precision(b: Builder, inst: Inst) -> Value:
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


def _reduced_angle(b: Builder, inst: Inst) -> Value:
    return b(inst.op, b(ops.FRACT, inst.args[0]))


def _saturating(b: Builder, inst: Inst) -> Value:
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


def _rounded(b: Builder, inst: Inst) -> Value:
    return _round(b, inst.op, inst.args[0])


def _round(b: Builder, op: Op, x: Value) -> Value:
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


def _fraction(b: Builder, inst: Inst) -> Value:
    [x] = inst.args
    part = b(ops.FSUB, x, _round(b, ops.FLOOR, x))
    return b(ops.SELECT, b(ops.FEQ, part, 1.0), 1 - 2.0**-53, part)


def _finite_only(b: Builder, inst: Inst) -> Value:
    [x] = inst.args
    otherwise = x if inst.op is ops.FREXP_MANTISSA else const(B32, 0)
    return b(ops.SELECT, b(ops.FCLASS, x, _FINITE), b(inst.op, x), otherwise)

"""Spells out the arithmetic that an older generation lacks, or gets wrong at the edges."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32
from lanewise.isa.targets import Feature, Target
from lanewise.passes.context import PassContext
from lanewise.passes.lowering.older_chips import (
    computes_on_halves,
    in_single_precision,
    round_double,
    rounded,
    saturating,
)

_FINITE = 0x1F8  # As an `fclass` mask.

Expansion = Callable[[Builder, Inst], Value]


def expand_missing_ops(function: Function, context: PassContext) -> bool:
    target, builder = context.options.target, context.builder(function)
    if not target.has(Feature.TRIG_REDUCED_RANGE):
        return False  # What has no need of this has all the rest too.
    changed = False
    if not target.has(Feature.INSTS_16BIT):
        for inst in function.instructions():
            if computes_on_halves(inst):
                inst.replace_with(in_single_precision(builder.at(inst), inst))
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
        table |= {(op, 32): saturating for op in (ops.SADD_SAT, ops.SSUB_SAT)}
    if not target.has(Feature.INSTS_16BIT):
        table |= {(op, 32): saturating for op in (ops.UADD_SAT, ops.USUB_SAT)}
    if not target.has(Feature.ROUND_F64):
        table |= {(op, 64): rounded for op in (ops.FTRUNC, ops.FLOOR, ops.CEIL, ops.RINT)}
    if target.has(Feature.FRACT_BUG):
        table[ops.FRACT, 64] = _fraction
        parts = (ops.FREXP_MANTISSA, ops.FREXP_EXPONENT)
        table |= {(op, bits): _finite_only for op in parts for bits in (32, 64)}
    return table


def _reduced_angle(b: Builder, inst: Inst) -> Value:
    return b(inst.op, b(ops.FRACT, inst.args[0]))


def _fraction(b: Builder, inst: Inst) -> Value:
    [x] = inst.args
    part = b(ops.FSUB, x, round_double(b, ops.FLOOR, x))
    return b(ops.SELECT, b(ops.FEQ, part, 1.0), 1 - 2.0**-53, part)


def _finite_only(b: Builder, inst: Inst) -> Value:
    [x] = inst.args
    otherwise = x if inst.op is ops.FREXP_MANTISSA else const(B32, 0)
    return b(ops.SELECT, b(ops.FCLASS, x, _FINITE), b(inst.op, x), otherwise)

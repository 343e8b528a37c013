"""Which instructions the back end takes as they are."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.flags import APPROXIMATE, FEW_ULP, RECIPROCAL
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B8, B16, B32, B64
from lanewise.isa.features import Feature
from lanewise.isa.targets import Target

INEXACT_DIVISION = APPROXIMATE | RECIPROCAL | FEW_ULP
DIVISIONS = (ops.UDIV, ops.SDIV, ops.UREM, ops.SREM)
COMPARISONS = (ops.IEQ, ops.INE, ops.ULT, ops.ULE, ops.SLT, ops.SLE)
LANE_READS = (ops.READ_FIRST, ops.READ_LANE, ops.SHUFFLE)
WAVE_FOLDS = (ops.REDUCE, ops.INCLUSIVE_SCAN, ops.EXCLUSIVE_SCAN)

# The types that an op's first argument may have.
_ARGUMENT_TYPES = {
    op: types
    for types, group in [
        ((), (*DIVISIONS, ops.SQRT)),
        ((B32,), (ops.UMULHI, ops.SMULHI, ops.IABS, ops.BIT_SELECT, ops.BIT_REVERSE)),
        ((B32,), (ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX)),
        ((B32,), (ops.UADD_SAT, ops.USUB_SAT, ops.SADD_SAT, ops.SSUB_SAT, ops.F2H_RTZ)),
        ((B32, B64), (ops.SHL, ops.LSHR, ops.ASHR, ops.POPCOUNT, ops.CLZ, ops.CTZ, *COMPARISONS)),
        ((B8, B16, B32, B64), (ops.IADD, ops.ISUB)),
    ]
    for op in group
}


def _is_word(value: Value, extension: Op) -> bool:
    if isinstance(value, Const):
        return (value.bits if extension is ops.ZEXT else value.signed + (1 << 31)) >> 32 == 0
    return value.op is extension and value.args[0].type is B32


def _legal_multiply(inst: Inst, _: Target) -> bool:
    if inst.type is not B64:
        return inst.type is not B1
    return any(all(_is_word(arg, op) for arg in inst.args) for op in (ops.ZEXT, ops.SEXT))


def _legal_division(inst: Inst, _: Target) -> bool:
    return inst.type is B64 or (inst.type is B32 and not inst.flags & INEXACT_DIVISION)


def _legal_fold(inst: Inst, _: Target) -> bool:
    return inst.type.bits >= (16 if inst.attr.operation.startswith("f") else 32)


_TESTS = {
    ops.IMUL: _legal_multiply,
    ops.FDIV: _legal_division,
    ops.TRUNC: lambda inst, _: inst.type is not B1,
    ops.FCONVERT: lambda inst, _: B32 in (inst.type, inst.args[0].type),
    **dict.fromkeys((ops.F2S, ops.F2U), lambda i, _: i.type is B32 and i.args[0].type is not B16),
    **dict.fromkeys((ops.S2F, ops.U2F), lambda i, _: i.type is not B16 and i.args[0].type is B32),
    **dict.fromkeys((ops.UDOT4, ops.SDOT4), lambda _, target: target.has(Feature.DOT_PRODUCTS)),
    **dict.fromkeys(LANE_READS, lambda inst, _: inst.type not in (B1, B8, B16)),
    **dict.fromkeys(WAVE_FOLDS, _legal_fold),
}


def is_legal(inst: Inst, target: Target) -> bool:
    types = _ARGUMENT_TYPES.get(inst.op)
    if types is not None:
        return inst.args[0].type in types
    test = _TESTS.get(inst.op)
    return test is None or bool(test(inst, target))

"""Decides which values the vector ALU computes.

A uniform value stays scalar if the scalar unit has its op and all its arguments are scalar. Once
in a VGPR it stays there, and moves back only for a use that needs an SGPR. For a boolean, scalar
means a mask of all ones or all zeros.
"""

from __future__ import annotations

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.gcn import machine_ops as machine
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Scope, Space
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Const, Function, Inst, Value
from lanewise.ir.types import B16, B32, B64, HANDLES
from lanewise.isa.targets import Feature, Target

_ORDERED_COMPARES = frozenset({ops.ULT, ops.ULE, ops.SLT, ops.SLE})
_SCALAR_OPS = _ORDERED_COMPARES | {
    *(ops.IADD, ops.ISUB, ops.IMUL, ops.PTRADD, ops.IABS),
    *(ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.IEQ, ops.INE, ops.SELECT, ops.PHI),
    *(ops.AND, ops.OR, ops.XOR, ops.NOT, ops.SHL, ops.LSHR, ops.ASHR, ops.UBFE, ops.SBFE),
    *(ops.BIT_REVERSE, ops.POPCOUNT, ops.CLZ, ops.CTZ, ops.FNEG, ops.FABS),
    *(ops.ZEXT, ops.SEXT, ops.TRUNC, ops.HIGH, ops.PACK, ops.EXTRACT, ops.SPACE_CAST),
    *(machine.WAVE_INFO, ops.SYSTEM, ops.ADDRESS, machine.BUFFER_OFFSET, machine.LEAVE_WHOLE_WAVE),
}
_SCALAR_FLOAT_OPS = {
    *(ops.FADD, ops.FSUB, ops.FMUL, ops.FMA, ops.FMIN, ops.FMAX, ops.FLOOR, ops.CEIL, ops.FTRUNC),
    *(ops.RINT, ops.F2S, ops.F2U, ops.S2F, ops.U2F, ops.FEQ, ops.FLT, ops.FLE, ops.FLG),
}
_ALWAYS_SCALAR = frozenset(
    {ops.BALLOT, ops.READ_FIRST, ops.READ_LANE, ops.CLOCK, ops.ANCHOR, ops.RESOURCE}
    | {ops.BUFFER_SIZE, ops.IMAGE_SAMPLES}
)


def vector_values(function: Function, uniformity: Uniformity, target: Target) -> set[Value]:
    pending = [
        inst
        for inst in function.instructions()
        if uniformity.is_divergent(inst)
        or not (_has_scalar_form(inst, target) or _stays_scalar(inst))
    ]
    found: set[Value] = set(pending)
    while pending:
        for user in pending.pop().users:
            if user not in found and not _stays_scalar(user):
                found.add(user)
                pending.append(user)
    return found


def _has_scalar_form(inst: Inst, target: Target) -> bool:
    if inst.op in _SCALAR_FLOAT_OPS:
        single = inst.type.bits <= 32 and all(arg.type is B32 for arg in inst.args)
        return single and inst.type is not B16 and target.has(Feature.SCALAR_FLOAT)
    if inst.op in (ops.UMULHI, ops.SMULHI) or (inst.op is ops.IMUL and inst.type is B64):
        return target.has(Feature.SCALAR_MUL_HI)
    if inst.op in (ops.IEQ, ops.INE) and inst.args[0].type is B64:
        return target.has(Feature.SCALAR_COMPARE_64)
    if inst.op is ops.UBFE or inst.op is ops.SBFE:
        return all(isinstance(arg, Const) for arg in inst.args[1:])
    if inst.op in _ORDERED_COMPARES:
        return inst.args[0].type is not B64
    return inst.op in _SCALAR_OPS


def _stays_scalar(inst: Inst) -> bool:
    """Whether a uniform result belongs in SGPRs wherever the arguments are."""
    if inst.op is ops.LOAD:
        return _suits_scalar_cache(inst)
    return inst.op in _ALWAYS_SCALAR or inst.type in HANDLES


def _suits_scalar_cache(load: Inst) -> bool:
    """The scalar cache never sees vector stores, and it reads whole, aligned dwords."""
    access: Access = load.attr
    if access.space is Space.ARGUMENT and isinstance(load.args[0], Const):
        return True
    if access.volatile or access.scope is not Scope.LANE or access.align < 4 or load.type.size < 4:
        return False
    if access.space in (Space.GLOBAL, Space.BUFFER):
        return bool(load.flags & INVARIANT)
    return access.space in (Space.CONSTANT, Space.ARGUMENT)

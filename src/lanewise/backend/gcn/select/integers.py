"""Selects integer arithmetic of up to 32 bits, and hands wider values and booleans on."""

from __future__ import annotations

from lanewise.backend.gcn.select import conditions, wide
from lanewise.backend.gcn.select.emitter import ZERO, Pieces, Source
from lanewise.backend.gcn.select.fusion import fuse_scalar, fuse_vector, narrow_product
from lanewise.backend.gcn.select.modifiers import vector_op
from lanewise.backend.gcn.select.selector import Handlers, Mask, Selector
from lanewise.ir import ops
from lanewise.ir.nodes import Const, Inst
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B64, BUFFER

# The scalar and the vector instruction. One with "rev" in its name takes its operands reversed.
_INSTRUCTIONS = {
    ops.IADD: ("s_add_i32", "v_add_nc_u32"),
    ops.PTRADD: ("s_add_i32", "v_add_nc_u32"),
    ops.ISUB: ("s_sub_i32", "v_sub_nc_u32"),
    ops.IMUL: ("s_mul_i32", "v_mul_lo_u32"),
    ops.UMULHI: ("s_mul_hi_u32", "v_mul_hi_u32"),
    ops.SMULHI: ("s_mul_hi_i32", "v_mul_hi_i32"),
    ops.UMIN: ("s_min_u32", "v_min_u32"),
    ops.UMAX: ("s_max_u32", "v_max_u32"),
    ops.SMIN: ("s_min_i32", "v_min_i32"),
    ops.SMAX: ("s_max_i32", "v_max_i32"),
    ops.AND: ("s_and_b32", "v_and_b32"),
    ops.OR: ("s_or_b32", "v_or_b32"),
    ops.XOR: ("s_xor_b32", "v_xor_b32"),
    ops.NOT: ("s_not_b32", "v_not_b32"),
    ops.SHL: ("s_lshl_b32", "v_lshlrev_b32"),
    ops.LSHR: ("s_lshr_b32", "v_lshrrev_b32"),
    ops.ASHR: ("s_ashr_i32", "v_ashrrev_i32"),
    ops.BIT_REVERSE: ("s_brev_b32", "v_bfrev_b32"),
    ops.CLZ: ("s_flbit_i32_b32", "v_ffbh_u32"),
    ops.CTZ: ("s_ff1_i32_b32", "v_ffbl_b32"),
}
_VECTOR_ONLY = {
    ops.FUNNEL_RIGHT: "v_alignbit_b32",
    ops.BIT_SELECT: "v_bfi_b32",
    ops.UDOT4: "v_dot4_u32_u8",
}
_SATURATING = {
    ops.UADD_SAT: "v_add_nc_u32",
    ops.USUB_SAT: "v_sub_nc_u32",
    ops.SADD_SAT: "v_add_nc_i32",
    ops.SSUB_SAT: "v_sub_nc_i32",
}


def dword_op(s: Selector, op: Op, scalar: bool, *sources: Source) -> Pieces:
    scalar_name, vector_name = _INSTRUCTIONS[op]
    if op in (ops.IADD, ops.PTRADD, ops.OR, ops.XOR):
        for source, other in (sources, sources[::-1]):
            if s.pieces(source) == (ZERO,):
                return s.pieces(other)
    if scalar:
        return s.salu(scalar_name, *sources)
    return vector_op(s, vector_name, *(sources[::-1] if "rev" in vector_name else sources))


def bit_field(
    s: Selector, scalar: bool, source: Source, offset: int, bits: int, signed: bool
) -> Pieces:
    if offset + bits >= 32 and bits:
        return dword_op(s, ops.ASHR if signed else ops.LSHR, scalar, source, offset)
    if offset == 0 and not signed:
        return dword_op(s, ops.AND, scalar, source, (1 << bits) - 1)
    kind = "i32" if signed else "u32"
    if not scalar:
        return s.valu(f"v_bfe_{kind}", source, offset, bits)
    if offset == 0 and bits in (8, 16):
        return s.salu(f"s_sext_i32_i{bits}", source)
    return s.salu(f"s_bfe_{kind}", source, bits << 16 | offset)


def _arithmetic(s: Selector, inst: Inst) -> Pieces | Mask:
    type, scalar = inst.args[0].type, s.is_scalar(inst)
    if type is B1:
        return conditions.logic(s, inst)
    if type is BUFFER:
        *descriptor, offset = s.pieces(inst.args[0])
        return (*descriptor, *dword_op(s, ops.IADD, scalar, offset, inst.args[1]))
    if type is B64:
        if inst.op not in (ops.AND, ops.OR, ops.XOR, ops.NOT):
            return wide.arithmetic(s, inst)
        halves = zip(*map(s.pieces, inst.args), strict=True)
        return tuple(dword_op(s, inst.op, scalar, *half)[0] for half in halves)
    if (ZERO,) not in map(s.pieces, inst.args):
        fused = fuse_scalar(s, inst) if scalar else fuse_vector(s, inst)
        if fused:
            return fused
    if inst.op is ops.IMUL and not scalar and (sign := narrow_product(s, inst)):
        return vector_op(s, f"v_mul_{sign}32_{sign}24", *inst.args)
    return dword_op(s, inst.op, scalar, *inst.args)


def _signed_dot(s: Selector, inst: Inst) -> Pieces:
    if "v_dot4_i32_i8" in s.opcodes:
        return s.valu("v_dot4_i32_i8", *inst.args)
    return s.valu("v_dot4_i32_iu8", *inst.args, neg=0b11)  # Here `neg` means signed.


def _absolute(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    if s.is_scalar(inst):
        return s.salu("s_abs_i32", value)
    return s.valu("v_max_i32", value, s.valu("v_sub_nc_u32", 0, value))


def _field(s: Selector, inst: Inst) -> Pieces:
    value, offset, bits = inst.args
    signed = inst.op is ops.SBFE
    if isinstance(offset, Const) and isinstance(bits, Const):
        return bit_field(s, s.is_scalar(inst), value, offset.bits % 32, bits.bits % 32, signed)
    return s.valu("v_bfe_i32" if signed else "v_bfe_u32", value, offset, bits)


def _popcount(s: Selector, inst: Inst) -> Pieces:
    halves = [piece for piece in s.pieces(inst.args[0]) if piece != ZERO] or [ZERO]
    if s.is_scalar(inst):
        return s.salu(f"s_bcnt1_i32_b{32 * len(halves)}", tuple(halves))
    count: Pieces = (ZERO,)
    for half in halves:
        count = s.valu("v_bcnt_u32_b32", half, count)
    return count


HANDLERS: Handlers = {
    **dict.fromkeys(_INSTRUCTIONS, _arithmetic),
    **dict.fromkeys(_VECTOR_ONLY, lambda s, inst: s.valu(_VECTOR_ONLY[inst.op], *inst.args)),
    ops.SDOT4: _signed_dot,
    **dict.fromkeys(_SATURATING, lambda s, inst: s.valu(_SATURATING[inst.op], *inst.args, clamp=1)),
    ops.IABS: _absolute,
    ops.UBFE: _field,
    ops.SBFE: _field,
    ops.POPCOUNT: _popcount,
}

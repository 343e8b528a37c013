"""Selects float arithmetic and conversions, with output modifiers and mixed precision."""

from __future__ import annotations

from lanewise.backend.gcn import machine_ops as machine
from lanewise.backend.gcn.mir import MInst, Temp, Virtual
from lanewise.backend.gcn.select.division import divide
from lanewise.backend.gcn.select.emitter import Pieces, Source
from lanewise.backend.gcn.select.fusion import fuse_vector
from lanewise.backend.gcn.select.integers import dword_op
from lanewise.backend.gcn.select.modifiers import (
    extended_field,
    narrow_field,
    strip_sign,
    vector_op,
)
from lanewise.backend.gcn.select.selector import Handlers, Selector
from lanewise.errors import UnsupportedError
from lanewise.ir import ops
from lanewise.ir.flags import CONTRACT, NO_NAN, NO_SIGNED_ZERO
from lanewise.ir.nodes import Const, Inst, Value, float_const
from lanewise.ir.types import B16, B32, B64
from lanewise.isa.targets import Feature

_STEMS = {
    ops.FADD: "add",
    ops.FSUB: "sub",
    ops.FMUL: "mul",
    ops.FMA: "fma",
    ops.FMIN: "min",
    ops.FMAX: "max",
    ops.FLOOR: "floor",
    ops.CEIL: "ceil",
    ops.FTRUNC: "trunc",
    ops.RINT: "rndne",
    ops.FRACT: "fract",
    ops.FREXP_MANTISSA: "frexp_mant",
    ops.RCP: "rcp",
    ops.RSQ: "rsq",
    ops.SQRT_APPROX: "sqrt",
    ops.EXP2: "exp",
    ops.LOG2: "log",
    ops.SIN_TURNS: "sin",
    ops.COS_TURNS: "cos",
    machine.CUBE_FACE: "cubeid",
    machine.CUBE_S: "cubesc",
    machine.CUBE_T: "cubetc",
    machine.CUBE_MAJOR: "cubema",
}
_NOT_FOR_DOUBLES = (ops.EXP2, ops.LOG2, ops.SIN_TURNS, ops.COS_TURNS)
_OUTPUT_SCALES = {2.0: 1, 4.0: 2, 0.5: 3}
_NO_OUTPUT_MODIFIERS = frozenset({"clamp", "dpp_ctrl"})


def _arithmetic(s: Selector, inst: Inst) -> Pieces:
    if s.is_scalar(inst):
        return _scalar_arithmetic(s, inst)
    if inst.op is ops.FSUB and inst.type is B64:
        return vector_op(s, "v_add_f64", *inst.args, neg=2)
    if inst.op in _NOT_FOR_DOUBLES and inst.type is B64:
        raise UnsupportedError(f"{s.target} has no `{inst.op}` of doubles", inst.location)
    fused = _scaled_output(s, inst) or _mixed_precision(s, inst) or fuse_vector(s, inst)
    stem = "mad" if _may_round_twice(s, inst) else _STEMS[inst.op]
    return fused or vector_op(s, f"v_{stem}_f{inst.type.bits}", *inst.args)


def _may_round_twice(s: Selector, inst: Inst) -> bool:
    """`v_mad_f32` has short encodings and full rate where `v_fma_f32` has not, but no denormals."""
    if inst.op is not ops.FMA or inst.type is not B32 or not s.module.flush_denormals:
        return False
    wanted = s.target.has(Feature.MAD_F32) and not s.target.has(Feature.FMAC_F32)
    return wanted and bool(inst.flags & CONTRACT)


def _scalar_arithmetic(s: Selector, inst: Inst) -> Pieces:
    if inst.op is not ops.FMA:
        return s.salu(f"s_{_STEMS[inst.op]}_f32", *inst.args)
    total = s.copy_of(inst.args[2], vector=False)
    s.salu("s_fmac_f32", *inst.args[:2], into=total)
    return total


def _with_output_modifier(s: Selector, value: Value, name: str, setting: int) -> Virtual | None:
    """Compute `value` again with an output modifier, if its instruction takes one."""
    first = s.pieces(value)[0]
    producer = s.producers.get(first) if isinstance(first, Temp) else None
    if not producer or not producer.opcode or producer.source is not value:
        return None
    result = producer.opcode.defs[0]
    takes_it = name in producer.opcode.flags and result.is_float and not result.packed
    if not takes_it or not _NO_OUTPUT_MODIFIERS.isdisjoint(producer.modifiers):
        return None
    if name == "omod" and _is_old_sdwa(s, producer):
        return None
    if name in producer.modifiers or not s.foldable(value, value.op):
        return None
    return s.reemit(producer, **{name: setting})


def _is_old_sdwa(s: Selector, inst: MInst) -> bool:
    selects = "src0_sel" in inst.modifiers or "src1_sel" in inst.modifiers
    return selects and not s.target.has(Feature.SDWA_SCALAR)


def _scaled_output(s: Selector, inst: Inst) -> Pieces | None:
    """The hardware ignores `omod` unless denormals are flushed, and it turns -0 into +0."""
    allowed = inst.type is B32 and s.module.flush_denormals and inst.flags & NO_SIGNED_ZERO
    if not allowed or inst.op not in (ops.FMUL, ops.FADD):
        return None
    a, b = inst.args
    if inst.op is ops.FADD:
        return _with_output_modifier(s, a, "omod", _OUTPUT_SCALES[2.0]) if a is b else None
    for value, factor in ((a, b), (b, a)):
        if isinstance(factor, Const) and factor.real in _OUTPUT_SCALES:
            return _with_output_modifier(s, value, "omod", _OUTPUT_SCALES[factor.real])
    return None


def _saturate(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    clamped = _with_output_modifier(s, value, "clamp", 1)
    return clamped or vector_op(s, f"v_max_f{inst.type.bits}", value, value, clamp=1)


def _is_widened_half(value: Value) -> bool:
    if value.op is ops.FNEG or value.op is ops.FABS:
        value = strip_sign(value).value
    return value.op is ops.FCONVERT and value.args[0].type is B16


def _mixed_precision(s: Selector, inst: Inst) -> Pieces | None:
    """`v_fma_mix_f32` widens half-precision operands by itself."""
    if inst.type is not B32 or inst.op not in (ops.FADD, ops.FSUB, ops.FMUL, ops.FMA):
        return None
    if not any(map(_is_widened_half, inst.args)) or not s.target.has(Feature.FMA_MIX):
        return None
    operands, negate_addend = list(inst.args), inst.op in (ops.FSUB, ops.FMUL)
    if inst.op is ops.FMUL:
        operands.append(float_const(B32, 0))
    elif inst.op is not ops.FMA:
        operands.insert(1, float_const(B32, 1))
    modifiers = {"neg": negate_addend << 2, "abs": 0, "op_sel": 0, "op_sel_hi": 0}
    sources: list[Source] = []
    for index, operand in enumerate(operands):
        value, negated, absolute = strip_sign(operand)
        if _is_widened_half(value):
            field = narrow_field(value.args[0])
            value = field.source
            modifiers["op_sel"] |= field.offset // 16 << index
            modifiers["op_sel_hi"] |= 1 << index
        sources.append(value)
        modifiers["neg"] ^= negated << index
        modifiers["abs"] |= absolute << index
    return s.valu(
        "v_fma_mix_f32", *sources, **{key: bits for key, bits in modifiers.items() if bits}
    )


def _sign(s: Selector, inst: Inst) -> Pieces:
    """`fneg` and `fabs`, for the consumers that have no modifier for them."""
    value, negated, absolute = strip_sign(inst)
    *low, top = s.pieces(value)
    sign = 1 << (inst.type.bits - 1) % 32
    if not absolute:
        op, bits = ops.XOR, sign * negated
    else:
        op, bits = (ops.OR, sign) if negated else (ops.AND, sign - 1)
    return (*low, *dword_op(s, op, s.is_scalar(inst), top, bits))


def _ldexp(s: Selector, inst: Inst) -> Pieces:
    value, exponent = inst.args
    if inst.type is B16 and s.known.signed_bits(exponent) > 16:
        return vector_op(s, "v_ldexp_f16", value, s.valu("v_med3_i32", exponent, -0x8000, 64))
    return vector_op(s, f"v_ldexp_f{inst.type.bits}", value, exponent)


def _frexp_exponent(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    if value.type is B16:
        return s.valu("v_bfe_i32", vector_op(s, "v_frexp_exp_i16_f16", value), 0, 16)
    return vector_op(s, f"v_frexp_exp_i32_f{value.type.bits}", value)


def _to_integer(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    if s.is_scalar(inst):
        return s.salu("s_cvt_i32_f32" if inst.op is ops.F2S else "s_cvt_u32_f32", value)
    if inst.op is ops.F2S and value.type is B32 and value.op is ops.FLOOR and inst.flags & NO_NAN:
        return vector_op(s, "v_cvt_flr_i32_f32", value.args[0])
    return vector_op(s, f"v_cvt_{'i' if inst.op is ops.F2S else 'u'}32_f{value.type.bits}", value)


def _from_integer(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    if s.is_scalar(inst):
        return s.salu("s_cvt_f32_i32" if inst.op is ops.S2F else "s_cvt_f32_u32", value)
    field = extended_field(s, value)
    if inst.type is B32 and field and field.bits == 8 and not field.signed:
        return s.valu(f"v_cvt_f32_ubyte{field.select}", field.source)
    return vector_op(s, f"v_cvt_f{inst.type.bits}_{'i' if inst.op is ops.S2F else 'u'}32", value)


def _convert(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    return vector_op(s, f"v_cvt_f{inst.type.bits}_f{value.type.bits}", value)


HANDLERS: Handlers = {
    **dict.fromkeys(_STEMS, _arithmetic),
    ops.FSAT: _saturate,
    ops.FNEG: _sign,
    ops.FABS: _sign,
    ops.FDIV: divide,
    ops.LDEXP: _ldexp,
    ops.FREXP_EXPONENT: _frexp_exponent,
    ops.F2S: _to_integer,
    ops.F2U: _to_integer,
    ops.S2F: _from_integer,
    ops.U2F: _from_integer,
    ops.FCONVERT: _convert,
    ops.F2H_RTZ: lambda s, inst: vector_op(s, "v_cvt_pkrtz_f16_f32", inst.args[0], 0),
}

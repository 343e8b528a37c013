"""Selects correctly rounded float division.

`v_div_scale` moves both operands into a safe range, Newton-Raphson steps refine the reciprocal
and the quotient, `v_div_fmas` undoes the scaling, and `v_div_fixup` handles the special values.
"""

from __future__ import annotations

from lanewise.backend.gcn.select.emitter import Pieces, Source
from lanewise.backend.gcn.select.selector import Selector
from lanewise.ir.nodes import Inst, float_const
from lanewise.ir.types import B32
from lanewise.isa.instruction import VCC, Imm
from lanewise.isa.targets import Feature

_SINGLE_DENORMAL_FIELD = 0x901  # hwreg(HW_REG_MODE, 4, 2)


def _keep_denormals(s: Selector, keep: bool) -> None:
    if "s_denorm_mode" in s.opcodes:
        s.emit("s_denorm_mode", [], [Imm(0b1100 | 0b11 * keep)])
    else:
        s.emit("s_setreg_imm32_b32", [], [Imm(_SINGLE_DENORMAL_FIELD), Imm(0b11 * keep)])
    s.keep_last()


def divide(s: Selector, inst: Inst) -> Pieces:
    suffix = f"f{inst.type.bits}"
    top, bottom = inst.args[0], s.vector(inst.args[1])
    divisor = s.valu(f"v_div_scale_{suffix}", bottom, bottom, top)
    dividend = s.valu(f"v_div_scale_{suffix}", top, bottom, top)
    if inst.type is not B32 and s.target.has(Feature.DIV_SCALE_FLAG_BUG):
        pairs = ((bottom, divisor), (s.pieces(top), dividend))
        unchanged = [s.valu("v_cmp_eq_u32", before[1], after[1]) for before, after in pairs]
        was_scaled = s.salu(s.mask_op("s_xor"), *unchanged)
    else:
        was_scaled = s.carry_of(dividend)
    estimate = s.valu(f"v_rcp_{suffix}", divisor)

    def correct(guess: Source, goal: Source, inverse: Source) -> Pieces:
        return s.valu(f"v_fma_{suffix}", error(guess, goal), inverse, guess)

    def error(guess: Source, goal: Source) -> Pieces:
        return s.valu(f"v_fma_{suffix}", divisor, guess, goal, neg=1)

    one = float_const(inst.type, 1)
    switches_mode = inst.type is B32 and s.module.flush_denormals
    if switches_mode:
        s.start_glue()
        _keep_denormals(s, True)
    inverse = correct(estimate, one, estimate)
    if inst.type is not B32:
        inverse = correct(inverse, one, inverse)
    quotient: Pieces = s.valu(f"v_mul_{suffix}", dividend, inverse)
    if inst.type is B32:
        quotient = correct(quotient, dividend, inverse)
    remainder = error(quotient, dividend)
    if switches_mode:
        _keep_denormals(s, False)
        s.end_glue()
    result = s.temps(True, len(divisor))
    operands = [s.vector(operand) for operand in (remainder, inverse, quotient)]
    with s.glued():
        s.emit(f"v_div_fmas_{suffix}", [result], [*operands, s.in_register(VCC, was_scaled)])
    return s.valu(f"v_div_fixup_{suffix}", result, bottom, top)

"""Rewrites instructions into forms with shorter encodings, now that their registers are known."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.backend.gcn.code import CodeBlock
from lanewise.ir.integers import signed
from lanewise.isa.instruction import VGPR0, Imm, Instruction, Operand, Reg
from lanewise.isa.opcodes import SHORT_VECTOR_FORMATS, Format, Opcode, opcode_table
from lanewise.isa.operands import is_inline
from lanewise.isa.targets import Target

_MIRRORED_TESTS = {"lt": "gt", "le": "ge", "nlt": "ngt", "nle": "nge"}
_MIRRORED_TESTS |= {mirrored: test for test, mirrored in _MIRRORED_TESTS.items()}
_ACCUMULATORS = {
    "v_fma_f32": "v_fmac_f32",
    "v_mad_f32": "v_mac_f32",
    "v_fma_f16": "v_fmac_f16",
    "v_dot4_i32_i8": "v_dot4c_i32_i8",
}
_IN_PLACE = {"s_add_i32": "s_addk_i32", "s_mul_i32": "s_mulk_i32"}


def shrink_encodings(blocks: list[CodeBlock], target: Target) -> None:
    for block in blocks:
        for inst in block.instructions:
            shrink(inst, target)


def shrink(inst: Instruction, target: Target) -> None:
    if inst.modifiers:
        return
    opcodes = opcode_table(target)
    if inst.name in _ACCUMULATORS:
        _shrink_multiply_add(inst, opcodes, target)
    elif opcodes[inst.name].format in SHORT_VECTOR_FORMATS:
        _put_vgpr_second(inst, opcodes)
    elif opcodes[inst.name].format in (Format.SOP1, Format.SOP2, Format.SOPC):
        _use_short_constant(inst, opcodes, target)


def _is_vgpr(operand: Operand) -> bool:
    return isinstance(operand, Reg) and operand.first >= VGPR0


def _put_vgpr_second(inst: Instruction, opcodes: Mapping[str, Opcode]) -> None:
    if len(inst.uses) < 2 or _is_vgpr(inst.uses[1]) or not _is_vgpr(inst.uses[0]):
        return
    words = inst.name.split("_")
    if words[1] in ("cmp", "cmpx") and words[2] != "class":
        words[2] = _MIRRORED_TESTS.get(words[2], words[2])
    elif words[1] in ("sub", "subrev"):
        words[1] = "subrev" if words[1] == "sub" else "sub"
    elif "commutative" not in opcodes[inst.name].flags:
        return
    if (name := "_".join(words)) in opcodes:
        inst.name, inst.uses = name, (inst.uses[1], inst.uses[0], *inst.uses[2:])


def _shrink_multiply_add(inst: Instruction, opcodes: Mapping[str, Opcode], target: Target) -> None:
    def is_literal(operand: Operand) -> bool:
        type = opcodes[inst.name].uses[0]
        return isinstance(operand, Imm) and not is_inline(operand.bits, type, target)

    a, b, addend = inst.uses
    if not _is_vgpr(b):
        a, b = b, a
    if not _is_vgpr(b):
        return
    uses: tuple[Operand, ...]
    if addend == inst.defs[0]:
        name, uses = _ACCUMULATORS[inst.name], (a, b)
    elif is_literal(addend) and not is_literal(a):
        name, uses = inst.name.replace("fma_", "fmaak_").replace("mad_", "madak_"), (a, b, addend)
    elif is_literal(a) and _is_vgpr(addend):
        name, uses = inst.name.replace("fma_", "fmamk_").replace("mad_", "madmk_"), (b, a, addend)
    else:
        return
    if name in opcodes and name != inst.name:
        inst.name, inst.uses = name, uses


def _use_short_constant(inst: Instruction, opcodes: Mapping[str, Opcode], target: Target) -> None:
    constant = inst.uses[-1] if inst.uses else None
    if not isinstance(constant, Imm) or is_inline(constant.bits, 32, target):
        return
    fits = range(1 << 16) if inst.name.endswith("_u32") else range(-1 << 15, 1 << 15)
    if signed(constant.bits, 32) not in fits:
        return
    short = Imm(constant.bits & 0xFFFF)
    uses: tuple[Operand, ...] = (short,)
    if inst.name == "s_mov_b32":
        name = "s_movk_i32"
    elif inst.name in _IN_PLACE and inst.defs == inst.uses[:1]:
        name = _IN_PLACE[inst.name]
    elif inst.name.startswith("s_cmp_") and isinstance(inst.uses[0], Reg):
        name, uses = inst.name.replace("s_cmp_", "s_cmpk_"), (inst.uses[0], short)
    else:
        return
    if name in opcodes:
        inst.name, inst.uses = name, uses

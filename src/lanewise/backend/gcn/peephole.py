"""Removes scalar instructions that allocation made needless, within each block."""

from __future__ import annotations

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.mir import CALL
from lanewise.isa.instruction import SCC, VGPR0, Imm, Instruction, Operand, Reg
from lanewise.isa.opcodes import opcode_table
from lanewise.isa.operands import is_inline
from lanewise.isa.targets import Target

# These leave "the result is not zero" in SCC.
_TESTS_RESULT = (
    *("s_and_b", "s_or_b", "s_xor_b", "s_andn2_b", "s_orn2_b", "s_not_b"),
    *("s_lshl_b", "s_lshr_b", "s_ashr_i", "s_bfe_", "s_bcnt1_", "s_abs_i"),
)
_OTHER_SENSE = {"s_cbranch_scc0": "s_cbranch_scc1", "s_cbranch_scc1": "s_cbranch_scc0"}

Test = tuple[str, tuple[Operand, ...]]


def tidy_scalar_code(blocks: list[CodeBlock], target: Target) -> None:
    for block in blocks:
        block.instructions = _pair_moves(_drop_repeated_tests(block.instructions, target), target)


def overlaps(a: Operand, b: Operand) -> bool:
    if not isinstance(a, Reg) or not isinstance(b, Reg):
        return False
    return a.first < b.first + b.size and b.first < a.first + a.size


def _drop_repeated_tests(instructions: list[Instruction], target: Target) -> list[Instruction]:
    kept = []
    in_scc: Test | None = None
    for index, inst in enumerate(instructions):
        if in_scc == (inst.name, inst.uses):
            continue
        only_branches = index + 2 == len(instructions) and instructions[-1].name in _OTHER_SENSE
        if only_branches and in_scc == (inst.name.replace("_eq_", "_lg_"), inst.uses):
            instructions[-1].name = _OTHER_SENSE[instructions[-1].name]
            continue
        kept.append(inst)
        if inst.name.startswith("s_cmp_"):
            in_scc = inst.name, inst.uses
        elif inst.name.startswith(_TESTS_RESULT) and isinstance(result := inst.defs[0], Reg):
            in_scc = f"s_cmp_lg_u{32 * result.size}", (result, Imm(0))
        elif in_scc and (_writes_scc(inst, target) or _overwrites(inst, in_scc[1])):
            in_scc = None
    return kept


def _writes_scc(inst: Instruction, target: Target) -> bool:
    opcode = opcode_table(target).get(inst.name)
    return inst.name == CALL or (opcode is not None and SCC in opcode.writes)


def _overwrites(inst: Instruction, operands: tuple[Operand, ...]) -> bool:
    return any(overlaps(written, operand) for written in inst.defs for operand in operands)


def _pair_moves(instructions: list[Instruction], target: Target) -> list[Instruction]:
    kept: list[Instruction] = []
    for inst in instructions:
        if kept and kept[-1].name == inst.name == "s_mov_b32":
            destination = _joined(kept[-1].defs[0], inst.defs[0], target)
            source = _joined(kept[-1].uses[0], inst.uses[0], target)
            if destination and source:
                kept[-1] = Instruction("s_mov_b64", (destination,), (source,), {}, inst.location)
                continue
        kept.append(inst)
    return kept


def _joined(low: Operand, high: Operand, target: Target) -> Operand:
    if isinstance(low, Reg) and high == Reg(low.first + 1) and low.first < VGPR0:
        return None if low.first % 2 else Reg(low.first, 2)
    if isinstance(low, Imm) and isinstance(high, Imm):
        bits = high.bits << 32 | low.bits
        return Imm(bits) if is_inline(bits, 64, target) else None
    return None

"""Instructions that stand for others: dual issue, and operands that M0 offsets on GCN."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lanewise.emulator.translate import alu
from lanewise.emulator.translate.step import Binder, Run, Step, nothing
from lanewise.emulator.waves import Waves
from lanewise.isa.instruction import M0, VGPR0, Operand, Reg
from lanewise.isa.opcodes import opcode_table

_RESULT_BIT = 3  # Of the four in M0 that say which operands are indexed.


def _dual(step: Step) -> Run:
    """Both halves read their sources before either writes."""
    assert step.instruction.pair
    opcodes, runs = opcode_table(step.target), []
    for instruction in step.instruction.pair:
        half = Step(
            instruction, opcodes[instruction.name], 0, 0, step.target, step.lanes, step.mode
        )
        runs.append(alu.bind(half))
        step.reads |= half.reads
        step.writes |= half.writes
    (first, second), number = runs, step.register(step.instruction.defs[0]).first

    def run(w: Waves) -> None:
        old = w.registers[number]
        first(w)
        new, w.registers[number] = w.registers[number], old
        second(w)
        w.registers[number] = new

    return run


def bind_indexed(step: Step, bind: Callable[[Step], Run]) -> Run:
    """A vector instruction between s_set_gpr_idx_on and s_set_gpr_idx_off."""
    control = step.select_on(Reg(M0))
    if control is None:
        return nothing
    index, chosen = control & 0xFF, control >> 12

    def moved(operand: Operand, bit: int) -> Operand:
        if isinstance(operand, Reg) and operand.first >= VGPR0 and chosen >> bit & 1:
            return Reg(operand.first + index, operand.size)
        return operand

    step.instruction = replace(
        step.instruction,
        defs=tuple(moved(operand, _RESULT_BIT) for operand in step.instruction.defs),
        uses=tuple(moved(operand, bit) for bit, operand in enumerate(step.instruction.uses)),
    )
    return bind(step)


BINDERS: dict[str, Binder] = {"v_dual": _dual}

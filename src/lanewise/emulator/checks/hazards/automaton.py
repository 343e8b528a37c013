"""A hazard is a small automaton over instructions.

Its state is a set, usually as the bits of an integer, so the states of two paths join by `|`. It
returns None for the instruction that springs the hazard.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.emulator.translate.step import Step, span
from lanewise.isa.instruction import EXEC, VCC, Operand, Reg
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Feature

State = Any

SGPRS = span(0, 128)
EXEC_PAIR = span(EXEC, 2)
VCC_PAIR = span(VCC, 2)
VECTOR_ALU = (Unit.VALU, Unit.TRANS)
VECTOR_MEMORY = (Unit.VMEM, Unit.FLAT)

# Fields of s_waitcnt_depctr.
SA_SDST, VA_VCC, VM_VSRC, VA_SDST, VA_VDST = 0x1, 0x2, 0x1C, 0xE00, 0xF000


class Hazard(NamedTuple):
    feature: Feature
    name: str
    advance: Callable[[State, Step], State | None]
    cause: str
    since: int = 0  # The first generation with the feature that has the hazard.
    safe: State = 0


def drains(step: Step, field: int) -> bool:
    return step.name == "s_waitcnt_depctr" and not step.immediate(step.instruction.uses[0]) & field


def wait_states(step: Step) -> int:
    return (step.immediate(step.instruction.uses[0]) & 15) + 1 if step.name == "s_nop" else 1


def registers_of(operand: Operand) -> int:
    return span(*operand) if isinstance(operand, Reg) else 0

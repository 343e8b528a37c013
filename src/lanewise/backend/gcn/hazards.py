"""Inserts the NOPs and waits for the dependencies that the hardware does not check.

Needs physical registers, with the memory waits in place and no s_clause yet. Guarantees that no
hazard of the target can arise on any path of the wave, across calls and returns too. The hazards
themselves are listed in `hazards_table.py`.
"""

from __future__ import annotations

from itertools import zip_longest

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.footprint import LEAVES_FUNCTION, Step, rewrite_to_fixed_point, step_of
from lanewise.backend.gcn.hazards_kinds import Cure, Hazard, History, immediate
from lanewise.backend.gcn.hazards_table import hazards_of
from lanewise.isa.immediates import dependency_counts, dependency_wait
from lanewise.isa.instruction import Imm, Instruction
from lanewise.isa.targets import Target

_LONGEST_NOP = 8

_State = tuple[History, ...]


def resolve_hazards(
    blocks: list[CodeBlock], target: Target, wave_size: int, *, force: bool = False
) -> None:
    """With `force`, each hazard is cured as soon as it could start, to rule out a missed one."""
    hazards = hazards_of(target, wave_size)
    if not hazards:
        return
    returns = any(item.name == "s_setpc_b64" for block in blocks for item in block.instructions)
    entry = tuple(hazard.after_call if returns else () for hazard in hazards)

    def rewrite(steps: list[Step], state: _State) -> tuple[list[Instruction], _State]:
        block = _BlockHazards(hazards, state, target, wave_size)
        for step in steps:
            block.add(step, force)
        return block.code, tuple(block.histories)

    rewrite_to_fixed_point(blocks, target, wave_size, entry, rewrite, _join)


def _join(a: _State, b: _State) -> _State:
    return tuple(
        tuple(x | y for x, y in zip_longest(first, second, fillvalue=0))
        for first, second in zip(a, b, strict=True)
    )


class _BlockHazards:
    def __init__(
        self, hazards: tuple[Hazard, ...], state: _State, target: Target, wave_size: int
    ) -> None:
        self.hazards = hazards
        self.histories = list(state)
        self.target = target
        self.wave_size = wave_size
        self.code: list[Instruction] = []

    def add(self, step: Step, force: bool) -> None:
        leaves = step.name in LEAVES_FUNCTION
        for index, hazard in enumerate(self.hazards):
            if history := self.histories[index]:
                cure = hazard.cure(history, step, anything=leaves or force)
                if cure:
                    self._insert(cure, step)
        self._advance(step)
        self.code.append(step.instruction)
        if leaves:
            self.histories = [hazard.after_call for hazard in self.hazards]

    def _advance(self, step: Step) -> None:
        histories = self.histories
        for index, hazard in enumerate(self.hazards):
            histories[index] = hazard.advance(histories[index], step, self.target)

    def _insert(self, cure: Cure, victim: Step) -> None:
        if isinstance(cure, int):
            instruction = Instruction("s_nop", (), (Imm(cure - 1),))
        elif isinstance(cure, dict):
            bits = dependency_wait(cure, self.target)
            instruction = Instruction("s_waitcnt_depctr", (), (Imm(bits),))
        else:
            instruction = Instruction(cure.name, cure.defs, cure.uses)
        self._advance(step_of(instruction, self.target, self.wave_size))
        if self.code and (joined := self._combine(self.code[-1], instruction)):
            instruction = joined
            self.code.pop()
        instruction.location = victim.instruction.location
        self.code.append(instruction)

    def _combine(self, first: Instruction, second: Instruction) -> Instruction | None:
        if first.name != second.name or first.name not in ("s_nop", "s_waitcnt_depctr"):
            return None
        a, b = immediate(first), immediate(second)
        if first.name == "s_nop":
            return Instruction("s_nop", (), (Imm(a + b + 1),)) if a + b + 1 < _LONGEST_NOP else None
        counts = dependency_counts(a, self.target) | dependency_counts(b, self.target)
        return Instruction(first.name, (), (Imm(dependency_wait(counts, self.target)),))

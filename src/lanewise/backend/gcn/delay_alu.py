"""Tells RDNA 3 and 4 which recent result a vector instruction needs, with s_delay_alu.

The hints affect speed only: with one, the wave steps aside until the result is ready, and without,
it stalls the ALU for every wave. Needs final code, so it runs after the hazards are resolved. A
clock runs through each block, and there is no hint for a result that has had time to arrive.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.footprint import EXEC_BITS, Step, step_of
from lanewise.isa.instruction import Imm, Instruction
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Feature, Target


class _Pipe(NamedTuple):
    latency: int
    depth: int  # How far back a hint can point.
    first_code: int  # Of the hint for its latest result.


_TRANSCENDENTAL = _Pipe(latency=10, depth=3, first_code=5)
_VECTOR = _Pipe(latency=5, depth=4, first_code=1)
_SCALAR = _Pipe(latency=2, depth=1, first_code=9)

_SKIP_SHIFT, _SECOND_SHIFT = 4, 7
_LONGEST_SKIP = 5
_WAIT_FOR_THE_ALU = (Unit.VMEM, Unit.FLAT, Unit.LDS, Unit.EXPORT)


class _Result(NamedTuple):
    registers: int
    ready: int


def insert_delay_hints(blocks: list[CodeBlock], target: Target, wave_size: int) -> None:
    if not target.has(Feature.DELAY_ALU):
        return
    clock = _Clock(wave_size)
    for block, previous in zip(blocks, [None, *blocks], strict=False):
        if previous is None or block not in previous.successors:
            clock = _Clock(wave_size)
        steps = [step_of(instruction, target, wave_size) for instruction in block.instructions]
        block.instructions = _with_hints(steps, clock)


class _Clock:
    def __init__(self, wave_size: int) -> None:
        self.now = 0
        self.passes = wave_size // 32
        self.results: dict[_Pipe, list[_Result]] = {_TRANSCENDENTAL: [], _VECTOR: [], _SCALAR: []}

    def wait(self, step: Step) -> list[int]:
        """The hints that `step` needs. The slowest pipe comes first, as its wait may cover more."""
        hints = []
        for pipe, results in self.results.items():
            for distance, result in enumerate(results):
                if result.registers & step.reads and result.ready > self.now:
                    hints.append(pipe.first_code + distance)
                    self.now = result.ready
                    break
        return hints

    def issue(self, step: Step) -> None:
        if step.opcode.unit in _WAIT_FOR_THE_ALU:
            for results in self.results.values():
                results.clear()
        elif pipe := _pipe(step):
            result = _Result(step.writes & ~EXEC_BITS, self.now + pipe.latency)
            self.results[pipe] = [result, *self.results[pipe]][: pipe.depth]
        self.now += self.passes if step.is_valu else 1


def _pipe(step: Step) -> _Pipe | None:
    if step.opcode.unit is Unit.TRANS and not step.name.endswith("f64"):
        return _TRANSCENDENTAL
    return _VECTOR if step.is_valu else _SCALAR if step.opcode.unit is Unit.SALU else None


def _with_hints(steps: list[Step], clock: _Clock) -> list[Instruction]:
    code: list[Instruction] = []
    spare: tuple[int, int] | None = None  # The place and the code of a hint with a free half.
    for step in steps:
        hints = clock.wait(step) if step.is_valu else []
        skip = len(code) - spare[0] - 1 if spare else 0
        if spare and len(hints) == 1 and skip <= _LONGEST_SKIP:
            place, first = spare
            code[place].uses = (Imm(first | skip << _SKIP_SHIFT | hints[0] << _SECOND_SHIFT),)
            spare = None
        elif hints:
            first, second = [*hints, 0][:2]
            spare = None if second else (len(code), first)
            operand = Imm(first | second << _SECOND_SHIFT)
            code.append(Instruction("s_delay_alu", (), (operand,), {}, step.instruction.location))
        if step.opcode.unit in _WAIT_FOR_THE_ALU:
            spare = None  # An s_clause may yet be put here, and would change the skip.
        clock.issue(step)
        code.append(step.instruction)
    return code

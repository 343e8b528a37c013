"""Interleaves independent arithmetic, so that a wave seldom stalls on the result before last.

It runs once the waits are in place and moves nothing across one, nor across a memory access. So it
changes neither the registers used nor when loads are issued and awaited.
"""

from __future__ import annotations

from itertools import groupby

from lanewise.backend.gcn.code import CodeBlock
from lanewise.backend.gcn.footprint import Step, step_of
from lanewise.isa.instruction import Instruction
from lanewise.isa.opcodes import Unit
from lanewise.isa.targets import Target

_LATENCIES = {Unit.SALU: 2, Unit.VALU: 5, Unit.TRANS: 10}
_WINDOW = 12
# These touch state that their operands do not show.
_FIXED = ("s_set_gpr_idx", "s_getpc", "s_setreg")


class _Candidate:
    __slots__ = ("blockers", "followers", "ready", "step")

    def __init__(self, step: Step) -> None:
        self.step = step
        self.blockers = 0
        self.followers: list[_Candidate] = []
        self.ready = 0  # The cycle at which its operands are there.


def interleave(blocks: list[CodeBlock], target: Target, wave_size: int) -> None:
    for block in blocks:
        steps = (step_of(inst, target, wave_size) for inst in block.instructions)
        code: list[Instruction] = []
        for movable, group in groupby(steps, _is_movable):
            run = list(group)
            code += _reorder(run) if movable and len(run) > 2 else (s.instruction for s in run)
        block.instructions = code


def _is_movable(step: Step) -> bool:
    return step.opcode.unit in _LATENCIES and not step.name.startswith(_FIXED)


def _reorder(run: list[Step]) -> list[Instruction]:
    upcoming = run[::-1]
    window: list[_Candidate] = []
    in_flight: list[tuple[int, int]] = []  # The registers written, and the cycle when they are.
    order, cycle = [], 0
    while window or upcoming:
        while upcoming and len(window) < _WINDOW:
            window.append(_admit(upcoming.pop(), window, in_flight))
        chosen = min((c for c in window if not c.blockers), key=lambda c: max(c.ready, cycle))
        window.remove(chosen)
        cycle = max(cycle, chosen.ready) + 1
        done = cycle - 1 + _LATENCIES[chosen.step.opcode.unit]
        in_flight = [
            (chosen.step.writes, done),
            *(entry for entry in in_flight if entry[1] > cycle),
        ]
        for follower in chosen.followers:
            follower.blockers -= 1
            if follower.step.reads & chosen.step.writes:
                follower.ready = max(follower.ready, done)
        order.append(chosen.step.instruction)
    return order


def _admit(step: Step, window: list[_Candidate], in_flight: list[tuple[int, int]]) -> _Candidate:
    candidate = _Candidate(step)
    touched = step.reads | step.writes
    for earlier in window:
        if earlier.step.writes & touched or earlier.step.reads & step.writes:
            earlier.followers.append(candidate)
            candidate.blockers += 1
    candidate.ready = max((done for written, done in in_flight if written & step.reads), default=0)
    return candidate

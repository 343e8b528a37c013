"""Interleaves independent arithmetic, so that a wave seldom stalls on the result before last.

It runs once the waits are in place and moves nothing across one, nor across a memory access. So it
changes neither the registers used nor when loads are issued and awaited.
"""

from __future__ import annotations

from collections import deque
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
    __slots__ = ("blockers", "followers", "reads", "ready", "step", "writes")

    def __init__(self, step: Step) -> None:
        self.step, self.reads, self.writes = step, step.reads, step.writes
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
    # The registers written, and the cycle when they are. No older ones can be still to come.
    in_flight: deque[tuple[int, int]] = deque(maxlen=max(_LATENCIES.values()))
    order, cycle = [], 0
    while window or upcoming:
        while upcoming and len(window) < _WINDOW:
            window.append(_admit(upcoming.pop(), window, in_flight))
        chosen = _soonest(window, cycle)
        window.remove(chosen)
        cycle = max(cycle, chosen.ready) + 1
        done = cycle - 1 + _LATENCIES[chosen.step.opcode.unit]
        in_flight.append((chosen.step.writes, done))
        for follower in chosen.followers:
            follower.blockers -= 1
            if follower.reads & chosen.writes:
                follower.ready = max(follower.ready, done)
        order.append(chosen.step.instruction)
    return order


def _soonest(window: list[_Candidate], cycle: int) -> _Candidate:
    best = window[0]  # Only an earlier one can block another.
    for candidate in window:
        if not candidate.blockers:
            if candidate.ready <= cycle:
                return candidate
            if candidate.ready < best.ready:
                best = candidate
    return best


def _admit(step: Step, window: list[_Candidate], in_flight: deque[tuple[int, int]]) -> _Candidate:
    candidate = _Candidate(step)
    reads, writes = step.reads, step.writes
    touched = reads | writes
    for earlier in window:
        if earlier.writes & touched or earlier.reads & writes:
            earlier.followers.append(candidate)
            candidate.blockers += 1
    for written, done in in_flight:
        if done > candidate.ready and written & reads:
            candidate.ready = done
    return candidate

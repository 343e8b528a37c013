"""Runs a batch of waves.

Waves at one pc run together, a block at a time, and part where a branch divides them. The group
with the lowest pc goes first, which lets it catch up and merge with those ahead. A group that has
looped for long stands aside until all others have had a turn, so a spin lock starves nobody.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lanewise.emulator.checks import barriers, undefined
from lanewise.emulator.code import Block, Code
from lanewise.emulator.counts import Counts
from lanewise.emulator.launch import Allocation
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.mode import Mode
from lanewise.emulator.translate.step import Step, span
from lanewise.emulator.waves import Status, Waves, members
from lanewise.errors import ExecutionError
from lanewise.isa.instruction import VCC, VGPR0

_TURN = 100  # Backward branches.

Explain = Callable[[Fault, Waves, Step | None], ExecutionError]


class Executor:
    def __init__(
        self, code: Code, allocation: Allocation, step_budget: int, explain: Explain
    ) -> None:
        self._code = code
        self._allocation = allocation
        self._step_budget = step_budget
        self._explain = explain
        self._tallies: dict[Block, list[int]] = {}
        self._ready: dict[tuple[int, Mode], list[Waves]] = {}
        self._aside: list[Waves] = []
        self._at_barrier: list[Waves] = []
        self._live = np.zeros(0, int)  # Each workgroup's waves that have not ended.
        self._loops = 0
        self._last_round: object = None

    def run(self, waves: Waves) -> None:
        self._live = np.bincount(waves.ids // waves.batch.waves_per_workgroup)
        self._last_round = None
        self._queue(waves)
        while self._ready or self._resume():
            waves = Waves.merge(self._ready.pop(min(self._ready)))
            self._advance(waves, min(self._ready)[0] if self._ready else None)

    def counts(self) -> Counts:
        counts = Counts()
        for block, (waves, lanes) in self._tallies.items():
            for step in block.steps:
                counts.add(step.address, step.opcode.unit.name.lower(), waves, lanes)
        return counts

    def _queue(self, waves: Waves) -> None:
        self._ready.setdefault((waves.pc, waves.mode), []).append(waves)

    def _advance(self, w: Waves, limit: int | None) -> None:
        """Run `w` until it parts, pauses, or reaches `limit`, where the next group waits."""
        while True:
            try:
                block = self._code.block(w.pc, w.mode, limit)
            except Fault as fault:
                raise self._explain(fault, w, None) from None
            selector = block.steps[0].selector
            if selector is not None:
                for value, part in w.split(w.registers[selector]):
                    self._execute(self._code.block(part.pc, part.mode, None, value), part)
                    self._queue(part)
                return
            self._execute(block, w)
            if w.status is not Status.RUNNING:
                self._pause(w)
                return
            if w.targets is not None:
                targets, w.targets = w.targets, None
                for pc, part in w.split(targets):
                    part.pc = pc
                    if not self._stands_aside(part, block):
                        self._queue(part)
                return
            if self._stands_aside(w, block):
                return
            if limit is not None and w.pc >= limit:
                self._queue(w)
                return

    def _execute(self, block: Block, w: Waves) -> None:
        step, batch = block.steps[0], w.batch
        tally = self._tallies.get(block) or self._first_visit(block, w)
        tally[0] += w.shape[0]
        tally[1] += w.active_count
        w.steps += len(block.steps)
        w.pc = block.end
        try:
            if batch.checks:
                timing = block.timings.get(w.timing)
                if timing is None:
                    timing = w.timing
                    for step in block.steps:
                        timing = timing.after(step)
                    block.timings[w.timing] = timing
                w.timing = timing
            observers = batch.observers
            for step in block.steps:
                if w.suspect & step.touched:
                    undefined.follow(step, w)
                else:
                    step.run(w)
                for observer in observers:
                    observer.executed(step, w)
            if w.steps > self._step_budget:
                raise Fault(
                    f"the step budget is exhausted: a wave has run more than "
                    f"{self._step_budget:,} instructions{self._who_waits()}"
                )
        except Fault as fault:
            raise self._explain(fault, w, step) from None
        if block.writes_exec:
            w.exec_changed()

    def _first_visit(self, block: Block, w: Waves) -> list[int]:
        vgprs, sgprs = self._allocation
        forbidden = -1 << VGPR0 + vgprs | span(sgprs, VCC - sgprs)
        if w.batch.checks and block.touched & forbidden:
            step = next(step for step in block.steps if step.touched & forbidden)
            number = members(step.touched & forbidden)[-1]
            limit = f"{vgprs} VGPRs" if number >= VGPR0 else f"{sgprs} SGPRs"
            name = undefined.register_name(number)
            fault = Fault(f"{name} is beyond the {limit} that the kernel allocates")
            raise self._explain(fault, w, step)
        return self._tallies.setdefault(block, [0, 0])

    def _stands_aside(self, w: Waves, after: Block) -> bool:
        if w.pc >= after.end:
            return False
        self._loops += 1
        if self._loops < _TURN:
            return False
        self._loops = 0
        self._aside.append(w)
        return True

    def _pause(self, w: Waves) -> None:
        if w.status is Status.ENDED:
            np.subtract.at(self._live, w.ids // w.batch.waves_per_workgroup, 1)
            return
        if w.batch.checks:
            barriers.arrive(w)
        self._at_barrier.append(w)

    def _resume(self) -> bool:
        """Called when nothing is ready. False once every wave has ended."""
        if self._at_barrier:
            self._open_barriers()
        if self._aside and not self._ready:
            self._check_progress()
        for waves in self._aside:
            self._queue(waves)
        self._aside.clear()
        return bool(self._ready)

    def _open_barriers(self) -> None:
        """As on the hardware, a barrier does not wait for waves that have ended."""
        waiting, self._at_barrier = self._at_barrier, []
        size = waiting[0].batch.waves_per_workgroup
        arrived = np.concatenate([waves.ids for waves in waiting]) // size
        complete = np.bincount(arrived, minlength=len(self._live)) == self._live
        barrier = np.full(len(self._live), -1)
        for waves in waiting:
            groups = waves.ids // size
            if waves.batch.checks:
                self._check_same_barrier(waves, barrier[groups])
                barrier[groups] = waves.pc
            for is_open, part in waves.split(complete[groups]):
                part.status = Status.RUNNING
                if is_open:
                    self._queue(part)
                else:
                    self._at_barrier.append(part)

    def _check_same_barrier(self, w: Waves, others: Array) -> None:
        differs = (others >= 0) & (others != w.pc)
        if differs.any():
            row = int(differs.argmax())
            fault = Fault(
                f"the barrier cannot complete: another wave of the workgroup waits at a "
                f"different one, at {others[row] - 4:#x}",
                row * w.batch.lanes,
            )
            raise self._explain(fault, w, self._code.block(w.pc - 4, w.mode, None).steps[0])

    def _check_progress(self) -> None:
        """Waves that come round to the same state with nothing stored will do so for ever."""
        first = self._aside[0]
        state = (
            first.batch.stores,
            [(w.pc, [value.tobytes() for value in w.registers.values()]) for w in self._aside],
        )
        if state == self._last_round:
            fault = Fault(f"an endless loop would exhaust any step budget{self._who_waits()}")
            raise self._explain(fault, first, self._code.block(first.pc, first.mode, None).steps[0])
        self._last_round = state

    def _who_waits(self) -> str:
        if not self._at_barrier:
            return ""
        return f"; meanwhile the barrier at {self._at_barrier[0].pc - 4:#x} cannot complete"

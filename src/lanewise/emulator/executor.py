"""Runs a batch of GCN or RDNA waves, a block at a time."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.emulator.checks import barriers, undefined
from lanewise.emulator.code import Block, Code
from lanewise.emulator.counts import Counts
from lanewise.emulator.launch import Allocation
from lanewise.emulator.memory import Fault
from lanewise.emulator.scheduling import Scheduler
from lanewise.emulator.translate.step import Step, span
from lanewise.emulator.waves import Status, Waves, members
from lanewise.errors import ExecutionError
from lanewise.isa.instruction import VCC, VGPR0

_BARRIER_BYTES = 4

Explain = Callable[[Fault, Waves, Step | None], ExecutionError]


class Executor(Scheduler[Waves]):
    def __init__(
        self, code: Code, allocation: Allocation, step_budget: int, explain: Explain
    ) -> None:
        super().__init__(step_budget)
        self._code = code
        self._allocation = allocation
        self._explain = explain

    def counts(self) -> Counts:
        counts = Counts()
        for block, (waves, lanes) in self._tallies.items():
            for step in block.steps:
                counts.add(step.address, step.opcode.unit.name.lower(), waves, lanes)
        return counts

    def _advance(self, w: Waves, limit: int | None) -> None:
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
                    if pc >= block.end or not self._stands_aside(part):
                        self._queue(part)
                return
            if w.pc < block.end and self._stands_aside(w):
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
        self._spend(len(block.steps), w)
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
                raise self._exhausted()
        except Fault as fault:
            raise self._explain(fault, w, step) from None
        if block.writes_exec:
            w.exec_changed()

    def _first_visit(self, block: Block, w: Waves) -> list[int]:
        for step in block.steps if w.batch.checks else ():
            if fault := beyond_allocation(step.touched, self._allocation):
                raise self._explain(fault, w, step)
        return self._tallies.setdefault(block, [0, 0])

    def _pause(self, w: Waves) -> None:
        if w.status is Status.AT_BARRIER and w.batch.checks:
            barriers.arrive(w)
        super()._pause(w)

    def _blame(self, fault: Fault, w: Waves, address: int) -> ExecutionError:
        return self._explain(fault, w, self._code.block(address, w.mode, None).steps[0])

    def _barrier_of(self, w: Waves) -> int:
        return w.pc - _BARRIER_BYTES


def beyond_allocation(registers: int, allocation: Allocation) -> Fault | None:
    vgprs, sgprs = allocation
    forbidden = registers & (-1 << VGPR0 + vgprs | span(sgprs, VCC - sgprs))
    if not forbidden:
        return None
    number = members(forbidden)[-1]
    limit = f"{vgprs} VGPRs" if number >= VGPR0 else f"{sgprs} SGPRs"
    name = undefined.register_name(number)
    return Fault(f"{name} is beyond the {limit} that the kernel allocates")

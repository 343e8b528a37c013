"""Runs a batch of VLIW waves, a control-flow instruction at a time."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.counts import Counts
from lanewise.emulator.memory import Fault
from lanewise.emulator.scheduling import Scheduler
from lanewise.emulator.vliw.code import Block, Code, Edge, code_of
from lanewise.emulator.vliw.listing import Setup, ViolationError
from lanewise.emulator.vliw.machine import Step
from lanewise.emulator.vliw.resources import Resources
from lanewise.emulator.vliw.waves import Waves
from lanewise.emulator.waves import Batch, Status
from lanewise.errors import ExecutionError, InputError

Name = Callable[[Batch, int, int], str]  # What a lane of one of the batch's waves stands for.


def checked_code(
    code_object: CodeObject, loaded: LoadedKernel, resources: Resources, checks: bool
) -> Code:
    """Raises ExecutionError if the program breaks a rule."""
    kernel, traits = loaded.kernel, code_object.target.vliw
    assert traits
    limits = (kernel.vgprs, kernel.stack_entries, kernel.scratch_bytes)
    contents = code_object.image[loaded.entry : loaded.entry + loaded.code_bytes]
    try:
        code = code_of(contents, loaded.entry, Setup(traits, *limits, resources.image_rats()))
        violation = code.violation if checks else None
    except ViolationError as error:
        violation = error
    except InputError as error:
        raise ExecutionError(error.message, code_object.location(loaded.entry)) from None
    if violation:
        location = code_object.location(violation.address)
        raise ExecutionError(f"{violation.message} (at {violation.address:#x})", location)
    return code


class Executor(Scheduler[Waves]):
    def __init__(self, code_object: CodeObject, code: Code, step_budget: int, name: Name) -> None:
        super().__init__(step_budget)
        self._code_object = code_object
        self._code = code
        self._name = name
        self._tallies: dict[Block, list[int]] = {}

    def counts(self) -> Counts:
        counts = Counts()
        for block, (waves, lanes) in self._tallies.items():
            for step in block.steps:
                if step.unit:
                    counts.add(step.address, step.unit, waves, lanes)
        return counts

    def _advance(self, w: Waves, limit: int | None) -> None:
        while True:
            block = self._code.blocks[w.pc]
            self._execute(block, w)
            parts = [(1, w)]
            if block.deciding:
                parts = w.split(w.spread(block.deciding(w)).any(1))
            going = [
                part
                for any_lane, part in parts
                if self._follow(part, block, block.when_any if any_lane else block.when_none)
            ]
            if going != [w] or (limit is not None and w.pc >= limit):
                for part in going:
                    self._queue(part)
                return

    def _follow(self, w: Waves, block: Block, edge: Edge) -> bool:
        """Whether the waves can go on at once."""
        if edge.restores is not None:
            w.activate(w.get(edge.restores))
        if edge.pc is None or block.waits:
            w.status = Status.AT_BARRIER if block.waits else Status.ENDED
            w.pc, w.barrier = edge.pc or 0, block.steps[-1].address
            self._pause(w)
            return False
        is_backward, w.pc = edge.pc <= w.pc, edge.pc
        return not (is_backward and self._stands_aside(w))

    def _execute(self, block: Block, w: Waves) -> None:
        tally = self._tallies.setdefault(block, [0, 0])
        tally[0] += w.shape[0]
        tally[1] += w.active_count
        w.steps += len(block.steps)
        observers = w.batch.observers
        try:
            for w.step in block.steps:
                w.step.run(w)
                if w.step.is_barrier:
                    w.status = Status.AT_BARRIER
                for observer in observers if w.step.unit else ():
                    observer.executed(w.step, w)
            if w.steps > self._step_budget:
                raise self._exhausted()
        except Fault as fault:
            raise self.explain(fault, w, w.step) from None

    def explain(self, fault: Fault, w: Waves, step: Step) -> ExecutionError:
        element = int(w.active.argmax()) if fault.element is None else fault.element
        row, lane = divmod(element, w.batch.lanes)
        who = self._name(w.batch, int(w.ids[row]), lane)
        message = f"{fault.message} ({step.name} at {step.address:#x}; {who})"
        return ExecutionError(message, self._code_object.location(step.address))

    def _blame(self, fault: Fault, w: Waves, address: int) -> ExecutionError:
        steps = (step for block in self._code.blocks.values() for step in block.steps)
        barrier = next((s for s in steps if s.is_barrier and s.address == address), None)
        if barrier and w.status is Status.AT_BARRIER:
            return self.explain(fault, w, barrier)
        return self.explain(fault, w, self._code.blocks[w.pc].steps[0])

    def _barrier_of(self, w: Waves) -> int:
        return w.barrier

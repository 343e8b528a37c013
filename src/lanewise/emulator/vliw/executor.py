"""Runs a batch of VLIW waves, a control-flow instruction at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.emulator.counts import Counts
from lanewise.emulator.memory import Fault
from lanewise.emulator.scheduling import Scheduler
from lanewise.emulator.vliw.code import Block, Code, Edge, code_of
from lanewise.emulator.vliw.listing import Setup, ViolationError
from lanewise.emulator.vliw.resources import Resources
from lanewise.emulator.vliw.waves import Waves
from lanewise.emulator.waves import Batch, Status
from lanewise.errors import ExecutionError, InputError

if TYPE_CHECKING:
    from lanewise.emulator.native.vliw.executor import NativeExecutor

_WORK_OF_A_STEP = 3  # In GCN instructions: a packet has several.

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
        self.code = code
        self._name = name

    def counts(self) -> Counts:
        counts = Counts()
        for block, (waves, lanes) in self._tallies.items():
            block.count(counts, waves, lanes)
        return counts

    def native(self, resources: Resources) -> NativeExecutor:
        from lanewise.emulator.native.vliw.executor import NativeExecutor

        return NativeExecutor(self, resources, self._step_budget)

    def _advance(self, w: Waves, limit: int | None) -> None:
        while True:
            block = self.code.blocks[w.pc]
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
        self._spend(len(block.steps) * _WORK_OF_A_STEP, w)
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
            raise self._blame(fault, w, w.step.address) from None

    def explain(
        self, problem: str, batch: Batch, wave: int, lane: int, address: int
    ) -> ExecutionError:
        steps = (step for block in self.code.blocks.values() for step in block.steps)
        name = next(step.name for step in steps if step.address == address)
        message = f"{problem} ({name} at {address:#x}; {self._name(batch, wave, lane)})"
        return ExecutionError(message, self._code_object.location(address))

    def _blame(self, fault: Fault, w: Waves, address: int) -> ExecutionError:
        element = int(w.active.argmax()) if fault.element is None else fault.element
        row, lane = divmod(element, w.batch.lanes)
        return self.explain(fault.message, w.batch, int(w.ids[row]), lane, address)

    def _address_of(self, w: Waves) -> int:
        return self.code.blocks[w.pc].steps[0].address

    def _barrier_of(self, w: Waves) -> int:
        return w.barrier

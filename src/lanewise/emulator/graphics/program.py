"""A GCN vertex or pixel shader in memory, and the part of a launch that both kinds share."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from lanewise.codeobject.loaded import CodeObject, LoadedKernel
from lanewise.codeobject.program import Input
from lanewise.emulator.checks.timing import Timing
from lanewise.emulator.code import code_of
from lanewise.emulator.dispatch import PAGE, SCALAR_UNITS, Options
from lanewise.emulator.executor import Executor
from lanewise.emulator.graphics.shading import Name, Shading
from lanewise.emulator.graphics.stage import Stage
from lanewise.emulator.launch import KernelDescriptor, flat_scratch_words, user_words
from lanewise.emulator.memory import Array, Fault, Memory
from lanewise.emulator.mode import Mode
from lanewise.emulator.translate.step import Step
from lanewise.emulator.waves import Batch, Waves, pack_mask
from lanewise.errors import ExecutionError
from lanewise.isa.instruction import EXEC
from lanewise.isa.targets import Feature

if TYPE_CHECKING:
    from lanewise.emulator.native.gcn.executor import NativeExecutor


class Program(Shading):
    def __init__(
        self,
        code: CodeObject,
        kernel: LoadedKernel,
        memory: Memory,
        arguments: int,
        options: Options,
        items: int,
    ) -> None:
        self._descriptor = descriptor = KernelDescriptor.unpack(code.image, kernel.descriptor)
        lanes = descriptor.lanes(code.target)
        super().__init__(code, kernel, memory, options, items, lanes, descriptor.scratch_bytes)
        self.arguments = arguments
        self._entry = kernel.descriptor + descriptor.entry_offset
        self._mode = Mode.at_launch(descriptor.resources1, self.target)
        self._base = memory.allocate("the code object", len(code.image) + PAGE, False, PAGE)
        memory.write(self._base, bytes(code.load(self._base)))
        self._executor = Executor(
            code_of(code, self.lanes),
            descriptor.allocation(self.target),
            options.step_budget,
            self._explain,
        )

    @cached_property
    def _native(self) -> NativeExecutor:
        from lanewise.emulator.native.gcn.executor import NativeExecutor

        allocation = self._descriptor.allocation(self.target)
        return NativeExecutor(
            self._code, allocation, self._entry, self._mode, self._options, self._explain
        )

    def start(self, stage: Stage, first_lane: int, first_sgpr: int = 0) -> Waves:
        """Waves with their SGPRs filled, but for those that only one kind of shader has."""
        descriptor, count = self._descriptor, len(stage.live)
        batch = self._batch(stage, first_lane, self._base, descriptor.lds_bytes)
        timing = Timing.at_launch(self.target)
        waves = Waves(batch, np.arange(count), self._entry, self._mode, timing)
        words = user_words(descriptor, self.target, batch, {Input.ARGUMENT_POINTER: self.arguments})
        for number, word in enumerate(words[: self.user_sgprs], first_sgpr):
            waves.set(number, word)
        offsets = waves.ids[:, None] * (self.lanes * batch.scratch_bytes)
        if self.target.has(Feature.ARCHITECTED_SCRATCH):
            for number, word in flat_scratch_words(offsets).items():
                waves.set(number, word)
        elif batch.scratch_bytes:
            waves.set(self.user_sgprs + stage.is_pixel, offsets)
        return waves

    @property
    def user_sgprs(self) -> int:
        return self._descriptor.resources2 >> 1 & 31

    def run(self, waves: Waves, name: Name, lanes_on: Array | None) -> None:
        """With no `lanes_on`, EXEC starts undefined."""
        batch, stage = waves.batch, waves.batch.stage
        assert stage is not None
        if lanes_on is not None:
            mask = pack_mask(lanes_on)
            waves.set(EXEC, mask[:, :1])
            waves.set(EXEC + 1, mask[:, 1:] if self.lanes == 64 else 0)
        self._name = name
        for observer in batch.observers:
            observer.starting(batch)
        self.memory.watch_stores = batch.checks
        registers = {number: value[:, None] for number, value in waves.registers.items()}

        def natively() -> None:
            stage.reset()
            self._native.run(batch, registers, batch.workgroups)

        try:
            with np.errstate(all="ignore"):
                on_numpy = partial(self._run_on_numpy, batch, registers)
                self._choice.run(self.memory, self._executor, on_numpy, natively)
        finally:
            self.memory.forget_stores()
        self._require_done(batch, stage)

    def _run_on_numpy(self, batch: Batch, registers: dict[int, Array]) -> None:
        assert batch.stage is not None
        batch.stage.reset()
        timing = Timing.at_launch(self.target)
        waves = Waves(batch, np.arange(batch.waves), self._entry, self._mode, timing)
        for number, value in registers.items():
            waves.set(number, value[:, 0])
        waves.exec_changed()
        self._executor.run(waves)

    def _explain(self, fault: Fault, waves: Waves, step: Step | None) -> ExecutionError:
        element = int(waves.active.argmax()) if fault.element is None else fault.element
        row, lane = divmod(element, self.lanes)
        who = self._name((waves.batch.first_workgroup + int(waves.ids[row])) * self.lanes + lane)
        if step is None:
            where = f"at {waves.pc:#x}"
        else:
            where = f"{step.name} at {step.address:#x}"
            who = f"the wave of {who}" if step.opcode.unit in SCALAR_UNITS and not lane else who
        location = self._code.location(waves.pc if step is None else step.address)
        return ExecutionError(f"{fault.message} ({where}; {who})", location)

"""Runs batches of GCN or RDNA waves natively, and reports as the NumPy executor does."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from lanewise.codeobject.loaded import CodeObject
from lanewise.emulator.checks.timing import Timing
from lanewise.emulator.choice import STEP_OVERHEAD, UnsuitedError
from lanewise.emulator.code import Code, code_of
from lanewise.emulator.counts import Counts
from lanewise.emulator.executor import Explain
from lanewise.emulator.launch import Allocation
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.mode import Mode
from lanewise.emulator.native import team
from lanewise.emulator.native.gcn.memory import Rules
from lanewise.emulator.native.gcn.translator import Subject, Translator, key_of, place_of
from lanewise.emulator.native.stages import Setup, Tables
from lanewise.emulator.progress import Advance
from lanewise.emulator.translate.graphics import exported
from lanewise.emulator.verify import explore
from lanewise.emulator.waves import Batch, Waves
from lanewise.errors import ExecutionError
from lanewise.isa.instruction import EXEC

if TYPE_CHECKING:
    from lanewise.emulator.dispatch import Options

_BARRIER_BYTES = 4
_MOST_ENTRIES = 64  # Each costs a translation.
_CALLBACK_WORK = 8 * STEP_OVERHEAD


class _Kernel:
    """A subject's translation, which grows if computed jumps go where none was expected."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.is_verified = False
        self.translator = Translator(subject)
        self.sources: dict[team.Translation, Translator] = {}
        self._entries: set[int] = set()
        self._latest: team.Translation | None = None

    def translation(self) -> team.Translation:
        if self._latest is None:
            self._latest = team.Translation(self.translator.routine)
            self.sources[self._latest] = self.translator
        return self._latest

    def with_entry(self, key: int) -> team.Translation:
        if key not in self._entries:
            if len(self._entries) >= _MOST_ENTRIES:
                raise Fault("so many computed jumps and modes need the numpy executor")
            self.subject.code.block(*place_of(key), None)  # This fails if there is no code there.
            self.translator = Translator(self.subject, sorted({key, *self._entries}))
            self._entries.add(key)
            self._latest = None
        return self.translation()

    @property
    def suits(self) -> bool:
        steps = sum(len(block.steps) for block in self.translator.blocks)
        return len(self.translator.called_back) * _CALLBACK_WORK <= steps * self.subject.lanes


_kernel_of = lru_cache(maxsize=16)(_Kernel)


class NativeExecutor:
    def __init__(
        self,
        code_object: CodeObject,
        allocation: Allocation,
        entry: int,
        mode: Mode,
        options: Options,
        explain: Explain,
    ) -> None:
        self._object, self._allocation, self._entry = code_object, allocation, entry
        self._mode, self._options, self._explain = mode, options, explain
        kernels = {kernel.entry for kernel in code_object.kernels}
        self._functions = frozenset(s.address for s in code_object.symbols if s.is_code) - kernels
        self._counts = Counts()

    def counts(self) -> Counts:
        return self._counts

    def run(
        self,
        batch: Batch,
        registers: Mapping[int, Array],
        together: int,
        advance: Advance | None = None,
        total: int = 1,
    ) -> None:
        """`registers` are as `Launch` gives them. `total` counts the workgroups of all batches."""
        kernel = self._kernel(batch, frozenset(registers))
        stage = Tables(batch.stage) if batch.stage else None

        @cache
        def table(name: Hashable) -> Array:
            if isinstance(name, int):
                return np.ascontiguousarray(registers[name])
            assert stage
            return stage.get(name)

        job = team.Job(
            batch=batch,
            step_budget=self._options.step_budget,
            translation=kernel.translation(),
            table=table,
            address_of=lambda key: place_of(key)[0],
            barrier_before=lambda key: place_of(key)[0] - _BARRIER_BYTES,
            with_entry=kernel.with_entry,
            together=together if kernel.translator.waits_for_others else 0,
        )
        if advance:
            job.advance = lambda done: advance((batch.first_workgroup + done) / total)
        try:
            team.run(job)
        except team.WaveError as error:
            raise self._blame(kernel.subject.code, error) from None
        for translation, tallies in job.tallies.items():
            blocks = zip(kernel.sources[translation].blocks, tallies.tolist(), strict=True)
            for block, (waves, lanes) in blocks:
                for step in block.steps if waves else ():
                    if not stage:
                        self._counts.add(step.address, step.opcode.unit.name.lower(), waves, lanes)
                    elif step.name == "exp":
                        stage.deliver(step.modifiers.get("target", 0), exported(step))

    def _kernel(self, batch: Batch, given: frozenset[int]) -> _Kernel:
        code = code_of(self._object, batch.lanes)
        subject = Subject(
            code,
            batch.lanes,
            key_of(self._entry, self._mode),
            self._functions,
            given,
            self._allocation,
            Rules(batch.checks, batch.workgroup_processor),
            Setup.of(batch.stage) if batch.stage else None,
        )
        kernel = _kernel_of(subject)
        if self._options.executor == "auto" and not kernel.suits:
            raise UnsuitedError
        if batch.checks and not kernel.is_verified:
            reached = {block.steps[0].address for block in kernel.translator.blocks}
            for entry in (self._entry, *sorted(self._functions & reached)):
                explore(self._object, code, entry)
            kernel.is_verified = True
        return kernel

    def _blame(self, code: Code, error: team.WaveError) -> Exception:
        cause, (job, address, group, wave) = error.cause, error.visit
        if not isinstance(cause, ExecutionError):
            return cause
        ids = np.array([group * job.batch.waves_per_workgroup + wave])
        waves = Waves(job.batch, ids, address, self._mode, Timing.at_launch(self._object.target))
        waves.set(EXEC, 1)
        waves.exec_changed()
        try:
            step = code.block(address, self._mode, None).steps[0]
        except Fault:
            step = None
        return self._explain(
            cause if isinstance(cause, Fault) else Fault(cause.message), waves, step
        )

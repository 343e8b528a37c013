"""Runs batches of VLIW waves natively, and reports as the NumPy executor does."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, lru_cache

import numpy as np

from lanewise.emulator.counts import Counts
from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.native import stages, team
from lanewise.emulator.native.vliw.translator import Subject, Translator, pc_of
from lanewise.emulator.progress import Advance
from lanewise.emulator.vector import U32
from lanewise.emulator.vliw.executor import Executor
from lanewise.emulator.vliw.resources import Resources
from lanewise.emulator.vliw.waves import Start
from lanewise.emulator.waves import Batch
from lanewise.errors import ExecutionError


@lru_cache(maxsize=16)
def _translated(subject: Subject) -> tuple[Translator, team.Translation]:
    translator = Translator(subject)
    return translator, team.Translation(translator.routine)


class NativeExecutor:
    """`slow` has the code, and words the errors."""

    def __init__(self, slow: Executor, resources: Resources, step_budget: int) -> None:
        self._slow, self._resources, self._step_budget = slow, resources, step_budget
        self._counts = Counts()

    def counts(self) -> Counts:
        return self._counts

    def run(
        self,
        batch: Batch,
        start: Start,
        together: int,
        advance: Advance | None = None,
        total: int = 1,
    ) -> None:
        """`total` counts the workgroups of all batches."""
        code, resources = self._slow.code, self._resources
        inputs = tuple((number, value.shape[-1] > 1) for number, value in start.inputs.items())
        setup = stages.Setup.of(batch.stage) if batch.stage else None
        translator, translation = _translated(Subject(code, inputs, setup))
        stage = stages.Tables(batch.stage) if batch.stage else None
        constants = [resources.constant(*place).item() for place in translator.machine.constants]
        tables: dict[Hashable, Array] = {
            "active": start.active,
            "valid": start.valid,
            "constants": np.array(constants, U32, ndmin=3),
            "slots": resources.words.reshape(1, 1, -1),
        }
        tables.update(start.inputs.items())

        @cache
        def table(name: Hashable) -> Array:
            return stage.get(name) if stage and name not in tables else tables[name].copy()

        job = team.Job(
            batch=batch,
            step_budget=self._step_budget,
            translation=translation,
            table=table,
            address_of=lambda key: code.blocks.get(pc_of(key), code.blocks[0]).steps[0].address,
            barrier_before=lambda key: code.blocks[pc_of(key) - 1].steps[-1].address,
            together=together if translator.waits_for_others else 0,
        )
        if advance:
            job.advance = lambda done: advance((batch.first_workgroup + done) / total)
        try:
            team.run(job)
        except team.WaveError as error:
            raise self._blame(error) from None
        for run, (waves, lanes) in zip(
            translator.runs, job.tallies[translation].tolist(), strict=True
        ):
            for block in run.blocks if waves else ():
                block.count(self._counts, waves, lanes)
            for target, channels in run.exported if waves else ():
                assert stage
                stage.deliver(target, channels)

    def _blame(self, error: team.WaveError) -> Exception:
        cause, (job, address, group, wave) = error.cause, error.visit
        if not isinstance(cause, ExecutionError):
            return cause
        lane = cause.element or 0 if isinstance(cause, Fault) else 0
        number = group * job.batch.waves_per_workgroup + wave
        return self._slow.explain(cause.message, job.batch, number, lane, address)

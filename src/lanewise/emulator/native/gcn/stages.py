"""Parameters and exports."""

from __future__ import annotations

from typing import Any

from lanewise.emulator.graphics.stage import (
    PRIMITIVE,
    lost_parameters,
)
from lanewise.emulator.memory import Array
from lanewise.emulator.native import stages
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.native.values import UntraceableError
from lanewise.emulator.translate.graphics import check_export, exported
from lanewise.emulator.translate.step import Step
from lanewise.emulator.vector import U32, Vector


class TracedStage:
    def __init__(self, routine: Routine, setup: stages.Setup) -> None:
        self._routine, self._setup = routine, setup

    def parameter(self, _: None, slot: int, channel: int, part: Array, m0: Vector) -> Vector:
        routine, f = self._routine, self._routine.f
        if slot >= self._setup.slots:
            raise UntraceableError("a parameter that is not there")
        f.fail_if(m0 != routine.fetch("primitive mask", U32, wide=False), lost_parameters)
        return stages.parameter(routine, slot, channel, part)

    def export(self, step: Step, w: Any) -> None:
        routine = self._routine
        target, sources = step.modifiers.get("target", 0), exported(step)
        check_export(step, self._setup, target, bool(sources))  # type: ignore[arg-type]
        if target < PRIMITIVE:
            stages.require_unfinished(routine)
        channels = {at: w[source.first] for at, source in sources.items()}
        stages.export(routine, target, channels, w.active)
        if step.modifiers.get("done") and target < PRIMITIVE:
            stages.finish(routine, w.active & routine.fetch("live"))

"""Parameters and exports: both what the translation emits, and the tables that it then needs."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from lanewise.emulator.graphics.stage import (
    PRIMITIVE,
    Export,
    Stage,
    late_export,
    lost_parameters,
    primitive_mask,
)
from lanewise.emulator.memory import Array
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.native.values import UntraceableError
from lanewise.emulator.translate.graphics import check_export, exported
from lanewise.emulator.translate.step import Step
from lanewise.emulator.vector import U32, Vector, select


class Setup(NamedTuple):
    """All that a translation knows of its stage."""

    targets: frozenset[int]
    packed_targets: int
    slots: int

    @staticmethod
    def of(stage: Stage) -> Setup:
        slots = 0 if stage.parameters is None else len(stage.parameters)
        return Setup(stage.targets, stage.packed_targets, slots)


class TracedStage:
    def __init__(self, routine: Routine, setup: Setup) -> None:
        self._routine, self._setup = routine, setup

    def parameter(self, _: None, slot: int, channel: int, part: Array, m0: Vector) -> Vector:
        routine, f = self._routine, self._routine.f
        if slot >= self._setup.slots:
            raise UntraceableError("a parameter that is not there")
        f.fail_if(m0 != routine.fetch("primitive mask", U32, wide=False), lost_parameters)
        places = routine.fetch("primitives", U32) * 3 + f.value(part, U32)
        return f.gather(routine.row(("parameter", slot, channel)), places * 4, U32)

    def export(self, step: Step, w: Any) -> None:
        routine, f = self._routine, self._routine.f
        target, sources = step.modifiers.get("target", 0), exported(step)
        check_export(step, self._setup, target, bool(sources))  # type: ignore[arg-type]
        if target < PRIMITIVE:
            f.fail_if(routine.fetch("done", wide=False), late_export)
        f.store(routine.row(("sent", target)), routine.fetch(("sent", target)) | w.active)
        for at, source in sources.items():
            name = ("channel", target, at)
            f.store(routine.row(name), select(w.active, w[source.first], routine.fetch(name, U32)))
        if step.modifiers.get("done") and target < PRIMITIVE:
            f.store(routine.row("done"), np.True_)
            f.store(routine.row("survivors"), w.active & routine.fetch("live"))


class Tables:
    """An export counts only once it is known to have been executed."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._exports: dict[int, Export] = {}

    def get(self, name: Hashable) -> Array:
        stage = self._stage
        match name:
            case ("parameter", slot, channel):
                assert stage.parameters is not None
                return np.ascontiguousarray(stage.parameters[slot, channel].T).reshape(1, 1, -1)
            case ("sent", target):
                rows = self._export(target).sent
            case ("channel", target, at):
                rows = self._export(target).channel(at)
            case "primitives":
                assert stage.primitives is not None
                rows = stage.primitives.astype(U32)
            case "primitive mask":
                rows = primitive_mask(np.arange(len(stage.live)))
            case _:
                rows = getattr(stage, str(name))
        return rows.reshape(len(rows), 1, -1)

    def _export(self, target: int) -> Export:
        if target not in self._exports:
            self._exports[target] = Export(self._stage.live.shape)
        return self._exports[target]

    def deliver(self, step: Step) -> None:
        target = step.modifiers.get("target", 0)
        mine, theirs = self._export(target), self._stage.export(target)
        theirs.sent = mine.sent
        theirs.channels.update((at, mine.channel(at)) for at in exported(step))

"""Parameters and exports: both what a translation emits, and the tables that it then needs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from lanewise.emulator.graphics.stage import Export, Stage, late_export, primitive_mask
from lanewise.emulator.memory import Array
from lanewise.emulator.native.routine import Routine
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


def parameter(routine: Routine, slot: int, channel: int, part: Vector) -> Vector:
    f = routine.f
    places = routine.fetch("primitives", U32) * 3 + f.value(part, U32)
    return f.gather(routine.row(("parameter", slot, channel)), places * 4, U32)


def export(routine: Routine, target: int, channels: Mapping[int, Vector], active: Vector) -> None:
    f = routine.f
    f.store(routine.row(("sent", target)), routine.fetch(("sent", target)) | active)
    for at, value in channels.items():
        name = ("channel", target, at)
        f.store(routine.row(name), select(active, value, routine.fetch(name, U32)))


def require_unfinished(routine: Routine) -> None:
    routine.f.fail_if(routine.fetch("done", wide=False), late_export)


def finish(routine: Routine, survivors: Vector) -> None:
    routine.f.store(routine.row("done"), np.True_)
    routine.f.store(routine.row("survivors"), routine.f.value(survivors, wide=True))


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
            case ("sent", int(target)):
                rows = self._export(target).sent
            case ("channel", int(target), int(at)):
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

    def deliver(self, target: int, channels: Iterable[int]) -> None:
        mine, theirs = self._export(target), self._stage.export(target)
        theirs.sent = mine.sent
        theirs.channels.update((at, mine.channel(at)) for at in channels)

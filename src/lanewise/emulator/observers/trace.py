"""Follows one work-item through a dispatch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise.emulator.observers import Observer, Step, Waves


class Event(NamedTuple):
    address: int
    instruction: Any  # In the model of its ISA.
    active: bool  # Whether the lane's EXEC bit was set.
    results: dict[str, int]  # The new bits of each register, by its name.


class Trace(Observer):
    """Reports every instruction of the work-item's wave. Both indices are flat, with x fastest."""

    def __init__(self, workgroup: int, item: int, report: Callable[[Event], None]) -> None:
        self._workgroup = workgroup
        self._item = item
        self._report = report

    def executed(self, step: Step, waves: Waves) -> None:
        batch = waves.batch
        wave, lane = divmod(self._item, batch.lanes)
        if wave >= batch.waves_per_workgroup:
            return
        wanted = (self._workgroup - batch.first_workgroup) * batch.waves_per_workgroup + wave
        for row in (waves.ids == wanted).nonzero()[0]:
            active = bool(waves.active[row, lane])
            results = waves.results(step, row, lane)
            self._report(Event(step.address, step.instruction, active, results))

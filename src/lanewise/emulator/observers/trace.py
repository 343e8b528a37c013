"""Follows one work-item through a dispatch."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lanewise.emulator.checks.undefined import register_name
from lanewise.emulator.observers import Observer
from lanewise.emulator.translate.step import Step
from lanewise.emulator.waves import Waves, members
from lanewise.isa.instruction import VGPR0, Instruction


class Event(NamedTuple):
    address: int
    instruction: Instruction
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
            results = {
                register_name(n): int(waves.registers[n][row, lane if n >= VGPR0 else 0])
                for n in members(step.writes)
                if active or n < VGPR0
            }
            self._report(Event(step.address, step.instruction, active, results))

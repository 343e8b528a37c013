"""The state of the wait and hazard checks.

It depends only on the path that waves have taken, never on their data. So a block remembers what it
does to each state that it has seen, and a loop is checked once.
"""

from __future__ import annotations

from operator import or_
from typing import NamedTuple

from lanewise.emulator.checks import hazards, waits
from lanewise.emulator.translate.step import Step
from lanewise.isa.targets import Target


class Timing(NamedTuple):
    pending: waits.Pending
    hazards: tuple[hazards.State, ...]

    @staticmethod
    def at_launch(target: Target) -> Timing:
        return Timing((), hazards.at_launch(target))

    def after(self, step: Step) -> Timing:
        pending = waits.advance(self.pending, step)
        if not self.hazards and pending is self.pending:
            return self
        return Timing(pending, hazards.advance(self.hazards, step))

    def join(self, other: Timing) -> Timing:
        if self == other:
            return self
        states = tuple(map(or_, self.hazards, other.hazards))
        return Timing(waits.join(self.pending, other.pending), states)

"""What a dispatch executed."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Executed(NamedTuple):
    waves: int  # How many times a wave executed the instruction.
    lanes: int  # The lanes that were active, summed over those times.


@dataclass(slots=True)
class Counts:
    by_unit: Counter[str] = field(default_factory=Counter)  # Such as "valu", "salu" and "lds".
    by_pc: dict[int, Executed] = field(default_factory=dict)  # By offset in the code object.

    @property
    def instructions(self) -> int:
        return self.by_unit.total()

    def add(self, pc: int, unit: str, waves: int, lanes: int) -> None:
        self.by_unit[unit] += waves
        before = self.by_pc.get(pc, (0, 0))
        self.by_pc[pc] = Executed(before[0] + waves, before[1] + lanes)

"""What a finding is, and what every finder is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lanewise.codeobject.program import Kernel
from lanewise.errors import Location
from lanewise.isa.targets import Target
from lanewise.report.machine.cycles import Cycles
from lanewise.report.machine.flow import FlowGraph
from lanewise.report.machine.headroom import NextWave
from lanewise.report.statistics import Statistics

WORTH_A_FINDING = 0.05  # The least share of a shader's work.
MOST_NOTES = 5


class Note(NamedTuple):
    location: Location | None
    message: str


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    location: Location | None
    message: str
    advice: str
    weight: float  # Roughly the share of the time at stake. It only ranks.
    notes: Sequence[Note] = ()


@dataclass(frozen=True, slots=True)
class Subject:
    kernel: Kernel
    target: Target
    stats: Statistics
    cycles_at: Callable[[int], int]  # Of the longest path, with so many waves on a SIMD.
    next_wave: NextWave | None

    def weight_of_waves(self, waves: int) -> float:
        """What that many waves would save. Cache misses make them worth something anyway."""
        now = self.stats.waves_per_simd
        return max(1 - self.cycles_at(waves) / max(self.cycles_at(now), 1), (1 - now / waves) / 2)

    @property
    def register(self) -> str:
        return "GPR" if self.target.vliw else "VGPR"


@dataclass(frozen=True, slots=True)
class GcnSubject(Subject):
    graph: FlowGraph
    cycles: Cycles

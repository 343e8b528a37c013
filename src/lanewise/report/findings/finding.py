"""What a finding is, and what every finder is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lanewise.codeobject.program import Kernel
from lanewise.errors import Location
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
    stats: Statistics
    graph: FlowGraph
    cycles: Cycles
    next_wave: NextWave | None

    def weight_of_waves(self, waves: int) -> float:
        """What that many waves would save. Cache misses make them worth something anyway."""
        now, path = self.stats.waves_per_simd, self.cycles.longest
        return max(1 - path.per_wave(waves) / max(path.per_wave(now), 1), (1 - now / waves) / 2)

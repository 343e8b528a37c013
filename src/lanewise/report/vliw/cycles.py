"""Modelled cycles along the shortest and the longest path through a shader.

Each unit's cycles are what one wave takes of one SIMD's share of it. `latency` is how long the
wave would take alone. With several waves on a SIMD, each costs the larger of the busiest unit and
its share of the latency. On the longest path the lanes disagree, so both sides of an if run.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from math import ceil

from lanewise.isa.vliw.control import (
    AluClause,
    Control,
    Export,
    ExportKind,
    FetchClause,
    Flow,
)
from lanewise.isa.vliw.traits import Traits
from lanewise.report.machine.cycles import ASSUMED_TRIPS, LATENCY
from lanewise.report.vliw.structure import Mark, Structure
from lanewise.report.vliw.trips import count_trips

UNITS = ("export", "alu", "fetch", "write")  # In a tie, the first is the bottleneck.
PACKET_CYCLES = 4  # A SIMD takes a quarter of a wave at a time.
_PACKET_LATENCY = 8  # Two waves take turns.
_CLAUSE_LATENCY = 40
_MEMORY_LATENCY = 320  # As in the model of GCN, so that the two compare.


def unit_cost(item: Control, traits: Traits) -> tuple[str, float]:
    """The unit that the item keeps busy, and for how long."""
    chip_lanes = traits.wave_size * traits.simds
    if isinstance(item, AluClause):
        return "alu", PACKET_CYCLES * len(item.packets)
    if isinstance(item, FetchClause):
        return "fetch", len(item.fetches) * chip_lanes / traits.texture_units
    if isinstance(item, Flow):
        return "alu", 0
    if isinstance(item, Export) and item.kind is not ExportKind.PIXEL:
        return "export", item.burst * PACKET_CYCLES
    return "export" if isinstance(item, Export) else "write", item.burst * chip_lanes / traits.rops


def _latency(item: Control) -> int:
    if isinstance(item, AluClause):
        return _CLAUSE_LATENCY + _PACKET_LATENCY * len(item.packets)
    if isinstance(item, FetchClause):
        return _CLAUSE_LATENCY + _MEMORY_LATENCY + PACKET_CYCLES * len(item.fetches)
    return (
        _MEMORY_LATENCY if isinstance(item, Flow) and item.opcode == "WAIT_ACK" else PACKET_CYCLES
    )


@dataclass(slots=True)
class Path:
    runs: Counter[int]  # Of each control-flow instruction, by its number.
    units: dict[str, float]
    latency: int

    def exact(self, waves: int) -> float:
        return max(self.latency / waves, *self.units.values())

    def per_wave(self, waves: int) -> int:
        """The SIMD's time for each wave, with that many resident."""
        return ceil(self.exact(waves))

    def bottleneck(self, waves: int) -> str:
        busiest = max(UNITS, key=self.units.__getitem__)
        return busiest if self.units[busiest] * waves >= self.latency else LATENCY

    @property
    def alu_to_memory(self) -> float | None:
        """ALU:TEX. Above 1, the ALUs are the busier."""
        return self.units["alu"] / self.units["fetch"] if self.units["fetch"] else None


@dataclass(slots=True)
class _Side:
    runs: Counter[int] = field(default_factory=Counter)
    can_be_skipped: bool = False


class Cycles:
    def __init__(self, structure: Structure, traits: Traits) -> None:
        self.structure, self.traits = structure, traits
        self.trips = count_trips(structure, traits.encoding)
        self._latencies = [_latency(item) for item in structure.controls]
        self.shortest = self._follow(longest=False)
        self.longest = self._follow(longest=True)

    def _follow(self, longest: bool) -> Path:
        nest, last = [[_Side()]], 0
        for event in self.structure.events:
            if isinstance(event, int):
                nest[-1][-1].runs[last := event] = 1
            elif event in (Mark.IF, Mark.LOOP):
                nest.append([_Side()])
            elif event is Mark.ELSE:
                nest[-1].append(_Side())
            elif event is Mark.SKIP:
                nest[-1][-1].can_be_skipped = True
            elif event is Mark.END_IF:
                for side in self._taken(nest.pop(), longest):
                    nest[-1][-1].runs.update(side.runs)
            elif event is Mark.END_LOOP:
                count, is_exact = self.trips[last]
                trips = (count or ASSUMED_TRIPS) if longest else count if count and is_exact else 1
                [body] = nest.pop()
                nest[-1][-1].runs.update({item: runs * trips for item, runs in body.runs.items()})
        path = Path(nest[0][0].runs, dict.fromkeys(UNITS, 0.0), self._time(nest[0]))
        for number, runs in path.runs.items():
            unit, cycles = unit_cost(self.structure.controls[number], self.traits)
            path.units[unit] += runs * cycles
        return path

    def _taken(self, sides: list[_Side], longest: bool) -> list[_Side]:
        if longest:
            return sides
        choices = sides if len(sides) > 1 else [None]
        ways = [[it for it in sides if it is chosen or not it.can_be_skipped] for chosen in choices]
        return min(ways, key=self._time)

    def _time(self, sides: list[_Side]) -> int:
        return sum(runs * self._latencies[n] for side in sides for n, runs in side.runs.items())

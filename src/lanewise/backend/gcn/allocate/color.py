"""Gives each group its registers.

A register's occupied points are the bits of one integer, so a test for interference is one `and`.
Each group takes a register that saves a copy or shortens an encoding if it can, and else the
lowest that is free. No range is ever split, so colouring adds no instruction. For single dwords
in SSA form, going by start is optimal; tuples make it a heuristic, so several orders are tried.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

from lanewise.backend.gcn.allocate.coalesce import Group
from lanewise.backend.gcn.allocate.ranges import Ranges, Segment
from lanewise.backend.gcn.convention import FIRST_RESERVED_SGPR
from lanewise.backend.gcn.mir import COPY, MFunction, Scattered, Temp, Virtual
from lanewise.isa.instruction import VCC, VGPR0
from lanewise.isa.opcodes import SHORT_VECTOR_FORMATS, Kind

_ACCUMULATING = ("v_fma_f32", "v_mad_f32", "v_fma_f16", "v_dot4_i32_i8")


def _extent(group: Group) -> int:
    return sum(end - start + 1 for slot in group.slots.values() for start, end, _ in slot)


_ORDERS: tuple[Callable[[Group], tuple[int, int]], ...] = (
    lambda group: (-len(group.slots), group.start),
    lambda group: (0, group.start),
    lambda group: (-len(group.slots), -_extent(group)),
    lambda group: (0, -_extent(group)),
)


class Affinities:
    """What each temp would gain from, short of a requirement."""

    def __init__(self, function: MFunction, ranges: Ranges) -> None:
        self.partners: dict[Temp, list[tuple[Temp, int]]] = {}  # Wanted: the partner's, plus this.
        self.vcc: set[Temp] = set()
        self.idle_lanes: dict[
            Temp, int
        ] = {}  # Points whose live VGPRs a whole-wave temp must avoid.
        for block in function.blocks:
            resumptions = sum(1 << ranges.block_starts[other] for other in block.waiting)
            for inst in block.instructions:
                for temp in inst.writes:
                    if temp.whole_wave:
                        self.idle_lanes[temp] = self.idle_lanes.get(temp, 0) | resumptions
                if inst.name == COPY:
                    self._relate(inst.writes[0], inst.reads[0], 0)
                elif inst.name in _ACCUMULATING and isinstance(addend := inst.uses[2], Virtual):
                    self._relate(inst.writes[0], addend[0], 0)
                elif inst.opcode and inst.opcode.format in SHORT_VECTOR_FORMATS:
                    types = (*inst.opcode.defs, *inst.opcode.uses)
                    for type, operand in zip(types, (*inst.defs, *inst.uses), strict=False):
                        if type.kind is Kind.MASK and isinstance(operand, Virtual):
                            self.vcc.add(operand[0])
                elif scattered := next((u for u in inst.uses if isinstance(u, Scattered)), None):
                    for low, high in pairwise(scattered):
                        self._relate(high, low, 1)

    def _relate(self, a: Temp, b: Temp, distance: int) -> None:
        if a.vector == b.vector:
            self.partners.setdefault(a, []).append((b, distance))
            self.partners.setdefault(b, []).append((a, -distance))


def color(groups: list[Group], affinities: Affinities, vector: bool, enough: int) -> int:
    """Colour one bank, and return the registers used. Stops trying once that is `enough`."""
    groups = [group for group in groups if group.vector == vector]
    points = {group: {o: _points(slot) for o, slot in group.slots.items()} for group in groups}
    best: _Coloring | None = None
    for order in _ORDERS:
        attempt = _Coloring(affinities, points, VGPR0 if vector else 0, enough)
        attempt.run(sorted(groups, key=order))
        if best is None or attempt.used < best.used:
            best = attempt
        if best.used <= enough:
            break
    assert best is not None
    for temp, register in best.registers.items():
        temp.register = register
    return best.used


def _points(slot: list[Segment]) -> int:
    return sum((2 << end - start) - 1 << start for start, end, _ in slot)


class _Coloring:
    def __init__(
        self, affinities: Affinities, points: dict[Group, dict[int, int]], first: int, enough: int
    ) -> None:
        self.affinities = affinities
        self.points = points
        self.first = first
        self.enough = enough
        self.occupied: dict[int, int] = {}
        self.registers: dict[Temp, int] = {}
        self.used = 0

    def run(self, groups: list[Group]) -> None:
        for group in groups:
            if group.fixed is not None:
                self._take(group, group.fixed)
        rest = [group for group in groups if group.fixed is None]
        masks = [group for group in rest if not self.affinities.vcc.isdisjoint(group.members)]
        for group in sorted(masks, key=self._claim_on_vcc):
            if len(group.slots) <= 2 and self._fits(group, base := VCC - min(group.slots)):
                self._take(group, base)
        # Whole-wave temps go last, when it is known what the idle lanes hold.
        for group in sorted(rest, key=lambda group: group.whole_wave):
            if next(iter(group.members)) not in self.registers:
                self._take(group, next(b for b in self._candidates(group) if self._fits(group, b)))

    def _claim_on_vcc(self, group: Group) -> tuple[bool, int]:
        """First come those that a branch needs there, and then the short ones."""
        partners = (p for temp in group.members for p, _ in self.affinities.partners.get(temp, ()))
        return all(partner.fixed != VCC for partner in partners), _extent(group)

    def _candidates(self, group: Group) -> Iterator[int]:
        low, high = min(group.slots), max(group.slots)
        ceiling = self.first + max(self.used, self.enough)
        for temp, offset in group.members.items():
            for partner, distance in self.affinities.partners.get(temp, ()):
                if partner in self.registers:
                    base = self.registers[partner] + distance - offset
                    if base + low >= self.first and base + high < ceiling:
                        yield base
        base = self.first - low
        while True:
            yield base
            base += 1

    def _fits(self, group: Group, base: int) -> bool:
        if base % group.align != group.phase:
            return False
        avoided = 0
        if group.whole_wave:
            for temp in group.members:
                avoided |= self.affinities.idle_lanes.get(temp, 0)
        occupied = self.occupied
        for offset, points in self.points[group].items():
            if occupied.get(base + offset, 0) & (points | avoided if avoided else points):
                return False
        return True

    def _take(self, group: Group, base: int) -> None:
        for offset, points in self.points[group].items():
            self.occupied[base + offset] = self.occupied.get(base + offset, 0) | points
        for temp, offset in group.members.items():
            self.registers[temp] = base + offset
        set_apart = base + min(group.slots) == VCC and len(group.slots) <= 2
        if group.vector or not (set_apart or (group.fixed or 0) >= FIRST_RESERVED_SGPR):
            self.used = max(self.used, base + max(group.slots) + 1 - self.first)

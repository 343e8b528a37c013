"""Gives each group its registers.

A register's occupied points are bits, in chunks, so a test for interference is mostly one `and`.
Each group takes a register that saves a copy or shortens an encoding if it can, and else the
lowest that is free. No range is ever split, so colouring adds no instruction. For single dwords
in SSA form, going by start is optimal; tuples make it a heuristic, so several orders are tried.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import islice, pairwise
from typing import Final

from lanewise.analysis.bit_sets import set_bits
from lanewise.backend.gcn.allocate.coalesce import Group
from lanewise.backend.gcn.allocate.ranges import Ranges
from lanewise.backend.gcn.convention import FIRST_RESERVED_SGPR
from lanewise.backend.gcn.mir import COPY, MFunction, Operand, Scattered, Temp, Virtual
from lanewise.errors import InternalError
from lanewise.isa.instruction import VCC, VGPR0
from lanewise.isa.opcodes import SHORT_VECTOR_FORMATS, Kind, OperandType

_ACCUMULATING = ("v_fma_f32", "v_mad_f32", "v_fma_f16", "v_dot4_i32_i8")
_MASK: Final = Kind.MASK
_CHUNK: Final = 2048  # Points.
_HOPELESS: Final = 512  # Registers: so far beyond any chip's that only spilling can help.
_HOPELESS_SGPRS: Final = 160  # No other order would bring these down to a chip's 106.

Stretch = tuple[int, int, int]  # A slot of a group, a chunk, and the points that it takes there.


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
        self._function, self._block_starts = function, ranges.block_starts
        self._idle_lanes: dict[Temp, int] = {}  # Where lanes wait while a whole-wave temp is set.
        for block in function.blocks:
            for inst in block.instructions:
                for temp in inst.writes:
                    if temp.whole_wave:
                        self._idle_lanes[temp] = self._idle_lanes.get(temp, 0) | block.waiting
                if inst.name == COPY:
                    self._relate(inst.writes[0], inst.reads[0], 0)
                elif inst.name in _ACCUMULATING and isinstance(addend := inst.uses[2], Virtual):
                    self._relate(inst.writes[0], addend[0], 0)
                elif inst.opcode and inst.opcode.format in SHORT_VECTOR_FORMATS:
                    self._note_masks(inst.opcode.defs, inst.defs)
                    self._note_masks(inst.opcode.uses, inst.uses)
                elif scattered := next((u for u in inst.uses if isinstance(u, Scattered)), None):
                    for low, high in pairwise(scattered):
                        self._relate(high, low, 1)

    def resumptions(self, group: Group) -> list[int]:
        """The points whose live VGPRs a whole-wave group must avoid."""
        waiting = 0
        for temp in group.members:
            waiting |= self._idle_lanes.get(temp, 0)
        return [self._block_starts[self._function.bodies[number]] for number in set_bits(waiting)]

    def _note_masks(self, types: tuple[OperandType, ...], operands: list[Operand]) -> None:
        for type, operand in zip(types, operands, strict=False):
            if type.kind is _MASK and isinstance(operand, Virtual):
                self.vcc.add(operand[0])

    def _relate(self, a: Temp, b: Temp, distance: int) -> None:
        if a.vector == b.vector:
            self.partners.setdefault(a, []).append((b, distance))
            self.partners.setdefault(b, []).append((a, -distance))


def color(groups: list[Group], affinities: Affinities, vector: bool, enough: int) -> int:
    """Colour one bank, and return the registers used. Stops trying once that is `enough`."""
    groups = [group for group in groups if group.vector == vector]
    stretches = {group: _stretches(group) for group in groups}
    best: _Coloring | None = None
    for order in _ORDERS:
        attempt = _Coloring(affinities, stretches, VGPR0 if vector else 0, enough)
        attempt.run(sorted(groups, key=order))
        if best is None or attempt.used < best.used:
            best = attempt
        if best.used <= enough or (not vector and best.used > _HOPELESS_SGPRS):
            break
    assert best is not None
    for temp, register in best.registers.items():
        temp.register = register
    return best.used


def _stretches(group: Group) -> list[Stretch]:
    found = []
    for offset, segments in group.slots.items():
        chunk, points = segments[0][0] // _CHUNK, 0
        for start, end, _ in segments:
            while start <= end:
                if start // _CHUNK != chunk:
                    found.append((offset, chunk, points))
                    chunk, points = start // _CHUNK, 0
                low = start % _CHUNK
                count = end - start + 1 if low + end - start < _CHUNK else _CHUNK - low
                points |= (1 << count) - 1 << low
                start += count
        found.append((offset, chunk, points))
    return found


class _Coloring:
    def __init__(
        self, affinities: Affinities, stretches: dict[Group, list[Stretch]], first: int, enough: int
    ) -> None:
        self.affinities = affinities
        self.stretches = stretches
        self.first = first
        self.enough = enough
        self.occupied: defaultdict[int, list[int]] = defaultdict(_empty_chunk)
        self.registers: dict[Temp, int] = {}
        self.used = 0

    def run(self, groups: list[Group]) -> None:
        for group in groups:
            if group.fixed is not None:
                self._take(group, group.fixed)
        rest = [group for group in groups if group.fixed is None]
        masks = [group for group in rest if not self.affinities.vcc.isdisjoint(group.members)]
        for group in sorted(masks, key=self._claim_on_vcc):
            base = VCC - min(group.slots)
            if len(group.slots) <= 2 and self._fits(group, self.stretches[group], base):
                self._take(group, base)
        # Whole-wave temps go last, when it is known what the idle lanes hold.
        for group in sorted(rest, key=lambda group: group.whole_wave):
            if next(iter(group.members)) not in self.registers:
                self._take(group, self._choose(group))
                if self.used >= _HOPELESS:
                    return

    def _claim_on_vcc(self, group: Group) -> tuple[bool, int]:
        """First come those that a branch needs there, and then the short ones."""
        partners = (p for temp in group.members for p, _ in self.affinities.partners.get(temp, ()))
        return all(partner.fixed != VCC for partner in partners), _extent(group)

    def _choose(self, group: Group) -> int:
        stretches = self.stretches[group]
        if group.whole_wave:
            stretches = stretches + [
                (offset, point // _CHUNK, 1 << point % _CHUNK)
                for point in self.affinities.resumptions(group)
                for offset in group.slots
            ]
        lowest = self.first - min(group.slots)
        for temp, offset in group.members.items():
            for partner, distance in self.affinities.partners.get(temp, ()):
                if partner in self.registers:
                    base = self.registers[partner] + distance - offset
                    ceiling = self.first + max(self.used, self.enough) - max(group.slots)
                    if lowest <= base < ceiling and self._fits(group, stretches, base):
                        return base
        offset, chunk, points = stretches[0]
        for base, taken in enumerate(islice(self.occupied[chunk], lowest + offset, None), lowest):
            if not taken & points and self._fits(group, stretches, base):
                return base
        raise InternalError("a group is wider than any register file")

    def _fits(self, group: Group, stretches: list[Stretch], base: int) -> bool:
        if base % group.align != group.phase:
            return False
        for offset, chunk, points in stretches:
            if self.occupied[chunk][base + offset] & points:
                return False
        return True

    def _take(self, group: Group, base: int) -> None:
        for offset, chunk, points in self.stretches[group]:
            self.occupied[chunk][base + offset] |= points
        for temp, offset in group.members.items():
            self.registers[temp] = base + offset
        if not group.vector:
            set_apart = base + min(group.slots) == VCC and len(group.slots) <= 2
            if set_apart or (group.fixed or 0) >= FIRST_RESERVED_SGPR:
                return
        self.used = max(self.used, base + max(group.slots) + 1 - self.first)


def _empty_chunk() -> list[int]:
    """The points taken in each register, with room for a group that ends beyond all hope."""
    return [0] * (VGPR0 + 2 * _HOPELESS)

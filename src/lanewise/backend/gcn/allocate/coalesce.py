"""Merges temps into groups that are given registers together.

A group is a row of slots, one for each consecutive register. Families start as groups. Then each
copy, the hottest first, tries to put its two ends in one slot, which works if no two temps that
would share a slot ever hold different values at once. This is the value-based coalescing of
Boissinot et al., "Revisiting Out-of-SSA Translation", with offsets as in Mesa's ir3.
"""

from __future__ import annotations

from bisect import bisect_left

from lanewise.backend.gcn.allocate.ranges import Ranges, Segment
from lanewise.backend.gcn.allocate.tuples import alignment
from lanewise.backend.gcn.mir import COPY, MFunction, Temp, Virtual

_WIDEST_GROWTH = 4  # Overlapping tuples could otherwise chain into one very wide group.


class Group:
    __slots__ = ("align", "fixed", "members", "phase", "slots", "vector", "whole_wave")

    def __init__(self, temps: Virtual, ranges: Ranges) -> None:
        self.members = {temp: offset for offset, temp in enumerate(temps)}
        self.slots = {offset: list(ranges.segments[temp]) for offset, temp in enumerate(temps)}
        self.vector, self.whole_wave = temps[0].vector, temps[0].whole_wave
        self.fixed = temps[0].fixed
        # Slot 0 must be in a register that is `phase` above a multiple of `align`.
        self.align, self.phase = alignment(temps), 0

    @property
    def start(self) -> int:
        return min(segments[0].start for segments in self.slots.values())


def coalesce(function: MFunction, ranges: Ranges, families: list[Virtual]) -> list[Group]:
    group_of = {}
    for family in families:
        group_of.update(dict.fromkeys(family, Group(family, ranges)))
    for temp in ranges.segments:
        if temp not in group_of:
            group_of[temp] = Group(Virtual((temp,)), ranges)
    for block in sorted(function.blocks, key=lambda block: -block.depth):
        for inst in reversed(block.instructions):
            if inst.name == COPY:
                _join(inst.writes[0], inst.reads[0], group_of)
    return list(dict.fromkeys(group_of.values()))


def _join(a: Temp, b: Temp, group_of: dict[Temp, Group]) -> None:
    if len(group_of[a].members) < len(group_of[b].members):
        a, b = b, a
    keeper, other = group_of[a], group_of[b]
    shift = keeper.members[a] - other.members[b]
    if keeper is other or not _compatible(keeper, other, shift):
        return
    if other.align > keeper.align:
        keeper.align, keeper.phase = other.align, (other.phase - shift) % other.align
    for offset, segments in other.slots.items():
        slot = keeper.slots.setdefault(offset + shift, [])
        for segment in segments:
            _insert(slot, segment)
    for temp, offset in other.members.items():
        keeper.members[temp] = offset + shift
        group_of[temp] = keeper


def _compatible(keeper: Group, other: Group, shift: int) -> bool:
    if keeper.fixed is not None or other.fixed is not None or keeper.whole_wave != other.whole_wave:
        return False
    if (keeper.phase + shift - other.phase) % min(keeper.align, other.align):
        return False
    width = len({*keeper.slots, *(offset + shift for offset in other.slots)})
    if width > max(len(keeper.slots), len(other.slots), _WIDEST_GROWTH):
        return False
    return all(
        rival.value == segment.value
        for offset, segments in other.slots.items()
        if (slot := keeper.slots.get(offset + shift))
        for segment in segments
        for rival in slot[_overlapping(slot, segment)]
    )


def _overlapping(slot: list[Segment], segment: Segment) -> slice:
    first = bisect_left(slot, segment.start, key=lambda other: other.end)
    last = first
    while last < len(slot) and slot[last].start <= segment.end:
        last += 1
    return slice(first, last)


def _insert(slot: list[Segment], segment: Segment) -> None:
    span = _overlapping(slot, segment)
    parts = [segment, *slot[span]]
    slot[span] = [Segment(min(p.start for p in parts), max(p.end for p in parts), segment.value)]

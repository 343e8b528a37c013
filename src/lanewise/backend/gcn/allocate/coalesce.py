"""Merges temps into groups that are given registers together.

A group is a row of slots, one for each consecutive register. Families start as groups. Then each
copy, the hottest first, tries to put its two ends in one slot, which works if no two temps that
would share a slot ever hold different values at once. This is the value-based coalescing of
Boissinot et al., "Revisiting Out-of-SSA Translation", with offsets as in Mesa's ir3.
"""

from __future__ import annotations

from bisect import bisect_left
from operator import itemgetter

from lanewise.backend.gcn.allocate.ranges import Ranges, Segment
from lanewise.backend.gcn.allocate.tuples import alignment
from lanewise.backend.gcn.mir import COPY, MFunction, Temp, Virtual

_WIDEST_GROWTH = 4  # Overlapping tuples could otherwise chain into one very wide group.
_END = itemgetter(1)


class Group:
    __slots__ = ("align", "fixed", "members", "phase", "slots", "start", "vector", "whole_wave")

    def __init__(self, temp: Temp, segments: list[Segment]) -> None:
        self.members = {temp: 0}
        self.slots = {0: segments.copy()}
        self.start = segments[0][0]
        self.vector, self.whole_wave, self.fixed = temp.vector, temp.whole_wave, temp.fixed
        # Slot 0 must be in a register that is `phase` above a multiple of `align`.
        self.align, self.phase = 1, 0


def _group_of_family(family: Virtual, ranges: Ranges) -> Group:
    group = Group(family[0], ranges.segments[family[0]])
    group.align = alignment(family)
    for offset in range(1, len(family)):
        group.members[family[offset]] = offset
        group.slots[offset] = segments = ranges.segments[family[offset]].copy()
        group.start = min(group.start, segments[0][0])
    return group


def coalesce(function: MFunction, ranges: Ranges, families: list[Virtual]) -> list[Group]:
    group_of = {}
    for family in families:
        group_of.update(dict.fromkeys(family, _group_of_family(family, ranges)))
    for temp, segments in ranges.segments.items():
        if temp not in group_of:
            group_of[temp] = Group(temp, segments)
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
    keeper.start = min(keeper.start, other.start)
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
        rival[2] == segment[2]
        for offset, segments in other.slots.items()
        if (slot := keeper.slots.get(offset + shift))
        for segment in segments
        for rival in slot[_overlapping(slot, segment)]
    )


def _overlapping(slot: list[Segment], segment: Segment) -> slice:
    first = bisect_left(slot, segment[0], key=_END)
    last = first
    while last < len(slot) and slot[last][0] <= segment[1]:
        last += 1
    return slice(first, last)


def _insert(slot: list[Segment], segment: Segment) -> None:
    span = _overlapping(slot, segment)
    start, end, value = segment
    if span.start < span.stop:
        start, end = min(start, slot[span.start][0]), max(end, slot[span.stop - 1][1])
    slot[span] = [(start, end, value)]

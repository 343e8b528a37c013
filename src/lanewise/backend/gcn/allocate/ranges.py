"""Live ranges along the layout order.

Instruction i reads at point 2i and writes at 2i + 1. Each segment says which value it holds, so
that a copy and its source may share a register even while both are live.
"""

from __future__ import annotations

from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from lanewise.backend.gcn.liveness import Liveness
from lanewise.backend.gcn.mir import COPY, MBlock, MFunction, Temp
from lanewise.isa.targets import Feature

_OVERLAP_BUGS = {
    "v_mad_u64_u32": Feature.MAD_64_OVERLAP_BUG,
    "v_mad_i64_i32": Feature.MAD_64_OVERLAP_BUG,
    "v_interp_p1_f32": Feature.INTERPOLATION_OVERLAP_BUG,
}


class Segment(NamedTuple):
    start: int
    end: int  # The last point, not the one after.
    value: int


class Ranges:
    def __init__(self, function: MFunction) -> None:
        self.segments: dict[Temp, list[Segment]] = {}
        self.block_starts: dict[MBlock, int] = {}
        self.points = 0
        self._liveness = Liveness(function)
        features = function.target.features
        self._must_not_overlap = {name for name, bug in _OVERLAP_BUGS.items() if bug in features}
        self._blocks_writing = Counter(
            temp
            for block in function.blocks
            for temp in {temp for inst in block.instructions for temp in inst.writes}
        )
        self._only_value: dict[Temp, int] = {}
        self._values = 0
        for block in function.blocks:
            self._add_block(block)
        for temp in function.pinned:
            self.segments[temp] = [Segment(0, self.points, 0)]

    def pressure(self, vector: bool) -> int:
        changes = [0] * (self.points + 2)
        for temp, segments in self.segments.items():
            if temp.vector == vector:
                for start, end, _ in segments:
                    changes[start] += 1
                    changes[end + 1] -= 1
        return max(accumulate(changes))

    def _add_block(self, block: MBlock) -> None:
        point = self.block_starts[block] = self.points
        live_in = self._liveness.live_in[block]
        current = {temp: [point, point, self._value_on_entry(temp)] for temp in live_in}
        for inst in block.instructions:
            point += 2
            for temp in inst.reads:
                if temp in current:
                    current[temp][1] = point
            start = point if inst.name in self._must_not_overlap else point + 1
            for temp in inst.writes:
                value = current[inst.reads[0]][2] if inst.name == COPY else self._new_value()
                if temp in current:
                    self._close(temp, *current[temp])
                current[temp] = [start, point + 1, value]
        self.points = point + 2
        live_out = self._liveness.live_out[block]
        for temp, (start, end, value) in current.items():
            if temp in live_out:
                end = self.points - 1
                if self._blocks_writing[temp] == 1 and temp not in live_in:
                    self._only_value[temp] = value
            self._close(temp, start, end, value)

    def _value_on_entry(self, temp: Temp) -> int:
        return self._only_value.get(temp) or self._new_value()

    def _new_value(self) -> int:
        self._values += 1
        return self._values

    def _close(self, temp: Temp, start: int, end: int, value: int) -> None:
        segments = self.segments.setdefault(temp, [])
        if segments and segments[-1].end + 1 == start and segments[-1].value == value:
            start = segments.pop().start
        segments.append(Segment(start, end, value))

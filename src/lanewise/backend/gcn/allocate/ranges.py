"""Live ranges along the layout order.

Instruction i reads at point 2i and writes at 2i + 1. Each segment says which value it holds, so
that a copy and its source may share a register even while both are live.
"""

from __future__ import annotations

from itertools import accumulate

from lanewise.backend.gcn.liveness import Liveness
from lanewise.backend.gcn.mir import COPY, MBlock, MFunction, Temp
from lanewise.isa.targets import Feature

_OVERLAP_BUGS = {
    "v_mad_u64_u32": Feature.MAD_64_OVERLAP_BUG,
    "v_mad_i64_i32": Feature.MAD_64_OVERLAP_BUG,
    "v_interp_p1_f32": Feature.INTERPOLATION_OVERLAP_BUG,
}

Segment = tuple[int, int, int]  # Its first point, its last point, and the value.


class Ranges:
    def __init__(self, function: MFunction) -> None:
        self.segments: dict[Temp, list[Segment]] = {}
        self.block_starts: dict[MBlock, int] = {}
        self.points = 0
        self._liveness = Liveness(function)
        features = function.target.features
        self._must_not_overlap = {name for name, bug in _OVERLAP_BUGS.items() if bug in features}
        written = self._written_twice = 0
        for bits in self._liveness.written.values():
            self._written_twice |= written & bits
            written |= bits
        # What passed through the last block untouched, with the start and value of its segment.
        self._passing: dict[Temp, tuple[int, int]] = {}
        self._passing_bits = 0
        self._only_value: dict[Temp, int] = {}
        self._values = 0
        for block in function.blocks:
            self._add_block(block)
        self._pass_only(0)
        for temp in function.pinned:
            self.segments[temp] = [(0, self.points, 0)]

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
        liveness, temps = self._liveness, self._liveness.temps
        live_in, mentioned = liveness.live_in[block], liveness.mentioned[block]
        self._pass_only(live_in & ~mentioned)
        arriving = temps.members(live_in & mentioned)
        current = {temp: [point, point, self._value_on_entry(temp)] for temp in arriving}
        for inst in block.instructions:
            point += 2
            for temp in inst.reads:
                if temp in current:
                    current[temp][1] = point
            start = point if inst.name in self._must_not_overlap else point + 1
            for temp in inst.writes:
                value = current[inst.reads[0]][2] if inst.name == COPY else self._new_value()
                if temp in current:
                    self._close(temp, current[temp][0], current[temp][1], current[temp][2])
                current[temp] = [start, point + 1, value]
        self.points = point + 2
        leaving = liveness.live_out[block] & mentioned
        for temp in temps.members(leaving):
            current[temp][1] = self.points - 1
        for temp in temps.members(leaving & ~live_in & ~self._written_twice):
            self._only_value[temp] = current[temp][2]
        for temp, (start, end, value) in current.items():
            self._close(temp, start, end, value)

    def _pass_only(self, bits: int) -> None:
        temps = self._liveness.temps
        for temp in temps.members(self._passing_bits & ~bits):
            start, value = self._passing.pop(temp)
            self._close(temp, start, self.points - 1, value)
        for temp in temps.members(bits & ~self._passing_bits):
            self._passing[temp] = self.points, self._value_on_entry(temp)
        self._passing_bits = bits

    def _value_on_entry(self, temp: Temp) -> int:
        return self._only_value.get(temp) or self._new_value()

    def _new_value(self) -> int:
        self._values += 1
        return self._values

    def _close(self, temp: Temp, start: int, end: int, value: int) -> None:
        segments = self.segments.get(temp)
        if segments is None:
            self.segments[temp] = [(start, end, value)]
        elif segments[-1][1] + 1 == start and segments[-1][2] == value:
            segments[-1] = segments[-1][0], end, value
        else:
            segments.append((start, end, value))

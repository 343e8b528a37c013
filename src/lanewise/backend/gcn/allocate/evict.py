"""Chooses what to take out of registers, so that pressure nowhere exceeds a limit.

A temp can leave its register in a gap between two references within a block, or across all block
boundaries at once. Wherever pressure is too high, the gap goes that relieves the most crowded
points for the least cost. In straight-line code that comes close to Belady's rule.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import accumulate, pairwise
from typing import NamedTuple

from lanewise.backend.gcn.liveness import Liveness
from lanewise.backend.gcn.mir import MBlock, MFunction, MInst, Temp, bundles

_LOOP_WEIGHT = 8
_DEEPEST_WEIGHED = 5


class Point(NamedTuple):
    """A bundle of instructions, or the empty start of a block."""

    block: MBlock
    instructions: list[MInst]


@dataclass(eq=False, slots=True)
class Gap:
    temp: Temp
    spans: list[range] = field(default_factory=list)  # The points where it frees a register.
    reloads: list[int] = field(default_factory=list)  # The points that need the temp back.
    crosses_blocks: bool = False


class Eviction:
    def __init__(self, function: MFunction, vector: bool, kept: set[Temp]) -> None:
        self.liveness = Liveness(function)
        self.points: list[Point] = []
        self.references: dict[MBlock, dict[Temp, list[int]]] = {}
        self._vector = vector
        self._gaps: list[Gap] = []
        self._between_blocks: dict[Temp, Gap] = {}
        self._store_costs: dict[Temp, int] = {}
        self._pinned = set(function.pinned)
        self._weights: list[int] = []  # Of each point.
        # What passed through the last block untouched, and since which point.
        self._passing: dict[Temp, int] = {}
        self._passing_bits = 0
        for block in function.blocks:
            self._add_block(block)
        self._pass_only(0, len(self.points))
        self._pressure = self._count_pressure()
        self._gaps = [g for g in self._gaps if g.temp not in kept and not g.temp.whole_wave]

    def choose(self, limit: int, only_recipes: bool) -> list[Gap]:
        pressure = self._pressure
        for point, (_, instructions) in enumerate(self.points):
            if any(inst.reenters for inst in instructions):
                pressure[point] += len(self._gaps) + limit
        crowded = [0, *accumulate(count > limit for count in pressure)]
        opening: dict[int, list[tuple[float, int, int]]] = {}
        for number, gap in enumerate(self._gaps):
            if only_recipes and gap.temp.recipe is None:
                continue
            if relief := sum(crowded[span.stop] - crowded[span.start] for span in gap.spans):
                price = self._cost(gap) / relief
                for span in gap.spans:
                    opening.setdefault(span.start, []).append((price, number, span.stop))
        chosen: dict[int, Gap] = {}
        candidates: list[tuple[float, int, int]] = []
        freed, changes = 0, [0] * (len(pressure) + 1)  # By the gaps chosen so far.
        for point, count in enumerate(pressure):
            freed += changes[point]
            for entry in opening.get(point, ()):
                heappush(candidates, entry)
            while count - freed > limit and candidates:
                _, number, stop = heappop(candidates)
                if stop > point and number not in chosen:
                    chosen[number] = self._gaps[number]
                    for span in chosen[number].spans:
                        if span.stop > point:
                            freed += span.start <= point
                            changes[span.start] += 1
                            changes[span.stop] -= 1
        return list(chosen.values())

    def _cost(self, gap: Gap) -> float:
        reloading = sum(self._weights[point] for point in gap.reloads)
        if gap.temp.recipe is not None:
            return reloading / 4
        return reloading + self._store_costs.get(gap.temp, 0)

    def _add_block(self, block: MBlock) -> None:
        first = len(self.points)
        self.points += [Point(block, run) for run in ([], *bundles(block.instructions))]
        weight = int(_LOOP_WEIGHT ** min(block.depth, _DEEPEST_WEIGHED))
        self._weights += [weight] * (len(self.points) - first)
        references: dict[Temp, list[int]] = {}
        needed: set[tuple[Temp, int]] = set()
        for point in range(first, len(self.points)):
            for inst in self.points[point].instructions:
                for temp in inst.reads:
                    if temp.vector == self._vector and self._refer(references, temp, point):
                        needed.add((temp, point))
                for temp in inst.writes:
                    if temp.vector == self._vector:
                        self._refer(references, temp, point)
                        self._store_costs[temp] = self._store_costs.get(temp, 0) + weight
        self.references[block] = references
        for temp, seen_at in references.items():
            for before, after in pairwise(seen_at):
                if (temp, after) in needed and after > before + 1:
                    self._gaps.append(Gap(temp, [range(before + 1, after)], [after]))
        self._add_edges(block, range(first, len(self.points)))

    def _refer(self, references: dict[Temp, list[int]], temp: Temp, point: int) -> bool:
        """Note a reference, and tell whether it is the temp's first at this point."""
        if temp in self._pinned:
            return False
        seen_at = references.setdefault(temp, [])
        if seen_at and seen_at[-1] == point:
            return False
        seen_at.append(point)
        return True

    def _add_edges(self, block: MBlock, points: range) -> None:
        liveness, references = self.liveness, self.references[block]
        bank = liveness.vectors if self._vector else ~liveness.vectors
        live_in, live_out = liveness.live_in[block] & bank, liveness.live_out[block] & bank
        mentioned = liveness.mentioned[block]
        self._pass_only(live_in & ~mentioned, points.start)
        for temp in liveness.temps.members(live_in & mentioned):
            gap = self._gap_between_blocks(temp)
            gap.spans.append(range(points.start, references[temp][0]))
            gap.reloads.append(references[temp][0])
        for temp in liveness.temps.members(live_out & mentioned):
            span = range(references[temp][-1] + 1, points.stop)
            self._gap_between_blocks(temp).spans.append(span)

    def _pass_only(self, bits: int, point: int) -> None:
        temps = self.liveness.temps
        for temp in temps.members(self._passing_bits & ~bits):
            self._gap_between_blocks(temp).spans.append(range(self._passing.pop(temp), point))
        for temp in temps.members(bits & ~self._passing_bits):
            self._passing[temp] = point
        self._passing_bits = bits

    def _gap_between_blocks(self, temp: Temp) -> Gap:
        if temp not in self._between_blocks:
            self._between_blocks[temp] = Gap(temp, crosses_blocks=True)
            self._gaps.append(self._between_blocks[temp])
        return self._between_blocks[temp]

    def _count_pressure(self) -> list[int]:
        changes = [0] * (len(self.points) + 1)
        spans = [span for gap in self._gaps for span in gap.spans]
        for references in self.references.values():
            spans += [range(at, at + 1) for seen_at in references.values() for at in seen_at]
        for span in spans:
            changes[span.start] += 1
            changes[span.stop] -= 1
        return list(accumulate(changes[:-1]))

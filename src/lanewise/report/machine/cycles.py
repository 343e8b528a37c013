"""Modelled cycles along the shortest and the longest path through a kernel.

Each unit's cycles are what one wave takes of it. `latency` is how long the wave would take alone,
issuing in order and waiting for each result. With several waves on a SIMD, each costs the larger
of the busiest unit and its share of the latency. Calls count as the same path of their callee.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lanewise.ir.order import reverse_postorder
from lanewise.isa.opcodes import Unit
from lanewise.report.machine.clock import WaveClock
from lanewise.report.machine.costs import is_gcn
from lanewise.report.machine.flow import CALLS, Block, FlowGraph, Loop, Step
from lanewise.report.machine.trips import count_trips

ASSUMED_TRIPS = 10  # On the longest path, of a loop whose count is not in the code.
UNITS = ("valu", "trans", "salu", "vmem", "lds", "branch", "export")
LATENCY = "latency"
_DEEPEST_CALL = 32


@dataclass(slots=True)
class PathCycles:
    units: Counter[str] = field(default_factory=Counter)  # By the names in UNITS.
    latency: int = 0
    runs: dict[Block, int] = field(default_factory=dict)  # Of each block on the path.

    def per_wave(self, waves: int) -> int:
        """The SIMD's time for each wave, with that many resident."""
        return max([-(-self.latency // waves), *self.units.values()])

    def bottleneck(self, waves: int) -> str:
        busiest = max(UNITS, key=self.units.__getitem__)
        return busiest if self.units[busiest] * waves >= self.latency else LATENCY

    @property
    def alu_to_memory(self) -> float | None:
        """Vector arithmetic's cycles for each cycle of vector memory, if there is any."""
        alu = max(self.units["valu"], self.units["trans"])
        return alu / self.units["vmem"] if self.units["vmem"] else None


class Cycles:
    """Give only the graph. The other arguments serve the functions that it calls."""

    def __init__(
        self,
        graph: FlowGraph,
        callers: tuple[int, ...] = (),
        callees: dict[int | None, Cycles] | None = None,
    ) -> None:
        self.graph = graph
        self.trips = {loop: count_trips(loop) for loop in graph.loops}  # None where unknown.
        self._callees = {} if callees is None else callees
        calls = [step for step in graph.steps if step.name in CALLS]
        for call in calls:
            self._model_callee(call, callers)
        reached = [self._callees.get(call.goal) for call in calls]
        # Recursive and indirect calls, whose cycles are left out.
        self.has_unknown_calls: bool = any(not c or c.has_unknown_calls for c in reached)
        self.shortest = self._follow(longest=False)
        self.longest = self._follow(longest=True)

    def runs(self, block: Block, longest: bool = True) -> int:
        """How often a block runs, if the path goes through it."""
        runs, loop = 1, block.loop
        while loop:
            trips = self.trips[loop]
            if longest:
                runs *= trips or ASSUMED_TRIPS
            elif trips and len(loop.exit_edges) == 1:
                runs *= trips
            loop = loop.parent
        return runs

    def _model_callee(self, call: Step, callers: tuple[int, ...]) -> None:
        goal = call.goal
        if goal is None or goal in self._callees or goal in callers:
            return
        if len(callers) < _DEEPEST_CALL and (callee := self.graph.callee(call)):
            self._callees[goal] = Cycles(callee, (*callers, goal), self._callees)

    def _called(self, block: Block, longest: bool) -> Iterator[PathCycles]:
        for step in block.steps:
            if step.name in CALLS and (callee := self._callees.get(step.goal)):
                yield callee.longest if longest else callee.shortest

    def _follow(self, longest: bool) -> PathCycles:
        if not self.graph.blocks:
            return PathCycles()
        gcn = is_gcn(self.graph.target)
        units = {block: _unit_cycles(block.steps, gcn) for block in self.graph.order}
        for block, own in units.items():
            for called in self._called(block, longest):
                own.update(called.units)
        weights = {block: own.total() * self.runs(block, longest) for block, own in units.items()}
        path, clock = PathCycles(), WaveClock(self.graph.target)
        for block in _extreme_path(self.graph.blocks[0], weights, longest):
            runs = path.runs[block] = self.runs(block, longest)
            path.units.update({unit: runs * cycles for unit, cycles in units[block].items()})
            in_calls = sum(called.latency for called in self._called(block, longest))
            path.latency += runs * (clock.run(block.steps) + in_calls)
        return path


def instruction_mix(graph: FlowGraph) -> dict[str, int]:
    """How many instructions each unit has. Waits, barriers and hints are `control`."""
    counts = Counter(step.cost.unit for step in graph.steps)
    return {unit.value: counts[unit] for unit in Unit if unit is not Unit.FLAT}


def _unit_cycles(steps: list[Step], gcn: bool) -> Counter[str]:
    cycles: Counter[str] = Counter()
    for step in steps:
        unit, issue, busy, _ = step.cost
        if unit is Unit.TRANS:
            cycles["valu"] += issue
            cycles["trans"] += 0 if gcn else busy
        elif unit is not Unit.CONTROL:
            cycles["salu" if unit is Unit.SMEM else unit.value] += busy
    return cycles


def _extreme_path(entry: Block, weights: dict[Block, int], longest: bool) -> list[Block]:
    onward = {block: _onward(block) for block in weights}
    total: dict[Block, int] = {}
    best: dict[Block, Block | None] = {}
    choose = max if longest else min
    for block in reversed(reverse_postorder(entry, onward.__getitem__)):
        # An edge that is still open closes a cycle with several entries, which counts once.
        ways = [way for way in onward[block] if way in total]
        following = best[block] = choose(ways, key=total.__getitem__, default=None)
        total[block] = weights[block] + (total[following] if following else 0)
    path = [entry]
    while following := best[path[-1]]:
        path.append(following)
    return path


def _onward(block: Block) -> list[Block]:
    """Its successors, where going round a loop again stands for leaving it by any exit."""
    edges, onward = [(block, successor) for successor in block.succs], []
    left: set[Loop] = set()
    for source, goal in edges:
        loop = goal.loop
        if not (loop and loop.header is goal and source in loop.blocks):
            onward.append(goal)
        elif loop not in left:
            left.add(loop)
            edges += loop.exit_edges
    return onward

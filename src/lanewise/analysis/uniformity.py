"""Which lanes are sure to agree on each value, and why the others do not.

A value varies as much as its arguments do. Control adds to that in two ways: a phi varies if
lanes that parted at a varying branch meet at it, and a value read after a loop varies if lanes
leave the loop on different iterations. The joins are found by label propagation, as in Rosemann,
Moll and Hack's "An Abstract Interpretation for SPMD Divergence". The CFG must be reducible.
"""

from __future__ import annotations

from enum import IntEnum
from heapq import heappop, heappush

from lanewise.analysis.layout import Layout
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.attributes import Space, System
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Block, Function, Inst, Value


class Level(IntEnum):
    """The widest set of lanes that agree."""

    CONSTANT = 0
    DISPATCH = 1
    WORKGROUP = 2
    WAVE = 3
    DIVERGENT = 4


_SYSTEM_LEVELS = {
    System.GROUP_SIZE: Level.DISPATCH,
    System.GROUP_COUNT: Level.DISPATCH,
    System.GLOBAL_OFFSET: Level.DISPATCH,
    System.WORK_DIMENSIONS: Level.DISPATCH,
    System.WAVE_SIZE: Level.DISPATCH,
    System.WAVE_ID: Level.WAVE,
    System.GROUP_ID: Level.WORKGROUP,
}
_ALWAYS_WAVE = frozenset({ops.BALLOT, ops.READ_FIRST, ops.READ_LANE, ops.CLOCK})


class Uniformity:
    """`cause` leads from a varying instruction to the argument or branch that made it vary."""

    def __init__(self, function: Function, layout: Layout | None = None) -> None:
        self.layout = layout or Layout(function)
        self.levels: dict[Value, Level] = {}
        self.cause: dict[Inst, Inst] = {}
        self._loop_levels: dict[Loop, Level] = {}
        # The most varying go first, so that most instructions are raised only once.
        self._pending: dict[Level, list[Inst]] = {level: [] for level in reversed(Level)}
        for block in self.layout.order:
            for inst in block:
                if not inst.op.pure or not inst.args or inst.op.varies:
                    self._raise(inst, _own_level(inst), None)
                elif inst.op is ops.RESOURCE:
                    self._raise(inst, Level.DISPATCH, None)
        while work := next((work for work in self._pending.values() if work), None):
            self._spread(work)

    def level(self, value: Value) -> Level:
        return self.levels.get(value, Level.CONSTANT)

    def is_divergent(self, value: Value) -> bool:
        """For a terminator: whether the lanes of a wave can go different ways."""
        return self.levels.get(value) is Level.DIVERGENT

    def is_divergent_loop(self, loop: Loop) -> bool:
        """Whether some lanes of a wave can leave while others go round again."""
        return self._loop_levels.get(loop) is Level.DIVERGENT

    def _raise(self, inst: Inst, level: Level, cause: Inst | None) -> None:
        if level > Level.WAVE and _agrees_in_wave(inst):
            level = Level.WAVE
        if level > self.levels.get(inst, Level.CONSTANT):
            self.levels[inst] = level
            self._pending[level].append(inst)
            if cause:
                self.cause[inst] = cause

    def _spread(self, work: list[Inst]) -> None:
        while work:
            inst = work.pop()
            level = self.levels[inst]
            for user in inst.users:
                self._raise(user, level, inst)
            if inst.op is ops.BRANCH and level > Level.DISPATCH:
                self._spread_control(inst, level)

    def _spread_control(self, branch: Inst, level: Level) -> None:
        """Follow the two ways from `branch`, each under its own label, until they are one."""
        if branch.block not in self.layout.position:
            return
        paths = _Paths(self.layout, branch.block)
        while len(paths.frontier) > 1:
            if loop := paths.advance():
                self._raise_loop(loop, level, branch)
        for join in paths.joins:
            for phi in join.phis:
                if len(set(phi.args)) > 1:
                    self._raise(phi, level, branch)

    def _raise_loop(self, loop: Loop, level: Level, branch: Inst) -> None:
        if level <= self._loop_levels.get(loop, Level.CONSTANT):
            return
        self._loop_levels[loop] = level
        for block in loop.blocks:
            for inst in block:
                for user in inst.users:
                    if user.block not in loop:
                        self._raise(user, level, branch)


class _Paths:
    """Labels flowing forward from a branch. A block that two labels reach is a join.

    A node is a block, or a loop around the branch, which stands for its next iteration.
    """

    def __init__(self, layout: Layout, origin: Block) -> None:
        self.layout = layout
        self.labels: dict[Block | Loop, object] = {}
        self.frontier: list[tuple[int, int, Block | Loop]] = []
        self.joins: list[Block] = []
        for successor in origin.succs:
            self._reach(origin, successor, successor)

    def advance(self) -> Loop | None:
        """Move the earliest label on. Gives the loop, if it goes round while others have left."""
        node = heappop(self.frontier)[2]
        if isinstance(node, Loop):
            for edge in node.exit_edges:
                self._reach(*edge, label=object())
            return node
        inner = self.layout.forest.innermost.get(node)
        if inner and inner.header is node:
            edges = inner.exit_edges
        else:
            edges = [(node, successor) for successor in node.succs]
        for edge in edges:
            self._reach(*edge, label=self.labels[node])
        return None

    def _reach(self, source: Block, target: Block, label: object) -> None:
        layout = self.layout
        node: Block | Loop = target
        rank = 2 * layout.position[target], 0
        if layout.is_back_edge(source, target):
            node = loop = layout.forest.innermost[target]
            rank = 2 * layout.end_of(loop) + 1, -loop.depth
        if node not in self.labels:
            self.labels[node] = label
            heappush(self.frontier, (*rank, node))
        elif self.labels[node] is not label:
            self.labels[node] = object()
            single_latch = isinstance(node, Loop) and len(node.latches) == 1
            if not single_latch:
                self.joins.append(target)


def _agrees_in_wave(inst: Inst) -> bool:
    return inst.op in _ALWAYS_WAVE or (inst.op is ops.REDUCE and not inst.attr.cluster)


def _own_level(inst: Inst) -> Level:
    """How much the instruction varies even if its arguments do not."""
    op = inst.op
    if op.varies or op is ops.REDUCE:
        return Level.DIVERGENT
    if op in _ALWAYS_WAVE:
        return Level.WAVE
    if op is ops.SYSTEM:
        return _SYSTEM_LEVELS.get(inst.attr.kind, Level.DIVERGENT)
    if op is ops.LOAD:
        if inst.attr.space in (Space.PRIVATE, Space.GENERIC):
            return Level.DIVERGENT
        if inst.attr.space in (Space.CONSTANT, Space.ARGUMENT):
            return Level.DISPATCH
    return Level.WAVE if op.reads and not inst.flags & INVARIANT else Level.DISPATCH

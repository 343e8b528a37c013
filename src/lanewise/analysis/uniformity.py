"""Which lanes are sure to agree on each value, and why the others do not.

A value varies as much as its arguments do. Control adds to that in two ways: a phi varies if
lanes that parted at a varying branch meet at it, and a value read after a loop varies if lanes
leave the loop on different iterations. The CFG must be reducible.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Final

from lanewise.analysis.bit_sets import set_bits
from lanewise.analysis.joins import Paths
from lanewise.analysis.layout import Layout, layout_of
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


# Looking a member up on its enum is slow.
_CONSTANT: Final = Level.CONSTANT
_DISPATCH: Final = Level.DISPATCH
_WAVE: Final = Level.WAVE
_DIVERGENT: Final = Level.DIVERGENT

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
_MAY_AGREE = _ALWAYS_WAVE | {ops.REDUCE}
_OWN_TO_LANE = (Space.PRIVATE, Space.GENERIC)
_NEVER_WRITTEN = (Space.CONSTANT, Space.ARGUMENT)


class Uniformity:
    """`cause` leads from a varying instruction to the argument or branch that made it vary."""

    def __init__(self, function: Function, layout: Layout | None = None) -> None:
        self.layout = layout or layout_of(function)
        self.levels: dict[Value, Level] = {}
        self.cause: dict[Inst, Inst] = {}
        self._loop_levels: dict[Loop, Level] = {}
        self._join_levels: dict[Block, Level] = {}
        self._escapes: dict[tuple[Loop, Level], int] = {}  # The exits that are known to be joins.
        self._readers_after: dict[Loop, list[Inst]] | None = None
        self._pending: list[list[Inst]] = [[], [], [], [], []]  # By level.
        for block in self.layout.order:
            inst = block.first
            while inst is not None:
                op = inst.op
                if not op.pure or not inst.args or op.varies:
                    self._raise(inst, _own_level(inst), None)
                elif op is ops.RESOURCE:
                    self._raise(inst, _DISPATCH, None)
                inst = inst.next
        # The most varying go first, so that most instructions are raised only once.
        for work in reversed(self._pending):
            self._spread(work)

    def level(self, value: Value) -> Level:
        return self.levels.get(value, _CONSTANT)

    def is_divergent(self, value: Value) -> bool:
        """For a terminator: whether the lanes of a wave can go different ways."""
        return self.levels.get(value) is _DIVERGENT

    def is_divergent_loop(self, loop: Loop) -> bool:
        """Whether some lanes of a wave can leave while others go round again."""
        return self._loop_levels.get(loop) is Level.DIVERGENT

    def _raise(self, inst: Inst, level: Level, cause: Inst | None) -> None:
        if level is _DIVERGENT and _agrees_in_wave(inst):
            level = _WAVE
        if level > self.levels.get(inst, _CONSTANT):
            self.levels[inst] = level
            self._pending[level].append(inst)
            if cause:
                self.cause[inst] = cause

    def _spread(self, work: list[Inst]) -> None:
        levels, cause = self.levels, self.cause
        while work:
            inst = work.pop()
            level = levels[inst]
            for user in inst.users:
                if levels.get(user, _CONSTANT) >= level:
                    continue
                if user.op in _MAY_AGREE:
                    self._raise(user, level, inst)
                else:
                    levels[user], cause[user] = level, inst
                    work.append(user)
            if inst.op is ops.BRANCH and level > _DISPATCH:
                self._spread_control(inst, level)

    def _spread_control(self, branch: Inst, level: Level) -> None:
        if branch.block not in self.layout.position:
            return
        known = self.layout.forest.innermost.get(branch.block)
        while known and self._loop_levels.get(known, _CONSTANT) < level:
            known = known.parent
        paths = Paths(self.layout, branch.block, known)
        if known and paths.escaped:
            before = self._escapes.get((known, level), 0)
            self._escapes[known, level] = before | paths.escaped
            for position in set_bits(paths.escaped & ~before):
                paths.add_join(position)
        for loop in paths.loops:
            self._loop_levels[loop] = level
            for reader in self._read_after(loop):
                self._raise(reader, level, branch)
        for join in paths.joins:
            if level > self._join_levels.get(join, _CONSTANT):
                self._join_levels[join] = level
                for phi in join.phis:
                    if len(set(phi.args)) > 1:
                        self._raise(phi, level, branch)

    def _read_after(self, loop: Loop) -> list[Inst]:
        """The instructions outside the loop that use its values."""
        if self._readers_after is None:
            self._readers_after = readers_after_loops(self.layout)
        return self._readers_after[loop]


def readers_after_loops(layout: Layout) -> dict[Loop, list[Inst]]:
    readers: dict[Loop, list[Inst]] = {loop: [] for loop in layout.forest.loops}
    for block in layout.dominators.order:
        innermost = layout.forest.innermost.get(block)
        for inst in block.listed() if innermost else ():
            for user in inst.users:
                loop = innermost
                while loop and user.block not in loop.blocks:
                    readers[loop].append(user)
                    loop = loop.parent
    return readers


def _agrees_in_wave(inst: Inst) -> bool:
    return inst.op in _ALWAYS_WAVE or (inst.op is ops.REDUCE and not inst.attr.cluster)


def _own_level(inst: Inst) -> Level:
    """How much the instruction varies even if its arguments do not."""
    op = inst.op
    if op.varies or op is ops.REDUCE:
        return _DIVERGENT
    if op in _ALWAYS_WAVE:
        return _WAVE
    if op is ops.SYSTEM:
        return _SYSTEM_LEVELS.get(inst.attr.kind, _DIVERGENT)
    if op is ops.LOAD:
        if inst.attr.space in _OWN_TO_LANE:
            return _DIVERGENT
        if inst.attr.space in _NEVER_WRITTEN:
            return _DISPATCH
    return _WAVE if op.reads and not inst.flags & INVARIANT else _DISPATCH

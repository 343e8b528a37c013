"""Arranges a reducible CFG as nested ifs and loops, with break and continue.

A block with one way in stands inside that branch. Any other follows its dominator, or the loop
that holds its dominator. A break leaves only one loop, so where lanes bound for several blocks
pass the same place, a variable says where each is going and the block tests it.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.loops import Loop, LoopForest
from lanewise.errors import UnsupportedError
from lanewise.ir.nodes import Block, Function

MAX_NESTING: Final = 128

Goals = dict[Block | None, None]  # Where the lanes that pass a place are going. None is the end.


class Edge(NamedTuple):
    """The place for the copies into the target's phis."""

    source: Block
    target: Block


class SetGoal(NamedTuple):
    """It is needed only if the goal is in `Nesting.tested`."""

    goal: int


class Branch(NamedTuple):
    """On the condition of a block's terminator, or on whether the lane's goal is this number."""

    test: Block | int
    then: list[Statement]
    otherwise: list[Statement]


class Repeat(NamedTuple):
    body: list[Statement]


class Exit(NamedTuple):
    continues: bool


Statement = Block | Edge | SetGoal | Branch | Repeat | Exit  # A block is its plain instructions.


class Nesting:
    def __init__(self, function: Function) -> None:
        tree = dominator_tree(function)
        self._numbers: dict[Block | None, int] = {
            it: at for at, it in enumerate([None, *tree.order])
        }
        self._loops = LoopForest(tree).innermost
        self._exits: dict[Block, Goals] = {}  # By the loop's header.
        self._nested: dict[Block, Block] = {}  # With the block in whose branch each stands.
        self._after_block: dict[Block, list[Block]] = {}
        self._after_loop: dict[Block, list[Block]] = {}
        self._depth = 0
        for block in tree.order[1:]:
            self._place(block, tree.parent[block])
        self.tested: set[int] = set()
        self.body: list[Statement] = []
        self._sequence(self.body, [function.entry], {function.entry: None})

    def _place(self, block: Block, dominator: Block) -> None:
        headed = self._loop_headed_by(block)
        level = headed.parent if headed else self._loops.get(block)
        loop = self._loops.get(dominator)
        if loop is not level:
            while loop and loop.parent is not level:
                loop = loop.parent
            assert loop is not None
            self._after_loop.setdefault(loop.header, []).append(block)
        elif (
            len(headed.entries if headed else block.preds) == 1
            and len(dominator.succs) == 2
            and not (loop and any(_ends_iteration(loop, succ) for succ in dominator.succs))
        ):
            self._nested[block] = dominator
        else:
            self._after_block.setdefault(dominator, []).append(block)

    def _loop_headed_by(self, block: Block) -> Loop | None:
        loop = self._loops.get(block)
        return loop if loop and loop.header is block else None

    def _test(self, block: Block, goals: Goals) -> Branch:
        self.tested.update(self._numbers[goal] for goal in goals)
        return Branch(self._numbers[block], [], [])

    def _sequence(self, out: list[Statement], blocks: list[Block], goals: Goals) -> Goals:
        """Add `blocks` in turn, each with those that follow it."""
        self._depth += 1
        if self._depth > MAX_NESTING and blocks:
            problem = f"control flow nests more than {MAX_NESTING} deep"
            raise UnsupportedError(problem, blocks[0].terminator.location)
        pending = blocks[::-1]
        while pending:
            block = pending.pop()
            if len(goals) > 1:
                out.append(branch := self._test(block, goals))
                reached = self._sequence(branch.then, [block], {block: None})
                goals = {goal: None for goal in goals if goal is not block} | reached
            elif loop := self._loop_headed_by(block):
                goals = self._loop(out, loop)
                pending += reversed(self._after_loop.get(block, []))
            else:
                goals = self._block(out, block)
                pending += reversed(self._after_block.get(block, []))
        self._depth -= 1
        return goals

    def _loop(self, out: list[Statement], loop: Loop) -> Goals:
        header = loop.header
        exits = self._exits[header] = {}
        body: list[Statement] = []
        out.append(Repeat(body))
        goals = self._sequence(body, self._after_block.get(header, []), self._block(body, header))
        leaving = {goal: None for goal in goals if goal is not header}
        if leaving and header in goals:
            body.append(branch := self._test(header, goals))
            branch.otherwise.append(Exit(False))
        elif leaving:
            body.append(Exit(False))
        return exits | leaving

    def _block(self, out: list[Statement], block: Block) -> Goals:
        out.append(block)
        if len(block.succs) < 2:
            return self._edge(out, block, block.succs[0] if block.succs else None)
        out.append(branch := Branch(block, [], []))
        goals = self._edge(branch.then, block, block.succs[0])
        return goals | self._edge(branch.otherwise, block, block.succs[1])

    def _edge(self, out: list[Statement], source: Block, target: Block | None) -> Goals:
        loop = self._loops.get(source)
        if target is not None:
            out.append(Edge(source, target))
            if loop and target is loop.header:
                out.append(Exit(True))
                return {}
            if self._nested.get(target) is source:
                return self._sequence(out, [target], {target: None})
        out.append(SetGoal(self._numbers[target]))
        if loop and target not in loop.blocks:
            out.append(Exit(False))
            self._exits[loop.header][target] = None
            return {}
        return {target: None}


def _ends_iteration(loop: Loop, target: Block) -> bool:
    """Then the branch's other side need not stand inside it."""
    return target is loop.header or target not in loop.blocks

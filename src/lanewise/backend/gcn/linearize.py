"""Plans the wave's way through the CFG, and how each block finds its lanes.

This is Moll and Hack's partial linearisation. The wave visits blocks in layout order. A uniform
branch stays a branch; after a divergent one, lanes wait at both targets, and the wave always goes
on to the first block where lanes may be waiting. It takes any reducible CFG with canonical loops
and one return, and needs neither structure nor flag variables.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.nodes import Block


class Entry(Enum):
    """How a block sets EXEC."""

    INHERIT = auto()  # The wave always arrives with the right lanes on.
    RESTORE = auto()  # It has all the lanes that `origin` had.
    SPLIT = auto()  # It has the lanes of `origin` that took one side of its branch.
    GATHER = auto()  # Each predecessor adds lanes to a mask that `origin` cleared.


@dataclass(eq=False, slots=True)
class Step:
    """What the wave does at one block."""

    entry: Entry
    origin: Block  # Its closest dominator that is in no loop which it is outside of.
    lanes: Block  # The first block that is known to run with exactly the same lanes.
    waiting: int  # Where other lanes may be waiting meanwhile: positions in the layout, as bits.
    goes_to: dict[Block, Block] = field(default_factory=dict)  # The wave's target for each edge.
    divergent: bool = False  # Whether its branch splits the wave.


def taken_successors(block: Block) -> list[Block]:
    """An anchor's second edge only shapes the loop; no lane ever takes it."""
    branch = block.terminator
    if branch.op is ops.BRANCH and branch.args[0].op is ops.ANCHOR:
        return block.succs[:1]
    return block.succs


def taken_predecessors(block: Block) -> list[Block]:
    return [pred for pred in block.preds if block in taken_successors(pred)]


class Linearization:
    def __init__(self, uniformity: Uniformity) -> None:
        self.uniformity = uniformity
        self.layout = uniformity.layout
        self.steps: dict[Block, Step] = {}
        # Sets of blocks are bits, by position in the layout.
        self._waiting = dict.fromkeys(self.layout.order, 0)
        self._waited_at = 0
        # The earlier blocks that may still lead past this one, and how far.
        self._leaps: list[tuple[int, int]] = []
        for block in self.layout.order:
            self._visit(block)

    def repeats_while_lanes_remain(self, latch: Block) -> bool:
        """Whether the block closes a divergent loop, and only EXEC can say if that goes on."""
        if len(latch.succs) == 2 and not self.steps[latch].divergent:
            return False
        innermost = self.layout.forest.innermost
        return any(
            self.layout.is_back_edge(latch, header)
            and self.uniformity.is_divergent_loop(innermost[header])
            for header in latch.succs
        )

    def first_of(self, waiting: int) -> Block:
        return self.layout.order[(waiting & -waiting).bit_length() - 1]

    def _visit(self, block: Block) -> None:
        waiting = self._waiting[block]
        loop = self.layout.forest.innermost.get(block)
        if loop and loop.header is block and self.uniformity.is_divergent_loop(loop):
            waiting |= self._bits([target for _, target in self.layout.exit_edges(loop)])
        step = self.steps[block] = self._plan_entry(block, waiting)
        successors = taken_successors(block)
        position = self.layout.position
        self._leaps += [(position[block], position[successor]) for successor in successors]
        step.divergent = len(successors) == 2 and self.uniformity.is_divergent(block.terminator)
        forward = [succ for succ in successors if not self.layout.is_back_edge(block, succ)]
        if step.divergent:
            waiting |= self._bits(forward)
        self._waited_at |= waiting
        for successor in successors:
            if successor in forward:
                step.goes_to[successor] = self._resume(waiting | self._bits([successor]))
            else:
                step.goes_to[successor] = successor
        if self.repeats_while_lanes_remain(block):
            self._resume(waiting)

    def _resume(self, waiting: int) -> Block:
        """Go to the first of these blocks, while the rest keep waiting."""
        first = self.first_of(waiting)
        rest = waiting & waiting - 1
        self._waiting[first] |= rest
        self._waited_at |= rest
        return first

    def _plan_entry(self, block: Block, waiting: int) -> Step:
        dominator = origin = self.layout.dominators.parent.get(block, block)
        if left := self.layout.outermost_left(dominator, block):
            origin = left.entries[0]
        preds = taken_predecessors(block)
        if not self._waited_at & self._bits([block]):
            return Step(Entry.INHERIT, origin, self._inherited_lanes(block, preds), waiting)
        if self._no_lane_strays(origin, block):
            return Step(Entry.RESTORE, origin, self.steps[origin].lanes, waiting)
        if preds == [origin] and self.steps[origin].divergent:
            return Step(Entry.SPLIT, origin, block, waiting)
        return Step(Entry.GATHER, origin, block, waiting)

    def _inherited_lanes(self, block: Block, preds: list[Block]) -> Block:
        loop = self.layout.forest.innermost.get(block)
        if loop and loop.header is block:
            if self.uniformity.is_divergent_loop(loop):
                return block
            preds = loop.entries
        lanes = {self.steps[pred].lanes for pred in preds}
        return lanes.pop() if len(lanes) == 1 else block

    def _no_lane_strays(self, origin: Block, block: Block) -> bool:
        position, leaps = self.layout.position, self._leaps
        while leaps and leaps[-1][1] <= position[block]:
            leaps.pop()
        return not leaps or leaps[-1][0] < position[origin]

    def _bits(self, blocks: list[Block]) -> int:
        return sum({1 << self.layout.position[block] for block in blocks})

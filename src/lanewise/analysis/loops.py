"""The forest of natural loops. A cycle with several entries is no natural loop, and is missed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Final

from lanewise.analysis.dominators import DominatorTree
from lanewise.errors import UnsupportedError
from lanewise.ir.nodes import Block

MAX_LOOP_DEPTH: Final = 256  # Each loop lists all its blocks, which is quadratic in this.


@dataclass(eq=False, slots=True, repr=False)
class Loop:
    header: Block
    latches: list[Block]
    parent: Loop | None = None
    children: list[Loop] = field(default_factory=list)
    blocks: dict[Block, None] = field(default_factory=dict)  # Inner loops' too; reverse postorder.
    depth: int = 1
    height: int = 1  # Its own level, and those of the deepest nest inside it.

    def __contains__(self, block: Block) -> bool:
        return block in self.blocks

    @property
    def entries(self) -> list[Block]:
        """The header's predecessors outside the loop."""
        return [pred for pred in self.header.preds if pred not in self.blocks]

    @property
    def exit_edges(self) -> list[tuple[Block, Block]]:
        return [(b, succ) for b in self.blocks for succ in b.succs if succ not in self.blocks]


class LoopForest:
    """`loops` has each loop after those that it contains."""

    def __init__(self, dominators: DominatorTree[Block]) -> None:
        self.loops: list[Loop] = []
        self.innermost: dict[Block, Loop] = {}
        for header in reversed(dominators.order):
            reached = (pred for pred in header.preds if pred in dominators.position)
            if latches := [pred for pred in reached if dominators.dominates(header, pred)]:
                self._discover(Loop(header, latches), dominators)
        for loop in reversed(self.loops):
            if loop.parent:
                loop.depth = loop.parent.depth + 1
                loop.parent.children.append(loop)
                if loop.depth > MAX_LOOP_DEPTH:
                    problem = f"loops nest more than {MAX_LOOP_DEPTH} deep"
                    raise UnsupportedError(problem, loop.header.terminator.location)
        for loop in self.loops:
            if loop.parent:
                loop.parent.height = max(loop.parent.height, loop.height + 1)
        for block in dominators.order:
            around = self.innermost.get(block)
            while around:
                around.blocks[block] = None
                around = around.parent

    def depth(self, block: Block) -> int:
        loop = self.innermost.get(block)
        return loop.depth if loop else 0

    def _discover(self, loop: Loop, dominators: DominatorTree[Block]) -> None:
        """Walk back from the latches to the header, stepping over the inner loops."""
        self.loops.append(loop)
        self.innermost[loop.header] = loop
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            inner = self.innermost.get(block)
            if inner is None:
                if block in dominators.position:
                    self.innermost[block] = loop
                    pending += block.preds
                continue
            while inner.parent:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                pending += inner.header.preds

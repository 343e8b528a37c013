"""The order in which a wave visits the blocks of a reducible function.

Every edge but a back edge runs forward in it. A loop's blocks are contiguous, and so is all that
a block dominates, if each inner loop counts as one block. This is the order that Moll and Hack's
"Partial Control-Flow Linearization" needs.
"""

from __future__ import annotations

from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.loops import Loop, LoopForest
from lanewise.ir.nodes import Block, Function


class Layout:
    def __init__(self, function: Function) -> None:
        self.dominators = dominator_tree(function)
        self.forest = LoopForest(self.dominators)
        self.order = self._arrange(function.entry)
        self.position = {block: index for index, block in enumerate(self.order)}

    def end_of(self, loop: Loop) -> int:
        """The position of the loop's last block."""
        return self.position[loop.header] + len(loop.blocks) - 1

    def is_back_edge(self, source: Block, target: Block) -> bool:
        return self.position[target] <= self.position[source]

    def outermost_left(self, source: Block, target: Block) -> Loop | None:
        """The outermost loop that holds `source` but not `target`."""
        left, loop = None, self.forest.innermost.get(source)
        while loop and target not in loop:
            left, loop = loop, loop.parent
        return left

    def _arrange(self, entry: Block) -> list[Block]:
        """Walk the dominator tree, with the blocks after a loop hung from the loop's header."""
        inside: dict[Block, list[Block]] = {block: [] for block in self.dominators.order}
        after: dict[Block, list[Block]] = {}
        for block, parent in self.dominators.parent.items():
            if left := self.outermost_left(parent, block):
                after.setdefault(left.header, []).append(block)
            else:
                inside[parent].append(block)
        order, pending = [], [entry]
        while pending:
            order.append(block := pending.pop())
            pending += reversed(after.get(block, ()))
            pending += reversed(inside[block])
        return order

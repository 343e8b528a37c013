"""The order in which a wave visits the blocks of a reducible function.

Every edge but a back edge runs forward in it. A loop's blocks are contiguous, and so is all that
a block dominates, if each inner loop counts as one block. This is the order that Moll and Hack's
"Partial Control-Flow Linearization" needs.
"""

from __future__ import annotations

from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.loops import Loop, LoopForest
from lanewise.ir.nodes import Block, Function
from lanewise.ir.order import cfg_analyses


class Layout:
    def __init__(self, function: Function) -> None:
        self.dominators = dominator_tree(function)
        self.forest = LoopForest(self.dominators)
        self._hung_from: dict[Block, Block] = {}
        self.order = self._arrange(function.entry)
        self.position = {block: index for index, block in enumerate(self.order)}
        self._beyond: dict[Block, int] = {}
        self._exit_edges: dict[Loop, list[tuple[Block, Block]]] = {}

    def end_of(self, loop: Loop) -> int:
        """The position of the loop's last block."""
        return self.position[loop.header] + len(loop.blocks) - 1

    def bits_of(self, loop: Loop) -> int:
        """The positions of the loop's blocks, as bits."""
        return (1 << len(loop.blocks)) - 1 << self.position[loop.header]

    def beyond(self, block: Block) -> int:
        """Where edges lead out of the run of blocks that this one dominates: positions, as bits."""
        if not self._beyond:
            self._find_beyond()
        return self._beyond[block]

    def exit_edges(self, loop: Loop) -> list[tuple[Block, Block]]:
        if loop not in self._exit_edges:
            self._exit_edges[loop] = loop.exit_edges
        return self._exit_edges[loop]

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
            self._hung_from[block] = left.header if left else parent
        order, pending = [], [entry]
        while pending:
            order.append(block := pending.pop())
            pending += reversed(after.get(block, ()))
            pending += reversed(inside[block])
        return order

    def _find_beyond(self) -> None:
        position, sizes = self.position, dict.fromkeys(self.order, 1)
        beyond = self._beyond = dict.fromkeys(self.order, 0)
        for block in reversed(self.order):
            targets = beyond[block]
            for successor in block.succs:
                targets |= 1 << position[successor]
            beyond[block] = targets = targets & ~((1 << sizes[block]) - 1 << position[block])
            if above := self._hung_from.get(block):
                beyond[above] |= targets
                sizes[above] += sizes[block]


def layout_of(function: Function) -> Layout:
    """It is shared until the CFG changes, so leave it and its loops as they are."""
    kept = cfg_analyses(function)
    layout: Layout | None = kept.get("layout")
    if layout is None:
        layout = kept["layout"] = Layout(function)
    return layout

"""Where lanes that part at a branch meet again, and which loops they leave at different times.

Each side of the branch sends a label forward, and a block that two labels reach is a join, as in
Rosemann, Moll and Hack's "An Abstract Interpretation for SPMD Divergence". Nothing else can enter
the region that a block dominates, so a label crosses all of that in one step.
"""

from __future__ import annotations

from heapq import heappop, heappush

from lanewise.analysis.bit_sets import set_bits
from lanewise.analysis.layout import Layout
from lanewise.analysis.loops import Loop
from lanewise.ir.nodes import Block


class Paths:
    """A node is a block, or a loop around the branch, which stands for its next iteration.

    `known` is a loop around the branch whose exits have been followed before. The labels stop at
    its edge, and `escaped` has the positions of the blocks outside that they lead to, as bits.
    """

    def __init__(self, layout: Layout, origin: Block, known: Loop | None) -> None:
        self.joins: list[Block] = []
        self.loops: list[Loop] = []  # Those that some lanes go round while others have left.
        self.escaped = 0
        self._layout = layout
        self._start = layout.position[origin]
        self._inside = layout.bits_of(known) if known else -1
        self._labels: dict[Block | Loop, object] = {}
        self._frontier: list[tuple[int, int, Block | Loop]] = []
        for successor in origin.succs:
            self._send(1 << layout.position[successor], successor)
        while len(self._frontier) + bool(self.escaped) > 1:
            node = heappop(self._frontier)[2]
            if isinstance(node, Block):
                self._send(layout.beyond(node), self._labels[node])
            elif node is known:
                break
            else:
                self._leave(node)

    def _leave(self, loop: Loop) -> None:
        self.loops.append(loop)
        for _, target in self._layout.exit_edges(loop):
            self._send(1 << self._layout.position[target], object())

    def _send(self, targets: int, label: object) -> None:
        inside = targets & self._inside
        self.escaped |= targets ^ inside
        for position in set_bits(inside):
            self._reach(position, label)

    def _reach(self, position: int, label: object) -> None:
        layout = self._layout
        target = layout.order[position]
        node: Block | Loop = target
        rank, tie = 2 * position, 0
        if position <= self._start:
            node = loop = layout.forest.innermost[target]
            rank, tie = 2 * layout.end_of(loop) + 1, -loop.depth
        if node not in self._labels:
            self._labels[node] = label
            heappush(self._frontier, (rank, tie, node))
        elif self._labels[node] is not label:
            self._labels[node] = object()
            self.add_join(position)

    def add_join(self, position: int) -> None:
        """Lanes that meet at a loop's only latch are one again by its header."""
        target = self._layout.order[position]
        if position > self._start or len(self._layout.forest.innermost[target].latches) > 1:
            self.joins.append(target)

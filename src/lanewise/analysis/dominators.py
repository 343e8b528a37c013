"""Dominance on any graph, after Cooper, Harvey and Kennedy's "A Simple, Fast Dominance
Algorithm"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from lanewise.ir.nodes import Block, Function
from lanewise.ir.order import reverse_postorder

Node = TypeVar("Node")


class DominatorTree(Generic[Node]):
    """Covers the nodes that `root` reaches. On the reversed graph, it gives post-dominance."""

    def __init__(
        self,
        root: Node,
        successors: Callable[[Node], Sequence[Node]],
        predecessors: Callable[[Node], Sequence[Node]],
    ) -> None:
        self.order = reverse_postorder(root, successors)
        self.position = {node: index for index, node in enumerate(self.order)}
        parents = _immediate_dominators(
            [[self.position[p] for p in predecessors(n) if p in self.position] for n in self.order]
        )
        self.parent = {self.order[i]: self.order[parents[i]] for i in range(1, len(parents))}
        self.children: dict[Node, list[Node]] = {node: [] for node in self.order}
        for node, parent in self.parent.items():
            self.children[parent].append(node)
        # Parents come before children here, and each subtree is contiguous.
        self.preorder = reverse_postorder(root, self.children.__getitem__)
        self._start = {node: index for index, node in enumerate(self.preorder)}
        self._end = dict(self._start)
        for node in reversed(self.preorder):
            if children := self.children[node]:
                self._end[node] = self._end[children[-1]]

    def dominates(self, above: Node, below: Node) -> bool:
        """A node dominates itself."""
        return self._start[above] <= self._start[below] <= self._end[above]

    def common_dominator(self, a: Node, b: Node) -> Node:
        while not self.dominates(a, b):
            a = self.parent[a]
        return a


def dominator_tree(function: Function) -> DominatorTree[Block]:
    return DominatorTree(function.entry, lambda block: block.succs, lambda block: block.preds)


def _immediate_dominators(predecessors: list[list[int]]) -> list[int]:
    """Nodes are numbered in reverse postorder."""
    parents = [0] + [-1] * (len(predecessors) - 1)
    changed = True
    while changed:
        changed = False
        for node in range(1, len(parents)):
            best = -1
            for other in sorted(predecessors[node], reverse=True):
                if parents[other] < 0:
                    continue
                while best >= 0 and best != other:
                    if best > other:
                        best = parents[best]
                    else:
                        other = parents[other]
                best = other
            if parents[node] != best:
                parents[node], changed = best, True
    return parents

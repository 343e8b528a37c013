"""Dominance on any graph, after Cooper, Harvey and Kennedy's "A Simple, Fast Dominance
Algorithm"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from lanewise.ir.nodes import Block, Function
from lanewise.ir.order import cfg_analyses, reverse_postorder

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
        sizes = [1] * len(parents)
        for index in range(len(parents) - 1, 0, -1):
            sizes[parents[index]] += sizes[index]
        # Parents come before children here, and each subtree is contiguous.
        self.preorder = self.order.copy()
        self._start, self._end = {root: 0}, {root: len(parents) - 1}
        free = [1] * len(parents)  # Where each node's next child goes.
        for index in range(1, len(parents)):
            node, start = self.order[index], free[parents[index]]
            free[parents[index]], free[index] = start + sizes[index], start + 1
            self.preorder[start] = node
            self._start[node], self._end[node] = start, start + sizes[index] - 1

    def dominates(self, above: Node, below: Node) -> bool:
        """A node dominates itself."""
        return self._start[above] <= self._start[below] <= self._end[above]

    def common_dominator(self, a: Node, b: Node) -> Node:
        while not self.dominates(a, b):
            a = self.parent[a]
        return a


def dominator_tree(function: Function) -> DominatorTree[Block]:
    """It is shared until the CFG changes, so leave it as it is."""
    kept = cfg_analyses(function)
    tree: DominatorTree[Block] | None = kept.get("dominators")
    if tree is None:
        tree = DominatorTree(function.entry, lambda block: block.succs, lambda block: block.preds)
        kept["dominators"] = tree
    return tree


def _immediate_dominators(predecessors: list[list[int]]) -> list[int]:
    """Nodes are numbered in reverse postorder."""
    parents = [0] + [-1] * (len(predecessors) - 1)
    for sources in predecessors:
        sources.sort(reverse=True)
    changed = True
    while changed:
        changed = False
        for node in range(1, len(parents)):
            best = -1
            for other in predecessors[node]:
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

"""Orders of the blocks, and of any other graph's nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from lanewise.ir.nodes import Block, Function

Node = TypeVar("Node")


def reverse_postorder(root: Node, successors: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The nodes that `root` reaches, with a first successor ahead of a second where it can be."""
    order = []
    seen = {root}
    stack = [(root, reversed(successors(root)))]
    while stack:
        node, pending = stack[-1]
        for successor in pending:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(successors(successor))))
                break
        else:
            order.append(node)
            stack.pop()
    return order[::-1]


def block_order(function: Function) -> list[Block]:
    return reverse_postorder(function.entry, lambda block: block.succs)

"""Orders of the blocks, and of any other graph's nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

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
    return list(cfg_analyses(function)["order"])


def cfg_analyses(function: Function) -> dict[str, Any]:
    """What is kept about the function's CFG; nothing but the order, if an edge has changed."""
    kept = function.cfg_analyses
    order: list[Block] | None = kept.get("order")
    if not order or order[0] is not function.entry or [b.succs for b in order] != kept["edges"]:
        order = reverse_postorder(function.entry, _successors)
        kept = function.cfg_analyses = {"order": order, "edges": [b.succs.copy() for b in order]}
    return kept


def _successors(block: Block) -> list[Block]:
    return block.succs

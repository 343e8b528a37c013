"""Makes a failing program as small as it can, one edit of its tree at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from conformance.random_programs.tree import STATEMENT, Node

_LEAVES_LOOP = re.compile(r"\b(break|continue);")


def shrink(tree: Node, still_fails: Callable[[], bool], out_of_time: Callable[[], bool]) -> None:
    """Edits `tree` in place. An edit that leaves a name undefined is undone like any other."""
    tried = set()
    progress = True
    while progress:
        progress = False
        for statements in (True, False):
            pending = [tree]
            while pending and not out_of_time():
                node = pending.pop()
                old = node.parts
                for parts in _smaller(node, tree) if (node.type == STATEMENT) == statements else ():
                    node.parts = parts
                    if (text := str(tree)) not in tried and _declares_all(text):
                        tried.add(text)
                        if still_fails():
                            progress = True
                            break
                    node.parts = old
                pending += node.children


def _declares_all(text: str) -> bool:
    """Spares clang the commonest invalid edits."""
    used = set(re.findall(r"\b[va]\d+\b", text))
    return used <= set(re.findall(r"\b[a-z]+ ([va]\d+)(?:\[\d+\])? = ", text))


def _smaller(node: Node, tree: Node) -> Iterator[list[str | Node]]:
    if not node.type or not str(node):
        return
    nested = [child for child in node.children if child.type == node.type and str(child)]
    if node.type != STATEMENT:
        if not str(node).endswith(")0") and not str(node).endswith(")1"):
            yield from ([f"({node.type}){value}"] for value in (0, 1))
        yield from ([child] for child in nested)
        return
    yield []
    # Out of its own loop, a break could skip a barrier or a shuffle in the loop around it.
    needs_all_lanes = re.search("barrier|shuffle|_broadcast\\(|clustered", str(tree))
    if any(isinstance(part, str) for part in node.parts):
        for child in nested:
            if not (needs_all_lanes and _LEAVES_LOOP.search(str(child))):
                yield [child]

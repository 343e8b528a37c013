"""A program as a tree of text, in which the shrinker knows what it may remove.

Whatever keeps a program defined (a mask on an index, a loop's bound) is in a node's own text, and
never in a child. So removing or simplifying children cannot make a program undefined.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(eq=False, slots=True)
class Node:
    parts: list[str | Node]
    type: str = ""  # An expression's C type, STATEMENT, or nothing for a node that must stay.

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    @property
    def children(self) -> list[Node]:
        return [part for part in self.parts if isinstance(part, Node)]

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


STATEMENT = "statement"


def fill(template: str, *children: Node, type: str = STATEMENT) -> Node:
    """Each @ in the template stands for a child."""
    first, *rest = template.split("@")
    parts: list[str | Node] = [first]
    for child, text in zip(children, rest, strict=True):
        parts += [child, text]
    return Node(parts, type)


def sequence(statements: list[Node]) -> Node:
    """Halves nest, so that the shrinker can drop many statements in one try."""
    if len(statements) > 4:
        half = len(statements) // 2
        statements = [sequence(statements[:half]), sequence(statements[half:])]
    return Node(list(statements), STATEMENT)


class Program(NamedTuple):
    seed: int
    tree: Node
    local: int
    groups: int
    is_portable: bool  # PoCL can run it.
    flush_denormals: bool = False

    @property
    def name(self) -> str:
        return f"p{self.seed}"


def indented(text: str) -> str:
    lines, depth = [], 0
    for line in filter(None, text.split("\n")):
        depth -= line.startswith("}")
        lines.append("  " * depth + line)
        depth += line.endswith("{")
    return "\n".join(lines) + "\n"

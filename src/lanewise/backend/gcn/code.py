"""Machine code on physical registers, still in blocks: what the last passes work on."""

from __future__ import annotations

from dataclasses import dataclass, field

from lanewise.isa.instruction import Instruction


@dataclass(slots=True, eq=False)
class CodeBlock:
    """Straight-line code that ends in at most a conditional branch and then a branch.

    A list of blocks is in layout order, and its first is the entry. `successors` holds every
    block that the wave can reach next, the one it falls into included.
    """

    label: str
    instructions: list[Instruction] = field(default_factory=list)
    successors: list[CodeBlock] = field(default_factory=list, repr=False)

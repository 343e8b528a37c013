"""Each block's rough share of a function's work, to tell the findings that matter."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.cost import cost, cost_of_blocks
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir.nodes import Block, Function, Inst
from lanewise.report.machine.cycles import ASSUMED_TRIPS

_SLOW_PATH = "rare"  # The maths library's name for a block that hardly ever runs.


class Work:
    def __init__(self, function: Function) -> None:
        self.uniformity = Uniformity(function)
        self.layout = layout = self.uniformity.layout
        self.runs: dict[Block, int] = {}
        for block in layout.order:
            parent = layout.dominators.parent.get(block)
            is_rare = block.name == _SLOW_PATH or (parent is not None and not self.runs[parent])
            self.runs[block] = 0 if is_rare else ASSUMED_TRIPS ** layout.forest.depth(block)
        self.own = {block: runs * cost_of_blocks([block]) for block, runs in self.runs.items()}
        self.total = max(sum(self.own.values()), 1)
        self.dominated = dict(self.own)  # With that of all the blocks that it dominates.
        for block, parent in reversed(layout.dominators.parent.items()):
            self.dominated[parent] += self.dominated[block]

    def share_of_blocks(self, blocks: Iterable[Block]) -> float:
        return sum(self.own[block] for block in blocks) / self.total

    def share(self, inst: Inst, instructions: float | None = None) -> float:
        each = cost(inst) if instructions is None else instructions
        return self.runs.get(inst.block, 0) * each / self.total

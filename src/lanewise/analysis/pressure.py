"""How many vector registers the values of each block need, judged before instruction selection.

Only divergent values count, by their dwords; booleans and uniform values live in scalar registers.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.nodes import Block, Function, Inst, Value
from lanewise.ir.types import B1, BUFFER, Type


def dwords(type: Type) -> int:
    """A tuple counts through the members that are taken out of it."""
    if type is B1 or type.members:
        return 0
    return 1 if type is BUFFER else -(-type.bits // 32)


class Pressure:
    def __init__(self, function: Function, uniformity: Uniformity) -> None:
        self._uniformity = uniformity
        self.live_in: dict[Block, set[Inst]] = {block: set() for block in function.blocks}
        self._live_out: dict[Block, set[Inst]] = {block: set() for block in function.blocks}
        for inst in function.instructions():
            if self.weight(inst):
                self._spread(inst)

    def weight(self, value: Value) -> int:
        return dwords(value.type) if self._uniformity.is_divergent(value) else 0

    def peak(self, blocks: Iterable[Block]) -> int:
        return max(map(self._peak_in, blocks))

    def _peak_in(self, block: Block) -> int:
        live = set(self._live_out[block])
        peak = now = sum(map(self.weight, live))
        inst = block.last
        while inst is not None and inst.op is not ops.PHI:
            if inst in live:
                now -= self.weight(inst)
            for arg in inst.args:
                if isinstance(arg, Inst) and arg not in live:
                    live.add(arg)
                    now += self.weight(arg)
            peak = max(peak, now)
            inst = inst.prev
        return peak

    def _spread(self, inst: Inst) -> None:
        """Walk up from each use to the definition."""
        pending = []
        for user in inst.users:
            if user.op is not ops.PHI:
                pending.append(user.block)
                continue
            for pred, arg in zip(user.block.preds, user.args, strict=True):
                if arg is inst:
                    self._live_out[pred].add(inst)
                    pending.append(pred)
        while pending:
            block = pending.pop()
            if block is not inst.block and inst not in self.live_in[block]:
                self.live_in[block].add(inst)
                pending += block.preds
                for pred in block.preds:
                    self._live_out[pred].add(inst)

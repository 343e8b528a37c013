"""How many vector registers the values of each block need, judged before instruction selection.

Only divergent values count, by their dwords; booleans and uniform values live in scalar registers.
A VLIW chip has none of those, and spares only what it reads from the constant cache.
"""

from __future__ import annotations

from lanewise.analysis.bit_sets import Numbering, spread_liveness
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
    def __init__(self, function: Function, uniformity: Uniformity, is_vliw: bool = False) -> None:
        self._uniformity, self._is_vliw = uniformity, is_vliw
        self._weights: dict[Value, int] = {}
        for inst in function.listed():
            if weight := self.weight(inst):
                self._weights[inst] = weight
        blocks = list(dict.fromkeys([*uniformity.layout.order, *function.blocks]))
        self._position = position = {block: index for index, block in enumerate(blocks)}
        used: list[list[Inst]] = [[] for _ in blocks]  # What each block needs from others.
        passed: list[list[Inst]] = [[] for _ in blocks]  # To the phis of its successors.
        for value in self._weights:
            assert isinstance(value, Inst)
            for user in value.users:
                if user.block is not value.block and user.op is not ops.PHI:
                    used[position[user.block]].append(value)
        for block in blocks:
            for phi in block.phis:
                for pred, arg in zip(block.preds, phi.args, strict=True):
                    if isinstance(arg, Inst) and arg in self._weights:
                        passed[position[pred]].append(arg)
        crossing = [inst for values in (*used, *passed) for inst in values]
        self._values = values = Numbering(crossing)
        self._wide = values.bits([inst for inst in crossing if self._weights[inst] > 1])
        self._defined = [values.bits(block.listed()) for block in blocks]
        self._used = [values.bits(insts) for insts in used]
        self._live_in, self._live_out = self._used.copy(), [values.bits(it) for it in passed]
        preds = [[position[pred] for pred in block.preds] for block in blocks]
        spread_liveness(preds, self._defined, self._live_in, self._live_out)

    def live_in(self, block: Block) -> set[Inst]:
        return set(self._values.members(self._live_in[self._position[block]]))

    def weight(self, value: Value) -> int:
        return 0 if self.is_scalar(value) else dwords(value.type)

    def is_scalar(self, value: Value) -> bool:
        if self._is_vliw and value.args and value.op not in (ops.LOAD, ops.EXTRACT):
            return False
        return not self._uniformity.is_divergent(value)

    def peak(self, block: Block) -> int:
        index, weights = self._position[block], self._weights
        live_out = self._live_out[index]
        peak = now = live_out.bit_count() + (live_out & self._wide).bit_count()
        mentioned = self._used[index] | self._defined[index]
        live: set[Value] = set(self._values.members(live_out & mentioned))
        inst = block.last
        while inst is not None and inst.op is not ops.PHI:
            if inst in live:
                now -= weights[inst]
            for arg in inst.args:
                if arg in weights and arg not in live:
                    live.add(arg)
                    now += weights[arg]
            if now > peak:
                peak = now
            inst = inst.prev
        return peak

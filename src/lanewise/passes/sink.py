"""Moves instructions down toward their uses: into the branch that needs them, or out of a loop.

Fewer waves then run them, and their results hold registers for less time. An instruction stays
where moving it would keep more of its arguments alive than it frees, unless it is then skipped.
"""

from __future__ import annotations

from lanewise.analysis.aliasing import PLAIN_READS, is_invariant
from lanewise.analysis.loops import Loop
from lanewise.analysis.pressure import dwords
from lanewise.analysis.uniformity import Level, Uniformity
from lanewise.ir import ops
from lanewise.ir.nodes import Block, Function, Inst, Value
from lanewise.ir.types import B1
from lanewise.passes.context import PassContext


def sink(function: Function, context: PassContext) -> bool:
    if len(function.blocks) == 1:
        return False
    sinker = _Sinker(function)
    changed = False
    for block in reversed(sinker.dominators.order):
        if block.succs:
            for inst in reversed(list(block)):
                changed |= sinker.sink(inst)
    return changed


class _Sinker:
    def __init__(self, function: Function) -> None:
        self.uniformity = Uniformity(function)
        self.dominators = self.uniformity.layout.dominators
        self.forest = self.uniformity.layout.forest
        self.position = self.uniformity.layout.position

    def sink(self, inst: Inst) -> bool:
        if not self._is_movable(inst):
            return False
        group = [inst, *(inst.users if inst.type.members else ())]
        target = self._target(inst.block, group[1:] or group)
        if target is None or not self._pays(inst, group, target):
            return False
        top = target.after_phis
        assert top is not None
        for member in group:
            member.move_before(top)
        return True

    def _is_movable(self, inst: Inst) -> bool:
        if inst.op in PLAIN_READS:  # Scalar loads stay early, where their latency is hidden.
            return is_invariant(inst) and self.uniformity.is_divergent(inst)
        return inst.op.pure and inst.op is not ops.EXTRACT

    def _target(self, home: Block, results: list[Inst]) -> Block | None:
        """The lowest block that dominates every use, and that is in no further loop."""
        target: Block | None = None
        for result in results:
            for user in result.users:
                for block in _blocks_of_use(user, result):
                    target = self.dominators.common_dominator(target or block, block)
                if target is home:
                    return None
        while target is not None and not _encloses(self.forest.innermost.get(target), home):
            target = self.dominators.parent[target]
        if target is home or target is None:
            return None
        # Work in a block that only passes values on would turn an edge into a branch's side.
        return None if target.first is target.last and len(target.succs) == 1 else target

    def _pays(self, inst: Inst, group: list[Inst], target: Block) -> bool:
        leaves_loop = self.forest.depth(target) < self.forest.depth(inst.block)
        if leaves_loop and not self.uniformity.is_divergent(inst):
            loop = self.forest.innermost[inst.block]
            return not self.uniformity.is_divergent_loop(loop) and inst.type is not B1
        kept_alive = sum(self._weight(a) for a in set(inst.args) if self._dies_before(a, target))
        growth = kept_alive - sum(map(self._weight, group))
        is_near = self.dominators.parent[target] is inst.block and len(target.preds) == 1
        if inst.op.reads:
            return is_near and not leaves_loop
        return growth <= 0 or (is_near and not leaves_loop)

    def _weight(self, value: Value) -> int:
        """What is uniform only in a wave, such as a float from LDS, often lives in a VGPR too."""
        return dwords(value.type) if self.uniformity.level(value) >= Level.WAVE else 0

    def _dies_before(self, value: Value, target: Block) -> bool:
        if not isinstance(value, Inst):
            return False
        start = self.position[target]
        return len(value.users) < 16 and all(self.position[u.block] < start for u in value.users)


def _blocks_of_use(user: Inst, value: Inst) -> list[Block]:
    if user.op is not ops.PHI:
        return [user.block]
    return [pred for pred, arg in zip(user.block.preds, user.args, strict=True) if arg is value]


def _encloses(loop: Loop | None, block: Block) -> bool:
    return loop is None or block in loop

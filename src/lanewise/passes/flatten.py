"""Runs both sides of a small branch and selects the result, and merges chained conditions.

A divergent branch costs several instructions of mask handling, and a wave usually runs both sides
anyway, so much is worth flattening. A uniform branch is one cheap jump, so little is.
"""

from __future__ import annotations

from lanewise.analysis.aliasing import is_invariant
from lanewise.analysis.cost import can_speculate, cost
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.edges import add_edge, end_in_jump, incoming_values, remove_edge
from lanewise.ir.nodes import Block, Function, Undef, Value
from lanewise.ir.types import HANDLES, VOID
from lanewise.passes.context import PassContext
from lanewise.passes.simplify_cfg import merge_into_predecessor, simplify_cfg
from lanewise.passes.ssa import remove_trivial_phis

# The most that may run needlessly, in instructions.
DIVERGENT_BUDGET = 16
UNIFORM_BUDGET = 4
CHAIN_BUDGET = 8
VLIW_BUDGET = 32  # Any branch costs two more clauses there, and their packets are half empty.
# The selects that a divergent branch's own mask handling pays for, with one side and with two.
FREE_SELECTS = (4, 6)
_LONGEST_MERGED = 128
# These take a condition, which can include that of the branch.
_PREDICATED = (ops.DISCARD, ops.DEMOTE)


def flatten(function: Function, context: PassContext) -> bool:
    changed = remove_trivial_phis(phi for block in function.blocks for phi in block.phis)
    while len(function.blocks) > 1 and _Flattener(function, context).run():
        simplify_cfg(function, context)
        changed = True
    return changed


class _Flattener:
    def __init__(self, function: Function, context: PassContext) -> None:
        self.function = function
        self.builder = context.builder(function)
        self.uniformity = Uniformity(function)
        self.is_vliw = context.options.target.vliw is not None

    def run(self) -> bool:
        changed = False
        for block in reversed(self.uniformity.layout.order):  # Inner branches first.
            while _is_plain_branch(block) and (self._flatten(block) or self._merge_chain(block)):
                changed = True
        self.function.blocks = [block for block in self.function.blocks if block.last]
        return changed

    def _flatten(self, head: Block) -> bool:
        """Turn a diamond or a triangle into straight code."""
        ends = [s if len(s.preds) == 1 and len(s.succs) == 1 else head for s in head.succs]
        targets = [
            s if end is head else s.succs[0] for s, end in zip(head.succs, ends, strict=True)
        ]
        join = targets[0]
        if join is not targets[1]:
            return False
        arms = [end for end in ends if end is not head]
        pairs = list(zip(*(incoming_values(end, join) for end in ends), strict=True))
        if not self._pays(head, arms, pairs):
            return False
        condition = head.terminator.args[0]
        for arm in arms:
            self._hoist(arm, head)
        self.builder.at(head.terminator)
        merged = [self._select(condition, *pair) for pair in pairs]
        self.builder.insert(ops.JUMP, VOID)
        head.terminator.erase()
        for successor in list(head.succs):
            remove_edge(head, successor)
        for arm in arms:
            _discard(arm)
        add_edge(head, join, merged)
        if len(join.preds) == 1 and _is_short(join):
            merge_into_predecessor(join)
        return True

    def _pays(self, head: Block, arms: list[Block], pairs: list[tuple[Value, ...]]) -> bool:
        work, selects = self._cost_of_running(arms), _count_selects(pairs)
        if work is None or selects is None:
            return False
        if self.is_vliw:
            return not work or work + selects <= VLIW_BUDGET
        if not self.uniformity.is_divergent(head.terminator.args[0]):
            return work + selects <= UNIFORM_BUDGET
        if not work:
            return True
        excess = max(0, selects - FREE_SELECTS[len(arms) - 1])
        return work + 4 * excess <= DIVERGENT_BUDGET

    def _merge_chain(self, head: Block) -> bool:
        """`if (a) if (b)`, where both failures go the same way, becomes `if (a & b)`."""
        first = head.terminator.args[0]
        if not (self.is_vliw or self.uniformity.is_divergent(first)):
            return False
        for inner, shared in (head.succs, head.succs[::-1]):
            if len(inner.preds) > 1 or shared not in inner.succs or not _is_plain_branch(inner):
                continue
            pairs = list(zip(*(incoming_values(b, shared) for b in (inner, head)), strict=True))
            work, selects = self._cost_of_running([inner]), _count_selects(pairs)
            if work is None or selects is None or selects > 2 or work + selects > CHAIN_BUDGET:
                continue
            self._hoist(inner, head)
            self.builder.at(head.terminator)
            enters = self._taken(head, inner)
            index = shared.preds.index(inner)
            for phi, pair in zip(shared.phis, pairs, strict=True):
                phi.set_arg(index, self._select(enters, *pair))
            if inner.succs[0] is shared:
                both = self._derived(ops.OR, self._taken(head, shared), inner.terminator.args[0])
            else:
                both = self._derived(ops.AND, enters, inner.terminator.args[0])
            inner.terminator.set_arg(0, both)
            end_in_jump(head, inner)
            merge_into_predecessor(inner)
            return True
        return False

    def _cost_of_running(self, blocks: list[Block]) -> int | None:
        """The cost of running the blocks' bodies for every lane, or None if that is unwise."""
        total = 0
        for block in blocks:
            inst = block.first
            while inst is not None and inst is not block.last:
                if not (can_speculate(inst) or inst.op in _PREDICATED) or total > DIVERGENT_BUDGET:
                    return None
                scalar_load = inst.op is ops.LOAD and not self.uniformity.is_divergent(inst)
                if inst.op.reads and not (scalar_load and is_invariant(inst)):
                    return None
                total += cost(inst)
                inst = inst.next
        return total

    def _hoist(self, block: Block, head: Block) -> None:
        for inst in block:
            if not inst.op.ends_block:
                inst.move_before(head.terminator)
            if inst.op in _PREDICATED:
                self.builder.at(inst)
                inst.set_arg(0, self._derived(ops.AND, self._taken(head, block), inst.args[0]))

    def _taken(self, block: Block, successor: Block) -> Value:
        condition = block.terminator.args[0]
        return condition if block.succs[0] is successor else self._derived(ops.NOT, condition)

    def _select(self, condition: Value, a: Value, b: Value) -> Value:
        if a is b or isinstance(b, Undef):
            return a
        return b if isinstance(a, Undef) else self._derived(ops.SELECT, condition, a, b)

    def _derived(self, op: ops.Op, *args: Value) -> Value:
        value = self.builder(op, *args)
        self.uniformity.levels[value] = max(map(self.uniformity.level, args))
        return value


def _is_plain_branch(block: Block) -> bool:
    return len(block.succs) == 2 and block.terminator.args[0].op is not ops.ANCHOR


def _is_short(block: Block) -> bool:
    """A long one waits for `simplify_cfg`: a row of branches would else move it at each."""
    inst = block.first
    for _ in range(_LONGEST_MERGED):
        if inst is None:
            return True
        inst = inst.next
    return False


def _count_selects(pairs: list[tuple[Value, ...]]) -> int | None:
    differing = [a for a, b in pairs if a is not b]
    if any(value.type in HANDLES for value in differing):
        return None
    return sum(max(1, value.type.bits // 32) for value in differing)


def _discard(arm: Block) -> None:
    remove_edge(arm, arm.succs[0])
    arm.terminator.erase()

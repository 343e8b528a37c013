"""Dominator-based value numbering, which also uses what each branch proves.

Below a branch, its condition is a constant, and so is any comparison that says the same or the
opposite. Below a test for equality, one side stands in for the other.

Needs nothing. Guarantees that no pure instruction, phi or invariant load is dominated by an equal
one. Convergent ops merge only within a block, where the same lanes run both. Keeps the CFG.
"""

from __future__ import annotations

from collections.abc import Hashable

from lanewise.analysis.conditions import OPPOSITE, edge_truths
from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.attributes import Space
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import FALSE, TRUE, Block, Const, Function, Inst, Value
from lanewise.ir.ops import Op
from lanewise.passes.context import PassContext

_MANY_USERS = 64
_NEVER_WRITTEN = (Space.CONSTANT, Space.ARGUMENT)

# What else is true of (a, b) when a comparison is.
_WEAKER = {ops.ULT: (ops.ULE, ops.INE), ops.SLT: (ops.SLE, ops.INE), ops.FLT: (ops.FLE,)}


def is_invariant_read(inst: Inst) -> bool:
    if not inst.op.reads or inst.op.writes or inst.attr.volatile:
        return False
    return bool(inst.flags & INVARIANT) or (
        inst.op is ops.LOAD and inst.attr.space in _NEVER_WRITTEN
    )


def expression_key(inst: Inst) -> Hashable:
    """Equal for instructions that do the same thing to the same values."""
    op, args = inst.op, inst.args
    if len(args) == 2:
        a, b = args
        if op.commutative and id(a) > id(b):
            return op, inst.type, inst.attr, b, a
        return op, inst.type, inst.attr, a, b
    if op.commutative and id(args[0]) > id(args[1]):
        return (op, inst.type, inst.attr, args[1], args[0], *args[2:])
    return (op, inst.type, inst.attr, *args)


def merge(kept: Inst, duplicate: Inst) -> None:
    kept.flags &= duplicate.flags
    duplicate.replace_with(kept)


def number_values(function: Function, context: PassContext) -> bool:
    return _Numbering(function).run()


class _Numbering:
    """Each entry of the tables holds in the blocks that its own block dominates. The walk is in
    preorder, so an entry that fails to dominate a block never applies again."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.tree = dominator_tree(function)
        self.available: dict[Hashable, Inst] = {}
        self.decided: dict[Hashable, list[tuple[Block, Const]]] = {}
        self.changed = False
        self._found_uniformity: Uniformity | None = None

    def run(self) -> bool:
        for block in self.tree.preorder:
            if len(block.preds) == 1:
                for condition, truth in edge_truths(block.preds[0], block):
                    self._assume(condition, truth, block)
            self._number_phis(block)
            for inst in block:
                self._number(inst, block)
        for block in self.tree.preorder:
            if len(block.preds) > 1:  # Now that the values on back edges have their numbers.
                self._number_phis(block)
        return self.changed

    def _number(self, inst: Inst, block: Block) -> None:
        op = inst.op
        if op.pure or (op.reads and is_invariant_read(inst)):
            key = expression_key(inst)
        elif op.convergent and not op.writes and op is not ops.ANCHOR:
            key = (block, expression_key(inst))
        else:
            return
        if op.result == "p":
            for top, answer in self.decided.get(key, ()):
                if self.tree.dominates(top, block):
                    inst.replace_with(answer)
                    self.changed = True
                    return
        earlier = self.available.get(key)
        if earlier and (earlier.block is block or self.tree.dominates(earlier.block, block)):
            merge(earlier, inst)
            self.changed = True
        else:
            self.available[key] = inst

    def _number_phis(self, block: Block) -> None:
        seen: dict[Hashable, Inst] = {}
        phis = block.phis
        for phi in phis if len(phis) > 1 else ():
            earlier = seen.setdefault((phi.type, *[_incoming_key(phi, a) for a in phi.args]), phi)
            if earlier is not phi:
                for kept, duplicate in zip(earlier.args, phi.args, strict=True):
                    if isinstance(kept, Inst) and isinstance(duplicate, Inst):
                        kept.flags &= duplicate.flags
                phi.replace_with(earlier)
                self.changed = True

    def _assume(self, condition: Inst, truth: bool, block: Block) -> None:
        self._substitute(condition, TRUE if truth else FALSE, block)
        if not condition.op.pure:
            return
        self._decide(expression_key(condition), truth, block)
        op, args = condition.op, condition.args
        if not truth and op in OPPOSITE:
            op, args = OPPOSITE[op], args[::-1]
        elif not truth:
            return
        for implied in (op, *_WEAKER.get(op, ())):
            if implied in OPPOSITE or implied is ops.FLE:
                self._decide(_test_key(implied, args[0], args[1]), True, block)
            if implied in OPPOSITE:
                self._decide(_test_key(OPPOSITE[implied], args[1], args[0]), False, block)
        if op is ops.IEQ and args[0] is not args[1]:
            self._equate(args[0], args[1], block)

    def _decide(self, key: Hashable, truth: bool, block: Block) -> None:
        entries = self.decided.setdefault(key, [])
        entries[:] = [entry for entry in entries if self.tree.dominates(entry[0], block)]
        entries.append((block, TRUE if truth else FALSE))

    def _equate(self, a: Value, b: Value, block: Block) -> None:
        if isinstance(a, Const) or isinstance(b, Const):
            variable, constant = (b, a) if isinstance(a, Const) else (a, b)
            if isinstance(variable, Inst):
                self._substitute(variable, constant, block)
        elif isinstance(a, Inst) and isinstance(b, Inst) and a.type.bits == 32:
            # Only if both are in use, so that one dies. A phi would get a copy instead of none.
            if ops.PHI in (a.op, b.op) or not (self._users(a, block) and self._users(b, block)):
                return
            if self._uniformity.is_divergent(a) and not self._uniformity.is_divergent(b):
                a, b = b, a
            if not _may_be_pointer(a) and not _may_be_pointer(b):
                self._substitute(b, a, block)

    def _users(self, value: Inst, top: Block) -> list[Inst]:
        tree, users = self.tree, value.users
        below = self._few_below(top, len(users)) if len(users) > _MANY_USERS else None
        return [
            user
            for user in (users if below is None else [inst for inst in below if inst in users])
            if user.op is not ops.PHI
            and user.block in tree.position
            and tree.dominates(top, user.block)
        ]

    def _few_below(self, top: Block, most: int) -> list[Inst] | None:
        """All that `top` dominates, unless that is more. Each case of a switch asks for its own."""
        found: list[Inst] = []
        blocks = [top]
        for block in blocks:
            found += block.listed()
            if len(found) > most:
                return None
            blocks += self.tree.children[block]
        return found

    def _substitute(self, old: Inst, new: Value, top: Block) -> None:
        for user in self._users(old, top):
            user.set_args([new if arg is old else arg for arg in user.args])
            self.changed = True

    @property
    def _uniformity(self) -> Uniformity:
        self._found_uniformity = self._found_uniformity or Uniformity(self.function)
        return self._found_uniformity


def _test_key(op: Op, a: Value, b: Value) -> Hashable:
    if op.commutative and id(a) > id(b):
        a, b = b, a
    return (op, TRUE.type, None, a, b)


def _incoming_key(phi: Inst, value: Value) -> Hashable:
    """Two counters that start alike and step alike are equal, although their steps differ."""
    if value is phi:
        return None
    if isinstance(value, Inst) and value.op.pure and phi in value.args:
        return (value.op, value.attr, *[None if arg is phi else arg for arg in value.args])
    return value


def _may_be_pointer(value: Inst) -> bool:
    """Equal addresses need not point into the same object."""
    return value.op in (ops.PTRADD, ops.ADDRESS, ops.SPACE_CAST)

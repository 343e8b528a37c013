"""Keeps one copy of what the arms of a branch have in common: above the branch, or below it.

Neither pass moves a convergent op, or changes the CFG. They may leave the arms empty.
"""

from __future__ import annotations

from collections.abc import Hashable

from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.loops import LoopForest
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir import ops
from lanewise.ir.nodes import Block, Const, Function, Inst, Value
from lanewise.passes.context import PassContext
from lanewise.passes.value_numbering import expression_key, merge

MAX_SPECULATION_DISTANCE = 12  # In blocks; a value that is hoisted holds a register all that way.

# These cost nothing where they stand, so they move only to let their users merge.
_FREE = (
    *(ops.FNEG, ops.FABS, ops.TRUNC, ops.HIGH, ops.PACK, ops.EXTRACT, ops.NOT),
    *(ops.SYSTEM, ops.ADDRESS, ops.RESOURCE, ops.PTRADD),
)
_SCALAR_UNIT = (
    *(ops.IADD, ops.ISUB, ops.IMUL, ops.SHL, ops.LSHR, ops.ASHR, ops.AND, ops.OR, ops.XOR),
    *(ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX, ops.SBFE, ops.SYSTEM),
)


def hoist_common(function: Function, context: PassContext) -> bool:
    """Hoists what both arms start with. A uniform integer op costs so little that two copies
    merge even if some path needed neither."""
    if len(function.blocks) < 3:
        return False
    hoister = _Hoister(function)
    changed = False
    for block in reversed(hoister.tree.order):
        if len(block.succs) == 2 and all(len(arm.preds) == 1 for arm in block.succs):
            changed |= _hoist_arms(block)
    return hoister.hoist_scalars() or changed


def _movable_up(arm: Block) -> list[Inst]:
    found = []
    written = False
    for inst in arm:
        op = inst.op
        written |= op.writes
        if op.pure or (op.reads and not written and not inst.attr.volatile):
            found.append(inst)
    return found


def _hoist_arms(block: Block) -> bool:
    first, second = block.succs
    twins: dict[Hashable, Inst] = {}
    waiting = set(movable := _movable_up(second))
    twins.update((expression_key(inst), inst) for inst in reversed(movable))
    changed = False
    for inst in _movable_up(first):
        twin = twins.get(expression_key(inst))
        if twin is not None and not twin.erased:
            users = [user for user in twin.users if user in waiting]
            inst.move_before(block.terminator)
            merge(inst, twin)
            twins.update((expression_key(user), user) for user in users)
            changed = True
    return changed


class _Hoister:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.tree = dominator_tree(function)
        self._found_uniformity: Uniformity | None = None

    def hoist_scalars(self) -> bool:
        latest: dict[Hashable, Inst] = {}
        changed = False
        for block in self.tree.order:
            for inst in block:
                if inst.op in _SCALAR_UNIT and inst.type.bits > 1:
                    key = expression_key(inst)
                    if key in latest and self._share(latest[key], inst):
                        changed = True
                    else:
                        latest[key] = inst
        return changed

    def _share(self, earlier: Inst, later: Inst) -> bool:
        """Their arguments dominate both, and so their common dominator too."""
        top = self.tree.common_dominator(earlier.block, later.block)
        if top is not earlier.block:
            position, loop = self.tree.position, self._loops.innermost.get(top)
            if position[later.block] - position[top] > MAX_SPECULATION_DISTANCE:
                return False
            if (loop and later.block not in loop) or self._uniformity.is_divergent(later):
                return False
            earlier.move_before(top.terminator)
        merge(earlier, later)
        return True

    @property
    def _loops(self) -> LoopForest:
        return self._uniformity.layout.forest

    @property
    def _uniformity(self) -> Uniformity:
        self._found_uniformity = self._found_uniformity or Uniformity(self.function)
        return self._found_uniformity


def sink_common(function: Function, context: PassContext) -> bool:
    """Sinks the stores that all arms end with, and the ops that all arms feed a phi with."""
    tree = dominator_tree(function)
    changed = False
    for block in tree.order:
        if len(block.preds) < 2 or not all(
            len(arm.succs) == 1 and arm in tree.position and not tree.dominates(block, arm)
            for arm in block.preds
        ):
            continue
        while _sink_store(block):
            changed = True
        pending = block.phis
        while pending:
            if (made := _sink_operation(pending.pop())) is not None:
                pending += made
                changed = True
    return changed


def _last_store(arm: Block) -> Inst | None:
    inst = arm.terminator.prev
    while inst is not None and inst.op.pure:
        inst = inst.prev
    return inst if inst is not None and inst.op in (ops.STORE, ops.IMAGE_STORE) else None


def _sink_store(join: Block) -> bool:
    stores = [store for arm in join.preds if (store := _last_store(arm))]
    if len(stores) < len(join.preds) or not _alike(stores):
        return False
    first = stores[0]
    roles = first.attr.roles if first.op is ops.IMAGE_STORE else ("", *["data"] * len(first.args))
    if any(roles[index] != "data" for index in _differing(stores)):
        return False
    _sink(stores, join)
    return True


def _sink_operation(phi: Inst) -> list[Inst] | None:
    """Gives the phis that take the place of `phi`."""
    copies = [arg for arg in phi.args if isinstance(arg, Inst) and arg.users == {phi: 1}]
    if [copy.block for copy in copies] != phi.block.preds:
        return None
    if not copies[0].op.pure or copies[0].op in _FREE or not _alike(copies):
        return None
    differing = _differing(copies)
    operands = [copy.args[index] for copy in copies for index in differing]
    if len(differing) > 1 or any(isinstance(operand, Const) for operand in operands):
        return None
    if any(operand.type.bits not in (phi.type.bits or 32, 32) for operand in operands):
        return None
    sunk = _sink(copies, phi.block, replaces=phi)
    return [arg for index in differing if isinstance(arg := sunk.args[index], Inst)]


def _alike(insts: list[Inst]) -> bool:
    return len({(i.op, i.attr, *[arg.type for arg in i.args]) for i in insts}) == 1


def _columns(insts: list[Inst]) -> list[tuple[Value, ...]]:
    return list(zip(*[inst.args for inst in insts], strict=True))


def _differing(insts: list[Inst]) -> list[int]:
    return [index for index, column in enumerate(_columns(insts)) if len(set(column)) > 1]


def _sink(copies: list[Inst], join: Block, replaces: Inst | None = None) -> Inst:
    first = copies[0]
    args = [c[0] if len(set(c)) == 1 else join.add_phi(c[0].type, c) for c in _columns(copies)]
    sunk = Inst(first.op, first.type, args, first.attr, first.flags, first.location)
    join.insert(sunk, join.after_phis)
    if replaces:
        replaces.replace_with(sunk)
    for copy in copies:
        sunk.flags &= copy.flags
        copy.erase()
    return sunk

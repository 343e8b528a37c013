"""What the passes that copy blocks share: the copy itself, and the repair of SSA form.

A value whose definition is copied has several definitions. So its distant uses go through a
variable while the CFG is edited, and one run of SSA construction places the phis afterwards.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.clone import clone_region
from lanewise.ir.edges import funnel_edges, incoming_values, redirect_edge
from lanewise.ir.nodes import Block, Function, Inst, Value
from lanewise.passes.context import PassContext
from lanewise.passes.simplify_cfg import remove_unreachable
from lanewise.passes.sroa import promote_variables

_PRIVATE = Access(Space.PRIVATE)


def is_convergent(blocks: Iterable[Block]) -> bool:
    return any(inst.op.convergent for block in blocks for inst in block)


def single_entry(function: Function, loop: Loop) -> Block:
    """The one block that enters the loop; copies of the code before it may have made several."""
    entries = loop.entries
    if len(entries) == 1:
        return entries[0]
    return funnel_edges(function, entries, loop.header, "preheader")


class Duplicator:
    """Call `isolate` on a region, then `copy_for` as often as needed, and `finish` at the end."""

    def __init__(self, function: Function, context: PassContext) -> None:
        self.function = function
        self._context = context
        self._builder = context.builder(function)
        self._variables: list[Variable] = []
        self.changed = False

    def isolate(self, region: Collection[Block]) -> None:
        """Leave the region's values no use outside it, but in phis on the edges that leave it."""
        for block in region:
            for inst in block:
                if inst.type.members:
                    _gather_extracts(inst)
            for inst in block:
                if any(user.block not in region or user.op is ops.PHI for user in inst.users):
                    self._demote(inst, region)

    def copy_for(
        self, source: Block, region: Sequence[Block], known: Mapping[Value, Value] | None = None
    ) -> dict[Block, Block]:
        """Give the edge from `source` to the region's first block its own copy of the region.

        `known` has the values that some of the region's instructions are sure to give there.
        """
        copies = self.copy_beside(source, region, known)
        redirect_edge(source, region[0], copies[region[0]])
        return copies

    def copy_beside(
        self, source: Block, region: Sequence[Block], known: Mapping[Value, Value] | None = None
    ) -> dict[Block, Block]:
        """As `copy_for`, but the caller redirects the edge."""
        entry = region[0]
        values = dict(known or {})
        values.update(zip(entry.phis, incoming_values(source, entry), strict=True))
        self.changed = True
        return clone_region(self._context.module, self.function, region, values)

    def demote_phis(self, block: Block) -> None:
        """Take the block's phis away, so that its predecessors can be rerouted freely."""
        for phi in block.phis:
            variable = self._variable(phi)
            for pred, value in zip(block.preds, phi.args, strict=True):
                self._store(variable, value, pred.terminator)
            assert block.after_phis is not None
            phi.replace_with(self._load(variable, phi, block.after_phis))

    def finish(self) -> bool:
        if self.changed:
            remove_unreachable(self.function)
        if self._variables:
            promote_variables(self.function, self._context, self._variables)
        return self.changed or bool(self._variables)

    def _demote(self, inst: Inst, region: Collection[Block]) -> None:
        distant = [
            (user, index, place)
            for user in inst.users
            for index, arg in enumerate(user.args)
            if arg is inst and (place := _place_of_use(user, index)).block not in region
        ]
        if not distant:
            return
        variable = self._variable(inst)
        following = inst.block.after_phis if inst.op is ops.PHI else inst.next
        assert following is not None
        self._store(variable, inst, following)
        for user, index, place in distant:
            user.set_arg(index, self._load(variable, inst, place))

    def _variable(self, inst: Inst) -> Variable:
        self._variables.append(Variable(inst.name, Space.PRIVATE, inst.type.size))
        return self._variables[-1]

    def _store(self, variable: Variable, value: Value, before: Inst) -> None:
        builder = self._builder.at(before)
        builder.store(builder.address(variable), _PRIVATE, value)

    def _load(self, variable: Variable, like: Inst, before: Inst) -> Value:
        builder = self._builder.at(before)
        return builder.insert(ops.LOAD, like.type, [builder.address(variable)], _PRIVATE)


def _place_of_use(user: Inst, index: int) -> Inst:
    return user.block.preds[index].terminator if user.op is ops.PHI else user


def _gather_extracts(inst: Inst) -> None:
    """A tuple cannot pass through a phi, so it is taken apart where it is made."""
    for extract in inst.users:
        if extract.block is not inst.block:
            assert inst.next is not None
            extract.move_before(inst.next)

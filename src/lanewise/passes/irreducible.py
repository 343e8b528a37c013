"""Gives every cycle one entry, so that it is a natural loop.

Small entry blocks are copied for the edges that come from outside. A cycle that this does not
settle gets a new header, which dispatches on a number that each edge into an entry supplies.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.analysis.dominators import dominator_tree
from lanewise.ir import ops
from lanewise.ir.edges import redirect_edge, split_edge
from lanewise.ir.nodes import Block, Function, const
from lanewise.ir.order import reverse_postorder
from lanewise.ir.types import B32
from lanewise.passes.context import PassContext
from lanewise.passes.duplication import Duplicator, is_convergent
from lanewise.passes.simplify_cfg import remove_unreachable

COPY_BUDGET = 48  # Instructions, for a whole function.


def make_reducible(function: Function, context: PassContext) -> bool:
    changed = remove_unreachable(function)
    budget = COPY_BUDGET
    while cycle := _irreducible_cycle(function):
        inside = set(cycle)
        entries = [block for block in cycle if not inside.issuperset(block.preds)]
        duplicator = Duplicator(function, context)
        side_entry = entries[-1]
        sources = [pred for pred in side_entry.preds if pred not in inside]
        cost = len(list(side_entry)) * len(sources)
        if cost <= budget and not is_convergent(cycle):
            budget -= cost
            duplicator.isolate([side_entry])
            for source in sources:
                duplicator.copy_for(source, [side_entry])
        else:
            for entry in entries:
                duplicator.demote_phis(entry)
            _dispatch(function, context, entries)
        duplicator.finish()
        changed = True
    return changed


def _irreducible_cycle(function: Function) -> list[Block]:
    """A strongly connected region with several entries, in reverse postorder; or nothing."""
    dominators = dominator_tree(function)
    position = dominators.position
    for target in dominators.order:
        for source in target.preds:
            if position[source] >= position[target] and not dominators.dominates(target, source):
                top = dominators.common_dominator(source, target)
                return sorted(_component(target, top), key=position.__getitem__)
    return []


def _component(start: Block, top: Block) -> set[Block]:
    """The blocks on a cycle through `start` that avoids `top`, which dominates it."""
    after = reverse_postorder(start, lambda block: [b for b in block.succs if b is not top])
    before = reverse_postorder(start, lambda block: [b for b in block.preds if b is not top])
    return set(after).intersection(before)


def _dispatch(function: Function, context: PassContext, entries: Sequence[Block]) -> None:
    header = function.new_block("dispatch")
    choice = header.add_phi(B32)
    for number, entry in enumerate(entries):
        for pred in list(entry.preds):
            redirect_edge(split_edge(function, pred, entry), entry, header, [const(B32, number)])
    builder = context.builder(function).at_end(header)
    builder.location = entries[0].terminator.location
    for number, entry in enumerate(entries[:-1]):
        rest = function.new_block("dispatch")
        builder.branch(builder(ops.IEQ, choice, number), entry, rest)
        builder.at_end(rest)
    builder.jump(entries[-1])

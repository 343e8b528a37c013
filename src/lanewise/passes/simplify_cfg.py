"""Removes the control flow that decides nothing: constant branches, chains and empty blocks.

It copies no instruction, and keeps every loop's header apart from every other's, so the lanes
that run a block together stay the same.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.edges import (
    end_in_jump,
    hand_over_successors,
    incoming_values,
    redirect_edge,
    remove_blocks,
    remove_edge,
)
from lanewise.ir.nodes import Block, Const, Function, Inst, Undef
from lanewise.ir.order import block_order
from lanewise.passes.context import PassContext
from lanewise.passes.ssa import remove_trivial_phis


def simplify_cfg(function: Function, context: PassContext) -> bool:
    changed = False
    while _sweep(function):
        changed = True
    return changed


def remove_unreachable(function: Function) -> bool:
    order = block_order(function)
    if len(order) == len(function.blocks):
        return False
    reached = set(order)
    remove_blocks(function, [block for block in function.blocks if block not in reached])
    return True


def loop_headers(order: list[Block]) -> set[Block]:
    """The targets of back edges, given the blocks in reverse postorder."""
    position = {block: index for index, block in enumerate(order)}
    return {succ for block in order for succ in block.succs if position[succ] <= position[block]}


def has_loops(function: Function) -> bool:
    return bool(loop_headers(block_order(function)))


def merge_into_predecessor(block: Block) -> None:
    """Join a block to the only one that jumps to it. The caller drops it from the function."""
    (pred,) = block.preds
    pred.terminator.erase()
    for phi in block.phis:
        phi.replace_with(phi.args[0])
    assert block.first is not None
    pred.take_from(block.first)
    hand_over_successors(block, pred)
    block.preds = []


def _sweep(function: Function) -> bool:
    changed = False
    for block in function.blocks:
        if len(block.succs) == 2:
            changed |= _simplify_branch(block)
    changed |= remove_unreachable(function)
    changed |= remove_trivial_phis(phi for block in function.blocks for phi in block.phis)
    order = block_order(function)
    headers = loop_headers(order)
    for block in order[1:]:
        if len(block.preds) == 1 and len(block.preds[0].succs) == 1:
            merge_into_predecessor(block)
            changed = True
    for block in order[1:]:
        if block.preds and block not in headers:
            changed |= _bypass(block, headers)
    function.blocks = [block for block in order if block.preds or block is order[0]]
    return changed


def _simplify_branch(block: Block) -> bool:
    branch = block.terminator
    changed = False
    while branch.args[0].op is ops.NOT:
        negation = branch.args[0]
        branch.set_arg(0, negation.args[0])
        block.succs.reverse()
        if isinstance(negation, Inst) and not negation.users:
            negation.erase()
        changed = True
    condition = branch.args[0]
    if isinstance(condition, (Const, Undef)):
        end_in_jump(block, block.succs[not (isinstance(condition, Const) and condition.bits)])
        return True
    for dead_end, other in (block.succs, block.succs[::-1]):
        if not dead_end.succs and (first := dead_end.after_phis) and first.op is ops.UNREACHABLE:
            if condition.op is ops.ANCHOR:
                break
            end_in_jump(block, other)
            return True
    return changed


def _bypass(block: Block, headers: set[Block]) -> bool:
    """Send the predecessors of a block that only jumps straight to its target."""
    first = block.after_phis
    if first is None or first.op is not ops.JUMP:
        return False
    (target,) = block.succs
    if target in headers and len(block.preds) > 1:
        return False  # A loop is best left with one entry and one latch.
    phis = block.phis
    if phis and not _only_feed(phis, block, target):
        return False
    if len(block.preds) > 1 and len(target.preds) > 1 and target.phis:
        return False  # The inner join keeps the flow structured, and its values may be uniform.
    passed_on = incoming_values(block, target)
    changed = False
    for pred in list(block.preds):
        own = dict(zip(phis, incoming_values(pred, block), strict=True))
        incoming = [
            own.get(value, value) if isinstance(value, Inst) else value for value in passed_on
        ]
        if target not in pred.succs:
            redirect_edge(pred, block, target, incoming)
        elif incoming == incoming_values(pred, target):
            end_in_jump(pred, target)
        else:
            continue
        changed = True
    if not block.preds:
        remove_edge(block, target)
        for inst in block:
            inst.erase()
    return changed


def _only_feed(phis: list[Inst], block: Block, target: Block) -> bool:
    """Whether the block's phis are used by nothing but the target's, along this edge."""
    index = target.preds.index(block)
    return all(
        user.op is ops.PHI and user.block is target and count == 1 and user.args[index] is phi
        for phi in phis
        for user, count in phi.users.items()
    )

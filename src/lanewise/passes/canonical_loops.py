"""Gives loops the shape that loop passes and the back end rely on.

Needs a reducible CFG with no unreachable block. After `canonicalize_loops`, each loop has a
preheader that only jumps to it, one latch, and exit blocks that only the loop reaches. After
`close_loops`, a value defined in a loop is used outside it only by phis of its exit blocks.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.dominators import DominatorTree, dominator_tree
from lanewise.analysis.loops import Loop, LoopForest
from lanewise.ir import ops
from lanewise.ir.edges import funnel_edges
from lanewise.ir.nodes import Block, Function, Inst, Value


def canonicalize_loops(function: Function) -> bool:
    block_count = len(function.blocks)
    forest = LoopForest(dominator_tree(function))
    for loop in forest.loops:
        entries = loop.entries
        if len(entries) > 1 or len(entries[0].succs) > 1:
            _adopt(funnel_edges(function, entries, loop.header, "preheader"), loop.parent)
        for target in dict.fromkeys(target for _, target in loop.exit_edges):
            if any(pred not in loop for pred in target.preds):
                sources = [pred for pred in target.preds if pred in loop]
                around = loop.parent
                while around and target not in around:
                    around = around.parent
                _adopt(funnel_edges(function, sources, target, "exit"), around)
        latches = [pred for pred in loop.header.preds if pred in loop]
        if len(latches) > 1:
            _adopt(funnel_edges(function, latches, loop.header, "latch"), loop)
    return len(function.blocks) > block_count


def close_loops(function: Function, loops: Iterable[Loop] | None = None) -> bool:
    """Close `loops`, inner ones first, or else all loops. They must be canonical."""
    dominators = dominator_tree(function)
    changed = False
    closed: set[Block] = set()
    for loop in LoopForest(dominators).loops if loops is None else loops:
        blocks = [block for block in loop.blocks if block not in closed]
        closed.update(blocks)
        # Tuples pass through no phi, so their members are taken out inside the loop.
        for inst in _instructions(blocks):
            if inst.type.members:
                for user in inst.users:
                    if user.block not in loop and inst.next:
                        user.move_before(inst.next)
        for inst in _instructions(blocks):
            changed |= _close_value(inst, loop, dominators)
    return changed


def _adopt(block: Block, loop: Loop | None) -> None:
    while loop:
        loop.blocks[block] = None
        loop = loop.parent


def _instructions(blocks: list[Block]) -> list[Inst]:
    return [inst for block in blocks for inst in block.listed()]


def _close_value(inst: Inst, loop: Loop, dominators: DominatorTree[Block]) -> bool:
    uses = [
        (user, index, user.block.preds[index] if user.op is ops.PHI else user.block)
        for user in inst.users
        if user.block not in loop
        for index, arg in enumerate(user.args)
        if arg is inst
    ]
    uses = [use for use in uses if use[2] not in loop]
    if not uses:
        return False
    reaching: dict[Block, Value] = {}
    unfilled: list[Inst] = []

    def value_in(block: Block) -> Value:
        """Climb the dominators to the first one that the loop itself dominates immediately."""
        if block in loop:
            return inst
        while dominators.parent[block] not in loop:
            block = dominators.parent[block]
        if block not in reaching:
            reaching[block] = phi = block.add_phi(inst.type)
            phi.name, phi.location = inst.name, inst.location
            unfilled.append(phi)
        return reaching[block]

    for user, index, block in uses:
        user.set_arg(index, value_in(block))
    while unfilled:
        phi = unfilled.pop()
        phi.set_args([value_in(pred) for pred in phi.block.preds])
    return True

"""Edits of the CFG that keep predecessors, successors and phis in step."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.nodes import Block, Function, Inst, Value
from lanewise.ir.types import VOID


def add_edge(source: Block, target: Block, incoming: Sequence[Value] = ()) -> None:
    """`incoming` has a value for each of the target's phis, or none if the caller adds them."""
    source.succs.append(target)
    _add_pred(source, target, incoming)


def remove_edge(source: Block, target: Block) -> None:
    source.succs.remove(target)
    _remove_pred(source, target)


def redirect_edge(source: Block, old: Block, new: Block, incoming: Sequence[Value] = ()) -> None:
    source.succs[source.succs.index(old)] = new
    _remove_pred(source, old)
    _add_pred(source, new, incoming)


def incoming_values(source: Block, target: Block) -> list[Value]:
    """What each of the target's phis receives along this edge."""
    index = target.preds.index(source)
    return [phi.args[index] for phi in target.phis]


def end_in_jump(block: Block, target: Block) -> None:
    """Replace the block's branch with a jump to one of its two successors."""
    branch = block.terminator
    remove_edge(block, block.succs[block.succs[0] is target])
    block.insert(Inst(ops.JUMP, VOID, location=branch.location))
    branch.erase()


def split_edge(function: Function, source: Block, target: Block) -> Block:
    middle = function.new_block("edge")
    middle.insert(Inst(ops.JUMP, VOID, location=source.terminator.location))
    source.succs[source.succs.index(target)] = middle
    target.preds[target.preds.index(source)] = middle
    middle.preds, middle.succs = [source], [target]
    return middle


def funnel_edges(function: Function, sources: Sequence[Block], target: Block, name: str) -> Block:
    """Send the edges from `sources` to `target` through one new block."""
    middle = function.new_block(name)
    middle.insert(Inst(ops.JUMP, VOID, location=sources[0].terminator.location))
    rows = [incoming_values(source, target) for source in sources]
    for source in sources:
        redirect_edge(source, target, middle)
    merged = [
        column[0] if len(set(column)) == 1 else middle.add_phi(column[0].type, column)
        for column in zip(*rows, strict=True)
    ]
    add_edge(middle, target, merged)
    return middle


def split_block(function: Function, first_moved: Inst) -> Block:
    """Move `first_moved` and all after it to a new block. The old one is left without an end."""
    head, tail = first_moved.block, function.new_block(first_moved.block.name)
    tail.take_from(first_moved)
    hand_over_successors(head, tail)
    return tail


def hand_over_successors(old: Block, new: Block) -> None:
    new.succs, old.succs = old.succs, []
    for successor in new.succs:
        successor.preds[successor.preds.index(old)] = new


def remove_blocks(function: Function, doomed: Sequence[Block]) -> None:
    """Erase blocks that no other block reaches."""
    for block in doomed:
        for successor in list(block.succs):
            remove_edge(block, successor)
    for block in doomed:
        for inst in block:
            inst.erase()
    gone = set(doomed)
    function.blocks = [block for block in function.blocks if block not in gone]


def _add_pred(source: Block, target: Block, incoming: Sequence[Value]) -> None:
    target.preds.append(source)
    if incoming:
        for phi, value in zip(target.phis, incoming, strict=True):
            phi.add_arg(value)


def _remove_pred(source: Block, target: Block) -> None:
    index = target.preds.index(source)
    del target.preds[index]
    for phi in target.phis:
        phi.remove_arg(index)

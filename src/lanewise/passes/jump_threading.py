"""Sends each way into a branch straight to the side that it is sure to take.

This undoes the boolean phis that `&&`, `||` and inlined returns leave. Only a block that does
next to nothing but branch is copied, and never a loop's header.
"""

from __future__ import annotations

from lanewise.analysis.cost import cost
from lanewise.analysis.dominators import dominator_tree
from lanewise.analysis.loops import Loop, LoopForest
from lanewise.ir import ops
from lanewise.ir.clone import decided
from lanewise.ir.edges import incoming_values
from lanewise.ir.nodes import FALSE, TRUE, Block, Const, Function, Inst, Value
from lanewise.passes.context import PassContext
from lanewise.passes.duplication import Duplicator, is_convergent
from lanewise.passes.simplify_cfg import simplify_cfg

MAX_LENGTH = 6  # Instructions in the block, beside its phis.


def thread_jumps(function: Function, context: PassContext) -> bool:
    changed = False
    while _thread_once(function, context):
        simplify_cfg(function, context)
        changed = True
    return changed


def _thread_once(function: Function, context: PassContext) -> bool:
    flush = context.module.flush_denormals
    plans = {
        block: sources
        for block in function.blocks
        if len(block.succs) == 2 and block.phis and (sources := _decided_ways(block, flush))
    }
    if not plans:
        return False
    forest = LoopForest(dominator_tree(function))
    duplicator = Duplicator(function, context)
    touched: set[Block] = set()
    for block, sources in plans.items():
        if block in touched or not _may_copy(block, forest.innermost.get(block)):
            continue
        touched.update(block.preds, block.succs)
        for source in sources:
            _state_edge_facts(source, block)
        duplicator.isolate([block])
        for source in sources:
            duplicator.copy_for(source, [block])
    return duplicator.finish()


def _may_copy(block: Block, loop: Loop | None) -> bool:
    if loop is None:
        return True
    if loop.header is block:
        return False
    # A block that can only go on to an exit is no longer in the loop, and runs after it.
    return all(succ in loop for succ in block.succs) or not is_convergent(loop.blocks)


def _incoming(source: Block, block: Block) -> list[Value]:
    """As `incoming_values`, knowing that a branch's condition is settled on each of its edges."""
    values = incoming_values(source, block)
    if len(source.succs) < 2 or (condition := source.terminator.args[0]).op is ops.ANCHOR:
        return values
    outcome = TRUE if source.succs[0] is block else FALSE
    return [outcome if value is condition else value for value in values]


def _state_edge_facts(source: Block, block: Block) -> None:
    index = block.preds.index(source)
    for phi, value in zip(block.phis, _incoming(source, block), strict=True):
        phi.set_arg(index, value)


def _decided_ways(block: Block, flush: bool) -> list[Block]:
    """The predecessors for which constants settle the branch, and all of the block that costs."""
    body: list[Inst] = []
    inst = block.after_phis
    while inst is not None and inst is not block.last:
        if not inst.op.pure or len(body) == MAX_LENGTH:
            return []
        body.append(inst)
        inst = inst.next
    phis, condition = block.phis, block.terminator.args[0]
    if condition not in body and condition not in phis:
        return []
    ways = []
    for pred in block.preds:
        values: dict[Value, Value] = dict(zip(phis, _incoming(pred, block), strict=True))
        for inst in body:
            values[inst] = decided(inst, values, flush) or inst
        left = sum(cost(inst) for inst in body if values[inst] is inst)
        if isinstance(values[condition], Const) and not left:
            ways.append(pred)
    return ways

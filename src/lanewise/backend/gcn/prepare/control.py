"""Gives the CFG the shape that linearisation needs.

Needs a reducible CFG. Guarantees one return, canonical loops, no use of a divergent loop's value
after it but through a phi, and no empty block whose only effect would be to cost a lane mask.
"""

from __future__ import annotations

from lanewise.analysis.uniformity import Uniformity
from lanewise.backend.common.endings import unify_returns
from lanewise.ir import ops
from lanewise.ir.edges import incoming_values, redirect_edge, remove_blocks
from lanewise.ir.nodes import Block, Function, Value, undef
from lanewise.passes.canonical_loops import canonicalize_loops, close_loops
from lanewise.passes.context import PassContext

_FEW_EDGES = 16


def shape_control_flow(function: Function, context: PassContext) -> bool:
    unify_returns(function, context)
    canonicalize_loops(function)
    uniformity = Uniformity(function)
    loops = uniformity.layout.forest.loops
    close_loops(function, [loop for loop in loops if uniformity.is_divergent_loop(loop)])
    bypassed, busy = [], []
    for block in uniformity.layout.order:
        if len(block.preds) > _FEW_EDGES:
            busy.append(block)
        elif _bypass(block, uniformity):
            bypassed.append(block)
    # From the last, so that a chain of joins does not hand all its edges on again and again.
    bypassed += [block for block in reversed(busy) if _bypass(block, uniformity)]
    remove_blocks(function, bypassed)
    return True


def _bypass(block: Block, uniformity: Uniformity) -> bool:
    """Send the predecessors of a block that only forwards phis straight to its successor."""
    first = block.after_phis
    if first is None or first.op is not ops.JUMP or not block.preds:
        return False
    target = block.succs[0]
    layout = uniformity.layout
    loop = layout.forest.innermost.get(target)
    if loop and loop.header is target:
        return False
    if any(pred in target.preds for pred in block.preds):
        return False
    forwarded = incoming_values(block, target)
    if any(sum(phi.users.values()) > forwarded.count(phi) for phi in block.phis):
        return False
    if len(block.preds) == 1 and not _lanes_part(block.preds[0], block, uniformity):
        return False
    for pred in list(block.preds):
        own: dict[Value, Value] = dict(zip(block.phis, incoming_values(pred, block), strict=True))
        redirect_edge(pred, block, target, [own.get(value, value) for value in forwarded])
    for phi in target.phis:
        phi.set_arg(target.preds.index(block), undef(phi.type))
    return True


def _lanes_part(source: Block, target: Block, uniformity: Uniformity) -> bool:
    left = uniformity.layout.outermost_left(source, target)
    return uniformity.is_divergent(source.terminator) or bool(
        left and uniformity.is_divergent_loop(left)
    )

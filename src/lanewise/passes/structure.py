"""Copies a tiny block that lanes reach by several ways out of nested divergent branches.

Such a block is neither the side of a branch nor its join, so the back end must collect a mask for
it from each way in. With a copy for each way, the branches nest and need no more than their own.
"""

from __future__ import annotations

from lanewise.analysis.cost import cost_of_blocks
from lanewise.analysis.uniformity import Uniformity
from lanewise.ir.nodes import Block, Function
from lanewise.passes.context import PassContext
from lanewise.passes.duplication import Duplicator, is_convergent

MAX_ADDED_COST = 2  # About what collecting the mask takes.


def duplicate_shared_sides(function: Function, context: PassContext) -> bool:
    sides = [block for block in function.blocks if _is_small_shared_side(block)]
    if not sides:
        return False
    uniformity = Uniformity(function)
    innermost = uniformity.layout.forest.innermost
    duplicator = Duplicator(function, context)
    for block in sides:
        loop = innermost.get(block)
        if any(innermost.get(other) is not loop for other in (*block.preds, *block.succs)):
            continue
        if loop and loop.header in (block, *block.succs):
            continue
        if all(uniformity.is_divergent(pred.terminator) for pred in block.preds):
            duplicator.isolate([block])
            for pred in block.preds[1:]:
                duplicator.copy_for(pred, [block])
    return duplicator.finish()


def _is_small_shared_side(block: Block) -> bool:
    """Its successor has another way in, so some lanes pass it by."""
    return (
        len(block.preds) > 1
        and len(block.succs) == 1
        and len(block.succs[0].preds) > 1
        and all(len(pred.succs) == 2 for pred in block.preds)
        and cost_of_blocks([block]) * (len(block.preds) - 1) <= MAX_ADDED_COST
        and not is_convergent([block])
    )

"""Moves a loop's test from its top to its bottom, and copies the first test in front of the loop.

Each iteration then saves a jump, and the body is sure to run once the loop is entered, so loads
may be hoisted out of it. The copy is free where the first test is sure to pass.
"""

from __future__ import annotations

from lanewise.analysis.cost import can_speculate, cost_of_blocks
from lanewise.analysis.induction import is_outside, trip_count
from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.loops import Loop
from lanewise.analysis.uniformity import Uniformity
from lanewise.analysis.unrolled import settled_test
from lanewise.ir import ops
from lanewise.ir.edges import split_edge
from lanewise.ir.nodes import Function, Value
from lanewise.passes.context import PassContext
from lanewise.passes.duplication import Duplicator, is_convergent, single_entry
from lanewise.passes.simplify_cfg import has_loops

MAX_HEADER_COST = 6


def rotate_loops(function: Function, context: PassContext) -> bool:
    if not has_loops(function):
        return False
    uniformity = Uniformity(function)
    bits = KnownBits(function, context.module.interface, context.options.wave_size)
    plans: list[tuple[Loop, dict[Value, Value]]] = []
    for loop in filter(_can_rotate, uniformity.layout.forest.loops):
        count = trip_count(loop, uniformity.layout.dominators, bits)
        known = settled_test(count, 0)
        is_free = loop.header.terminator.args[0] in known
        is_cheap = not loop.children and not uniformity.is_divergent(loop.header.terminator)
        if is_free or is_cheap or _guards_a_load(loop):
            plans.append((loop, known))
    duplicator = Duplicator(function, context)
    for loop, known in plans:
        header = loop.header
        inside = header.succs[header.succs[1] in loop]
        body = split_edge(function, header, inside)
        body.name, body.loop_hint, header.loop_hint = inside.name, header.loop_hint, None
        duplicator.isolate([header])
        duplicator.copy_for(single_entry(function, loop), [header], known)
    return duplicator.finish()


def _can_rotate(loop: Loop) -> bool:
    header, latch = loop.header, loop.latches[0]
    return (
        len(header.preds) == 2
        and len(latch.succs) == 1
        and any(successor not in loop for successor in header.succs)
        and cost_of_blocks([header]) <= MAX_HEADER_COST
        and not is_convergent([header])
    )


def _guards_a_load(loop: Loop) -> bool:
    """Whether the test is all that keeps a load of a fixed address inside the loop."""
    first = loop.header.succs[loop.header.succs[1] in loop]
    fixed: set[Value] = set()
    for inst in first:
        if all(arg in fixed or is_outside(arg, loop) for arg in inst.args):
            if inst.op is ops.LOAD and not can_speculate(inst):
                return True
            if inst.op.pure:
                fixed.add(inst)
    return False

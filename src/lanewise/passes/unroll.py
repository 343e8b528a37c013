"""Unrolls loops whose count is known: completely where that is affordable, or else in part.

The limit is far higher where unrolling would free a private array from scratch, and higher where
it would make indices of shared or constant memory constant. It is lower where the copies' loads
would crowd the registers.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.aliasing import Aliasing
from lanewise.analysis.cost import cost_of_blocks
from lanewise.analysis.induction import TripCount, trip_count
from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.layout import layout_of
from lanewise.analysis.loops import Loop
from lanewise.analysis.unrolled import Simulation, Unrolled, counted_phis, settled_test
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.edges import redirect_edge
from lanewise.ir.nodes import Function, Inst, LoopHint
from lanewise.passes.canonical_loops import canonicalize_loops
from lanewise.passes.context import PassContext
from lanewise.passes.duplication import Duplicator, single_entry

# Limits on the cost of the unrolled code, in instructions.
PLAIN_LIMIT = 260
INDEX_LIMIT = 600
ARRAY_LIMIT = 2700
REQUESTED_LIMIT = 16000
PARTIAL_LIMIT = 100

MAX_HEIGHT = 6  # A loop around more levels than this waits until those inside it are gone.
MAX_OPEN_EXITS = 4  # Exit tests that the copies keep, unless there is more to gain.
MAX_LOADED_BYTES = 4 * 96  # Beyond this, a scheduler that hides their latency costs occupancy.
MAX_ARRAY_BYTES = 4 * 192  # A larger array would only be spilled again.
PARTIAL_FACTORS = (8, 6, 5, 4, 3, 2)

_ROLLED, _UNROLLED = LoopHint(1), LoopHint(0)


class _Plan(NamedTuple):
    loop: Loop
    trips: TripCount | None
    copies: int


def unroll_fully(function: Function, context: PassContext) -> bool:
    changed = False
    while True:
        plans: dict[Loop, _Plan | None] = {}
        for loop, count in _counted_loops(function, context):
            if any(child in plans for child in loop.children):
                plans[loop] = None  # Its turn comes when those inside it are gone.
            elif copies := _full_copies(loop, count, context):
                plans[loop] = _Plan(loop, count, copies)
        if not plans:
            return changed
        duplicator = Duplicator(function, context)
        for plan in filter(None, plans.values()):
            _peel(duplicator, plan)
        changed = duplicator.finish()


def unroll_partly(function: Function, context: PassContext) -> bool:
    duplicator = Duplicator(function, context)
    plans = []
    for loop, count in _counted_loops(function, context):
        if factor := _partial_factor(loop, count):
            plans.append(_Plan(loop, count, factor))
        _explain(loop, count, context)
    for plan in plans:
        _repeat_body(duplicator, plan)
    return duplicator.finish()


def _counted_loops(function: Function, context: PassContext) -> list[tuple[Loop, TripCount | None]]:
    layout = layout_of(function)
    dominators, loops = layout.dominators, layout.forest.loops
    if any(len(loop.header.preds) > 2 for loop in loops) and canonicalize_loops(function):
        return _counted_loops(function, context)
    if not loops:
        return []
    bits = KnownBits(function, context.module.interface, context.options.wave_size)
    loops = [loop for loop in loops if loop.height <= MAX_HEIGHT]
    return [(loop, trip_count(loop, dominators, bits)) for loop in loops]


def _full_copies(loop: Loop, count: TripCount | None, context: PassContext) -> int:
    hint = loop.header.loop_hint
    if hint and hint.unroll and not (count and count.most <= hint.unroll):
        return 0
    # Around an inner loop that stays, copies save next to nothing, whatever the source asks.
    is_requested = hint and all(child.header.loop_hint == _UNROLLED for child in loop.children)
    limits = [_limit(one, context) for one in (loop, *loop.children)]
    limit = REQUESTED_LIMIT if is_requested else max(limits)
    if count and count.least > limit:
        return 0
    result = Simulation(loop, count, context.module.flush_denormals).run(limit)
    if result is None or (result.cost > limit and result.iterations > 2):
        return 0
    if result.open_loops and result.iterations > 2 and limits[0] < ARRAY_LIMIT:
        return 0
    return result.iterations if limit >= ARRAY_LIMIT or _is_light(result) else 0


def _is_light(result: Unrolled) -> bool:
    return result.open_exits <= MAX_OPEN_EXITS and result.loaded_bytes <= MAX_LOADED_BYTES


def _limit(loop: Loop, context: PassContext) -> int:
    limit = PLAIN_LIMIT
    for access in _indexed_accesses(loop):
        if _arrays(access, context):
            return ARRAY_LIMIT
        if access.attr.space in (Space.SHARED, Space.CONSTANT, Space.ARGUMENT):
            limit = INDEX_LIMIT
    waits = any(inst.op is ops.BARRIER for block in loop.blocks for inst in block)
    return PLAIN_LIMIT if waits else limit


def _indexed_accesses(loop: Loop) -> list[Inst]:
    """The loads and stores whose addresses follow from the loop's counters."""
    reached = dict.fromkeys(counted_phis(loop))
    pending, accesses = list(reached), []
    while pending:
        value = pending.pop()
        for user in value.users:
            if user.op is ops.LOAD or (user.op is ops.STORE and user.args[0] is value):
                accesses.append(user)
            elif (
                (user.op.pure or user.op is ops.PHI) and user not in reached and user.block in loop
            ):
                reached[user] = None
                pending.append(user)
    return accesses


def _arrays(access: Inst, context: PassContext) -> list[str]:
    """The names of the private arrays that it reaches and that would fit in registers."""
    if access.attr.space is not Space.PRIVATE:
        return []
    origins = Aliasing(context.module.interface).origins(access.args[0]) or ()
    return sorted(o.name for o in origins if isinstance(o, Variable) and o.size <= MAX_ARRAY_BYTES)


def _peel(duplicator: Duplicator, plan: _Plan) -> None:
    """Put the iterations in front of the loop one by one, until nothing reaches it."""
    loop = plan.loop
    region = list(loop.blocks)
    source = single_entry(duplicator.function, loop)
    duplicator.isolate(loop.blocks)
    for iteration in range(plan.copies):
        copies = duplicator.copy_for(source, region, settled_test(plan.trips, iteration))
        latch = copies.get(loop.latches[0])
        if latch is None or loop.header not in latch.succs:
            break
        source = latch


def _partial_factor(loop: Loop, count: TripCount | None) -> int:
    """A factor of the number of times that the body runs."""
    hint = loop.header.loop_hint
    if loop.children or not count or not 0 < count.least == count.most or hint == _ROLLED:
        return 0
    size = cost_of_blocks(loop.blocks)
    if hint and hint.unroll:
        return hint.unroll if size * hint.unroll <= REQUESTED_LIMIT else 0
    if len(loop.exit_edges) > 1:
        return 0
    trips = count.most + (loop.exit_edges[0][0] is loop.latches[0])
    return next((n for n in PARTIAL_FACTORS if trips % n == 0 and size * n <= PARTIAL_LIMIT), 0)


def _repeat_body(duplicator: Duplicator, plan: _Plan) -> None:
    """Chain copies after the body. Only the one in which the count runs out keeps its test."""
    loop, count = plan.loop, plan.trips
    assert count is not None
    region, latch = list(loop.blocks), loop.latches[0]
    tested = count.most % plan.copies
    duplicator.isolate(loop.blocks)
    passed = [{} if n == tested else settled_test(count, 0) for n in range(plan.copies)]
    first = last = duplicator.copy_beside(latch, region, passed[1])
    for known in passed[2:]:
        last = duplicator.copy_for(last[latch], region, known)
    redirect_edge(latch, loop.header, first[loop.header])
    if tested:
        count.condition.replace_uses(count.stay)
    loop.header.loop_hint = _ROLLED


def _explain(loop: Loop, count: TripCount | None, context: PassContext) -> None:
    hint = loop.header.loop_hint
    arrays = [name for access in _indexed_accesses(loop) for name in _arrays(access, context)]
    if hint == _ROLLED or not (arrays or hint == _UNROLLED):
        return
    if loop.children and not arrays:
        reason, advice = "a loop inside it does", "ask for the inner loop to be unrolled too"
    elif count and count.most <= 1024:
        reason = f"its {count.most} iterations would make too much code"
        advice = "shorten its body" if hint else "ask for it with an unroll attribute or pragma"
    else:
        reason = "its count is not a small constant"
        advice = "make its bounds constant, with a define or a specialisation constant"
    effect = f", so '{arrays[0]}' is indexed at run time" if arrays else ""
    message = f"this loop stays rolled because {reason}{effect}"
    context.remark("rolled-loop", loop.header.terminator.location, message, advice)

"""Counters that step evenly through a loop, and how many times the loop goes round."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.conditions import OPPOSITE, edge_truths
from lanewise.analysis.dominators import DominatorTree
from lanewise.analysis.known_bits import KnownBits
from lanewise.analysis.linear import Sum, linear
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.flags import NO_SIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import TRUE, Block, Const, Inst, Value, const
from lanewise.ir.types import B1

_SIGNED = (ops.SLT, ops.SLE)
_ORDERS = (ops.ULT, ops.ULE, *_SIGNED)


class Counter(NamedTuple):
    """A header phi that starts at `start` and grows by `step`, which the loop does not change."""

    phi: Inst
    start: Value
    step: Value
    next: Inst


class TripCount(NamedTuple):
    """`condition` is `stay` at least `least` times in a row, and at most `most` times."""

    condition: Inst
    stay: Const
    least: int
    most: int


def is_outside(value: Value, loop: Loop) -> bool:
    return not isinstance(value, Inst) or value.block not in loop


def counters(loop: Loop) -> dict[Value, Counter]:
    """Needs a loop with one entry and one latch."""
    found: dict[Value, Counter] = {}
    latch = loop.header.preds.index(loop.latches[0])
    for phi in loop.header.phis:
        following = phi.args[latch]
        if isinstance(following, Inst) and following.op is ops.IADD and phi in following.args:
            step = following.args[following.args[0] is phi]
            if is_outside(step, loop):
                found[phi] = Counter(phi, phi.args[1 - latch], step, following)
    return found


def trip_count(loop: Loop, dominators: DominatorTree[Block], bits: KnownBits) -> TripCount | None:
    """The tightest bound that a counter sets on the loop. Other exits may end it sooner."""
    known = counters(loop)
    best: TripCount | None = None
    for block, target in loop.exit_edges:
        inside = block.succs[block.succs[0] is target]
        if dominators.dominates(block, loop.latches[0]):
            for test, truth in edge_truths(block, inside):
                count = test.op in OPPOSITE and _count(test, const(B1, truth), known, loop, bits)
                if count and (best is None or count.most < best.most):
                    best = count
    return best


def _count(
    test: Inst, stay: Const, known: dict[Value, Counter], loop: Loop, bits: KnownBits
) -> TripCount | None:
    side = int(is_outside(test.args[0], loop))
    moving, bound = test.args[side], test.args[1 - side]
    lead = 0
    if moving.op is ops.IADD and isinstance(ahead := moving.args[1], Const):
        moving, lead = moving.args[0], ahead.signed
    counter = known.get(moving)
    if not counter or not is_outside(bound, loop) or not isinstance(counter.step, Const):
        return None
    step = counter.step.signed
    if not step:
        return None
    gap = _constant_difference(linear(bound), linear(counter.start), bound.type.bits)
    if test.op not in _ORDERS:
        if gap is None or (test.op is ops.INE) != (stay is TRUE):
            return None
        trips, missed = divmod(gap - lead, step)
        return None if missed or trips < 0 else TripCount(test, stay, trips, trips)
    if ((side == 0) == (stay is TRUE)) != (step > 0):
        return None  # The counter moves away from its bound.
    gaps = _gaps(test, counter, lead, bound, bits)
    if exact := _exact_gap(test, counter, bound, gap, gaps):
        gaps = exact
    if gaps is None:
        return None
    inclusive = (test.op in (ops.ULE, ops.SLE)) == (stay is TRUE)
    distances = sorted((g - lead if step > 0 else lead - g) + inclusive for g in gaps)
    least, most = (max(0, -(-distance // abs(step))) for distance in distances)
    return TripCount(test, stay, least, most)


def _constant_difference(a: Sum, b: Sum, width: int) -> int | None:
    if a.terms != b.terms:
        return None
    return signed(a.constant - b.constant & (1 << width) - 1, width)


def _gaps(
    test: Inst, counter: Counter, lead: int, bound: Value, bits: KnownBits
) -> tuple[int, int] | None:
    """The least and the most that the bound exceeds the start by, if the counter cannot wrap."""
    width = bound.type.bits
    is_signed = test.op in _SIGNED
    lowest, highest = (
        (-1 << width - 1, (1 << width - 1) - 1) if is_signed else (0, (1 << width) - 1)
    )
    start, end = (
        (facts.smin, facts.smax) if is_signed else (facts.umin, facts.umax)
        for facts in (bits.facts(counter.start), bits.facts(bound))
    )
    assert isinstance(counter.step, Const)
    step = counter.step.signed
    last = end[step > 0] + step - (1 if step > 0 else -1) * _is_strict(test, bound, step)
    if not all(lowest <= n <= highest for n in (start[0] + lead, start[1] + lead, last)):
        return None
    return end[0] - start[1], end[1] - start[0]


def _is_strict(test: Inst, bound: Value, step: int) -> bool:
    """Whether the loop stops on reaching the bound, rather than on passing it."""
    return test.op in (ops.ULT, ops.SLT) and (test.args[1] is bound) == (step > 0)


def _exact_gap(
    test: Inst, counter: Counter, bound: Value, gap: int | None, gaps: tuple[int, int] | None
) -> tuple[int, int] | None:
    """The one distance from start to bound, where both are offsets from the same value."""
    if gap is None:
        return None
    if gaps and gaps[1] - gaps[0] < 1 << bound.type.bits - 1 and gaps[0] <= gap <= gaps[1]:
        return gap, gap
    if test.op in _SIGNED and counter.next.flags & NO_SIGNED_WRAP:
        a, b = (linear(value, extension=ops.SEXT) for value in (bound, counter.start))
        if a.terms == b.terms:
            return (a.constant - b.constant,) * 2
    return None

"""Votes, lane masks and exchanges within a wave. A mask is b64, whatever the wave size."""

from __future__ import annotations

from lanewise.frontend.builtins.integers import combine
from lanewise.frontend.builtins.packing import regroup
from lanewise.ir import ops
from lanewise.ir.attributes import System, WaveFold
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B32, B64


def mask_words(b: Builder, mask: Value) -> list[Value]:
    """The mask as the four words that shading languages use."""
    return [*regroup(b, [mask], B32), const(B32, 0), const(B32, 0)]


def mask_of(b: Builder, words: list[Value]) -> Value:
    return regroup(b, words[:2], B64)[0]


def within_wave(b: Builder, mask: Value) -> Value:
    absent = b(ops.ISUB, 64, b.system(System.WAVE_SIZE))
    return b(ops.AND, mask, b(ops.LSHR, const(B64, -1), absent))


def lane_mask(b: Builder, relation: str) -> Value:
    """The lanes whose number is ==, <, <=, > or >= this one's."""
    lowest = {"==": 1, ">=": -1, "<": -1, ">": -2, "<=": -2}[relation]
    mask = b(ops.SHL, const(B64, lowest), b.system(System.LANE_ID))
    return within_wave(b, b(ops.NOT, mask) if "<" in relation else mask)


def has_lane(b: Builder, mask: Value, lane: Value) -> Value:
    return b(ops.INE, b(ops.AND, b.resize(b(ops.LSHR, mask, lane), B32), 1), 0)


def count_lanes(b: Builder, mask: Value) -> Value:
    return b(ops.POPCOUNT, within_wave(b, mask))


def count_below_lane(b: Builder, mask: Value) -> Value:
    return b(ops.BITS_BELOW_LANE, mask)


def count_up_to_lane(b: Builder, mask: Value) -> Value:
    # Moving the mask down by one brings the lane's own bit below it, but drops bit 0.
    first = b(ops.AND, b.resize(mask, B32), 1)
    return b(ops.IADD, count_below_lane(b, b(ops.LSHR, mask, 1)), first)


def elect(b: Builder) -> Value:
    return b(ops.IEQ, count_below_lane(b, b(ops.BALLOT, TRUE)), 0)


def any_lane(b: Builder, vote: Value) -> Value:
    return b(ops.INE, b(ops.BALLOT, vote), 0)


def all_lanes(b: Builder, vote: Value) -> Value:
    return b(ops.IEQ, b(ops.BALLOT, b(ops.NOT, vote)), 0)


def all_equal(b: Builder, values: list[Value], floats: bool) -> Value:
    b.float_flags = 0
    values = [b.resize(value, B32) if value.type is B1 else value for value in values]
    same = [b(ops.FEQ if floats else ops.IEQ, x, move(b, ops.READ_FIRST, x)) for x in values]
    return all_lanes(b, combine(b, ops.AND, same))


def move(b: Builder, op: Op, value: Value, *lane: Value) -> Value:
    """Apply `read_first`, `read_lane` or `shuffle`, which the hardware has for whole words."""
    if value.type is B1:
        return b(ops.INE, move(b, op, b.resize(value, B32), *lane), 0)
    if value.type.bits < 32:
        return b.resize(move(b, op, b.resize(value, B32), *lane), value.type)
    return b(op, value, *lane)


def derivative(b: Builder, value: Value, axis: int, fine: bool) -> Value:
    """The difference across a quad: in this lane's own row or column if `fine`, else the first."""
    step = 1 << axis
    low = b(ops.AND, b.system(System.LANE_ID), ~step if fine else ~3)
    high = b(ops.OR, low, step)
    return b(ops.FSUB, move(b, ops.SHUFFLE, value, high), move(b, ops.SHUFFLE, value, low))


def fold(b: Builder, op: Op, how: WaveFold, value: Value) -> Value:
    """Apply `reduce` or a scan."""
    if how.cluster == 1:
        return value
    if value.type is not B1:
        return b(op, value, attr=how)
    # Count the lanes that can decide the result.
    mask = b(ops.BALLOT, b(ops.NOT, value) if how.operation == "and" else value)
    if 0 < how.cluster < 64:
        start = b(ops.AND, b.system(System.LANE_ID), -how.cluster)
        mask = b(ops.AND, b(ops.LSHR, mask, start), (1 << how.cluster) - 1)
    counters = {ops.INCLUSIVE_SCAN: count_up_to_lane, ops.EXCLUSIVE_SCAN: count_below_lane}
    if op in counters:
        found = counters[op](b, mask)
    else:
        found = b(ops.POPCOUNT, mask) if how.operation == "xor" else mask
    if how.operation == "xor":
        found = b(ops.AND, found, 1)
    return b(ops.IEQ if how.operation == "and" else ops.INE, found, 0)

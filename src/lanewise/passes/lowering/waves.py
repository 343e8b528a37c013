"""Wave ops on narrow values: booleans go through a ballot, and the rest through 32 bits."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.nodes import Inst, Value
from lanewise.ir.types import B1, B32
from lanewise.passes.lowering.site import Site


def read_lane(b: Site, inst: Inst) -> Value:
    value, *lane = inst.args
    if inst.type is B1 and lane:
        return b.resize(b(ops.LSHR, b(ops.BALLOT, value), *lane), B1)
    return b.resize(b(inst.op, b.resize(value, B32), *lane), inst.type)


def fold(b: Site, inst: Inst) -> Value:
    (value,) = inst.args
    operation = inst.attr.operation
    if inst.type is B1 and not inst.attr.cluster and operation in ("and", "or", "xor"):
        return _fold_booleans(b, inst.op, operation, value)
    # At the top of the word a signed number keeps its order, and the identity stays right.
    shift = 32 - inst.type.bits if operation in ("smin", "smax") else 0
    wide = b.resize(value, B32)
    wide = b(inst.op, b(ops.SHL, wide, shift) if shift else wide, attr=inst.attr)
    return b.resize(b(ops.LSHR, wide, shift) if shift else wide, inst.type)


def _fold_booleans(b: Site, op: ops.Op, operation: str, value: Value) -> Value:
    lanes = b(ops.BALLOT, b(ops.NOT, value) if operation == "and" else value)
    if op is not ops.REDUCE:
        lanes = b(ops.BITS_BELOW_LANE, lanes)
    elif operation == "xor":
        lanes = b(ops.POPCOUNT, lanes)
    if operation == "xor":
        result = b.resize(lanes, B1)
    else:
        result = b(ops.IEQ if operation == "and" else ops.INE, lanes, 0)
    return b(ops.OPS[operation], result, value) if op is ops.INCLUSIVE_SCAN else result

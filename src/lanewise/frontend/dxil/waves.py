"""Wave and quad operations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.frontend.builtins import waves
from lanewise.frontend.dxil.operation import Handler, Operation, simple
from lanewise.frontend.opencl.groups import identity
from lanewise.ir import ops
from lanewise.ir.attributes import System, WaveFold
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import TRUE, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B32

_ARITHMETIC = ("add", "mul", "min", "max")
_BITWISE = ("and", "or", "xor")
_PARTITIONED = ("add", "and", "or", "xor", "mul")


def _operation(op: Operation, name: str) -> str:
    """The last operand says whether integers are unsigned."""
    if name in _BITWISE or op.is_float(0):
        return name if name in _BITWISE else f"f{name}"
    is_unsigned = op.number(len(op.call.operands) - 3)
    return ("su"[is_unsigned] if name in ("min", "max") else "i") + name


def _fold(form: Op, names: tuple[str, ...], op: Operation) -> list[Value]:
    return [waves.fold(op.b, form, WaveFold(_operation(op, names[op.number(1)])), op[0])]


def _in_quad(b: Builder, x: Value, lane: Value) -> Value:
    return waves.move(b, ops.SHUFFLE, x, b(ops.BIT_SELECT, 3, lane, b.system(System.LANE_ID)))


def _across_quad(op: Operation) -> list[Value]:
    lane = op.b(ops.XOR, op.b.system(System.LANE_ID), op.number(1) + 1)
    return [waves.move(op.b, ops.SHUFFLE, op[0], lane)]


def _quad_vote(op: Operation) -> list[Value]:
    return [waves.fold(op.b, ops.REDUCE, WaveFold("and" if op.number(1) else "or", 4), op[0])]


def _for_each_key(b: Builder, key: Value, serve: Callable[[Value], Value]) -> Value:
    """Each trip serves the lanes whose key is the first lane's, and those then leave."""
    key = b.resize(key, B32) if key.type is B1 else key
    again, done = b.function.new_block("partition"), b.function.new_block("partitioned")
    b.jump(again)
    b.at_end(again)
    is_served = b(ops.IEQ, key, waves.move(b, ops.READ_FIRST, key))
    result = serve(is_served)
    b.branch(is_served, done, again)
    b.at_end(done)
    return result


def _match(op: Operation) -> list[Value]:
    return waves.mask_words(op.b, _for_each_key(op.b, op[0], partial(op.b, ops.BALLOT)))


def _partition(op: Operation) -> Value:
    mask = waves.mask_of(op.b, op.values(1, 4))
    return op.b(ops.AND, mask, op.b(ops.BALLOT, TRUE))


def _partitioned_prefix(op: Operation) -> list[Value]:
    b, x, name = op.b, op[0], _operation(op, _PARTITIONED[op.number(5)])

    def serve(is_served: Value) -> Value:
        term = b(ops.SELECT, is_served, x, identity(ops.OPS[name], x.type))
        return waves.fold(b, ops.EXCLUSIVE_SCAN, WaveFold(name), term)

    return [_for_each_key(b, _partition(op), serve)]


def _partitioned_count(op: Operation) -> list[Value]:
    return [waves.count_below_lane(op.b, op.b(ops.AND, op.b(ops.BALLOT, op[0]), _partition(op)))]


OPERATIONS: dict[int, Handler] = {
    110: simple(waves.elect),
    111: simple(lambda b: b.system(System.LANE_ID)),
    112: simple(lambda b: b.system(System.WAVE_SIZE)),
    113: simple(waves.any_lane),
    114: simple(waves.all_lanes),
    115: lambda op: [waves.all_equal(op.b, [op[0]], op.is_float(0))],
    116: lambda op: waves.mask_words(op.b, op.b(ops.BALLOT, op[0])),
    117: simple(lambda b, x, lane: waves.move(b, ops.SHUFFLE, x, lane)),
    118: simple(lambda b, x: waves.move(b, ops.READ_FIRST, x)),
    119: partial(_fold, ops.REDUCE, _ARITHMETIC),
    120: partial(_fold, ops.REDUCE, _BITWISE),
    121: partial(_fold, ops.EXCLUSIVE_SCAN, _ARITHMETIC),
    122: simple(_in_quad),
    123: _across_quad,
    135: simple(lambda b, vote: b(ops.POPCOUNT, b(ops.BALLOT, vote))),
    136: simple(lambda b, vote: waves.count_below_lane(b, b(ops.BALLOT, vote))),
    165: _match,
    166: _partitioned_prefix,
    167: _partitioned_count,
    222: _quad_vote,
}

"""Subgroup instructions. A subgroup is a wave."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins import integers, packing, waves
from lanewise.frontend.spirv.context import EXPRESSIONS, Context, Expression, expression
from lanewise.frontend.spirv.memory import scope_of
from lanewise.frontend.spirv.types import Form, Type
from lanewise.ir import ops
from lanewise.ir.attributes import Scope, System, WaveFold
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B32

_REDUCE, _INCLUSIVE, _EXCLUSIVE, _CLUSTERED = range(4)
_FOLDS = {
    _REDUCE: ops.REDUCE,
    _INCLUSIVE: ops.INCLUSIVE_SCAN,
    _EXCLUSIVE: ops.EXCLUSIVE_SCAN,
    _CLUSTERED: ops.REDUCE,
}
_ARITHMETIC = ("IAdd", "FAdd", "IMul", "FMul", "SMin", "UMin", "FMin", "SMax", "UMax", "FMax")

Handler = Callable[[Context, Type, list[int]], list[Value]]


def _scoped(handler: Handler) -> Expression:
    def checked(context: Context, type: Type, operands: list[int]) -> list[Value]:
        if scope_of(context, operands[0]) is not Scope.WAVE:
            raise UnsupportedError("group operations are supported only on a subgroup")
        return handler(context, type, operands[1:])

    return checked


def _on_scalars(function: Callable[..., Value]) -> Handler:
    return lambda context, _, operands: [function(context.b, *map(context.scalar, operands))]


def _on_mask(function: Callable[..., Value]) -> Handler:
    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b = context.b
        lanes = [b.resize(context.scalar(id), B32) for id in operands[1:]]
        result = function(b, waves.mask_of(b, context.get(operands[0])), *lanes)
        return [b.resize(result, type.number)]

    return handler


def _ballot(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return waves.mask_words(context.b, context.b(ops.BALLOT, context.scalar(operands[0])))


def _all_equal(context: Context, type: Type, operands: list[int]) -> list[Value]:
    floats = context.type_of[operands[0]].scalar.form is Form.FLOAT
    return [waves.all_equal(context.b, context.get(operands[0]), floats)]


def _count_bits(context: Context, type: Type, operands: list[int]) -> list[Value]:
    counter = (waves.count_lanes, waves.count_up_to_lane, waves.count_below_lane)[operands[0]]
    return _on_mask(counter)(context, type, operands[1:])


def _first(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return [waves.move(context.b, ops.READ_FIRST, value) for value in context.get(operands[0])]


def _from_lane(op: Op, source: Callable[..., Value] | None = None) -> Handler:
    """Read from the lane that the operands name, or that `source` works out from them."""

    def handler(context: Context, type: Type, operands: list[int]) -> list[Value]:
        b = context.b
        given = [b.resize(context.scalar(id), B32) for id in operands[1:]]
        lane = source(b, b.system(System.LANE_ID), *given) if source else given[0]
        return [waves.move(b, op, value, lane) for value in context.get(operands[0])]

    return handler


def _rotated(b: Builder, lane: Value, distance: Value, cluster: Value | None = None) -> Value:
    within = b(ops.ISUB, cluster or b.system(System.WAVE_SIZE), 1)
    return b(ops.BIT_SELECT, within, b(ops.IADD, lane, distance), lane)


def _fold(operation: str, context: Context, type: Type, operands: list[int]) -> list[Value]:
    kind, values = operands[0], context.get(operands[1])
    if kind not in _FOLDS:
        raise UnsupportedError("partitioned subgroup operations are not supported")
    cluster = context.declared.integer(operands[2]) if kind == _CLUSTERED else 0
    return [waves.fold(context.b, _FOLDS[kind], WaveFold(operation, cluster), v) for v in values]


def _quad_vote(operation: str) -> Handler:
    return _on_scalars(lambda b, vote: waves.fold(b, ops.REDUCE, WaveFold(operation, 4), vote))


_SCOPED: dict[str, Handler] = {
    "Elect": _on_scalars(waves.elect),
    "All": _on_scalars(waves.all_lanes),
    "Any": _on_scalars(waves.any_lane),
    "AllEqual": _all_equal,
    "Ballot": _ballot,
    "InverseBallot": _on_mask(lambda b, mask: waves.has_lane(b, mask, b.system(System.LANE_ID))),
    "BallotBitExtract": _on_mask(waves.has_lane),
    "BallotBitCount": _count_bits,
    "BallotFindLSB": _on_mask(lambda b, mask: b(ops.CTZ, mask)),
    "BallotFindMSB": _on_mask(lambda b, mask: integers.highest_bit(b, waves.within_wave(b, mask))),
    "BroadcastFirst": _first,
    "Broadcast": _from_lane(ops.READ_LANE),
    "Shuffle": _from_lane(ops.SHUFFLE),
    "ShuffleXor": _from_lane(ops.SHUFFLE, lambda b, lane, bits: b(ops.XOR, lane, bits)),
    "ShuffleUp": _from_lane(ops.SHUFFLE, lambda b, lane, by: b(ops.ISUB, lane, by)),
    "ShuffleDown": _from_lane(ops.SHUFFLE, lambda b, lane, by: b(ops.IADD, lane, by)),
    "RotateKHR": _from_lane(ops.SHUFFLE, _rotated),
    "QuadBroadcast": _from_lane(ops.SHUFFLE, lambda b, lane, i: b(ops.OR, b(ops.AND, lane, ~3), i)),
    "QuadSwap": _from_lane(ops.SHUFFLE, lambda b, lane, way: b(ops.XOR, lane, b(ops.IADD, way, 1))),
    **{name: partial(_fold, name.lower()) for name in _ARITHMETIC},
    **{
        kind + name: partial(_fold, name.lower())
        for kind in ("Bitwise", "Logical")
        for name in ("And", "Or", "Xor")
    },
}

EXPRESSIONS.update({f"GroupNonUniform{name}": _scoped(found) for name, found in _SCOPED.items()})
EXPRESSIONS.update({f"Group{name}NonUniformAMD": _scoped(_SCOPED[name]) for name in _ARITHMETIC})
EXPRESSIONS.update(
    SubgroupBallotKHR=_SCOPED["Ballot"],
    SubgroupFirstInvocationKHR=_SCOPED["BroadcastFirst"],
    SubgroupReadInvocationKHR=_SCOPED["Broadcast"],
    SubgroupAllKHR=_SCOPED["All"],
    SubgroupAnyKHR=_SCOPED["Any"],
    SubgroupAllEqualKHR=_SCOPED["AllEqual"],
    GroupNonUniformQuadAllKHR=_quad_vote("and"),
    GroupNonUniformQuadAnyKHR=_quad_vote("or"),
)


@expression("ReadClockKHR")
def _clock(context: Context, type: Type, operands: list[int]) -> list[Value]:
    return packing.regroup(context.b, [context.b(ops.CLOCK)], type.number)

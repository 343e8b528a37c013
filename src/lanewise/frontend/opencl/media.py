"""AMD's media operations: cl_amd_media_ops and cl_amd_media_ops2."""

from __future__ import annotations

from functools import partial

from lanewise.frontend.builtins.packing import regroup
from lanewise.frontend.opencl.call import Builtin, Call, Scalar, elementwise, overloaded
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B8, B16, B32, B64

_ORDERS = {"int": (ops.SMIN, ops.SMAX), "uint": (ops.UMIN, ops.UMAX), "float": (ops.FMIN, ops.FMAX)}


def median(smaller: Op, larger: Op) -> Scalar:
    return lambda b, x, y, z: b(larger, b(smaller, x, y), b(smaller, b(larger, x, y), z))


def _of_three(op: Op) -> Scalar:
    return lambda b, x, y, z: b(op, b(op, x, y), z)


def _fields(b: Builder, x: Value, width: int) -> list[Value]:
    return [x] if width == 32 else [b(ops.UBFE, x, at, width) for at in range(0, 32, width)]


def _from_bytes(b: Builder, values: list[Value]) -> Value:
    return regroup(b, [b.resize(value, B8) for value in values], B32)[0]


def byte_align(b: Builder, high: Value, low: Value, by: Value) -> Value:
    return b(ops.FUNNEL_RIGHT, high, low, b(ops.SHL, by, 3))


def sum_of_differences(
    width: int, b: Builder, x: Value, y: Value, total: Value, masked: bool = False
) -> Value:
    for p, q in zip(_fields(b, x, width), _fields(b, y, width), strict=True):
        difference = b(ops.ISUB, b(ops.UMAX, p, q), b(ops.UMIN, p, q))
        if masked:
            difference = b(ops.SELECT, b(ops.IEQ, q, 0), 0, difference)
        total = b(ops.IADD, total, difference)
    return total


def high_sum_of_differences(b: Builder, x: Value, y: Value, total: Value) -> Value:
    return b(ops.IADD, total, b(ops.SHL, sum_of_differences(8, b, x, y, const(B32, 0)), 16))


def byte_average(b: Builder, x: Value, y: Value, rounding: Value) -> Value:
    rows = zip(*[_fields(b, it, 8) for it in (x, y, b(ops.AND, rounding, 0x01010101))], strict=True)
    return _from_bytes(b, [b(ops.LSHR, b(ops.IADD, b(ops.IADD, p, q), r), 1) for p, q, r in rows])


def _sad4(call: Call) -> list[Value]:
    total = call.scalar(2)
    for x, y in zip(call.args[0], call.args[1], strict=True):
        total = sum_of_differences(8, call.b, x, y, total)
    return [total]


def quad_sum_of_differences(
    b: Builder, window: Value, x: Value, totals: Value, masked: bool = False
) -> Value:
    """Four sums, each a byte further into `window`, added to four 16-bit totals."""
    sums = [
        sum_of_differences(
            8, b, b.resize(b(ops.LSHR, window, 8 * at), B32), x, b.resize(total, B32), masked
        )
        for at, total in enumerate(regroup(b, [totals], B16))
    ]
    return regroup(b, [b.resize(total, B16) for total in sums], B64)[0]


def _pack(call: Call) -> list[Value]:
    b = call.b
    rounded = [b(ops.F2U, b(ops.RINT, x), type=B32) for x in call.args[0]]
    return [_from_bytes(b, [b(ops.UMIN, x, 255) for x in rounded])]


def _unpack(index: int, b: Builder, x: Value) -> Value:
    return b(ops.U2F, b(ops.UBFE, x, 8 * index, 8), type=B32)


def _bfm(b: Builder, count: Value, offset: Value) -> Value:
    return b(ops.SHL, b(ops.ISUB, b(ops.SHL, 1, count), 1), offset)


BUILTINS: dict[str, Builtin] = {
    "amd_bitalign": elementwise(ops.FUNNEL_RIGHT),
    "amd_bytealign": elementwise(byte_align),
    "amd_bfe": overloaded(int=ops.SBFE, uint=ops.UBFE),
    "amd_bfm": elementwise(_bfm),
    "amd_lerp": elementwise(byte_average),
    "amd_pack": _pack,
    **{f"amd_unpack{index}": elementwise(partial(_unpack, index)) for index in range(4)},
    "amd_sad": elementwise(partial(sum_of_differences, 8)),
    "amd_sadw": elementwise(partial(sum_of_differences, 16)),
    "amd_sadd": elementwise(partial(sum_of_differences, 32)),
    "amd_msad": elementwise(partial(sum_of_differences, 8, masked=True)),
    "amd_sadhi": elementwise(high_sum_of_differences),
    "amd_qsad": elementwise(quad_sum_of_differences),
    "amd_mqsad": elementwise(partial(quad_sum_of_differences, masked=True)),
    "amd_sad4": _sad4,
    "amd_min3": overloaded(**{kind: _of_three(pair[0]) for kind, pair in _ORDERS.items()}),
    "amd_max3": overloaded(**{kind: _of_three(pair[1]) for kind, pair in _ORDERS.items()}),
    "amd_median3": overloaded(**{kind: median(*pair) for kind, pair in _ORDERS.items()}),
}

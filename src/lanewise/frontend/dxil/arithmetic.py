"""The operations that only compute, by opcode."""

from __future__ import annotations

from functools import partial

from lanewise.frontend.builtins import algebra, elementary, integers, packing, transcendental
from lanewise.frontend.dxil.operation import Handler, Operation, simple
from lanewise.frontend.opencl.integers import saturate
from lanewise.frontend.opencl.media import sum_of_differences
from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B8, B16, B32, B64

_SPECIALS = flags.NO_NAN | flags.NO_INF | flags.NO_SIGNED_ZERO
_FINITE, _NORMAL = 0x1F8, 0x108  # Masks for `fclass`.


def _heeding_specials(op: Op, *extra: int) -> Handler:
    """Direct3D says what these do with NaN and infinity, and shaders rely on it."""

    def handler(operation: Operation) -> list[Value]:
        operation.b.float_flags &= ~_SPECIALS
        return [operation.b(op, *operation.values(), *extra)]

    return handler


def _dot(op: Operation) -> list[Value]:
    values = op.values()
    return [algebra.dot(op.b, values[: len(values) // 2], values[len(values) // 2 :])]


def _half_dot(b: Builder, total: Value, *halves: Value) -> Value:
    wide = [b(ops.FCONVERT, half, type=B32) for half in halves]
    return b(ops.FMA, wide[1], wide[3], b(ops.FMA, wide[0], wide[2], total))


def _two_results(first: Op, second: Op) -> Handler:
    return lambda op: [op.b(first, *op.values()), op.b(second, *op.values())]


def _with_carry(add: bool, op: Operation) -> list[Value]:
    function = integers.add_with_carry if add else integers.subtract_with_borrow
    result, carry = function(op.b, op[0], op[1])
    return [result, op.b(ops.INE, carry, 0)]


def _unpack_bytes(op: Operation) -> list[Value]:
    octets = packing.regroup(op.b, [op[1]], B8)
    return [op.b.resize(octet, op.result[0], signed=op.number(0) == 1) for octet in octets]


def _pack_bytes(op: Operation) -> list[Value]:
    b, mode = op.b, op.number(0)
    octets = [
        saturate(b, x, True, B8, mode == 2) if mode else b.resize(x, B8) for x in op.values(1)
    ]
    return packing.regroup(b, octets, B32)


def _to_word(op: Op) -> Handler:
    return simple(lambda b, x: b(op, x, type=B32))


OPERATIONS: dict[int, Handler] = {
    6: simple(ops.FABS),
    7: _heeding_specials(ops.FSAT),
    8: simple(elementary.is_nan),
    9: simple(elementary.is_infinite),
    10: _heeding_specials(ops.FCLASS, _FINITE),
    11: _heeding_specials(ops.FCLASS, _NORMAL),
    12: simple(transcendental.cos),
    13: simple(transcendental.sin),
    14: simple(transcendental.tan),
    15: simple(transcendental.acos),
    16: simple(transcendental.asin),
    17: simple(transcendental.atan),
    18: simple(transcendental.cosh),
    19: simple(transcendental.sinh),
    20: simple(transcendental.tanh),
    21: _heeding_specials(ops.EXP2),
    22: simple(ops.FRACT),
    23: _heeding_specials(ops.LOG2),
    24: simple(ops.SQRT),
    25: simple(ops.RSQ),
    26: simple(ops.RINT),
    27: simple(ops.FLOOR),
    28: simple(ops.CEIL),
    29: simple(ops.FTRUNC),
    30: simple(ops.BIT_REVERSE),
    31: simple(ops.POPCOUNT),
    32: simple(ops.CTZ),
    33: simple(ops.CLZ),
    34: simple(integers.leading_sign_bits),
    35: _heeding_specials(ops.FMAX),
    36: _heeding_specials(ops.FMIN),
    37: simple(ops.SMAX),
    38: simple(ops.SMIN),
    39: simple(ops.UMAX),
    40: simple(ops.UMIN),
    41: _two_results(ops.SMULHI, ops.IMUL),
    42: _two_results(ops.UMULHI, ops.IMUL),
    43: _two_results(ops.UDIV, ops.UREM),
    44: partial(_with_carry, True),
    45: partial(_with_carry, False),
    46: simple(elementary.multiply_add),
    47: simple(ops.FMA),
    **dict.fromkeys((48, 49), simple(lambda b, x, y, z: b(ops.IADD, b(ops.IMUL, x, y), z))),
    50: simple(lambda b, mask, x, total: sum_of_differences(8, b, x, mask, total, masked=True)),
    51: simple(lambda b, count, offset, x: b(ops.SBFE, x, offset, count)),
    52: simple(lambda b, count, offset, x: b(ops.UBFE, x, offset, count)),
    53: simple(integers.insert_short_field),
    **dict.fromkeys((54, 55, 56), _dot),
    71: simple(lambda b, status: b(ops.INE, status, 0)),
    101: simple(lambda b, low, high: b(ops.PACK, low, high, type=B64)),
    102: lambda op: packing.regroup(op.b, [op[0]], B32),
    **dict.fromkeys(range(124, 130), simple(lambda b, x: x)),  # Bit casts.
    130: simple(lambda b, x: b.resize(b(ops.F2H_RTZ, x), B32)),
    131: simple(lambda b, x: b(ops.FCONVERT, b.resize(x, B16), type=B32)),
    132: _to_word(ops.FCONVERT),
    133: _to_word(ops.F2S),
    134: _to_word(ops.F2U),
    162: simple(_half_dot),
    163: simple(lambda b, total, x, y: b(ops.SDOT4, x, y, total)),
    164: simple(lambda b, total, x, y: b(ops.UDOT4, x, y, total)),
    219: _unpack_bytes,
    220: _pack_bytes,
}

"""Several small numbers in one word."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.types import B8, B16, B32, BY_WIDTH, Type

SMALLEST_NORMAL_HALF = 2.0**-14


def regroup(b: Builder, values: list[Value], to: Type) -> list[Value]:
    """The same bits, lowest first, in pieces of another width."""
    while values[0].type.bits < to.bits:
        wider = BY_WIDTH[values[0].type.bits * 2]
        pairs = zip(values[::2], values[1::2], strict=True)
        values = [b(ops.PACK, low, high, type=wider) for low, high in pairs]
    while values[0].type.bits > to.bits:
        if values[0].type is B32 and to is B8:
            return [b.resize(_field(b, word, at, B8), B8) for word in values for at in range(4)]
        half = BY_WIDTH[values[0].type.bits // 2]
        values = [b(op, value, type=half) for value in values for op in (ops.TRUNC, ops.HIGH)]
    return values


def _field(b: Builder, word: Value, position: int, field: Type, signed: bool = False) -> Value:
    return b(ops.SBFE if signed else ops.UBFE, word, position * field.bits, field.bits)


def pack_normalized(b: Builder, values: list[Value], field: Type, signed: bool) -> list[Value]:
    largest = float(field.mask >> signed)
    word = None
    for position, value in enumerate(values):
        limited = b(ops.FMIN, b(ops.FMAX, value, -1.0), 1.0) if signed else b(ops.FSAT, value)
        rounded = b(ops.RINT, b(ops.FMUL, limited, largest))
        number = b(ops.F2S if signed else ops.F2U, rounded, type=B32)
        if signed and position < len(values) - 1:
            number = b(ops.AND, number, field.mask)
        word = b(ops.OR, word, b(ops.SHL, number, position * field.bits)) if word else number
    assert word is not None
    return [word]


def unpack_normalized(b: Builder, packed: list[Value], field: Type, signed: bool) -> list[Value]:
    step = 1 / (field.mask >> signed)
    values = []
    for position in range(32 // field.bits):
        number = _field(b, packed[0], position, field, signed)
        value = b(ops.FMUL, b(ops.S2F if signed else ops.U2F, number, type=B32), step)
        values.append(b(ops.FMAX, value, -1.0) if signed else value)
    return values


def pack_halves(b: Builder, values: list[Value], to_nearest: bool) -> list[Value]:
    """Rounding toward zero is Direct3D's rule, Vulkan allows it, and it is one instruction."""
    op = ops.FCONVERT if to_nearest else ops.F2H_RTZ
    return regroup(b, [b(op, value, type=B16) for value in values], B32)


def unpack_halves(b: Builder, packed: list[Value]) -> list[Value]:
    return [b(ops.FCONVERT, half, type=B32) for half in regroup(b, packed, B16)]


def quantize_to_half(b: Builder, x: Value) -> Value:
    b.float_flags = 0
    rounded = b(ops.FCONVERT, b(ops.FCONVERT, x, type=B16), type=B32)
    tiny = b(ops.FLT, b(ops.FABS, x), SMALLEST_NORMAL_HALF)
    return b(ops.SELECT, tiny, b(ops.AND, x, 1 << 31), rounded)

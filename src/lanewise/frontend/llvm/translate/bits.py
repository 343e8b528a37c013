"""Moves bits between parts of different widths, including widths that our IR lacks."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from lanewise.frontend.llvm.translate.shapes import container
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B1, B32, B64, Type


class _Piece(NamedTuple):
    value: Value
    start: int
    end: int


def working_type(width: int) -> Type:
    """Where arithmetic on an odd width is done."""
    return B32 if width <= 32 else B64


def widen(b: Builder, value: Value, width: int, type: Type, signed: bool) -> Value:
    """An integer of `width` bits as one of our types."""
    if not signed or width == value.type.bits or type.bits <= width:
        return resize(b, value, type, signed)
    spare = type.bits - width
    return b(ops.ASHR, b(ops.SHL, b.resize(value, type), spare), spare)


def narrow(b: Builder, value: Value, width: int) -> Value:
    """The low `width` bits, as a part."""
    if width == 1:
        return value if value.type is B1 else b(ops.INE, b(ops.AND, value, 1), 0)
    value = resize(b, value, container(width))
    return value if width == value.type.bits else b(ops.AND, value, (1 << width) - 1)


def resize(b: Builder, value: Value, type: Type, signed: bool = False) -> Value:
    """As `Builder.resize`, but it undoes an extension: every id and array index has one."""
    if value.op in (ops.ZEXT, ops.SEXT) and value.args[0].type is type:
        return value.args[0]
    return b.resize(value, type, signed)


def repack(
    b: Builder, parts: Sequence[Value], widths: Sequence[int], wanted: Sequence[int], skip: int = 0
) -> list[Value]:
    """Cut the same bits into other widths, starting `skip` bits in. Outside them lie zeros."""
    starts = accumulate(widths, initial=-skip)
    pieces = [_Piece(*it[:2], it[1] + it[2]) for it in zip(parts, starts, widths, strict=False)]
    starts = accumulate(wanted, initial=0)
    return [_field(b, pieces, start, width) for start, width in zip(starts, wanted, strict=False)]


def _field(b: Builder, pieces: Sequence[_Piece], start: int, width: int) -> Value:
    end, middle = start + width, start + width // 2
    pieces = [piece for piece in pieces if piece.start < end and start < piece.end]
    if len(pieces) == 1 and pieces[0].start <= start and end <= pieces[0].end:
        return _extract(b, pieces[0], start - pieces[0].start, width)
    if width in (32, 64) and any(piece.start == middle for piece in pieces):
        low, high = (_field(b, pieces, at, width // 2) for at in (start, middle))
        return b(ops.PACK, low, high, type=container(width))
    type = working_type(width)
    result: Value = const(type, 0)
    for index, piece in enumerate(pieces):
        first, last = max(start, piece.start), min(end, piece.end)
        field = b.resize(_extract(b, piece, first - piece.start, last - first), type)
        field = b(ops.SHL, field, first - start) if first > start else field
        result = b(ops.OR, result, field) if index else field
    return narrow(b, result, width)


def _extract(b: Builder, piece: _Piece, shift: int, width: int) -> Value:
    value = piece.value
    if width == piece.end - piece.start:
        return value
    if value.type is B64 and shift >= 32:
        value, shift = b(ops.HIGH, value, type=B32), shift - 32
    elif value.type is B64 and shift + width <= 32:
        value = b.resize(value, B32)
    if value.type is B32 and shift == width == 16:
        return b(ops.HIGH, value, type=container(16))
    return narrow(b, b(ops.LSHR, value, shift) if shift else value, width)

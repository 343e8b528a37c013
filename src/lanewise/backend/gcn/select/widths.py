"""Selects changes of width: extensions, truncations, and packing and unpacking of halves."""

from __future__ import annotations

import math

from lanewise.backend.gcn.select.calls import received
from lanewise.backend.gcn.select.conditions import choose
from lanewise.backend.gcn.select.emitter import ZERO, Piece, Pieces, constant_pieces
from lanewise.backend.gcn.select.integers import bit_field, dword_op
from lanewise.backend.gcn.select.modifiers import narrow_field, vector_op
from lanewise.backend.gcn.select.packed import packed_arithmetic
from lanewise.backend.gcn.select.selector import Handlers, Mask, Selector, dwords_of
from lanewise.ir import floats, ops
from lanewise.ir.nodes import Const, Inst, Value, const
from lanewise.ir.types import B1, B16, B32, B64


def _extend(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    signed, scalar, dwords = inst.op is ops.SEXT, s.is_scalar(inst), dwords_of(inst.type)
    if value.type is B1:
        true = constant_pieces(-1 if signed else 1, dwords)
        return choose(s, inst, value, true, constant_pieces(0, dwords))
    low = s.pieces(value)
    if value.type is not B32 and s.extended.get(value) is not inst.op:
        field = narrow_field(value)
        low = bit_field(s, scalar, field.source, field.offset, field.bits, signed)
    if inst.type is not B64:
        s.extended[inst] = inst.op
        return low
    return low + (dword_op(s, ops.ASHR, scalar, low, 31) if signed else (ZERO,))


def _high(s: Selector, inst: Inst) -> Pieces:
    [value] = inst.args
    if value.type is B64:
        return s.pieces(value)[1:]
    return dword_op(s, ops.LSHR, s.is_scalar(inst), value, inst.type.bits)


def _pack(s: Selector, inst: Inst) -> Pieces:
    low, high = inst.args
    if inst.type is B64:
        return s.pieces(low) + s.pieces(high)
    if s.is_scalar(inst):
        if low.type is B16 and "s_pack_ll_b32_b16" in s.opcodes:
            return s.salu("s_pack_ll_b32_b16", low, high)
        upper = s.salu("s_lshl_b32", high, low.type.bits)
        return s.salu("s_or_b32", s.salu("s_and_b32", low, low.type.mask), upper)
    if ops.F2H_RTZ in (low.op, high.op):
        first, second = _before_rounding(low), _before_rounding(high)
        if first is not None and second is not None:
            return vector_op(s, "v_cvt_pkrtz_f16_f32", first, second)
    if low.type is B16 and (result := packed_arithmetic(s, low, high)):
        return result
    if "v_perm_b32" not in s.opcodes:
        return s.valu("v_bfi_b32", low.type.mask, low, s.valu("v_lshlrev_b32", low.type.bits, high))
    places = _byte_places(s, inst, deep=True)
    if len({piece for piece, _ in places}) > 2:
        places = _byte_places(s, inst, deep=False)
    return _permute_bytes(s, places)


def _before_rounding(half: Value) -> Value | None:
    """A float that becomes this half when it is rounded toward zero."""
    if isinstance(half, Const) and math.isfinite(half.real):
        return const(B32, floats.to_bits(half.real, 32))
    return half.args[0] if half.op is ops.F2H_RTZ else None


def _byte_places(s: Selector, pack: Value, deep: bool) -> list[tuple[Piece, int]]:
    """The dword and position of each of the result's bytes."""
    places = []
    for half in pack.args:
        if deep and half.op is ops.PACK:
            places += _byte_places(s, half, deep)
        else:
            field = narrow_field(half)
            dword = s.pieces(field.source)[0]
            places += [(dword, field.offset // 8 + byte) for byte in range(half.type.size)]
    return places


def _permute_bytes(s: Selector, places: list[tuple[Piece, int]]) -> Pieces:
    dwords = list(dict.fromkeys(piece for piece, _ in places))
    picks = [4 * dwords.index(piece) + byte for piece, byte in places]
    if picks == list(range(len(picks))):
        return (dwords[0],)
    return s.valu("v_perm_b32", dwords[-1], dwords[0], int.from_bytes(picks, "little"))


def _extract(s: Selector, inst: Inst) -> Pieces | Mask:
    [whole] = inst.args
    start = sum(map(dwords_of, whole.type.members[: inst.attr]))
    return received(s, inst.type, s.pieces(whole)[start : start + dwords_of(inst.type)])


HANDLERS: Handlers = {
    ops.ZEXT: _extend,
    ops.SEXT: _extend,
    ops.TRUNC: lambda s, inst: s.pieces(inst.args[0])[:1],
    ops.HIGH: _high,
    ops.PACK: _pack,
    ops.EXTRACT: _extract,
}

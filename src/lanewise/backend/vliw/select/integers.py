"""Arithmetic on words, and the ops that only rename them."""

from __future__ import annotations

from lanewise.backend.vliw.mir import Atom, Literal
from lanewise.backend.vliw.select.conditions import carry_of
from lanewise.backend.vliw.select.selector import Handlers, Pieces, Selector, dwords_of
from lanewise.ir import ops
from lanewise.ir.nodes import Const, Inst, Value

_PLAIN = {
    ops.UMULHI: "MULHI_UINT",
    ops.SMULHI: "MULHI_INT",
    ops.UMIN: "MIN_UINT",
    ops.UMAX: "MAX_UINT",
    ops.SMIN: "MIN_INT",
    ops.SMAX: "MAX_INT",
    ops.SHL: "LSHL_INT",
    ops.LSHR: "LSHR_INT",
    ops.ASHR: "ASHR_INT",
    ops.FUNNEL_RIGHT: "BIT_ALIGN_INT",
    ops.UBFE: "BFE_UINT",
    ops.SBFE: "BFE_INT",
    ops.BIT_SELECT: "BFI_INT",
    ops.BIT_REVERSE: "BFREV_INT",
    ops.POPCOUNT: "BCNT_INT",
    ops.CLZ: "FFBH_UINT",
    ops.CTZ: "FFBL_INT",
}
_SHORT = 24  # Factors of so many bits multiply in a vector slot.


def _plain(s: Selector, inst: Inst) -> Pieces:
    return (s.alu(_PLAIN[inst.op], *map(s.atom, inst.args)),)


def _add(s: Selector, inst: Inst) -> Pieces:
    for x, y in (inst.args, inst.args[::-1]):
        if _is_flag(s, y):
            return (s.alu("SUB_INT", s.atom(x), s.atom(y.args[0])),)
        if _is_only_added(y, inst) and (short := _short_product(s, y, inst)):
            kind, first, second = short
            return (s.alu(f"MULADD_{kind}", first, second, s.atom(x)),)
    return (s.alu("ADD_INT", *map(s.atom, inst.args)),)


def _subtract(s: Selector, inst: Inst) -> Pieces:
    x, y = inst.args
    if _is_flag(s, y):
        return (s.alu("ADD_INT", s.atom(x), s.atom(y.args[0])),)
    return (s.alu("SUB_INT", s.atom(x), s.atom(y)),)


def _is_flag(s: Selector, value: Value) -> bool:
    """A boolean as 0 or 1, which is better had from its mask of 0 or -1."""
    return value.op is ops.ZEXT and not carry_of(s, value.args[0])


def _is_only_added(value: Value, total: Inst) -> bool:
    if not isinstance(value, Inst) or value.block is not total.block:
        return False
    return all(user.op is ops.IADD and user.block is total.block for user in value.users)


def _short_product(s: Selector, value: Value, user: Inst) -> tuple[str, Atom, Atom] | None:
    """A product or a shift as a 24-bit multiply: the end of the opcode, and the factors."""
    if "MUL_UINT24" not in s.opcodes or value.op not in (ops.IMUL, ops.SHL):
        return None
    x, y = value.args
    if value.op is ops.IMUL:
        factor, zeros = s.atom(_uncut(y)), s.known.facts(y).trailing_zeros
        unsigned, signed = s.known.unsigned_bits(y, user.block), s.known.signed_bits(y, user.block)
    elif isinstance(y, Const) and y.bits < _SHORT:
        factor, zeros, unsigned, signed = Literal(1 << y.bits), y.bits, y.bits + 1, y.bits + 2
    else:
        return None
    is_cut_anyway = zeros >= 32 - _SHORT
    if unsigned <= _SHORT and (is_cut_anyway or s.known.unsigned_bits(x, user.block) <= _SHORT):
        return "UINT24", s.atom(_uncut(x)), factor
    if "MUL_INT24" in s.opcodes and max(signed, s.known.signed_bits(x, user.block)) <= _SHORT:
        return "INT24", s.atom(_uncut(x)), factor
    return None


def _uncut(value: Value) -> Value:
    """A short multiply reads only the low bits, so it need not wait for them to be extended."""
    numbers = [arg.bits if isinstance(arg, Const) else None for arg in value.args[1:]]
    is_masked = value.op is ops.AND and numbers == [(1 << _SHORT) - 1]
    return (
        value.args[0] if is_masked or (value.op is ops.SBFE and numbers == [0, _SHORT]) else value
    )


def _multiply(s: Selector, inst: Inst) -> Pieces:
    if short := _short_product(s, inst, inst):
        kind, first, second = short
        return (s.alu(f"MUL_{kind}", first, second),)
    return (s.alu("MULLO_INT", *map(s.atom, inst.args)),)


def _extract(s: Selector, inst: Inst) -> Pieces:
    whole = inst.args[0]
    start = sum(map(dwords_of, whole.type.members[: inst.attr]))
    return s.pieces(whole)[start : start + dwords_of(inst.type)]


HANDLERS: Handlers = {
    **dict.fromkeys(_PLAIN, _plain),
    ops.IADD: _add,
    ops.ISUB: _subtract,
    ops.IMUL: _multiply,
    ops.PACK: lambda s, inst: tuple(map(s.atom, inst.args)),
    ops.TRUNC: lambda s, inst: s.pieces(inst.args[0])[:1],
    ops.HIGH: lambda s, inst: s.pieces(inst.args[0])[1:],
    ops.EXTRACT: _extract,
}

"""Does two 16-bit ops in one packed instruction, where their results are packed anyway.

The search starts at a `pack` and follows both halves' arguments in step, for as long as they are
the same op. It succeeds if each pair that it ends at already shares a dword.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.select.emitter import Pieces
from lanewise.backend.gcn.select.modifiers import narrow_field, strip_sign
from lanewise.backend.gcn.select.selector import Selector
from lanewise.ir import ops
from lanewise.ir.nodes import Const, Value
from lanewise.isa.instruction import Imm
from lanewise.isa.targets import Feature

_FLOAT = {
    ops.FADD: "v_pk_add_f16",
    ops.FSUB: "v_pk_add_f16",
    ops.FMUL: "v_pk_mul_f16",
    ops.FMA: "v_pk_fma_f16",
    ops.FMIN: "v_pk_min_f16",
    ops.FMAX: "v_pk_max_f16",
}
_PACKED = _FLOAT | {ops.IADD: "v_pk_add_u16", ops.ISUB: "v_pk_sub_u16", ops.IMUL: "v_pk_mul_lo_u16"}
_DEEPEST = 64


class _Pair(NamedTuple):
    """A dword, and which of its words serves the low and the high result."""

    dword: Pieces
    low_word: int = 0
    high_word: int = 1


def packed_arithmetic(s: Selector, low: Value, high: Value) -> Pieces | None:
    pair = _compute(s, low, high, _DEEPEST) if s.target.has(Feature.PACKED_MATH) else None
    return pair.dword if pair else None


def _compute(s: Selector, low: Value, high: Value, depth: int) -> _Pair | None:
    """Whatever a failed attempt emitted is dead code."""
    if low is high or low.op not in _PACKED or high.op is not low.op or not depth:
        return None
    if done := s.recall((low, high)):
        return _Pair(done)
    operands = []
    modifiers = dict.fromkeys(("op_sel", "op_sel_hi", "neg", "neg_hi"), 0)
    for index, (x, y) in enumerate(zip(low.args, high.args, strict=True)):
        if low.op in _FLOAT:
            first, second = strip_sign(x), strip_sign(y)
            if not first.absolute and not second.absolute:
                x, y = first.value, second.value
                modifiers["neg"] |= first.negated << index
                modifiers["neg_hi"] |= second.negated << index
        pair = _shared_dword(s, x, y) or _compute(s, x, y, depth - 1)
        if pair is None:
            return None
        operands.append(pair.dword)
        modifiers["op_sel"] |= pair.low_word << index
        modifiers["op_sel_hi"] |= pair.high_word << index
    if low.op is ops.FSUB:
        modifiers["neg"] ^= 2
        modifiers["neg_hi"] ^= 2
    chosen = {name: bits for name, bits in modifiers.items() if bits or name == "op_sel_hi"}
    return _Pair(s.remember((low, high), lambda: s.valu(_PACKED[low.op], *operands, **chosen)))


def _shared_dword(s: Selector, x: Value, y: Value) -> _Pair | None:
    if isinstance(x, Const) and isinstance(y, Const):
        return _Pair((Imm(x.bits),), 0, 0) if x is y else _Pair((Imm(y.bits << 16 | x.bits),))
    first, second = narrow_field(x), narrow_field(y)
    if first.source is not second.source:
        return None
    return _Pair(s.pieces(first.source), first.offset // 16, second.offset // 16)

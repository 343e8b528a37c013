"""Pairs of ops that one instruction performs."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.select.emitter import Pieces
from lanewise.backend.gcn.select.modifiers import extended_field, vector_op
from lanewise.backend.gcn.select.selector import Selector
from lanewise.ir import ops
from lanewise.ir.flags import NO_NAN
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, B32, BUFFER
from lanewise.isa.targets import Feature


class Fusion(NamedTuple):
    """`outer(inner(a, b), c)` as `name a, b, c`."""

    inner: Op
    name: str


_ADDS = (
    Fusion(ops.SHL, "v_lshl_add_u32"),
    Fusion(ops.IADD, "v_add3_u32"),
    Fusion(ops.PTRADD, "v_add3_u32"),
    Fusion(ops.XOR, "v_xad_u32"),
)
_FUSIONS = {
    ops.IADD: _ADDS,
    ops.PTRADD: _ADDS,
    ops.SHL: (Fusion(ops.IADD, "v_add_lshl_u32"),),
    ops.OR: (
        Fusion(ops.SHL, "v_lshl_or_b32"),
        Fusion(ops.AND, "v_and_or_b32"),
        Fusion(ops.OR, "v_or3_b32"),
    ),
    ops.XOR: (Fusion(ops.XOR, "v_xor3_b32"),),
    ops.UMIN: (Fusion(ops.UMIN, "v_min3_u32"),),
    ops.UMAX: (Fusion(ops.UMAX, "v_max3_u32"),),
    ops.SMIN: (Fusion(ops.SMIN, "v_min3_i32"),),
    ops.SMAX: (Fusion(ops.SMAX, "v_max3_i32"),),
    ops.FMIN: (Fusion(ops.FMIN, "v_min3_f{}"),),
    ops.FMAX: (Fusion(ops.FMAX, "v_max3_f{}"),),
}
# For the outer op of a clamp: the inner op, the median, and whether the outer gives the top bound.
_CLAMPS = {
    ops.UMIN: (ops.UMAX, "v_med3_u32", True),
    ops.UMAX: (ops.UMIN, "v_med3_u32", False),
    ops.SMIN: (ops.SMAX, "v_med3_i32", True),
    ops.SMAX: (ops.SMIN, "v_med3_i32", False),
    ops.FMIN: (ops.FMAX, "v_med3_f{}", True),
    ops.FMAX: (ops.FMIN, "v_med3_f{}", False),
}
_SUMS = (ops.IADD, ops.PTRADD)


def fuse_vector(s: Selector, inst: Inst) -> Pieces | None:
    """The one vector instruction that does `inst` and one of its arguments, if there is one."""
    if inst.op not in _FUSIONS and inst.op is not ops.AND:
        return None
    sides = [inst.args, inst.args[::-1]] if inst.op.commutative or inst.op in _SUMS else [inst.args]
    if inst.op in _SUMS:
        for term, rest in sides:
            fused = _multiply_add(s, term, rest) or _shift_add(s, term, rest)
            if fused := fused or _add_carry(s, term, rest):
                return fused
    for inner, other in sides if inst.op in _CLAMPS else ():
        if fused := _median(s, inst, inner, other):
            return fused
    for inner_op, name in _FUSIONS.get(inst.op, ()):
        for inner, other in sides:
            if _vanishes(s, inner, inner_op):
                sized, operands = name.format(inst.type.bits), [*inner.args, other]
                if sized in s.opcodes and s.fits_one_instruction(operands):
                    return vector_op(s, sized, *operands)
    if inst.op is ops.AND:
        for inner, other in sides:
            if s.foldable(inner, ops.NOT) and s.fits_one_instruction([inner.args[0], other]):
                return s.valu("v_bfi_b32", inner.args[0], 0, other)
    return None


def fuse_scalar(s: Selector, inst: Inst) -> Pieces | None:
    if inst.op not in (ops.AND, ops.OR, *_SUMS):
        return None
    for inner, other in (inst.args, inst.args[::-1]):
        if inst.op not in _SUMS and s.foldable(inner, ops.NOT):
            return s.salu(f"s_{inst.op}n2_b32", other, inner.args[0])
        if inst.op in _SUMS and _vanishes(s, inner, ops.SHL):
            by = inner.args[1]
            if isinstance(by, Const) and (name := f"s_lshl{by.bits}_add_u32") in s.opcodes:
                return s.salu(name, inner.args[0], other)
    return None


def narrow_product(s: Selector, product: Value) -> str | None:
    """The sign letter of the full-rate 24-bit multiply, if that can take both factors."""
    block = s.source.block if s.source else None
    if product.type.bits < 24 or all(s.known.unsigned_bits(f, block) <= 24 for f in product.args):
        return "u"
    return "i" if all(s.known.signed_bits(f, block) <= 24 for f in product.args) else None


def _vanishes(s: Selector, inner: Value, op: Op) -> bool:
    """A shift or a product that only adds use may go into every one of them."""
    if inner.op is not op or not isinstance(inner, Inst) or inner.type.bits not in range(8, 33):
        return False
    if op is ops.SHL and any(extended_field(s, arg) for arg in inner.args):
        return False
    if op in (ops.SHL, ops.IMUL) and s.source is not None and s.source.op in _SUMS:
        return all(
            user.op in _SUMS and user.type is not BUFFER and user.block is inner.block
            for user in inner.users
        )
    return s.foldable(inner, op)


def _multiply_add(s: Selector, product: Value, addend: Value) -> Pieces | None:
    if not _vanishes(s, product, ops.IMUL) or not s.fits_one_instruction([*product.args, addend]):
        return None
    if sign := narrow_product(s, product):
        return s.valu(f"v_mad_{sign}32_{sign}24", *product.args, addend)
    if (
        s.is_scalar(product)
        or not s.foldable(product, ops.IMUL)
        or "v_mad_u64_u32" not in s.opcodes
    ):
        return None
    # The wide multiply-add costs no more than v_mul_lo_u32, and its upper half is free to be junk.
    if isinstance(addend, Const):
        return s.valu("v_mad_u64_u32", *product.args, addend.signed)[:1]
    wide_addend = s.pieces(addend) + s.undefined(not s.is_scalar(addend))
    return s.valu("v_mad_u64_u32", *product.args, wide_addend)[:1]


def _shift_add(s: Selector, shift: Value, addend: Value) -> Pieces | None:
    """Without `v_lshl_add_u32`, a 24-bit multiply-add does the same for small values."""
    if s.target.has(Feature.THREE_OPERAND_INTEGER) or not _vanishes(s, shift, ops.SHL):
        return None
    value, by = shift.args
    if not isinstance(by, Const) or by.bits > 6 or s.known.unsigned_bits(value) > 24:
        return None
    fits = s.fits_one_instruction([value, addend])
    return s.valu("v_mad_u32_u24", value, 1 << by.bits, addend) if fits else None


def _add_carry(s: Selector, flag: Value, other: Value) -> Pieces | None:
    if not s.foldable(flag, ops.ZEXT) or flag.args[0].type is not B1 or s.is_scalar(flag):
        return None
    mask = s.mask(flag.args[0])
    if mask.inverted:
        return s.valu("v_subrev_co_ci_u32", -1, other, mask.bits)
    return s.valu("v_add_co_ci_u32", 0, other, mask.bits)


def _median(s: Selector, inst: Inst, inner: Value, outer_bound: Value) -> Pieces | None:
    inner_op, name, outer_is_top = _CLAMPS[inst.op]
    name = name.format(inst.type.bits)
    if not s.foldable(inner, inner_op) or name not in s.opcodes:
        return None
    for value, inner_bound in (inner.args, inner.args[::-1]):
        low, high = (inner_bound, outer_bound) if outer_is_top else (outer_bound, inner_bound)
        if _in_order(s, inst, low, high) and _bounds_fit(s, value, low, high):
            return vector_op(s, name, value, low, high)
    return None


def _bounds_fit(s: Selector, value: Value, low: Value, high: Value) -> bool:
    """A constant that must go to a register is no loss: clamps come in groups, and share it."""
    constant = isinstance(low, Const) and isinstance(high, Const)
    return constant or s.fits_one_instruction([value, low, high])


def _in_order(s: Selector, clamp: Inst, low: Value, high: Value) -> bool:
    if clamp.op in (ops.FMIN, ops.FMAX):
        # For a NaN the median gives the lower bound, as only min(max(x, low), high) does.
        agrees = clamp.op is ops.FMIN or bool(clamp.flags & NO_NAN)
        return (
            agrees and isinstance(low, Const) and isinstance(high, Const) and low.real < high.real
        )
    if clamp.type is not B32:
        return False
    below, above = s.known.facts(low, clamp.block), s.known.facts(high, clamp.block)
    return (
        below.umax <= above.umin if clamp.op in (ops.UMIN, ops.UMAX) else below.smax <= above.smin
    )

"""Selects 64-bit integer arithmetic."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.backend.gcn.select.emitter import ZERO, Piece, Pieces, Source, is_vector
from lanewise.backend.gcn.select.selector import Selector
from lanewise.ir import ops
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.isa.instruction import Imm
from lanewise.isa.targets import Feature

_SHIFTS = {
    ops.SHL: ("s_lshl_b64", "v_lshlrev_b64"),
    ops.LSHR: ("s_lshr_b64", "v_lshrrev_b64"),
    ops.ASHR: ("s_ashr_i64", "v_ashrrev_i64"),
}


class Product(NamedTuple):
    """A 64-bit value that is the product of two 32-bit ones."""

    a: Piece
    b: Piece
    signed: bool

    @property
    def multiply_add(self) -> str:
        return "v_mad_i64_i32" if self.signed else "v_mad_u64_u32"


def arithmetic(s: Selector, inst: Inst) -> Pieces:
    op, scalar = inst.op, s.is_scalar(inst)
    if op is ops.CLZ or op is ops.CTZ:
        return _bit_scan(s, inst)
    a, b = inst.args
    if op is ops.ISUB:
        return _with_carry(s, "sub", s.pieces(a), s.pieces(b))
    has_multiply_add = s.target.has(Feature.MAD_64_32)
    if op is ops.IADD or op is ops.PTRADD:
        for term, rest in ((b, a), (a, b)) if has_multiply_add else ():
            if not s.is_scalar(term) and (product := _product(s, term)):
                return s.valu(product.multiply_add, product.a, product.b, rest)
        return add(s, a, b)
    product = _product(s, inst)
    if product and not scalar and has_multiply_add:
        return s.valu(product.multiply_add, product.a, product.b, 0)
    if op is not ops.IMUL:
        scalar_name, name = _SHIFTS[op]
        if scalar:
            return s.salu(scalar_name, a, b)
        return s.valu(name, b, a) if name in s.opcodes else s.valu(name.replace("rev", ""), a, b)
    assert product is not None, "lowering leaves only widening 64-bit multiplies"
    high, factors = f"mul_hi_{'i' if product.signed else 'u'}32", product[:2]
    if scalar:
        return s.salu("s_mul_i32", *factors) + s.salu(f"s_{high}", *factors)
    return s.valu("v_mul_lo_u32", *factors) + s.valu(f"v_{high}", *factors)


def add(s: Selector, a: Source, b: Source) -> Pieces:
    x, y = s.pieces(a, 2), s.pieces(b, 2)
    if y == (ZERO, ZERO):
        return x
    return s.remember(("add", x, y), lambda: _with_carry(s, "add", x, y))


def _with_carry(s: Selector, verb: str, x: Pieces, y: Pieces) -> Pieces:
    if is_vector(x + y):
        low = s.valu(f"v_{verb}_co_u32", x[0], y[0])
        carry = s.carry_of(low)
        return low + s.valu(f"v_{verb}_co_ci_u32", x[1], y[1], carry)
    with s.glued():
        low = s.salu(f"s_{verb}_u32", x[0], y[0])
        return low + s.salu("s_addc_u32" if verb == "add" else "s_subb_u32", x[1], y[1])


def _product(s: Selector, value: Value) -> Product | None:
    """See a multiply, a shift by a constant or a sign extension as a widening product."""
    if not isinstance(value, Inst):
        return None
    if value.op is ops.SEXT and value.args[0].type.bits == 32:
        return Product(s.pieces(value)[0], Imm(1), True)
    scale: list[Piece] = []
    if value.op is ops.IMUL:
        factors = value.args
    elif value.op is ops.SHL and isinstance(by := value.args[1], Const) and by.bits < 31:
        factors, scale = value.args[:1], [Imm(1 << by.bits)]
    else:
        return None
    a, b = [s.pieces(factor)[0] for factor in factors] + scale
    if all(f.op is ops.ZEXT or s.known.unsigned_bits(f) <= 32 for f in factors):
        return Product(a, b, False)
    if all(f.op is ops.SEXT or s.known.signed_bits(f) <= 32 for f in factors):
        return Product(a, b, True)
    return None


def _bit_scan(s: Selector, inst: Inst) -> Pieces:
    low, high = s.pieces(inst.args[0])
    leading = inst.op is ops.CLZ
    if s.is_scalar(inst):
        if high == ZERO and not leading:
            return s.salu("s_ff1_i32_b32", low)
        return s.salu("s_flbit_i32_b64" if leading else "s_ff1_i32_b64", (low, high))
    scan, near, far = ("v_ffbh_u32", high, low) if leading else ("v_ffbl_b32", low, high)
    # An empty half scans to all ones, which the `or` keeps and the minimum passes over.
    return s.valu("v_min_u32", s.valu(scan, near), s.valu("v_or_b32", 32, s.valu(scan, far)))

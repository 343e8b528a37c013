"""Correctly rounded 32-bit operations, from the ones that round twice or approximate."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.flags import CONTRACT
from lanewise.ir.nodes import Inst, Value
from lanewise.ir.types import B16, B32
from lanewise.passes.lowering.site import Site

_SIGN = 0x8000_0000
_FRACTION = 0x007F_FFFF
_UPPER_HALF = 0xFFFF_F000  # Of a float's 24 significant bits.
_OUT_OF_REACH = 60  # An addend this many binades from a product only breaks its ties, or hides it.


def divide(b: Site, inst: Inst) -> Value:
    """Divides the mantissas as integers. Their quotient is never half way between two floats."""
    x, y = inst.args
    top, bottom = (b(ops.BIT_SELECT, _FRACTION, side, _FRACTION + 1) for side in (x, y))
    places = b(ops.SELECT, b(ops.ULT, top, bottom), 24, 23)
    inverse = b(ops.RCP, b(ops.U2F, bottom, type=B32))
    scaled = b(ops.LDEXP, b(ops.U2F, top, type=B32), places)
    guess = b(ops.F2U, b(ops.FMUL, scaled, inverse), type=B32)  # A few units off.
    rest = b(ops.ISUB, b(ops.SHL, top, places), b(ops.IMUL, guess, bottom))
    step = b(ops.F2S, b(ops.FLOOR, b(ops.FMUL, b(ops.S2F, rest, type=B32), inverse)), type=B32)
    rest = b(ops.ISUB, rest, b(ops.IMUL, step, bottom))
    rounds_up = b.resize(b(ops.SLT, bottom, b(ops.SHL, rest, 1)), B32)
    quotient = b(ops.U2F, b(ops.IADD, b(ops.IADD, guess, step), rounds_up), type=B32)
    gap = b(ops.ISUB, b(ops.UBFE, x, 23, 8), b(ops.UBFE, y, 23, 8))
    size = b(ops.LDEXP, quotient, b(ops.ISUB, gap, places))
    # This is the answer if either side is zero, infinite or NaN, and is otherwise near 1.
    rough = b(ops.FMUL, b(ops.FREXP_MANTISSA, x), b(ops.RCP, b(ops.FREXP_MANTISSA, y)))
    return b(ops.SELECT, _is_near_one(b, rough), b(ops.BIT_SELECT, _SIGN, rough, size), rough)


def _is_near_one(b: Site, x: Value) -> Value:
    return b(ops.ULT, b(ops.IADD, b(ops.UBFE, x, 23, 8), -120), 16)


def fused_multiply_add(b: Site, inst: Inst) -> Value:
    """Boldo and Melquiond's method, on mantissas, so that no step overflows or underflows."""
    x, y, z = (b(ops.FREXP_MANTISSA, arg) for arg in inst.args)
    x_exponent, y_exponent, z_exponent = (b(ops.FREXP_EXPONENT, arg) for arg in inst.args)
    exponent, addend = b(ops.IADD, x_exponent, y_exponent), inst.args[2]
    gap = b(ops.SMIN, b(ops.SMAX, b(ops.ISUB, z_exponent, exponent), -_OUT_OF_REACH), _OUT_OF_REACH)
    aligned = b(ops.LDEXP, z, gap)
    product, product_error = _exact_product(b, x, y)
    total, total_error = _exact_sum(b, aligned, product)
    total = b(ops.FADD, total, _sum_rounded_to_odd(b, total_error, product_error))
    is_comparable = b(ops.FLT, b(ops.FABS, aligned), 2.0 ** (_OUT_OF_REACH - 2))
    result = b(ops.SELECT, is_comparable, b(ops.LDEXP, total, exponent), addend)
    return b(ops.SELECT, _is_near_one(b, product), result, b(ops.FADD, product, addend))


def half_multiply_add(b: Site, inst: Inst) -> Value:
    """The product of two halves is exact as a single. Rounding to odd keeps false ties out."""
    x, y, z = (b(ops.FCONVERT, arg, type=B32) for arg in inst.args)
    product = b(ops.FMUL, x, y)
    may_round_twice = inst.flags & CONTRACT
    total = b(ops.FADD, product, z) if may_round_twice else _sum_rounded_to_odd(b, product, z)
    return b(ops.FCONVERT, total, type=B16)


def _exact_product(b: Site, x: Value, y: Value) -> tuple[Value, Value]:
    """Dekker's: the rounded product, and its error."""
    product = b(ops.FMUL, x, y)
    error = b(ops.FNEG, product)
    y_halves = _halves(b, y)
    for x_half in _halves(b, x):
        for y_half in y_halves:
            error = b(ops.FADD, b(ops.FMUL, x_half, y_half), error)
    return product, error


def _halves(b: Site, x: Value) -> tuple[Value, Value]:
    upper = b(ops.AND, x, _UPPER_HALF)
    return upper, b(ops.FSUB, x, upper)


def _exact_sum(b: Site, x: Value, y: Value) -> tuple[Value, Value]:
    """Knuth's: the rounded sum, and its error."""
    total = b(ops.FADD, x, y)
    y_part = b(ops.FSUB, total, x)
    x_part = b(ops.FSUB, total, y_part)
    return total, b(ops.FADD, b(ops.FSUB, x, x_part), b(ops.FSUB, y, y_part))


def _sum_rounded_to_odd(b: Site, x: Value, y: Value) -> Value:
    total, error = _exact_sum(b, x, y)
    toward_zero = b(ops.IADD, total, b(ops.ASHR, b(ops.XOR, total, error), 31))
    return b(ops.SELECT, b(ops.FLG, error, 0.0), b(ops.OR, toward_zero, 1), total)

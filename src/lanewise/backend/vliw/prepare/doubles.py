"""What the chips with doubles lack for them: division, and conversions with integers."""

from __future__ import annotations

from lanewise.backend.vliw.prepare.float_parts import FINITE
from lanewise.ir import ops
from lanewise.ir.flags import APPROXIMATE
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.types import B32, B64
from lanewise.passes.lowering.legal import INEXACT_DIVISION
from lanewise.passes.lowering.site import Site

_PIVOT = 2.0**52  # From here up, the low word of a double counts in ones.
_PIVOT_HIGH_WORD = 0x4330_0000
_SIGN = 0x8000_0000
_ZERO = 0x060  # As an `fclass` mask.


def divide(b: Site, inst: Inst) -> Value:
    """Newton's method on the mantissas, then Markstein's last step, which rounds correctly."""
    if inst.flags & APPROXIMATE:
        return _quotient(b, *inst.args)
    x, y = (b(ops.FREXP_MANTISSA, arg) for arg in inst.args)
    gap = b(ops.ISUB, *(b(ops.FREXP_EXPONENT, arg) for arg in inst.args))
    rough = b(ops.FMUL, x, b(ops.RCP, y))  # Right if either is zero, infinite or NaN.
    is_ordinary = b(ops.FCLASS, rough, FINITE & ~_ZERO)
    quotient = _quotient(b, x, y)
    if not inst.flags & INEXACT_DIVISION:
        quotient = _off_false_tie(b, x, y, quotient, gap)
    return b(ops.SELECT, is_ordinary, b(ops.LDEXP, quotient, gap), rough)


def _off_false_tie(b: Site, x: Value, y: Value, quotient: Value, gap: Value) -> Value:
    """A rounded quotient may lie half way between two denormals, where the true one does not."""
    rounded = b(ops.LDEXP, b(ops.LDEXP, quotient, gap), b(ops.ISUB, 0, gap))
    lost = b(ops.FSUB, quotient, rounded)
    half_steps = b(ops.LDEXP, lost, b(ops.IADD, gap, 1075))
    beyond = b(ops.FMUL, b(ops.FMA, b(ops.FNEG, y), quotient, x), y)
    went_wrong = b(ops.FLT, 0.0, b(ops.FMUL, beyond, half_steps))
    is_false_tie = b(ops.AND, b(ops.FEQ, b(ops.FABS, half_steps), 1.0), went_wrong)
    return b(ops.SELECT, is_false_tie, b(ops.FADD, quotient, lost), quotient)


def _quotient(b: Site, x: Value, y: Value) -> Value:
    inverse, negated = b(ops.RCP, y), b(ops.FNEG, y)
    for _ in range(2):
        inverse = b(ops.FMA, b(ops.FMA, negated, inverse, 1.0), inverse, inverse)
    guess = b(ops.FMUL, x, inverse)
    return b(ops.FMA, b(ops.FMA, negated, guess, x), inverse, guess)


def from_integer(b: Site, inst: Inst) -> Value:
    offset = _SIGN if inst.op is ops.S2F else 0
    raised = b.pack(b(ops.XOR, inst.args[0], offset), const(B32, _PIVOT_HIGH_WORD))
    return b(ops.FSUB, raised, _PIVOT + offset)


def to_integer(b: Site, inst: Inst) -> Value:
    x = inst.args[0]
    if inst.op is ops.F2U:
        return _whole_part(b, b(ops.FMIN, b(ops.FMAX, x, 0.0), 2.0**32 - 1))
    size = _whole_part(b, b(ops.FMIN, b(ops.FMAX, b(ops.FABS, x), 0.0), 2.0**31))
    is_negative = b(ops.SLT, b.high(x), 0)
    return b(ops.SELECT, is_negative, b(ops.ISUB, 0, size), b(ops.UMIN, size, _SIGN - 1))


def _whole_part(b: Site, x: Value) -> Value:
    return b.low(b(ops.FADD, b(ops.FSUB, x, b(ops.FRACT, x)), _PIVOT, type=B64))


def saturate(b: Site, inst: Inst) -> Value:
    return b(ops.FMIN, b(ops.FMAX, inst.args[0], 0.0), 1.0)

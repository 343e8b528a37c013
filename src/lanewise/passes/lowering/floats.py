"""Float division and square root, as short as their flags and their arguments' ranges allow.

The 32-bit `rcp` and `sqrt_approx` know no denormals, so the work is in scaling around them.
"""

from __future__ import annotations

from lanewise.analysis.float_ranges import FloatRange
from lanewise.ir import ops
from lanewise.ir.flags import APPROXIMATE, FEW_ULP, RECIPROCAL
from lanewise.ir.nodes import Const, Inst, Value, float_const
from lanewise.ir.types import B16, B32, B64
from lanewise.passes.lowering.legal import INEXACT_DIVISION
from lanewise.passes.lowering.site import Site

SMALLEST_NORMAL = 2.0**-126
ZERO_OR_PLUS_INFINITY = 0b1001100000


def divide(b: Site, inst: Inst) -> Value:
    x, y = inst.args
    if inst.type is B16:
        x, y = (b(ops.FCONVERT, side, type=B32) for side in (x, y))
        exact = not inst.flags & INEXACT_DIVISION
        quotient = b(ops.FDIV, x, y) if exact else b(ops.FMUL, x, b(ops.RCP, y))
        return b(ops.FCONVERT, quotient, type=B16)
    is_one = isinstance(x, Const) and abs(x.real) == 1
    flush, divisor = b.module.flush_denormals, b.float_range(y)
    no_denormal = flush or divisor.least >= SMALLEST_NORMAL
    not_huge = divisor.magnitude <= 1 / SMALLEST_NORMAL or (flush and is_one)
    if inst.flags & (APPROXIMATE | RECIPROCAL) or (no_denormal and not_huge):
        b.float_flags = inst.flags
        return b(ops.FMUL, x, b(ops.RCP, y))
    if fixed := _fixed_scale(b.float_range(x), divisor, flush):
        return b(ops.FMUL, b(ops.FMUL, x, fixed), b(ops.RCP, b(ops.FMUL, y, fixed)))
    if flush:
        scale = _choose(b, b(ops.FLT, 2.0**96, b(ops.FABS, y)), 2.0**-32, 1.0)
        return b(ops.FMUL, b(ops.FMUL, x, scale), b(ops.RCP, b(ops.FMUL, y, scale)))
    # Scale both sides so that the divisor is in [1/2, 1). The dividend is then within a factor
    # of two of the quotient, so it overflows only with it, and loses at most 1 ULP to underflow.
    reciprocal = b(ops.RCP, b(ops.FREXP_MANTISSA, y))
    exponent = b(ops.ISUB, 0, b(ops.FREXP_EXPONENT, y))
    if is_one:
        return b(ops.LDEXP, b(ops.FMUL, reciprocal, x), exponent)
    return b(ops.FMUL, b(ops.LDEXP, x, exponent), reciprocal)


def _fixed_scale(dividend: FloatRange, divisor: FloatRange, flush: bool) -> float | None:
    """A power of two that brings every divisor within reach, and is exact on both sides."""
    if min(dividend.least, divisor.least) >= 4 * SMALLEST_NORMAL:
        return 0.25
    return 2.0**24 if not flush and max(dividend.magnitude, divisor.magnitude) < 2.0**100 else None


def square_root(b: Site, inst: Inst) -> Value:
    (x,) = inst.args
    if inst.type is B64:
        return _double_root(b, x)
    if not inst.flags & (APPROXIMATE | FEW_ULP):
        wide = x if inst.type is B32 else b(ops.FCONVERT, x, type=B32)
        root = _exact_root(b, wide)
        return root if inst.type is B32 else b(ops.FCONVERT, root, type=B16)
    no_denormal = b.module.flush_denormals or b.float_range(x).least >= SMALLEST_NORMAL
    if inst.flags & APPROXIMATE or inst.type is B16 or no_denormal:
        return b(ops.SQRT_APPROX, x, flags=inst.flags)
    tiny = b(ops.FLT, x, SMALLEST_NORMAL)
    root = b(ops.SQRT_APPROX, b(ops.LDEXP, x, b(ops.SELECT, tiny, 32, 0)))
    return b(ops.LDEXP, root, b(ops.SELECT, tiny, -16, 0))


def _choose(b: Site, condition: Value, if_true: float, if_false: float) -> Value:
    return b(ops.SELECT, condition, float_const(B32, if_true), float_const(B32, if_false))


def _exact_root(b: Site, x: Value) -> Value:
    """Step to a neighbour of the estimate if the sign of a residual says that it is nearer.

    Zero and infinity have a NaN for a neighbour or a residual, and so stay as they are.
    """
    tiny = b(ops.FLT, x, 2.0**-64)
    x = b(ops.LDEXP, x, b(ops.SELECT, tiny, 96, 0))
    root = b(ops.SQRT_APPROX, x)
    below, above = b(ops.IADD, root, -1), b(ops.IADD, root, 1)
    too_large = b(ops.FLE, b(ops.FMA, b(ops.FNEG, below), root, x), 0.0)
    too_small = b(ops.FLT, 0.0, b(ops.FMA, b(ops.FNEG, above), root, x))
    root = b(ops.SELECT, too_small, above, b(ops.SELECT, too_large, below, root))
    return b(ops.LDEXP, root, b(ops.SELECT, tiny, -48, 0))


def _double_root(b: Site, x: Value) -> Value:
    """A Goldschmidt step on the root and on half its reciprocal, then two Newton steps."""
    tiny = b(ops.FLT, x, 2.0**-767)
    x = b(ops.LDEXP, x, b(ops.SELECT, tiny, 256, 0))
    estimate = b(ops.RSQ, x)
    root, half = b(ops.FMUL, x, estimate), b(ops.FMUL, estimate, 0.5)
    error = b(ops.FMA, b(ops.FNEG, half), root, 0.5)
    root, half = b(ops.FMA, root, error, root), b(ops.FMA, half, error, half)
    for _ in range(2):
        root = b(ops.FMA, b(ops.FMA, b(ops.FNEG, root), root, x), half, root)
    root = b(ops.LDEXP, root, b(ops.SELECT, tiny, -128, 0))
    return b(ops.SELECT, b(ops.FCLASS, x, ZERO_OR_PLUS_INFINITY), x, root)

"""Integer ops at widths that the hardware lacks: narrow ones widen, and 64-bit ones split."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.nodes import Inst, Value, const
from lanewise.ir.ops import Op
from lanewise.ir.types import B32, B64
from lanewise.passes.lowering.site import Site

_SIGNED = (
    *(ops.SMULHI, ops.SDIV, ops.SREM, ops.SMIN, ops.SMAX, ops.IABS, ops.ASHR),
    *(ops.SADD_SAT, ops.SSUB_SAT, ops.SLT, ops.SLE),
)


def widen(b: Site, inst: Inst) -> Value:
    """Do an op on fewer than 32 bits in 32."""
    op, width = inst.op, inst.args[0].type.bits
    args = [b.resize(arg, B32, op in _SIGNED) for arg in inst.args]
    if op.arguments == "Iw":
        args[1] = b(ops.AND, args[1], width - 1)
    exact = _NARROW.get(op)
    result = exact(b, width, *args) if exact else b(op, *args)
    return b.resize(result, inst.type)


def clamp_to_width(b: Site, value: Value, width: int, signed: bool) -> Value:
    if not signed:
        return b(ops.UMIN, value, (1 << width) - 1)
    return b(ops.SMIN, b(ops.SMAX, value, -1 << width - 1), (1 << width - 1) - 1)


def _narrow_leading_zeros(b: Site, width: int, value: Value) -> Value:
    return b(ops.CLZ, b(ops.SHL, value, 32 - width))


# Where the same op on extended arguments would not do.
_NARROW: dict[Op, Callable[..., Value]] = {
    ops.UMULHI: lambda b, n, x, y: b(ops.LSHR, b(ops.IMUL, x, y), n),
    ops.SMULHI: lambda b, n, x, y: b(ops.LSHR, b(ops.IMUL, x, y), n),
    ops.UADD_SAT: lambda b, n, x, y: clamp_to_width(b, b(ops.IADD, x, y), n, signed=False),
    ops.SADD_SAT: lambda b, n, x, y: clamp_to_width(b, b(ops.IADD, x, y), n, signed=True),
    ops.SSUB_SAT: lambda b, n, x, y: clamp_to_width(b, b(ops.ISUB, x, y), n, signed=True),
    ops.BIT_REVERSE: lambda b, n, x: b(ops.LSHR, b(ops.BIT_REVERSE, x), 32 - n),
    ops.CLZ: _narrow_leading_zeros,
}


def truncate_to_boolean(b: Site, inst: Inst) -> Value:
    return b(ops.INE, b(ops.AND, b.resize(inst.args[0], B32), 1), 0)


def byte_dot(b: Site, inst: Inst) -> Value:
    x, y, total = inst.args
    field = ops.SBFE if inst.op is ops.SDOT4 else ops.UBFE
    for offset in range(0, 32, 8):
        product = b(ops.IMUL, b(field, x, offset, 8), b(field, y, offset, 8))
        total = b(ops.IADD, product, total)
    return total


def _wide_product(b: Site, x: Value, y: Value, signed: bool = False) -> Value:
    return b(ops.IMUL, b.resize(x, B64, signed), b.resize(y, B64, signed))


def _multiply(b: Site, x: Value, y: Value) -> Value:
    long = [(p, q) for p, q in ((x, y), (y, x)) if b.facts(p).umax >> 32]
    if long and all(b.known.signed_bits(side, b.block) <= 32 for side in (x, y)):
        return _wide_product(b, b.low(x), b.low(y), signed=True)
    product = _wide_product(b, b.low(x), b.low(y))
    if not long:
        return product
    high = b.high(product)
    for p, q in long:
        high = b(ops.IADD, b(ops.IMUL, b.high(p), b.low(q)), high)
    return b.pack(b.low(product), high)


def _unsigned_high_product(b: Site, x: Value, y: Value) -> Value:
    """Long multiplication, ordered so that no partial sum carries out of 64 bits."""

    def plus(total: Value, word: Value) -> Value:
        return b(ops.IADD, total, b.resize(word, B64))

    x0, x1, y0, y1 = b.low(x), b.high(x), b.low(y), b.high(y)
    first = plus(_wide_product(b, x1, y0), b(ops.UMULHI, x0, y0))
    second = plus(_wide_product(b, x0, y1), b.low(first))
    return plus(plus(_wide_product(b, x1, y1), b.high(first)), b.high(second))


def _signed_high_product(b: Site, x: Value, y: Value) -> Value:
    result = b(ops.UMULHI, x, y)
    for p, q in ((x, y), (y, x)):
        result = b(ops.ISUB, result, b(ops.AND, sign_mask(b, p), q))
    return result


def sign_mask(b: Site, value: Value) -> Value:
    """All ones if the value is negative, and else zero."""
    if value.type is B32:
        return b(ops.ASHR, value, 31)
    sign = b(ops.ASHR, b.high(value), 31)
    return b.pack(sign, sign)


def negate_where(b: Site, value: Value, mask: Value) -> Value:
    return b(ops.ISUB, b(ops.XOR, value, mask), mask)


def _unsigned_saturating_add(b: Site, x: Value, y: Value) -> Value:
    total = b(ops.IADD, x, y)
    return b(ops.SELECT, b(ops.ULT, total, x), const(B64, -1), total)


def _signed_saturating(op: Op) -> Callable[..., Value]:
    def expand(b: Site, x: Value, y: Value) -> Value:
        result = b(op, x, y)
        should_fall = b(ops.SLT, y, 0) if op is ops.IADD else b(ops.SLT, 0, y)
        overflow = b(ops.XOR, should_fall, b(ops.SLT, result, x))
        return b(ops.SELECT, overflow, b(ops.XOR, sign_mask(b, result), 1 << 63), result)

    return expand


def _reverse(b: Site, x: Value) -> Value:
    return b.pack(b(ops.BIT_REVERSE, b.high(x)), b(ops.BIT_REVERSE, b.low(x)))


def _bit_select(b: Site, *args: Value) -> Value:
    low = b(ops.BIT_SELECT, *map(b.low, args))
    return b.pack(low, b(ops.BIT_SELECT, *map(b.high, args)))


# Each takes the site and the op's arguments.
WIDE: dict[Op, Callable[..., Value]] = {
    ops.IMUL: _multiply,
    ops.UMULHI: _unsigned_high_product,
    ops.SMULHI: _signed_high_product,
    ops.UMIN: lambda b, x, y: b(ops.SELECT, b(ops.ULT, x, y), x, y),
    ops.UMAX: lambda b, x, y: b(ops.SELECT, b(ops.ULT, x, y), y, x),
    ops.SMIN: lambda b, x, y: b(ops.SELECT, b(ops.SLT, x, y), x, y),
    ops.SMAX: lambda b, x, y: b(ops.SELECT, b(ops.SLT, x, y), y, x),
    ops.IABS: lambda b, x: negate_where(b, x, sign_mask(b, x)),
    ops.UADD_SAT: _unsigned_saturating_add,
    ops.USUB_SAT: lambda b, x, y: b(ops.SELECT, b(ops.ULT, x, y), 0, b(ops.ISUB, x, y)),
    ops.SADD_SAT: _signed_saturating(ops.IADD),
    ops.SSUB_SAT: _signed_saturating(ops.ISUB),
    ops.BIT_SELECT: _bit_select,
    ops.BIT_REVERSE: _reverse,
}

"""What can be known of an integer, and how each op carries it from arguments to result.

Known bits and two ranges are kept together because each sharpens the others.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from lanewise.ir.integers import signed
from lanewise.ir.nodes import Inst
from lanewise.ir.ops import Op


class Facts(NamedTuple):
    zeros: int  # The bits that are known to be clear.
    ones: int
    umin: int
    umax: int
    smin: int
    smax: int

    @property
    def is_constant(self) -> bool:
        return self.umin == self.umax

    @property
    def trailing_zeros(self) -> int:
        return (self.zeros ^ self.zeros + 1).bit_length() - 1


UNKNOWN = {n: Facts(0, 0, 0, (1 << n) - 1, -1 << n - 1, (1 << n - 1) - 1) for n in range(1, 65)}
UNKNOWN[0] = Facts(0, 0, 0, -1, 0, -1)  # Handles and tuples.
_FAR = 1 << 64


def exactly(width: int, bits: int) -> Facts:
    number = signed(bits, width)
    return Facts(bits ^ (1 << width) - 1, bits, bits, bits, number, number)


def facts_of(
    width: int,
    zeros: int = 0,
    ones: int = 0,
    umin: int = 0,
    umax: int = _FAR,
    smin: int = -_FAR,
    smax: int = _FAR,
) -> Facts:
    """Let the bits and the ranges tighten one another. A contradiction means dead code."""
    size = 1 << width
    half, mask = size >> 1, size - 1
    zeros, ones = zeros & mask, ones & mask
    # Conditional expressions, since this is hot and `min` and `max` are calls.
    umin = umin if umin > ones else ones
    umax = umax if umax < mask ^ zeros else mask ^ zeros
    if smin >= 0 or umax < half:
        smin = umin = umin if umin > smin else smin
        smax = umax = min(umax, smax, half - 1)
    elif smax < 0 or umin >= half:
        smin, smax = max(smin, umin - size, -half), min(smax, umax - size)
        umin, umax = smin + size, smax + size
    else:
        smin = smin if smin > -half else -half
        smax = smax if smax < half else half - 1
    if umin > umax or smin > smax:
        return UNKNOWN[width]
    common = size - (1 << (umin ^ umax).bit_length())
    zeros, ones = zeros | common & ~umin, ones | common & umin
    return UNKNOWN[width] if zeros & ones else Facts(zeros, ones, umin, umax, smin, smax)


def either(a: Facts, b: Facts) -> Facts:
    return Facts(
        a.zeros & b.zeros,
        a.ones & b.ones,
        min(a.umin, b.umin),
        max(a.umax, b.umax),
        min(a.smin, b.smin),
        max(a.smax, b.smax),
    )


def both(width: int, a: Facts, b: Facts) -> Facts:
    unsigned = max(a.umin, b.umin), min(a.umax, b.umax)
    low, high = max(a.smin, b.smin), min(a.smax, b.smax)
    return facts_of(width, a.zeros | b.zeros, a.ones | b.ones, *unsigned, low, high)


def _wrapped(
    n: int, flags: int, zeros: int, ones: int, umin: int, umax: int, smin: int, smax: int
) -> Facts:
    """Bring ranges that were worked out on unbounded integers back into `n` bits."""
    if not flags & NO_UNSIGNED_WRAP:
        laps = umin >> n
        umin, umax = (umin - (laps << n), umax - (laps << n)) if laps == umax >> n else (0, _FAR)
    if not flags & NO_SIGNED_WRAP and (smin < -1 << n - 1 or smax >= 1 << n - 1):
        smin, smax = -_FAR, _FAR
    return facts_of(n, zeros, ones, umin, umax, smin, smax)


def _sum_bits(a: Facts, b_zeros: int, b_ones: int, carry: int) -> tuple[int, int]:
    """A bit of a sum is known where both inputs are, and the least and most carries agree."""
    most, least = ~a.zeros + ~b_zeros + carry, a.ones + b_ones + carry
    known = (a.zeros | a.ones) & (b_zeros | b_ones) & ~(most ^ least)
    return ~least & known, least & known


def _add(n: int, inst: Inst, a: Facts, b: Facts) -> Facts:
    zeros, ones = _sum_bits(a, b.zeros, b.ones, 0)
    umin, umax = a.umin + b.umin, a.umax + b.umax
    return _wrapped(n, inst.flags, zeros, ones, umin, umax, a.smin + b.smin, a.smax + b.smax)


def _subtract(n: int, inst: Inst, a: Facts, b: Facts) -> Facts:
    zeros, ones = _sum_bits(a, b.ones, b.zeros, 1)
    umin, umax = a.umin - b.umax, a.umax - b.umin
    return _wrapped(n, inst.flags, zeros, ones, umin, umax, a.smin - b.smax, a.smax - b.smin)


def _multiply(n: int, inst: Inst, a: Facts, b: Facts) -> Facts:
    zeros = (1 << a.trailing_zeros + b.trailing_zeros) - 1
    corners = a.smin * b.smin, a.smin * b.smax, a.smax * b.smin, a.smax * b.smax
    umin, umax = a.umin * b.umin, a.umax * b.umax
    return _wrapped(n, inst.flags, zeros, 0, umin, umax, min(corners), max(corners))


def _counts(n: int, by: Facts) -> tuple[int, int]:
    """The least and the greatest shift count."""
    if by.umax < n or by.is_constant:
        return by.umin % n, by.umax % n
    return by.ones % n, ~by.zeros % n


def _shift_left(n: int, inst: Inst, a: Facts, by: Facts) -> Facts:
    least, most = _counts(n, by)
    zeros, ones = (1 << a.trailing_zeros + least) - 1, 0
    if least == most:
        zeros, ones = zeros | a.zeros << least, a.ones << least
    smin, smax = min(a.smin << least, a.smin << most), max(a.smax << least, a.smax << most)
    return _wrapped(n, inst.flags, zeros, ones, a.umin << least, a.umax << most, smin, smax)


def _shift_right(n: int, _: Inst, a: Facts, by: Facts) -> Facts:
    least, most = _counts(n, by)
    zeros, ones = (a.zeros >> least, a.ones >> least) if least == most else (0, 0)
    return facts_of(n, zeros, ones, a.umin >> most, a.umax >> least)


def _shift_signed(n: int, _: Inst, a: Facts, by: Facts) -> Facts:
    least, most = _counts(n, by)
    zeros, ones = (a.zeros >> least, a.ones >> least) if least == most else (0, 0)
    smin, smax = min(a.smin >> least, a.smin >> most), max(a.smax >> least, a.smax >> most)
    return facts_of(n, zeros, ones, smin=smin, smax=smax)


def _and(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    return facts_of(n, a.zeros | b.zeros, a.ones & b.ones, 0, min(a.umax, b.umax))


def _or(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    return facts_of(n, a.zeros & b.zeros, a.ones | b.ones, max(a.umin, b.umin), a.umax + b.umax)


def _xor(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    return facts_of(n, a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)


def _not(n: int, _: Inst, a: Facts) -> Facts:
    mask = (1 << n) - 1
    return Facts(a.ones, a.zeros, mask - a.umax, mask - a.umin, ~a.smax, ~a.smin)


def _unsigned_extreme(pick: Callable[[int, int], int]) -> Callable[..., Facts]:
    return lambda n, _, a, b: facts_of(
        n, a.zeros & b.zeros, a.ones & b.ones, pick(a.umin, b.umin), pick(a.umax, b.umax)
    )


def _signed_extreme(pick: Callable[[int, int], int]) -> Callable[..., Facts]:
    return lambda n, _, a, b: facts_of(
        n, a.zeros & b.zeros, a.ones & b.ones, smin=pick(a.smin, b.smin), smax=pick(a.smax, b.smax)
    )


def _signed_quotient(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    if b.smin <= 0:
        return UNKNOWN[n]
    return facts_of(n, smin=-(max(-a.smin, 0) // b.smin), smax=max(a.smax, 0) // b.smin)


def _quotient(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    return facts_of(n, umin=a.umin // b.umax, umax=a.umax // b.umin) if b.umin else UNKNOWN[n]


def _remainder(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    return facts_of(n, umax=min(a.umax, b.umax - 1) if b.umin else a.umax)


def _signed_remainder(n: int, _: Inst, a: Facts, b: Facts) -> Facts:
    limit = max(-b.smin, b.smax) - 1 if b.umin else _FAR
    return facts_of(n, smin=max(min(a.smin, 0), -limit), smax=min(max(a.smax, 0), limit))


def _sign_extend(n: int, _: Inst, a: Facts) -> Facts:
    return facts_of(n, a.zeros, a.ones, smin=a.smin, smax=a.smax)


def _high(n: int, _: Inst, a: Facts) -> Facts:
    return facts_of(n, *[part >> n for part in a])


def _pack(n: int, _: Inst, low: Facts, high: Facts) -> Facts:
    zeros, ones, umin, umax, smin, smax = (part << n // 2 for part in high)
    unsigned = umin + low.umin, umax + low.umax
    return facts_of(n, zeros | low.zeros, ones | low.ones, *unsigned, smin, smax + low.umax)


def _signed_field(n: int, _: Inst, a: Facts, offset: Facts, count: Facts) -> Facts:
    half = 1 << max(_counts(32, count)[1] - 1, 0)
    return facts_of(n, smin=-half, smax=half - 1)


def _bit_scan(n: int, inst: Inst, a: Facts) -> Facts:
    return facts_of(n, smin=0 if a.umin else -1, smax=inst.args[0].type.bits - 1)


def _truth(always: bool, never: bool) -> Facts:
    return exactly(1, int(always)) if always or never else UNKNOWN[1]


def _differ(a: Facts, b: Facts) -> bool:
    apart = a.umax < b.umin or b.umax < a.umin or a.smax < b.smin or b.smax < a.smin
    return apart or bool(a.zeros & b.ones | a.ones & b.zeros)


# Each takes the result's width, the instruction, and the facts of its arguments.
TRANSFER: dict[Op, Callable[..., Facts]] = {
    ops.IADD: _add,
    ops.ISUB: _subtract,
    ops.IMUL: _multiply,
    ops.UMULHI: lambda n, _, a, b: facts_of(n, umax=a.umax * b.umax >> n),
    ops.UDIV: _quotient,
    ops.SDIV: _signed_quotient,
    ops.UREM: _remainder,
    ops.SREM: _signed_remainder,
    ops.UMIN: _unsigned_extreme(min),
    ops.UMAX: _unsigned_extreme(max),
    ops.SMIN: _signed_extreme(min),
    ops.SMAX: _signed_extreme(max),
    ops.IABS: lambda n, _, a: facts_of(n, umax=max(-a.smin, a.smax)),
    ops.USUB_SAT: lambda n, _, a, b: facts_of(n, umax=a.umax),
    ops.AND: _and,
    ops.OR: _or,
    ops.XOR: _xor,
    ops.NOT: _not,
    ops.SHL: _shift_left,
    ops.LSHR: _shift_right,
    ops.ASHR: _shift_signed,
    ops.UBFE: lambda n, _, a, __, count: facts_of(n, umax=(1 << _counts(32, count)[1]) - 1),
    ops.SBFE: _signed_field,
    ops.BIT_SELECT: lambda n, _, mask, a, b: facts_of(
        n, (a.zeros | mask.zeros) & (b.zeros | mask.ones)
    ),
    ops.POPCOUNT: lambda n, _, a: facts_of(n, umax=a.umax.bit_length()),
    ops.BITS_BELOW_LANE: lambda n, _, a: facts_of(n, umax=min(a.umax.bit_length(), 63)),
    ops.CLZ: _bit_scan,
    ops.CTZ: _bit_scan,
    ops.IEQ: lambda n, _, a, b: _truth(a.is_constant and a == b, _differ(a, b)),
    ops.INE: lambda n, _, a, b: _truth(_differ(a, b), a.is_constant and a == b),
    ops.ULT: lambda n, _, a, b: _truth(a.umax < b.umin, a.umin >= b.umax),
    ops.ULE: lambda n, _, a, b: _truth(a.umax <= b.umin, a.umin > b.umax),
    ops.SLT: lambda n, _, a, b: _truth(a.smax < b.smin, a.smin >= b.smax),
    ops.SLE: lambda n, _, a, b: _truth(a.smax <= b.smin, a.smin > b.smax),
    ops.ZEXT: lambda n, _, a: facts_of(n, a.zeros, a.ones, a.umin, a.umax),
    ops.SEXT: _sign_extend,
    ops.TRUNC: lambda n, _, a: _wrapped(n, 0, *a),
    ops.HIGH: _high,
    ops.PACK: _pack,
    ops.SELECT: lambda n, _, condition, a, b: either(a, b),
}


def given_comparison(n: int, value: Facts, op: Op, other: Facts, value_is_left: bool) -> Facts:
    """The facts of a value, once it is known that the comparison with `other` is true."""
    zeros, ones, umin, umax, smin, smax = value
    gap = int(op is ops.ULT or op is ops.SLT)
    if op is ops.IEQ:
        return both(n, value, other)
    if op is ops.INE:
        if not other.is_constant:
            return value
        umin, umax = umin + (umin == other.umin), umax - (umax == other.umin)
        smin, smax = smin + (smin == other.smin), smax - (smax == other.smin)
    elif op is ops.ULT or op is ops.ULE:
        if value_is_left:
            umax = min(umax, other.umax - gap)
        else:
            umin = max(umin, other.umin + gap)
    elif value_is_left:
        smax = min(smax, other.smax - gap)
    else:
        smin = max(smin, other.smin + gap)
    return facts_of(n, zeros, ones, umin, umax, smin, smax)

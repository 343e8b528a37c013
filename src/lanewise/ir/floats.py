"""IEEE 754 arithmetic on bit patterns of 16, 32 or 64 bits, rounded once to nearest even."""

from __future__ import annotations

import math
import struct

MANTISSA_BITS = {16: 10, 32: 23, 64: 52}
EXPONENT_BIAS = {16: 15, 32: 127, 64: 1023}
_FORMATS = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}


def to_float(bits: int, width: int) -> float:
    value: float = _FORMATS[width].unpack(bits.to_bytes(width // 8, "little"))[0]
    return value


def to_bits(value: float, width: int) -> int:
    """Round `value` to the width. Every NaN becomes the positive quiet one."""
    if math.isnan(value):
        return infinity(width) | 1 << MANTISSA_BITS[width] - 1
    try:
        return int.from_bytes(_FORMATS[width].pack(value), "little")
    except OverflowError:
        return infinity(width) | (value < 0) << width - 1


def infinity(width: int) -> int:
    return (2 * EXPONENT_BIAS[width] + 1) << MANTISSA_BITS[width]


def flush(bits: int, width: int) -> int:
    """Turn a denormal into the zero of its sign."""
    return bits if bits & infinity(width) else bits & 1 << width - 1


def round_ratio(numerator: int, denominator: int, width: int) -> float:
    """The float of the width that is nearest to a ratio whose denominator is a power of two."""
    magnitude, scale = abs(numerator), 1 - denominator.bit_length()
    smallest = 1 - EXPONENT_BIAS[width] - MANTISSA_BITS[width]
    excess = max(magnitude.bit_length() - MANTISSA_BITS[width] - 1, smallest - scale)
    if excess > 0:
        half = 1 << excess - 1
        magnitude = (magnitude + half - 1 + (magnitude >> excess & 1)) >> excess
        scale += excess
    value = scale_by(float(magnitude), scale)
    return -value if numerator < 0 else value


def scale_by(value: float, exponent: int) -> float:
    try:
        return math.ldexp(value, exponent)
    except OverflowError:
        return math.copysign(math.inf, value)


def fused_multiply_add(a: float, b: float, c: float, width: int) -> float:
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom) = a.as_integer_ratio(), b.as_integer_ratio()
    c_top, c_bottom = c.as_integer_ratio()
    top = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom
    return round_ratio(top, a_bottom * b_bottom * c_bottom, width)


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def square_root(a: float) -> float:
    return math.nan if a < 0 else math.sqrt(a)


def minimum(a: float, b: float) -> float:
    """The smaller number: a NaN loses, and -0 is below +0."""
    if a == b:
        return a if math.copysign(1, a) < 0 else b
    return a if a < b or math.isnan(b) else b


def maximum(a: float, b: float) -> float:
    return -minimum(-a, -b)


def exp2(a: float) -> float:
    return math.inf if a >= 1024 else math.exp2(a)


def log2(a: float) -> float:
    if a == 0:
        return -math.inf
    return math.log2(a) if a > 0 else math.nan


def sin_turns(a: float) -> float:
    """sin(2 pi a), exact at each quarter turn."""
    if not math.isfinite(a):
        return math.nan
    turn = math.remainder(a, 1)
    if abs(turn) > 0.25:
        turn = math.copysign(0.5, turn) - turn
    return math.sin(math.tau * turn)


def cos_turns(a: float) -> float:
    return sin_turns(0.25 - abs(math.remainder(a, 1))) if math.isfinite(a) else math.nan


def fraction(a: float, width: int) -> float:
    """a - floor(a), kept below 1 where rounding would reach it."""
    if not math.isfinite(a):
        return math.nan
    return min(a - math.floor(a) + 0.0, 1 - 2.0 ** (-1 - MANTISSA_BITS[width]))


def saturating_integer(a: float, lowest: int, highest: int) -> int:
    return 0 if math.isnan(a) else int(max(lowest, min(highest, a)))


def narrow_toward_zero(a: float, width: int) -> int:
    bits = to_bits(a, width)
    return bits - (abs(to_float(bits, width)) > abs(a))


def class_bit(bits: int, width: int) -> int:
    """The bit of an `fclass` mask that this value tests.

    From bit 0: signalling NaN, quiet NaN, -inf, -normal, -denormal, -0, +0, +denormal, +normal,
    +inf.
    """
    negative, magnitude = divmod(bits, 1 << width - 1)
    if magnitude > infinity(width):
        return magnitude >> MANTISSA_BITS[width] - 1 & 1
    rank = (magnitude > 0) + (magnitude >> MANTISSA_BITS[width] > 0)
    rank += magnitude == infinity(width)
    return 5 - rank if negative else 6 + rank

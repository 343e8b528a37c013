"""Float functions on traced vectors, built from bits and polynomials: no host has them all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise.emulator import rounding, vector
from lanewise.emulator.native.builder import Function
from lanewise.emulator.native.values import Value, function_of, implements
from lanewise.emulator.rounding import Rounding
from lanewise.emulator.vector import (
    F16,
    F32,
    F64,
    FORMATS,
    I32,
    I64,
    U16,
    U64,
    UNSIGNED,
    Type,
    Vector,
    bits,
    select,
)

# Taylor series, each to the last term that counts in a double.
_EXP2 = [math.log(2) ** n / math.factorial(n) for n in range(14)]
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 11)]
_LOG2 = [2 / math.log(2) / (2 * n + 1) for n in range(11)]
_ROUNDER = 1.5 * 2.0**52  # A sum with this has the nearest integer in its lowest bits.
_ROOT_HALF = int(bits(np.array(math.sqrt(0.5))))


def _exponent_mask(dtype: Type) -> int:
    fraction_bits, bias = FORMATS[dtype]
    return 2 * bias + 1 << fraction_bits


def is_normal(x: Value) -> bool:
    if x.known is None or x.itemsize == 1:
        return x.normal
    size = x.known & (1 << 8 * x.itemsize - 1) - 1
    return not size or bool(size & _exponent_mask(np.dtype(f"f{x.itemsize}")))


@implements(vector.flush)
def _flush(x: Value) -> Any:
    if is_normal(x):
        return x
    word = bits(x)
    flushed = select(word & _exponent_mask(x.dtype) == 0, word & 1 << 8 * x.itemsize - 1, word)
    flushed.normal = True
    return flushed.view(x.dtype)


@implements(vector.unsign_nans)
def _unsign_nans(x: Value) -> Any:
    result = select(x != x, abs(x), x)
    result.normal, result.raw = is_normal(x), x
    return result


def widen_half(x: Value, dtype: Type) -> Any:
    (fraction_bits, bias), word = FORMATS[dtype], bits(x).astype(UNSIGNED[dtype.itemsize])
    size = word & 0x7FFF
    moved = size << fraction_bits - 10
    special = moved | _exponent_mask(dtype)
    ordinary = select(size >= 0x7C00, special, moved + (bias - 15 << fraction_bits))
    tiny = bits(size.astype(I32).astype(dtype) * 2.0**-24)
    result = select(size < 0x400, tiny, ordinary) | word >> 15 << 8 * dtype.itemsize - 1
    result.normal = True
    return result.view(dtype)


def round_to_half(x: Value) -> Any:
    (fraction_bits, bias), size = FORMATS[x.dtype], abs(x)
    word, lost = bits(size), fraction_bits - 10
    aligner = vector.constant(2.0 ** (fraction_bits - 24), x.dtype)
    tiny = bits(size + aligner) - bits(aligner)
    rebased = word - (bias - 15 << fraction_bits)
    ordinary = np.minimum(rebased + ((1 << lost - 1) - 1) + (word >> lost & 1) >> lost, 0x7C00)
    nan = np.maximum(word >> lost & 0x3FF, 1) | 0x7C00
    result = select(size < 2.0**-14, tiny, select(x != x, nan, ordinary))
    return (result | bits(x) >> 8 * x.itemsize - 16 & 0x8000).astype(U16).view(F16)


def _power_of_two(power: Vector) -> Vector:
    return (power.astype(I64) + 1023 << 52).view(F64)


@implements(np.ldexp)
def _ldexp(x: Vector, power: Vector) -> Any:
    f = function_of(x, power)
    x, power = f.value(x), vector.clip(f.value(power), -2200, 2200).astype(I32)
    if x.dtype != F64:
        return (x.astype(F64) * _power_of_two(vector.clip(power, -400, 400))).astype(x.dtype)
    part, own = np.frexp(x)
    total = vector.clip(own + power, -1100, 1100)
    return part * _power_of_two(total >> 1) * _power_of_two(total - (total >> 1))


@implements(np.frexp)
def _frexp(x: Value) -> tuple[Any, Any]:
    if x.dtype == F16:
        part, power = _frexp(x.astype(F32))
        return part.astype(F16), power
    (fraction_bits, bias), tiny = FORMATS[x.dtype], abs(x) < FORMATS[x.dtype].smallest_normal
    raised = x * select(tiny, vector.constant(2.0**64, x.dtype), 1)
    others = _exponent_mask(x.dtype) ^ (1 << 8 * x.itemsize) - 1
    part = (bits(raised) & others | bias - 1 << fraction_bits).view(x.dtype)
    power = vector.exponent_field(raised) - (bias - 1) - tiny.astype(I32) * 64
    ordinary = vector.is_finite(x) & (x != 0)
    return select(ordinary, part, x), select(ordinary, power, 0)


@implements(np.nextafter)
def _next_after(x: Value, towards: Any) -> Any:
    """For a value that is not yet at `towards`, which is zero or an infinity."""
    outwards = vector.is_negative(x) == bool(towards < 0) if towards else False
    least = bits(np.nextafter(x.dtype.type(0), towards))
    return select(x == 0, least, select(outwards, bits(x) + 1, bits(x) - 1)).view(x.dtype)


@implements(rounding.fma)
def _fma(
    a: Vector, b: Vector, c: Vector, mode: Rounding = Rounding.NEAREST, scale: Vector = None
) -> Any:
    f = function_of(a, b, c, scale)
    terms = [f.value(x, a.dtype) for x in (a, b, c)]
    wide = any(isinstance(x, Value) and x.wide for x in (*terms, scale))
    a, b, c = (f.value(x, wide=wide) for x in terms)
    if a.dtype != F16 and mode is Rounding.NEAREST and scale is None:
        return f.intrinsic("fma", a.as_operand(), b.as_operand(), c.as_operand())
    scales = [] if scale is None else [f.value(scale, I32, wide)]
    return f.call(_unusual_fma, mode, a, b, c, *scales, inline=a.dtype == F16 and f.inlines)[0]


def _unusual_fma(f: Function, mode: Rounding, *operands: Any) -> list[Vector]:
    a, b, c, *scale = operands
    if a.dtype == F64:

        def exactly(_: object, *arrays: Any) -> list[Vector]:
            return [rounding.fma(arrays[0], arrays[1], arrays[2], mode, *arrays[3:])]

        return f.call_back(exactly, operands, [(F64, a.wide)])
    if mode is Rounding.DOWN:
        return [-rounding.fma_in_doubles(-a, b, -c, Rounding.UP, *scale)]
    return [rounding.fma_in_doubles(a, b, c, mode, *scale)]


def _polynomial(x: Value, coefficients: Sequence[float]) -> Any:
    total = x.f.value(coefficients[-1], F64, x.wide)
    for coefficient in reversed(coefficients[:-1]):
        total = x.f.intrinsic("fmuladd", total, x, x.f.value(coefficient, F64, x.wide))
    return total


def _exp2(_: Function, x: Vector) -> list[Vector]:
    x = vector.clip(x, -1000, 1000)
    shifted = x + _ROUNDER
    scale = (bits(shifted) + 1023 << 52).view(F64)
    return [_polynomial(x - (shifted - _ROUNDER), _EXP2) * scale]


def _log2(_: Function, x: Vector) -> list[Vector]:
    power = (bits(x) - _ROOT_HALF).view(I64) >> 52
    part = (bits(x) - (power.view(U64) << 52)).view(F64)
    ratio = (part - 1) / (part + 1)
    ordinary = power.astype(I32).astype(F64) + ratio * _polynomial(ratio * ratio, _LOG2)
    with np.errstate(invalid="ignore"):
        special = select(x == 0, -math.inf, select(x < 0, np.log2(np.full(1, -1.0)), x + x))
    return [select((x > 0) & (x < math.inf), ordinary, special)]


def _sine(_: Function, x: Vector) -> list[Vector]:
    square = x * x
    return [select(x == 0, x, x + x * square * _polynomial(square, _SINE))]


for _ufunc, _helper in ((np.exp2, _exp2), (np.log2, _log2), (np.sin, _sine)):
    implements(_ufunc)(lambda x, helper=_helper: x.f.call(helper, x.astype(F64))[0].astype(x.dtype))

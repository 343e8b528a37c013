"""Takes multiples of pi out of an angle of any size, keeping the rest's relative accuracy.

Ordinary angles subtract pi in three parts (Cody and Waite). Huge ones branch to a multiplication by
those bits of 1 / pi that do not just add whole turns (Payne and Hanek).
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

from lanewise.frontend.builtins.maths.coefficients import INVERSE_PI_BITS, INVERSE_PI_FIXED, PI
from lanewise.frontend.builtins.maths.operands import Integer, Real, Truth, repeat, select, when
from lanewise.frontend.builtins.maths.primitives import Pair, cancel, floor, fma, ldexp, rint
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.flags import INVARIANT
from lanewise.ir.nodes import Value
from lanewise.ir.types import B32, B64

_HUGE = {32: 2.0**17, 64: 2.0**30}
_DIGIT_BITS = 48
_DIGITS_USED = 5


class Grid(NamedTuple):
    """The angles (count + offset) * pi / density, for every whole count."""

    density: int = 1
    offset: float = 0.0


def reduce_angle(x: Real, grid: Grid) -> tuple[Real, Integer]:
    """The angle from the nearest point of the grid, and a count with that point's parity."""
    count, point = _nearest(x, x.like(grid.density / math.pi), grid)
    first, second, third = (-part / grid.density for part in PI[x.width])
    rest = fma(point, third, cancel(point, second, cancel(point, first, x)))
    huge = _reduce_huge_double
    if x.width == 32:
        in_doubles = x.emit.module.alu.has_fast_doubles
        huge = _reduce_huge_float if in_doubles else _reduce_in_fixed_point
    return when(abs(x) > _HUGE[x.width], lambda: huge(x, grid), (rest, count.to_integer()))


def _nearest(x: Real, scale: Real, grid: Grid) -> tuple[Real, Real]:
    count = floor(x * scale if grid.offset == 0.5 else fma(x, scale, 0.5 - grid.offset))
    return count, count + grid.offset if grid.offset else count


def _load_doubles(
    name: str, make_table: Callable[[], list[float]], offset: Integer, count: int
) -> list[Real]:
    def contents() -> bytes:
        return b"".join(struct.pack("<d", value) for value in make_table())

    return [Real(offset.emit, value) for value in _load(name, contents, offset, count)]


def _load(
    name: str, make_contents: Callable[[], bytes], offset: Integer, count: int
) -> list[Value]:
    """64-bit entries of a constant table, which is made when it is first needed."""
    emit = offset.emit
    table = next((known for known in emit.module.variables if known.name == name), None)
    if table is None:
        contents = make_contents()
        table = Variable(name, Space.CONSTANT, len(contents), 16, contents)
        emit.module.variables.append(table)
    pointer = emit.ptradd(emit.address(table), emit.resize(offset.value, B64))
    return emit.load(pointer, Access(Space.CONSTANT, 8 * count), B64, count, INVARIANT)


def _float_windows() -> list[float]:
    """For each 16 exponents from 2^1 up, 1 / pi less what gives whole turns, as two doubles."""
    table = []
    for last_place in range(1 - 23, 128 - 23, 16):
        window = INVERSE_PI_FIXED % (1 << INVERSE_PI_BITS + 1 - last_place)
        dropped = window.bit_length() - 53
        high = window >> dropped << dropped
        table += [high / (1 << INVERSE_PI_BITS), (window - high) / (1 << INVERSE_PI_BITS)]
    return table


def _reduce_huge_float(x: Real, grid: Grid) -> tuple[Real, Integer]:
    high, low = _load_doubles("maths.pi_windows", _float_windows, x.bits() >> 23 & 0x70, 2)
    wide = x.convert(B64) if grid.density == 1 else x.convert(B64) * grid.density
    count, point = _nearest(wide, high, grid)
    rest = fma(wide, low, fma(wide, high, -point)) * (math.pi / grid.density)
    # Adding this leaves the count in the low bits of the mantissa.
    low_bits = x.emit.resize((count + 1.5 * 2.0**52).value, B32)
    return rest.convert(B32), Integer(x.emit, low_bits)


def _fixed_point_windows() -> bytes:
    """For each 8 exponents from 2^1 up: the last place over pi, modulo 2, in 127 fraction bits."""
    windows = (INVERSE_PI_FIXED >> INVERSE_PI_BITS - 127 - place for place in range(-22, 106, 8))
    return b"".join((window % 2**128).to_bytes(16, "little") for window in windows)


def _reduce_in_fixed_point(x: Real, grid: Grid) -> tuple[Real, Integer]:
    emit, bits = x.emit, x.bits()
    low, high = _load("maths.pi_fixed", _fixed_point_windows, bits >> 22 & 0xF0, 2)
    mantissa = (bits & 0x7FFFFF | 0x800000) << (bits >> 23 & 7) + (grid.density - 1)
    carried = emit(ops.UMULHI, mantissa.value, emit(ops.HIGH, low, type=B32))
    turns = _widened(mantissa.value, x) * Integer(emit, high) + _widened(carried, x)
    # In 63 fraction bits. The bias makes each word of the fraction a signed number.
    turns = select(bits < 0, -turns, turns) + (int((0.5 - grid.offset) * 2**63) + 2**30)
    fraction = (turns << 1 ^ 1 << 63 ^ 1 << 31).value
    upper, lower = (
        Integer(emit, emit(half, fraction, type=B32)).to_real(x) for half in (ops.HIGH, ops.TRUNC)
    )
    pi_high, pi_low = (part * 2.0**-32 / grid.density for part in PI[32][:2])
    small = fma(lower, pi_high * 2.0**-32, x * 0)  # Infinity gives NaN.
    return fma(upper, pi_high, fma(upper, pi_low, small)), (turns < 0).to_integer()


def _widened(word: Value, like: Real) -> Integer:
    return Integer(like.emit, like.emit.resize(word, B64))


def _digits() -> list[float]:
    shifts = range(INVERSE_PI_BITS - _DIGIT_BITS, -1, -_DIGIT_BITS)
    return [float((INVERSE_PI_FIXED >> shift) % (1 << _DIGIT_BITS)) for shift in shifts]


def _reduce_huge_double(x: Real, grid: Grid) -> tuple[Real, Integer]:
    def step(
        high: Real, low: Real, count: Integer, index: Integer
    ) -> tuple[Truth, tuple[Real, Real, Integer, Integer]]:
        (digit,) = _load_doubles("maths.pi_digits", _digits, index << 3, 1)
        scaled = ldexp(x, index * -_DIGIT_BITS + (grid.density - 1 - _DIGIT_BITS))
        product = scaled * digit
        for term in (product, fma(scaled, digit, -product)):
            total = Pair.exact_sum(high, fma(rint(term * 0.5), -2, term))
            whole = rint(total.high)
            high, low = Pair.exact_sum(total.high - whole, total.low + low)
            count += whole.to_integer()
        return index < first + (_DIGITS_USED - 1), (high, low, count, index + 1)

    first = (x.exponent() - 54).apply(ops.SMAX, 0).apply(ops.UDIV, _DIGIT_BITS)
    high, low, count, _ = repeat(step, (x.like(-grid.offset), x.like(0), first.like(0), first))
    pi_high, pi_low = (part / grid.density for part in PI[64][:2])
    return fma(high, pi_high, fma(high, pi_low, low * pi_high)), count

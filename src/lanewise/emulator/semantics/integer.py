"""The vector ALU's integer and bit operations."""

from __future__ import annotations

import operator

from lanewise.emulator.semantics import bitwise
from lanewise.emulator.semantics.table import TYPES, Function, define, define_all, swapped
from lanewise.emulator.vector import (
    I32,
    I64,
    U32,
    U64,
    Vector,
    bits,
    cast,
    clip,
    count_ones,
    field,
    join,
    maximum,
    minimum,
    reverse_bits,
    saturate,
    select,
    signed,
)


def _define_saturable(names: str, signature: str, function: Function) -> None:
    """An operation that wraps, or saturates under `clamp`. It must also work on wider integers."""
    result = TYPES[signature.split()[0]]

    def clamped(*values: Vector) -> Vector:
        return saturate(function(*(cast(value, I64) for value in values)), result)

    define(names, signature, function, clamped=clamped)


def _median(a: Vector, b: Vector, c: Vector) -> Vector:
    return clip(c, minimum(a, b), maximum(a, b))


def _define_ordering_and_shifts() -> None:
    for t in ("u16", "i16", "u32", "i32"):
        define_all(f"{t} = {t} {t}", {f"v_min_{t}": minimum, f"v_max_{t}": maximum})
        define_all(
            f"{t} = {t} {t} {t}",
            {
                f"v_min3_{t}": lambda a, b, c: minimum(minimum(a, b), c),
                f"v_max3_{t}": lambda a, b, c: maximum(maximum(a, b), c),
                f"v_med3_{t}": _median,
            },
        )
    for size, amount in ((16, "u16"), (32, "u32"), (64, "u32")):
        u, i = f"u{size}", f"i{size}"
        define(f"v_lshlrev_b{size}", f"{u} = {amount} {u}", swapped(bitwise.shift_left))
        define(f"v_lshrrev_b{size}", f"{u} = {amount} {u}", swapped(bitwise.shift_right))
        define(f"v_ashrrev_{i}", f"{i} = {amount} {i}", swapped(bitwise.shift_right))


def _define_carrying(name: str, carry_in: str, function: Function, limit: int) -> None:
    def clamped(*values: Vector) -> tuple[Vector, Vector]:
        value, carry = function(*values)
        return select(carry, limit, value), carry

    define(name, f"u32 mask = u32 u32 {carry_in}", function, clamped=clamped)


def _define_sums() -> None:
    for t in ("u16", "i16", "u32", "i32"):
        _define_saturable(f"v_add_nc_{t}", f"{t} = {t} {t}", operator.add)
        _define_saturable(f"v_sub_nc_{t}", f"{t} = {t} {t}", operator.sub)
    _define_saturable("v_subrev_nc_u32", "u32 = u32 u32", swapped(operator.sub))
    for form, carry_in in (("co", ""), ("co_ci", "mask")):
        subtract = bitwise.subtract_with_borrow
        _define_carrying(f"v_add_{form}_u32", carry_in, bitwise.add_with_carry, 0xFFFFFFFF)
        _define_carrying(f"v_sub_{form}_u32", carry_in, subtract, 0)
        _define_carrying(f"v_subrev_{form}_u32", carry_in, swapped(subtract), 0)


def _unsigned24(x: Vector) -> Vector:
    return x & 0xFFFFFF


def _signed24(x: Vector) -> Vector:
    return field(x, 0, 24)


def _define_products_of(t: str, narrow: Function) -> None:
    binary, name = f"{t} = {t} {t}", f"{t}_{t[0]}24"
    _define_saturable(f"v_mul_{name}", binary, lambda a, b: narrow(a) * narrow(b))
    _define_saturable(f"v_mad_{name}", f"{binary} {t}", lambda a, b, c: narrow(a) * narrow(b) + c)
    define(f"v_mul_hi_{name}", binary, lambda a, b: cast(narrow(a), I64) * narrow(b) >> 32)
    define(f"v_mul_hi_{t}", binary, lambda a, b: cast(a, I64) * b >> 32)
    half = f"{t[0]}16"
    _define_saturable(f"v_mad_{half}", f"{half} = {half} {half} {half}", lambda a, b, c: a * b + c)
    _define_saturable(
        f"v_mad_{t}_{half}", f"{t} = {half} {half} {t}", lambda a, b, c: cast(a, I64) * b + c
    )


def _multiply_add_signed64(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """The flag is bit 64 of the sum."""
    product = cast(a, I64) * b
    total, carry = bitwise.add_with_carry(bits(product), bits(c))
    return total, (product < 0) ^ (c < 0) ^ carry


def _dot(size: int) -> Function:
    def dot(a: Vector, b: Vector, c: Vector) -> Vector:
        return sum((field(a, at, size) * field(b, at, size) for at in range(0, 32, size)), c)

    return dot


def mixed_dot(size: int, a_signed: bool, b_signed: bool, clamp: bool) -> Function:
    """A dot product whose two vectors are each signed or unsigned."""

    def dot(a: Vector, b: Vector, c: Vector) -> Vector:
        a, b = (signed(a) if a_signed else a), (signed(b) if b_signed else b)
        parts = (cast(field(a, at, size), I64) * field(b, at, size) for at in range(0, 32, size))
        total = sum(parts, signed(c))
        return cast(saturate(total, I32) if clamp else total, U32)

    return dot


def _sum_of_differences(size: int, skip_zeros: bool = False) -> Function:
    def total(a: Vector, b: Vector, c: Vector) -> Vector:
        for at in range(0, 32, size):
            x, y = (value >> at & (1 << size) - 1 for value in (a, b))
            difference = maximum(x, y) - minimum(x, y)
            c = c + (difference * (y != 0) if skip_zeros else difference)
        return c

    return total


def _define_products() -> None:
    _define_products_of("u32", _unsigned24)
    _define_products_of("i32", _signed24)
    define("v_mul_lo_u32 v_mul_lo_i32", "u32 = u32 u32", operator.mul)
    define("v_mul_lo_u16", "u16 = u16 u16", operator.mul)
    define(
        "v_mad_u64_u32",
        "u64 mask = u32 u32 u64",
        lambda a, b, c: bitwise.add_with_carry(cast(a, U64) * b, c),
    )
    define("v_mad_i64_i32", "i64 mask = i32 i32 i64", _multiply_add_signed64)
    for size in (16, 8, 4):
        _define_dots(size)
    define("v_dot4c_i32_i8", "i32 = i32 i32 dst:i32", _dot(8))

    ternary, bytewise = "u32 = u32 u32 u32", _sum_of_differences(8)
    _define_saturable("v_sad_u8", ternary, bytewise)
    _define_saturable("v_sad_hi_u8", ternary, lambda a, b, c: (bytewise(a, b, 0) << 16) + c)
    _define_saturable("v_sad_u16", ternary, _sum_of_differences(16))
    _define_saturable("v_sad_u32", ternary, _sum_of_differences(32))
    _define_saturable("v_msad_u8", ternary, _sum_of_differences(8, skip_zeros=True))


def _define_dots(size: int) -> None:
    dot, count = _dot(size), 32 // size
    _define_saturable(f"v_dot{count}_i32_i{size}", "i32 = i32 i32 i32", dot)
    _define_saturable(
        f"v_dot{count}_u32_u{size}",
        "u32 = u32 u32 u32",
        lambda a, b, c: dot(bits(a), bits(b), bits(c)),
    )


def _permute(high: Vector, low: Vector, selectors: Vector) -> Vector:
    pool = join(high, low)

    def byte(selector: Vector) -> Vector:
        sign = (bitwise.shift_right(pool, selector * 16 + 15) & 1) * 0xFF
        special = select(selector < 12, sign, cast(selector > 12, U64) * 0xFF)
        return select(selector < 8, bitwise.shift_right(pool, selector * 8) & 0xFF, special)

    return sum(byte(field(selectors, at, 8)) << at for at in range(0, 32, 8))


def _average_bytes(a: Vector, b: Vector, c: Vector) -> Vector:
    sums = ((field(a, at, 8) + field(b, at, 8) + field(c, at, 1), at) for at in range(0, 32, 8))
    return sum(total >> 1 << at for total, at in sums)


def _count_below(first_lane: int) -> Function:
    def count(mask: Vector, base: Vector, lane: Vector) -> Vector:
        below = (1 << cast(lane, U64)) - 1
        return count_ones(mask & cast(below >> first_lane, U32)) + base

    return count


def _define_bit_operations() -> None:
    define_all(
        "u32 = u32",
        {
            "v_mov_b32": lambda x: x,
            "v_not_b32": lambda x: ~x,
            "v_bfrev_b32": reverse_bits,
            "v_ffbh_u32": bitwise.leading_zeros,
            "v_ffbl_b32": bitwise.trailing_zeros,
        },
    )
    define("v_ffbh_i32", "i32 = i32", bitwise.leading_sign_bits)
    define_all(
        "u32 = u32 u32",
        {
            "v_and_b32": operator.and_,
            "v_or_b32": operator.or_,
            "v_xor_b32": operator.xor,
            "v_xnor_b32": lambda a, b: ~(a ^ b),
            "v_bfm_b32": bitwise.field_mask,
            "v_bcnt_u32_b32": lambda a, b: count_ones(a) + b,
        },
    )
    define_all(
        "u32 = u32 u32 u32",
        {
            "v_bfi_b32": lambda mask, a, b: mask & a | ~mask & b,
            "v_alignbit_b32": lambda a, b, n: bitwise.shift_right(join(a, b), n & 31),
            "v_alignbyte_b32": lambda a, b, n: bitwise.shift_right(join(a, b), (n & 3) * 8),
            "v_perm_b32": _permute,
            "v_lerp_u8": _average_bytes,
            "v_add3_u32": lambda a, b, c: a + b + c,
            "v_or3_b32": lambda a, b, c: a | b | c,
            "v_xor3_b32": lambda a, b, c: a ^ b ^ c,
            "v_and_or_b32": lambda a, b, c: a & b | c,
            "v_xad_u32": lambda a, b, c: (a ^ b) + c,
            "v_lshl_add_u32": lambda a, n, c: bitwise.shift_left(a, n) + c,
            "v_lshl_or_b32": lambda a, n, c: bitwise.shift_left(a, n) | c,
            "v_add_lshl_u32": lambda a, b, n: bitwise.shift_left(a + b, n),
        },
    )
    for t in ("u32", "i32"):
        define(f"v_bfe_{t}", f"{t} = {t} u32 u32", lambda x, at, n: bitwise.extract(x, at, n & 31))
    define("v_cndmask_b32", "u32 = u32 u32 mask", lambda a, b, chosen: select(chosen, b, a))
    define("v_mbcnt_lo_u32_b32", "u32 = u32 u32 lane:u32", _count_below(0))
    define("v_mbcnt_hi_u32_b32", "u32 = u32 u32 lane:u32", _count_below(32))


_define_ordering_and_shifts()
_define_sums()
_define_products()
_define_bit_operations()

"""The scalar ALU."""

from __future__ import annotations

import operator

from lanewise.emulator.semantics import bitwise
from lanewise.emulator.semantics.table import Function, define, define_all
from lanewise.emulator.vector import (
    I16,
    I64,
    U32,
    U64,
    Vector,
    cast,
    count_ones,
    field,
    reverse_bits,
    select,
    width,
)

_LOGIC: dict[str, Function] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
_EXEC_LOGIC = _LOGIC | {"andn1": lambda a, b: ~a & b, "orn1": lambda a, b: ~a | b}
_RELATIONS: dict[str, Function] = {
    "eq": operator.eq,
    "lg": operator.ne,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}


def _define_testing(name: str, result: str, sources: str, function: Function) -> None:
    """An operation that also sets SCC to whether its result is not zero."""

    def with_flag(*values: Vector) -> tuple[Vector, Vector]:
        value = function(*values)
        return value, value != 0

    define(name, f"{result} scc:bool = {sources}", with_flag)


def _saving_exec(function: Function) -> Function:
    def save(source: Vector, mask: Vector) -> tuple[Vector, ...]:
        new = function(source, mask)
        return mask, new, new != 0

    return save


def _copying_exec(function: Function) -> Function:
    return lambda source, mask: (new := function(source, mask), new, new != 0)


def _any_in_quad(x: Vector) -> Vector:
    """The lowest bit of each group of four says whether any of the four is set."""
    return (x | x >> 1 | x >> 2 | x >> 3) & ((1 << width(x)) - 1) // 15


def _quad_mask(x: Vector) -> Vector:
    quads = _any_in_quad(x)
    return sum(quads >> 3 * quad & 1 << quad for quad in range(width(x) // 4))


def _packed_extract(x: Vector, control: Vector) -> Vector:
    return bitwise.extract(x, control, control >> 16 & 0x7F)


def _bit(like: Vector, index: Vector) -> Vector:
    return bitwise.shift_left(like * 0 + 1, index)


def _define_bit_operations(size: int) -> None:
    u, i, b = f"u{size}", f"i{size}", f"b{size}"
    for name, function in _LOGIC.items():
        _define_testing(f"s_{name}_{b}", u, f"{u} {u}", function)
    on_exec = f"{u} exec:{u} scc:bool = {u} exec:{u}"
    for name, function in _EXEC_LOGIC.items():
        define(f"s_{name}_saveexec_{b}", on_exec, _saving_exec(function))
    for name in ("andn1", "andn2"):
        define(f"s_{name}_wrexec_{b}", on_exec, _copying_exec(_EXEC_LOGIC[name]))

    _define_testing(f"s_lshl_{b}", u, f"{u} u32", bitwise.shift_left)
    _define_testing(f"s_lshr_{b}", u, f"{u} u32", bitwise.shift_right)
    _define_testing(f"s_ashr_{i}", i, f"{i} u32", bitwise.shift_right)
    _define_testing(f"s_bfe_{u}", u, f"{u} u32", _packed_extract)
    _define_testing(f"s_bfe_{i}", i, f"{i} u32", _packed_extract)
    _define_testing(f"s_not_{b}", u, u, operator.invert)
    _define_testing(f"s_wqm_{b}", u, u, lambda x: _any_in_quad(x) * 15)
    _define_testing(f"s_quadmask_{b}", u, u, _quad_mask)
    _define_testing(f"s_bcnt0_i32_{b}", "u32", u, lambda x: count_ones(~x))
    _define_testing(f"s_bcnt1_i32_{b}", "u32", u, count_ones)

    define(f"s_mov_{b}", f"{u} = {u}", lambda x: x)
    define(f"s_brev_{b}", f"{u} = {u}", reverse_bits)
    define(f"s_cmov_{b}", f"{u} = {u} dst:{u} scc:bool", lambda x, old, c: select(c, x, old))
    define(f"s_cselect_{b}", f"{u} = {u} {u} scc:bool", lambda x, y, c: select(c, x, y))
    define(f"s_ff0_i32_{b}", f"i32 = {u}", lambda x: bitwise.trailing_zeros(~x))
    define(f"s_ff1_i32_{b}", f"i32 = {u}", bitwise.trailing_zeros)
    define(f"s_flbit_i32_{b}", f"i32 = {u}", bitwise.leading_zeros)
    define(f"s_bitset0_{b}", f"{u} = u32 dst:{u}", lambda n, x: x & ~_bit(x, n))
    define(f"s_bitset1_{b}", f"{u} = u32 dst:{u}", lambda n, x: x | _bit(x, n))
    define(f"s_bitcmp0_{b}", f"scc:bool = {u} u32", lambda x, n: x & _bit(x, n) == 0)
    define(f"s_bitcmp1_{b}", f"scc:bool = {u} u32", lambda x, n: x & _bit(x, n) != 0)


def _add_signed(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    total = a + b
    return total, (total < a) != (b < 0)


def _subtract_signed(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    difference = a - b
    return difference, (difference < a) != (b > 0)


def _shift_and_add(amount: int) -> Function:
    def add(a: Vector, b: Vector) -> tuple[Vector, Vector]:
        total = (cast(a, U64) << amount) + b
        return total, total >> 32 != 0

    return add


def _replicate_bits(x: Vector) -> Vector:
    return sum((cast(x, U64) >> bit & 1) * (3 << 2 * bit) for bit in range(32))


def _define_arithmetic() -> None:
    define("s_add_u32", "u32 scc:bool = u32 u32", bitwise.add_with_carry)
    define("s_sub_u32", "u32 scc:bool = u32 u32", bitwise.subtract_with_borrow)
    define("s_addc_u32", "u32 scc:bool = u32 u32 scc:bool", bitwise.add_with_carry)
    define("s_subb_u32", "u32 scc:bool = u32 u32 scc:bool", bitwise.subtract_with_borrow)
    define("s_add_i32", "i32 scc:bool = i32 i32", _add_signed)
    define("s_sub_i32", "i32 scc:bool = i32 i32", _subtract_signed)
    for amount in (1, 2, 3, 4):
        define(f"s_lshl{amount}_add_u32", "u32 scc:bool = u32 u32", _shift_and_add(amount))
    for t in ("i32", "u32"):
        signature = f"{t} scc:bool = {t} {t}"
        define(f"s_min_{t}", signature, lambda a, b: (select(a < b, a, b), a < b))
        define(f"s_max_{t}", signature, lambda a, b: (select(a > b, a, b), a > b))
        define(f"s_mul_hi_{t}", f"{t} = {t} {t}", lambda a, b: cast(a, I64) * b >> 32)
    _define_testing("s_abs_i32", "i32", "i32", abs)
    _define_testing("s_absdiff_i32", "i32", "i32 i32", lambda a, b: abs(a - b))
    define_all(
        "u32 = u32 u32",
        {
            "s_mul_i32": operator.mul,
            "s_bfm_b32": bitwise.field_mask,
            "s_pack_ll_b32_b16": lambda a, b: a & 0xFFFF | b << 16,
            "s_pack_lh_b32_b16": lambda a, b: a & 0xFFFF | b & 0xFFFF0000,
            "s_pack_hh_b32_b16": lambda a, b: a >> 16 | b & 0xFFFF0000,
        },
    )
    define("s_bfm_b64", "u64 = u32 u32", lambda size, at: bitwise.field_mask(cast(size, U64), at))
    define("s_flbit_i32", "i32 = i32", bitwise.leading_sign_bits)
    define("s_flbit_i32_i64", "i32 = i64", bitwise.leading_sign_bits)
    define("s_sext_i32_i8", "i32 = i32", lambda x: field(x, 0, 8))
    define("s_sext_i32_i16", "i32 = i32", lambda x: field(x, 0, 16))
    define("s_bitreplicate_b64_b32", "u64 = u32", _replicate_bits)


def _define_short_immediates() -> None:
    define("s_movk_i32", "i32 = i16", lambda k: k)
    define("s_cmovk_i32", "i32 = i16 dst:i32 scc:bool", lambda k, old, c: select(c, k, old))
    define("s_addk_i32", "i32 scc:bool = dst:i32 i16", _add_signed)
    define("s_mulk_i32", "u32 = dst:u32 u32", lambda x, k: x * cast(cast(k, I16), U32))


def _define_comparisons() -> None:
    for name, relation in _RELATIONS.items():
        for kind in "iu":
            define(f"s_cmp_{name}_{kind}32", f"scc:bool = {kind}32 {kind}32", relation)
            define(f"s_cmpk_{name}_{kind}32", f"scc:bool = {kind}32 {kind}16", relation)
    define_all("scc:bool = u64 u64", {"s_cmp_eq_u64": operator.eq, "s_cmp_lg_u64": operator.ne})


_define_bit_operations(32)
_define_bit_operations(64)
_define_arithmetic()
_define_short_immediates()
_define_comparisons()

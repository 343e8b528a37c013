"""The vector ALU's conversions and packing."""

from __future__ import annotations

from functools import partial

from lanewise.emulator import vector
from lanewise.emulator.rounding import Rounding, narrow
from lanewise.emulator.semantics import bitwise
from lanewise.emulator.semantics.table import TYPES, Function, define
from lanewise.emulator.vector import (
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    Type,
    Vector,
    cast,
    field,
    join,
    saturate,
    select,
)


def _to_integer(x: Vector, dtype: Type) -> Vector:
    """Truncates and saturates. NaN gives zero."""
    bounded = vector.clip(cast(x, F64), -(2.0**33), 2.0**33)
    return saturate(cast(select(vector.is_nan(x), 0, bounded), I64), dtype)


def _define_conversion(result: str, source: str) -> None:
    name, signature, dtype = f"v_cvt_{result}_{source}", f"{result} = {source}", TYPES[result]
    if dtype.kind != "f":
        define(name, signature, lambda x: _to_integer(x, dtype))
    else:
        define(
            name,
            signature,
            lambda x: cast(x, dtype),
            directed=lambda rounding, x: narrow(cast(x, F64), dtype, rounding),
        )


def _byte_to_float(index: int) -> Function:
    return lambda x: cast(field(x, 8 * index, 8), F32)


def _normalised(dtype: Type) -> Function:
    lowest, scale = (-1, 32767) if dtype == I16 else (0, 65535)
    return lambda x: _to_integer(
        vector.round_even(vector.clip(cast(x, F64), lowest, 1) * scale), dtype
    )


def _pair(convert: Function) -> Function:
    return lambda low, high: join(convert(high), convert(low))


def _insert_byte(x: Vector, index: Vector, into: Vector) -> Vector:
    byte, at = cast(_to_integer(vector.round_even(x), U8), U32), (index & 3) * 8
    return into & ~(0xFF << at) | bitwise.shift_left(byte, at)


def _saturate_halves(x: Vector) -> Vector:
    return join(saturate(field(x, 16, 16), U8), saturate(field(x, 0, 16), U8))


for _pairing in (
    "f32 i32",
    "f32 u32",
    "f64 i32",
    "f64 u32",
    "f16 i16",
    "f16 u16",
    "f32 f16",
    "f32 f64",
):
    _define_conversion(*_pairing.split())
    _define_conversion(*reversed(_pairing.split()))
for _index in range(4):
    define(f"v_cvt_f32_ubyte{_index}", "f32 = u32", _byte_to_float(_index))
for _t, _dtype in (("i16", I16), ("u16", U16)):
    define(f"v_cvt_norm_{_t}_f16", f"{_t} = f16", _normalised(_dtype))
    define(f"v_cvt_pknorm_{_t}_f16", "u32 = f16 f16", _pair(_normalised(_dtype)))
    define(f"v_cvt_pknorm_{_t}_f32", "u32 = f32 f32", _pair(_normalised(_dtype)))
    define(f"v_cvt_pk_{_t}_f32", "u32 = f32 f32", _pair(partial(_to_integer, dtype=_dtype)))

define("v_cvt_flr_i32_f32", "i32 = f32", lambda x: _to_integer(vector.floor(x), I32))
define("v_cvt_rpi_i32_f32", "i32 = f32", lambda x: _to_integer(vector.floor(x + 0.5), I32))
define("v_cvt_off_f32_i4", "f32 = i32", lambda x: cast(field(x, 0, 4), F32) / 16)
define("v_cvt_pkrtz_f16_f32", "u32 = f32 f32", _pair(lambda x: narrow(x, F16, Rounding.ZERO)))
define("v_cvt_pk_u16_u32", "u32 = u32 u32", _pair(lambda x: saturate(x, U16)))
define("v_cvt_pk_i16_i32", "u32 = i32 i32", _pair(lambda x: saturate(x, I16)))
define("v_cvt_pk_u8_f32", "u32 = f32 u32 u32", _insert_byte)
define("v_pack_b32_f16", "u32 = f16 f16", _pair(lambda x: x))
define("v_sat_pk_u8_i16", "u16 = i32", _saturate_halves)

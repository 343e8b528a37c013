"""What the ALU instructions that fill one slot compute, in terms of the vector interface.

A signature has a letter for the result and for each source: `f` a float, whose denormals are
flushed, `i` and `u` an integer or any bits. After a `+` come the sources that the instruction does
not name: `f` or `u` the result of the next slot up, and `l` the lane's number.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from lanewise.emulator import vector
from lanewise.emulator.rounding import Rounding, fma, narrow
from lanewise.emulator.semantics import OPERATIONS as GCN
from lanewise.emulator.semantics import bitwise
from lanewise.emulator.semantics.table import Function
from lanewise.emulator.vector import (
    F16,
    F32,
    F64,
    I32,
    U16,
    U32,
    Vector,
    bitcast,
    bits,
    cast,
    count_ones,
    flush,
    is_infinite,
    select,
)


class Operation(NamedTuple):
    result: str
    sources: str
    unnamed: str
    function: Function
    tests: bool  # The function also gives a condition, for the predicate or for a kill.


OPERATIONS: dict[str, Operation] = {}
RELATIONS: dict[str, Callable[[Vector, Vector], Vector]] = {
    "E": operator.eq,
    "NE": operator.ne,
    "GT": operator.gt,
    "GE": operator.ge,
}


def _define(signature: str, functions: dict[str, Function | str], tests: bool = False) -> None:
    """A name stands for the GCN instruction that computes the same."""
    result, _, operands = signature.partition("=")
    sources, _, unnamed = operands.partition("+")
    for names, function in functions.items():
        computes = GCN[function].function if isinstance(function, str) else function
        for name in names.split():
            OPERATIONS[name] = Operation(result, sources, unnamed, computes, tests)


def mask(condition: Vector) -> Vector:
    return -cast(condition, U32)


def predicated(condition: Vector, otherwise: Vector = None) -> tuple[Vector, Vector]:
    """A PRED_SET's result counts how deep in skipped branches the lane is."""
    return cast(~condition, F32) if otherwise is None else select(
        condition, 0, otherwise
    ), condition


def _define_relation(name: str, holds: Function) -> None:
    unsigned = {"_UINT": "uu"} if name[0] == "G" else {}
    _define("f=ff", {f"SET{name}": lambda a, b: cast(holds(a, b), F32)})
    for suffix, sources in {"": "ff", "_INT": "ii", **unsigned}.items():
        _define(f"u={sources}", {f"SET{name}{suffix or '_DX10'}": lambda a, b: mask(holds(a, b))})
        tests: dict[str, Function | str] = {
            f"PRED_SET{name}{suffix}": lambda a, b: predicated(holds(a, b)),
            f"KILL{name}{suffix}": lambda a, b: (cast(holds(a, b), F32), holds(a, b)),
        }
        _define(f"f={sources}", tests, tests=True)
    for suffix, tested in (("", "f"), ("_INT", "i")):
        _define(f"u={tested}uu", {f"CND{name}{suffix}": lambda x, a, b: select(holds(x, 0), a, b)})
        _define_push(f"PRED_SET{name}_PUSH{suffix}", tested, holds)


def _define_push(name: str, tested: str, holds: Function) -> None:
    def push(depth: Vector, x: Vector) -> tuple[Vector, Vector]:
        return predicated(holds(x, 0) & (depth == 0), depth + 1)

    _define(f"f=f{tested}", {name: push}, tests=True)


def _define_predicates() -> None:
    for name, holds in RELATIONS.items():
        _define_relation(name, holds)
    _define_push("PRED_SETLT_PUSH_INT", "i", operator.lt)
    _define_push("PRED_SETLE_PUSH_INT", "i", operator.le)
    _define("f=ff", {"PRED_SET_POP": lambda a, b: predicated(a <= b, a - b)}, tests=True)
    counters: dict[str, Function | str] = {
        "PRED_SET_INV": lambda x: predicated(x == 1, select(x == 0, 1, x)),
        "PRED_SET_RESTORE": lambda x: predicated(x == 0, x),
    }
    _define("f=f", counters, tests=True)
    never, largest = vector.constant(False, vector.BOOL), vector.largest(vector.constant(0, F32))
    _define("f=", {"PRED_SET_CLR": lambda: (largest, never)}, tests=True)


legacy_product = GCN["v_mul_legacy_f32"].function


def _lit(product: Vector, exponent: Vector, facing: Vector) -> Vector:
    """The logarithm of Direct3D's specular term."""
    least = -vector.largest(product)
    dark = ~(exponent > least) | ~(facing > 0)
    return select(dark, least, legacy_product(product, exponent))


def _define_scaled(name: str, function: Function) -> None:
    def times(factor: float) -> Function:
        return lambda a, b, c: flush(function(a, b, c)) * factor

    scaled = {f"{name}_M2": times(2), f"{name}_M4": times(4), f"{name}_D2": times(0.5)}
    _define("f=fff", {name: function, **scaled})


def _define_products(suffix: str, multiply: Function) -> None:
    def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
        return flush(multiply(a, b)) + c

    _define("f=ff", {f"MUL{suffix}": multiply})
    _define("f=f+f", {f"MUL{suffix}_PREV": multiply})
    _define("f=ff+f", {f"DOT{suffix}": multiply_add})
    _define("f=ff+f", {f"MULADD{suffix}_PREV": lambda a, b, above: multiply_add(a, above, b)})
    _define_scaled(f"MULADD{suffix}", multiply_add)


def clamped(function: Function) -> Function:
    return lambda x: vector.clip(function(x), -vector.largest(x), vector.largest(x))


def _zero_for_infinity(function: Function) -> Function:
    def fixed_function(x: Vector) -> Vector:
        result = function(x)
        return select(is_infinite(result), vector.copy_sign(0, result), result)

    return fixed_function


def _define_floats() -> None:
    _define_products("", legacy_product)
    _define_products("_IEEE", operator.mul)
    _define_scaled("MUL_LIT", _lit)
    _define("f=fff", {"FMA": fma})
    _define("f=f+f", {"ADD_PREV": operator.add})
    _define(
        "f=ff",
        {
            "ADD": operator.add,
            "MAX": lambda a, b: select(a >= b, a, b),
            "MIN": lambda a, b: select(a < b, a, b),
            "MAX_DX10": "v_max_f32",
            "MIN_DX10": "v_min_f32",
        },
    )
    reciprocal, root = GCN["v_rcp_f32"].function, GCN["v_rsq_f32"].function
    _define(
        "f=f",
        {
            **{name: f"v_{name.lower()}_f32" for name in ("FRACT", "TRUNC", "CEIL", "FLOOR")},
            "RNDNE": vector.round_even,
            "EXP_IEEE": "v_exp_f32",
            "LOG_IEEE": "v_log_f32",
            "LOG_CLAMPED": lambda x: vector.maximum(
                GCN["v_log_f32"].function(x), -vector.largest(x)
            ),
            "RECIP_IEEE": reciprocal,
            "RECIP_CLAMPED": clamped(reciprocal),
            "RECIP_FF": _zero_for_infinity(reciprocal),
            "RECIPSQRT_IEEE": root,
            "RECIPSQRT_CLAMPED": clamped(root),
            "RECIPSQRT_FF": _zero_for_infinity(root),
            "SQRT_IEEE": "v_sqrt_f32",
            "SIN": "v_sin_f32",
            "COS": "v_cos_f32",
        },
    )


def of_radians(operation: Operation) -> Operation:
    """R600's SIN or COS."""
    of_turns = operation.function
    return operation._replace(function=lambda x: cast(of_turns(cast(x, F64) / math.tau), F32))


_to_signed, _to_unsigned = GCN["v_cvt_i32_f32"].function, GCN["v_cvt_u32_f32"].function


def _define_conversions() -> None:
    _define(
        "i=f",
        {
            "FLT_TO_INT FLT_TO_INT_TRUNC": _to_signed,
            "FLT_TO_UINT": _to_unsigned,
            "FLT_TO_UINT4": lambda x: vector.minimum(_to_unsigned(x * 16), 15),
            "FLT_TO_INT_FLOOR MOVA_FLOOR": "v_cvt_flr_i32_f32",
            "FLT_TO_INT_RPI MOVA": "v_cvt_rpi_i32_f32",
            "FLT32_TO_FLT16": lambda x: bits(narrow(x, F16, Rounding.ZERO)),
        },
    )
    _define("f=i", {"INT_TO_FLT": "v_cvt_f32_i32", "OFFSET_TO_FLT": "v_cvt_off_f32_i4"})
    _define(
        "f=u",
        {
            "UINT_TO_FLT": "v_cvt_f32_u32",
            "FLT16_TO_FLT32": lambda x: cast(bitcast(cast(x, U16), F16), F32),
            **{f"UBYTE{n}_FLT": f"v_cvt_f32_ubyte{n}" for n in range(4)},
        },
    )


def _define_integers() -> None:
    for t, name in (("i", "INT"), ("u", "UINT")):
        _define(
            f"{t}={t}{t}",
            {
                f"MIN_{name}": vector.minimum,
                f"MAX_{name}": vector.maximum,
                f"MULLO_{name}": operator.mul,
                f"MULHI_{name}": f"v_mul_hi_{t}32",
                f"MUL_{name}24": f"v_mul_{t}32_{t}24",
                f"MULHI_{name}24": f"v_mul_hi_{t}32_{t}24",
            },
        )
        _define(f"{t}={t * 3}", {f"MULADD_{name}24": f"v_mad_{t}32_{t}24"})
        _define(f"{t}={t}uu", {f"BFE_{name}": f"v_bfe_{t}32"})
    _define("i=iu", {"ASHR_INT": bitwise.shift_right})
    _define(
        "i=i",
        {"FFBH_INT": "v_ffbh_i32", "RECIP_INT": lambda x: _to_signed(2.0**31 / cast(x, F64))},
    )
    _define(
        "u=u",
        {
            "MOV MOVA_INT MOVA_GPR_INT": lambda x: x,
            "NOT_INT": operator.invert,
            "BFREV_INT": vector.reverse_bits,
            "BCNT_INT": count_ones,
            "FFBH_UINT": bitwise.leading_zeros,
            "FFBL_INT": bitwise.trailing_zeros,
            "RECIP_UINT": lambda x: _to_unsigned(2.0**32 / cast(x, F64)),
        },
    )
    _define(
        "u=uu",
        {
            "ADD_INT": operator.add,
            "SUB_INT": operator.sub,
            "ADDC_UINT": lambda a, b: a + b < a,
            "SUBB_UINT": operator.lt,
            "AND_INT": operator.and_,
            "OR_INT": operator.or_,
            "XOR_INT": operator.xor,
            "LSHL_INT": bitwise.shift_left,
            "LSHR_INT": bitwise.shift_right,
            "BFM_INT": bitwise.field_mask,
        },
    )
    _define(
        "u=uuu",
        {
            "BFI_INT": "v_bfi_b32",
            "BIT_ALIGN_INT": "v_alignbit_b32",
            "BYTE_ALIGN_INT": "v_alignbyte_b32",
            "LERP_UINT": "v_lerp_u8",
            "SAD_ACCUM_UINT": "v_sad_u8",
            "SAD_ACCUM_HI_UINT": "v_sad_hi_u8",
        },
    )
    high_count = GCN["v_mbcnt_hi_u32_b32"].function
    _define("u=u+l", {"MBCNT_32HI_INT": lambda x, lane: high_count(x, x & 0, lane)})
    _define("u=u+ul", {"MBCNT_32LO_ACCUM_PREV_INT": "v_mbcnt_lo_u32_b32"})
    _define("u=u+u", {"BCNT_ACCUM_PREV_INT": "v_bcnt_u32_b32"})
    _define("u=uu+u", {"SAD_ACCUM_PREV_UINT": "v_sad_u8"})


_define_predicates()
_define_floats()
_define_conversions()
_define_integers()

# From a dword to each letter's type, and back.
READ_AS: dict[str, Function] = {
    "f": lambda x: flush(bitcast(x, F32)),
    "i": lambda x: bitcast(x, I32),
    "u": lambda x: x,
}


def as_dword(letter: str, x: Vector) -> Vector:
    return bits(vector.unsign_nans(flush(x))) if letter == "f" else cast(x, U32)


def modified(x: Vector, omod: int, clamp: bool) -> Vector:
    """A float of either width. `clamp` turns a NaN into zero."""
    if omod:
        x = x * (2, 4, 0.5)[omod - 1]
    return select(x > 0, vector.minimum(x, 1), 0) if clamp else x

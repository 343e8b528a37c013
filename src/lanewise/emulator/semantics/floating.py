"""The vector ALU's floating-point arithmetic. Denormal modes and modifiers are applied outside."""

from __future__ import annotations

import math
import operator

from lanewise.emulator import vector
from lanewise.emulator.rounding import Rounding, fma
from lanewise.emulator.semantics.table import Denormals, Function, define, define_all, swapped
from lanewise.emulator.vector import (
    F16,
    F32,
    F64,
    FORMATS,
    U16,
    Vector,
    bitcast,
    bits,
    cast,
    constant,
    flush,
    is_finite,
    is_nan,
    is_signalling,
    quiet,
    select,
    type_of,
    unless_none,
)

# The hardware's double-precision estimates are good to 2**29 ULP.
_ESTIMATE_LOST_BITS = 28


def _add(rounding: Rounding, a: Vector, b: Vector) -> Vector:
    return fma(a, constant(1, type_of(a)), b, rounding)


def _multiply(rounding: Rounding, a: Vector, b: Vector, scale: Vector = None) -> Vector:
    neutral = constant(0.0 if rounding is Rounding.DOWN else -0.0, type_of(a))
    return fma(a, b, neutral, rounding, scale)


def _fused(rounding: Rounding, a: Vector, b: Vector, c: Vector) -> Vector:
    return fma(a, b, c, rounding)


def _scale(rounding: Rounding, x: Vector, power: Vector) -> Vector:
    reach = 4 * FORMATS[type_of(x)].bias
    return _multiply(rounding, x, constant(1, type_of(x)), vector.clip(power, -reach, reach))


def _lesser(a: Vector, b: Vector) -> Vector:
    """A NaN loses, and -0 is less than +0."""
    return select((a < b) | is_nan(b) | (a == b) & vector.is_negative(a), a, b)


def _greater(a: Vector, b: Vector) -> Vector:
    return select((a > b) | is_nan(b) | (a == b) & vector.is_negative(b), a, b)


def _heeding_signals(choose: Function) -> Function:
    """In IEEE mode a signalling NaN wins, and comes out quiet."""

    def heed(a: Vector, b: Vector) -> Vector:
        plain = choose(a, b)

        def signalled() -> Vector:
            return select(is_signalling(a), quiet(a), select(is_signalling(b), quiet(b), plain))

        return unless_none(is_nan(a) | is_nan(b), plain, signalled)

    return heed


def _of_three(choose: Function) -> Function:
    return lambda a, b, c: choose(choose(a, b), c)


def _median(lesser: Function, greater: Function) -> Function:
    def median(a: Vector, b: Vector, c: Vector) -> Vector:
        ordinary = greater(lesser(a, b), lesser(greater(a, b), c))
        any_nan = is_nan(a) | is_nan(b) | is_nan(c)
        return unless_none(any_nan, ordinary, lambda: lesser(lesser(a, b), c))

    return median


def _fraction(x: Vector) -> Vector:
    below_one = 1 - 2.0 ** -(FORMATS[type_of(x)].fraction_bits + 1)
    return vector.minimum(x - vector.floor(x), below_one)


def _define_common(t: str) -> None:
    unary, binary, ternary = (f"{t} = " + f"{t} " * count for count in (1, 2, 3))
    integer = "i16" if t == "f16" else "i32"
    define(f"v_add_{t}", binary, operator.add, directed=_add)
    define(f"v_mul_{t}", binary, operator.mul, directed=_multiply)
    define(f"v_fma_{t}", ternary, fma, directed=_fused)
    define(f"v_ldexp_{t}", f"{t} = {t} {integer}", vector.ldexp, directed=_scale)
    define(f"v_min_{t}", binary, _lesser, ieee=_heeding_signals(_lesser))
    define(f"v_max_{t}", binary, _greater, ieee=_heeding_signals(_greater))
    define_all(
        unary,
        {
            f"v_floor_{t}": vector.floor,
            f"v_ceil_{t}": vector.ceil,
            f"v_trunc_{t}": vector.trunc,
            f"v_rndne_{t}": vector.round_even,
            f"v_fract_{t}": _fraction,
            f"v_frexp_mant_{t}": lambda x: select(is_nan(x), quiet(x), vector.frexp(x)[0]),
        },
    )
    define(
        f"v_frexp_exp_{integer}_{t}",
        f"{integer} = {t}",
        lambda x: vector.frexp(x)[1] * is_finite(x),
    )


def _define_narrow(t: str) -> None:
    binary, ternary = f"{t} = {t} {t}", f"{t} = {t} {t} {t}"
    define(f"v_sub_{t}", binary, operator.sub, directed=lambda r, a, b: _add(r, a, -b))
    define(f"v_subrev_{t}", binary, swapped(operator.sub), directed=lambda r, a, b: _add(r, b, -a))
    define(f"v_fmamk_{t} v_fmaak_{t}", ternary, fma, directed=_fused)
    define(f"v_fmac_{t}", f"{binary} dst:{t}", fma, directed=_fused)
    lesser, greater = _heeding_signals(_lesser), _heeding_signals(_greater)
    define(f"v_min3_{t}", ternary, _of_three(_lesser), ieee=_of_three(lesser))
    define(f"v_max3_{t}", ternary, _of_three(_greater), ieee=_of_three(greater))
    define(f"v_med3_{t}", ternary, _median(_lesser, _greater), ieee=_median(lesser, greater))


def _sine_of_turns(x: Vector) -> Vector:
    turns = x - vector.round_even(x)
    folded = select(abs(turns) > 0.25, vector.copy_sign(0.5, turns) - turns, turns)
    return select(x == 0, x, vector.sin(folded * math.tau))


def _cosine_of_turns(x: Vector) -> Vector:
    return vector.sin((0.25 - abs(x - vector.round_even(x))) * math.tau)


def within_256_turns(function: Function) -> Function:
    """The oldest chips take a larger angle to be zero."""
    return lambda x: function(select(is_finite(x) & (abs(x) > 256), 0, x))


_ALGEBRAIC: dict[str, Function] = {
    "rcp": lambda x: 1 / x,
    "rsq": lambda x: 1 / vector.sqrt(x),
    "sqrt": vector.sqrt,
}
_TRANSCENDENTAL = _ALGEBRAIC | {
    "exp": vector.exp2,
    "log": vector.log2,
    "sin": _sine_of_turns,
    "cos": _cosine_of_turns,
}


def _through_double(function: Function) -> Function:
    return lambda x: cast(function(cast(x, F64)), type_of(x))


def _estimate(function: Function) -> Function:
    def estimate(x: Vector) -> Vector:
        value = function(x)
        part, power = vector.frexp(value)
        coarse = bitcast(bits(part) >> _ESTIMATE_LOST_BITS << _ESTIMATE_LOST_BITS, F64)
        # Newton's iteration cannot round 1 / 1.11...1 correctly from a coarse start.
        all_ones = (bits(x) + 1) << 12 == 0
        return select(is_finite(value) & ~all_ones, vector.ldexp(coarse, power), value)

    return estimate


def _define_transcendentals() -> None:
    for name, function in _TRANSCENDENTAL.items():
        denormals = Denormals.BY_MODE if name in ("sin", "cos") else Denormals.FLUSHED
        single = function if name in ("rcp", "sqrt") else _through_double(function)
        define(f"v_{name}_f32", "f32 = f32", single, denormals=denormals)
        define(f"v_{name}_f16", "f16 = f16", _through_double(function))
    define("v_rcp_iflag_f32", "f32 = f32", _ALGEBRAIC["rcp"], denormals=Denormals.FLUSHED)
    for name, function in _ALGEBRAIC.items():
        define(f"v_{name}_f64", "f64 = f64", _estimate(function))


def _legacy_product(a: Vector, b: Vector) -> Vector:
    """Zero times anything is +0, as in Direct3D 9."""
    return select((a == 0) | (b == 0), 0, a * b)


def _legacy_fma(a: Vector, b: Vector, c: Vector) -> Vector:
    return select((a == 0) | (b == 0), c + 0, fma(a, b, c))


def _define_unfused(names: str, addend: str, multiply: Function) -> None:
    define(
        names,
        f"f32 = f32 f32 {addend}",
        lambda a, b, c: flush(multiply(a, b)) + c,
        denormals=Denormals.FLUSHED,
    )


def _dot_of_halves(a: Vector, b: Vector, c: Vector) -> Vector:
    def half(x: Vector, at: int) -> Vector:
        return cast(bitcast(cast(x >> at, U16), F16), F64)

    return cast(half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16) + c, F32)


def _define_single() -> None:
    _define_unfused("v_mad_f32 v_madmk_f32 v_madak_f32", "f32", operator.mul)
    _define_unfused("v_mac_f32", "dst:f32", operator.mul)
    _define_unfused("v_mad_legacy_f32", "f32", _legacy_product)
    _define_unfused("v_mac_legacy_f32", "dst:f32", _legacy_product)
    define("v_mul_legacy_f32", "f32 = f32 f32", _legacy_product)
    define("v_fma_legacy_f32", "f32 = f32 f32 f32", _legacy_fma)
    define("v_fmac_legacy_f32", "f32 = f32 f32 dst:f32", _legacy_fma)
    define("v_dot2_f32_f16", "f32 = u32 u32 f32", _dot_of_halves, denormals=Denormals.FLUSHED)
    define("v_dot2c_f32_f16", "f32 = u32 u32 dst:f32", _dot_of_halves, denormals=Denormals.FLUSHED)


def _by_major_axis(cases: Function) -> Function:
    """`cases` gives the results for a direction that is mostly along x, along y and along z."""

    def choose(x: Vector, y: Vector, z: Vector) -> Vector:
        along_x, along_y, along_z = cases(x, y, z)
        z_leads = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
        return select(z_leads, along_z, select(abs(y) >= abs(x), along_y, along_x))

    return choose


def _define_cube_maps() -> None:
    faces: dict[str, Function] = {
        "id": lambda x, y, z: (cast(x < 0, F32), cast(y < 0, F32) + 2, cast(z < 0, F32) + 4),
        "sc": lambda x, y, z: (select(x < 0, z, -z), x, select(z < 0, -x, x)),
        "tc": lambda x, y, z: (-y, select(y < 0, -z, z), -y),
        "ma": lambda x, y, z: (2 * x, 2 * y, 2 * z),
    }
    for name, cases in faces.items():
        define(f"v_cube{name}_f32", "f32 = f32 f32 f32", _by_major_axis(cases))


for _type in ("f16", "f32", "f64"):
    _define_common(_type)
_define_narrow("f16")
_define_narrow("f32")
_define_transcendentals()
_define_single()
_define_cube_maps()

"""Instructions of some generations that repeat or combine others under a new name."""

from __future__ import annotations

import operator

from lanewise.emulator.semantics import bitwise, compare, convert, division, floating, integer
from lanewise.emulator.semantics.table import (
    OPERATIONS,
    Denormals,
    Function,
    define,
    define_all,
    define_like,
    swapped,
)
from lanewise.emulator.vector import (
    F16,
    F32,
    U16,
    Vector,
    bitcast,
    cast,
    clip,
    constant,
    copy_sign,
    flush,
    is_infinite,
    is_nan,
    largest,
    select,
    type_of,
)

__all__ = ["compare", "convert", "division", "floating", "integer"]  # They fill the table first.


def _of(name: str) -> Function:
    return OPERATIONS[name].function


def _then(first: Function, second: Function) -> Function:
    return lambda a, b, c: second(first(a, b), c)


def _finite(function: Function) -> Function:
    return lambda x: clip(function(x), -largest(x), largest(x))


def _zero_for_infinity(function: Function) -> Function:
    def legacy(x: Vector) -> Vector:
        value = function(x)
        return select(is_infinite(value), copy_sign(constant(0, type_of(value)), value), value)

    return legacy


def _define_gcn() -> None:
    for size in (32, 64):
        u, i = f"u{size}", f"i{size}"
        define(f"v_lshl_b{size}", f"{u} = {u} u32", bitwise.shift_left)
        define(f"v_lshr_b{size}", f"{u} = {u} u32", bitwise.shift_right)
        define(f"v_ashr_{i}", f"{i} = {i} u32", bitwise.shift_right)
    define("v_min_legacy_f32", "f32 = f32 f32", lambda a, b: select(a < b, a, b))
    define("v_max_legacy_f32", "f32 = f32 f32", lambda a, b: select(a > b, a, b))
    for name in ("log_f32", "rcp_f32", "rsq_f32", "rcp_f64", "rsq_f64"):
        function = _finite(_of(f"v_{name}"))
        define_like(f"v_{name.replace('_', '_clamp_')}", f"v_{name}", function=function)
    for name in ("rcp", "rsq"):
        function = _zero_for_infinity(_of(f"v_{name}_f32"))
        define_like(f"v_{name}_legacy_f32", f"v_{name}_f32", function=function)
    for name in ("exp_f32", "log_f32", "fma_f16", "mad_u16", "mad_i16"):
        define_like(f"v_{name.replace('_', '_legacy_')}", f"v_{name}")
    define_like("v_div_fixup_legacy_f16", "v_div_fixup_f16")
    for name in [name for name in OPERATIONS if name.startswith("v_cmp")]:
        if name.endswith(("f32", "f64")) and "class" not in name:
            define_like(name.replace("v_cmp", "v_cmps"), name)  # They differ only in exceptions.
    subtract = OPERATIONS["v_sub_nc_u16"]
    assert subtract.clamped
    reverse, clamped = swapped(subtract.function), swapped(subtract.clamped)
    define("v_subrev_nc_u16", "u16 = u16 u16", reverse, clamped=clamped)
    define_like("v_cvt_pkaccum_u8_f32", "v_cvt_pk_u8_f32", "u32 = f32 u32 dst:u32")
    unfused = "v_mad_f16 v_mad_legacy_f16 v_madmk_f16 v_madak_f16"
    for names, addend in ((unfused, "f16"), ("v_mac_f16", "dst:f16")):
        signature = f"f16 = f16 f16 {addend}"
        define(names, signature, lambda a, b, c: flush(a * b) + c, denormals=Denormals.FLUSHED)


def _define_rdna3() -> None:
    define_all("u16 = u16", {"v_mov_b16": lambda x: x, "v_not_b16": lambda x: ~x})
    define_all(
        "u16 = u16 u16",
        {"v_and_b16": operator.and_, "v_or_b16": operator.or_, "v_xor_b16": operator.xor},
    )
    define_like("v_cndmask_b16", "v_cndmask_b32", "u16 = u16 u16 mask")
    define("v_cvt_i32_i16", "i32 = i16", lambda x: x)
    define("v_cvt_u32_u16", "u32 = u16", lambda x: x)
    define("s_pack_hl_b32_b16", "u32 = u32 u32", lambda a, b: a >> 16 | b << 16)
    define_like("v_dot2_f16_f16", "v_dot2_f32_f16", "f16 = u32 u32 f16", _dot_to_half)
    for t in ("u32", "i32", "f32", "f16"):
        for first, second in (("min", "max"), ("max", "min")):
            a, b = OPERATIONS[f"v_{first}_{t}"], OPERATIONS[f"v_{second}_{t}"]
            ieee = _then(a.ieee, b.ieee) if a.ieee and b.ieee else None
            function = _then(a.function, b.function)
            define(f"v_{first}{second}_{t}", f"{t} = {t} {t} {t}", function, ieee=ieee)


def _dot_to_half(a: Vector, b: Vector, c: Vector) -> Vector:
    return cast(_of("v_dot2_f32_f16")(a, b, c), F16)


def _spreading_nans(choose: Function) -> Function:
    return lambda a, b: select(is_nan(a) | is_nan(b), a + b, choose(a, b))


def _define_rdna4() -> None:
    for t in ("f16", "f32", "f64"):
        least, most = (_spreading_nans(_of(f"v_{name}_{t}")) for name in ("min", "max"))
        define_all(f"{t} = {t} {t}", {f"v_minimum_{t}": least, f"v_maximum_{t}": most})
        if t != "f64":
            combined = {
                f"v_minimum3_{t}": _then(least, least),
                f"v_maximum3_{t}": _then(most, most),
                f"v_minimummaximum_{t}": _then(least, most),
                f"v_maximumminimum_{t}": _then(most, least),
            }
            define_all(f"{t} = {t} {t} {t}", combined)
            _define_scalar_floats(t)
    for name in ("f32_i32", "f32_u32", "i32_f32", "u32_f32", "f16_f32", "f32_f16"):
        define_like(f"s_cvt_{name}", f"v_cvt_{name}")
    for name in ("fmaak", "fmamk"):
        define_like(f"s_{name}_f32", f"v_{name}_f32")
    define_like("s_cvt_pk_rtz_f16_f32", "v_cvt_pkrtz_f16_f32")
    define("s_cvt_hi_f32_f16", "f32 = u32", lambda x: cast(bitcast(cast(x >> 16, U16), F16), F32))
    define_all(
        "u64 = u64 u64",
        {"s_add_nc_u64": operator.add, "s_sub_nc_u64": operator.sub, "s_mul_u64": operator.mul},
    )


_SCALAR_FLOAT = "add sub mul fmac min max minimum maximum ceil floor trunc rndne"


def _define_scalar_floats(t: str) -> None:
    for name in _SCALAR_FLOAT.split():
        define_like(f"s_{name}_{t}", f"v_{name}_{t}")
    for name in ("exp", "log", "rcp", "rsq", "sqrt"):
        define_like(f"v_s_{name}_{t}", f"v_{name}_{t}")
    for name in compare.FLOAT_RELATIONS.keys() - {"f", "tru"}:
        define_like(f"s_cmp_{name}_{t}", f"v_cmp_{name}_{t}", f"scc:bool = {t} {t}")


_define_gcn()
_define_rdna3()
_define_rdna4()

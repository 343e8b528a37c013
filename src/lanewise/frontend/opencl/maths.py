"""The common functions, and the maths library's scalar functions in their OpenCL forms."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from lanewise.frontend.builtins import elementary
from lanewise.frontend.opencl.call import Builtin, Call, Scalar, elementwise, padded
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import APPROXIMATE, CONTRACT, FEW_ULP, RECIPROCAL
from lanewise.ir.nodes import Value, float_const

_WITH_POINTER_RESULT = frozenset({"fract", "frexp", "lgamma_r", "modf", "remquo", "sincos"})
# The half_ forms allow 8,192 ULP, which the hardware's sine misses near its zeros.
_ACCURATE_HALF_FORMS = frozenset({"half_sin", "half_cos", "half_tan", "half_powr"})


def _functions() -> Mapping[str, Any]:
    # The library is large, and many kernels use none of it.
    from lanewise.frontend.builtins.maths import FUNCTIONS

    return FUNCTIONS


def maths_function(name: str) -> Scalar:
    function: Scalar = _functions()[name]
    return function


def find_maths(name: str) -> Builtin | None:
    plain = name.removeprefix("native_").removeprefix("half_")
    if plain not in _functions():
        return None
    if plain in _WITH_POINTER_RESULT:
        return partial(_with_pointer_result, plain)
    is_approximate = plain != name and name not in _ACCURATE_HALF_FORMS
    return partial(_approximately, plain) if is_approximate else elementwise(maths_function(plain))


def _approximately(name: str, call: Call) -> list[Value]:
    call.b.float_flags |= APPROXIMATE | FEW_ULP | RECIPROCAL
    return elementwise(maths_function(name))(call)


def _with_pointer_result(name: str, call: Call) -> list[Value]:
    pairs = [_functions()[name](call.b, *row[:-1]) for row in call.rows()]
    if name == "remquo":
        b = call.b
        pairs = [(x, b(ops.SELECT, b(ops.FORDERED, x, x), quotient, 0)) for x, quotient in pairs]
    results, seconds = zip(*pairs, strict=True)
    call.place(-1, seconds[0].type.size * padded(len(seconds))).store(call.b, *seconds)
    return list(results)


def multiply_add(b: Builder, x: Value | float, y: Value | float, z: Value | float) -> Value:
    """x * y + z, fused where that is faster."""
    return b(ops.FADD, b(ops.FMUL, x, y, flags=CONTRACT), z, flags=CONTRACT)


def loosely(builtin: Builtin) -> Builtin:
    """For the functions whose steps OpenCL lets us fuse and round as we like."""

    def loosened(call: Call) -> list[Value]:
        call.b.float_flags |= CONTRACT | FEW_ULP
        return builtin(call)

    return loosened


def _sign(b: Builder, x: Value) -> Value:
    """A zero keeps its sign, and NaN gives zero."""
    unit = elementary.with_sign_of(b, float_const(x.type, 1.0), x)
    return b(ops.SELECT, b(ops.FLG, x, 0.0), unit, b(ops.SELECT, b(ops.FORDERED, x, x), x, 0))


BUILTINS: dict[str, Builtin] = {
    "mad": elementwise(multiply_add),
    "degrees": elementwise(elementary.degrees),
    "radians": elementwise(elementary.radians),
    "mix": elementwise(lambda b, x, y, a: multiply_add(b, b(ops.FSUB, y, x), a, x)),
    "step": elementwise(elementary.step),
    "smoothstep": loosely(elementwise(elementary.smooth_step)),
    "sign": elementwise(_sign),
}

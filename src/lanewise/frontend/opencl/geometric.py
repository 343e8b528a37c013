"""The geometric functions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lanewise.frontend.builtins import algebra
from lanewise.frontend.builtins.integers import combine
from lanewise.frontend.builtins.scaling import Scale
from lanewise.frontend.opencl.call import Builtin, Call
from lanewise.frontend.opencl.maths import loosely, maths_function
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import APPROXIMATE, FEW_ULP, NO_INF
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32


def _cross(call: Call) -> list[Value]:
    xs, ys = call.args
    return [*algebra.cross(call.b, xs, ys), const(xs[0].type, 0)][: len(xs)]


def _is_fast(call: Call) -> bool:
    if call.name.startswith("fast_"):
        call.b.float_flags |= APPROXIMATE | FEW_ULP
    return bool(call.b.float_flags & APPROXIMATE)


def _largest(b: Builder, xs: Sequence[Value]) -> Value:
    return combine(b, ops.FMAX, [b(ops.FABS, x) for x in xs])


def _length(call: Call) -> list[Value]:
    b, xs = call.b, call.args[0]
    if len(call.args) == 2:
        xs = [b(ops.FSUB, x, y) for x, y in call.rows()]
    if len(xs) == 1:
        return [b(ops.FABS, xs[0])]
    if _is_fast(call):
        return [b(ops.SQRT, algebra.dot(b, xs, xs))]
    scale = Scale(b, _largest(b, xs))
    xs = [*map(scale.down, xs)]
    root = b(ops.SQRT_APPROX if xs[0].type is B32 else ops.SQRT, algebra.dot(b, xs, xs))
    return [scale.up(root)]


def _normalize(call: Call) -> list[Value]:
    b, xs = call.b, call.args[0]
    if not _is_fast(call):
        largest = _largest(b, xs)
        xs = [*map(Scale(b, largest).down, xs)]
        if not b.float_flags & NO_INF:
            # Infinite elements count as 1 and the others as 0.
            keep = b(ops.SELECT, b(ops.FEQ, largest, math.inf), 0.0, 1.0, type=largest.type)
            xs = [_unit_if_infinite(b, x, b(ops.FMUL, x, keep)) for x in xs]
    square = algebra.dot(b, xs, xs)
    inverse = b(ops.RSQ, square) if square.type is B32 else maths_function("rsqrt")(b, square)
    scale = b(ops.SELECT, b(ops.FEQ, square, 0.0), 1.0, inverse)
    return algebra.scaled(b, xs, scale)


def _unit_if_infinite(b: Builder, x: Value, otherwise: Value) -> Value:
    unit = b(ops.FMIN, b(ops.FMAX, x, -1.0), 1.0)
    return b(ops.SELECT, b(ops.FEQ, b(ops.FABS, x), math.inf), unit, otherwise)


BUILTINS: dict[str, Builtin] = {
    "dot": loosely(lambda call: [algebra.dot(call.b, *call.args)]),
    "cross": loosely(_cross),
    **dict.fromkeys(("length", "fast_length", "distance", "fast_distance"), loosely(_length)),
    **dict.fromkeys(("normalize", "fast_normalize"), loosely(_normalize)),
}

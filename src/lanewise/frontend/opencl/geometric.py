"""The geometric functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from lanewise.frontend.opencl.call import Builtin, Call
from lanewise.frontend.opencl.maths import maths_function, multiply_add
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import APPROXIMATE, CONTRACT, FEW_ULP, NO_INF
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32


def _dot(b: Builder, xs: Sequence[Value], ys: Sequence[Value]) -> Value:
    total = b(ops.FMUL, xs[0], ys[0])
    for x, y in zip(xs[1:], ys[1:], strict=True):
        total = multiply_add(b, x, y, total)
    return total


def _cross(call: Call) -> list[Value]:
    b, (xs, ys) = call.b, call.args

    def minor(i: int, j: int) -> Value:
        product = b(ops.FMUL, xs[i], ys[j], flags=CONTRACT)
        return b(ops.FSUB, product, b(ops.FMUL, xs[j], ys[i]), flags=CONTRACT)

    return [minor(1, 2), minor(2, 0), minor(0, 1), const(xs[0].type, 0)][: len(xs)]


def _is_fast(call: Call) -> bool:
    if call.name.startswith("fast_"):
        call.b.float_flags |= APPROXIMATE | FEW_ULP
    return bool(call.b.float_flags & APPROXIMATE)


def _largest(b: Builder, xs: Sequence[Value]) -> Value:
    return reduce(lambda x, y: b(ops.FMAX, x, y), [b(ops.FABS, x) for x in xs])


def _scaled_down(b: Builder, xs: Sequence[Value], exponent: Value) -> list[Value]:
    """With the largest near 1, the squares neither overflow nor vanish."""
    down = b(ops.ISUB, 0, exponent)
    return [b(ops.LDEXP, x, down) for x in xs]


def _length(call: Call) -> list[Value]:
    b, xs = call.b, call.args[0]
    if len(call.args) == 2:
        xs = [b(ops.FSUB, x, y) for x, y in call.rows()]
    if len(xs) == 1:
        return [b(ops.FABS, xs[0])]
    if _is_fast(call):
        return [b(ops.SQRT, _dot(b, xs, xs))]
    exponent = b(ops.FREXP_EXPONENT, _largest(b, xs))
    xs = _scaled_down(b, xs, exponent)
    root = b(ops.SQRT_APPROX if xs[0].type is B32 else ops.SQRT, _dot(b, xs, xs))
    return [b(ops.LDEXP, root, exponent)]


def _normalize(call: Call) -> list[Value]:
    b, xs = call.b, call.args[0]
    if not _is_fast(call):
        largest = _largest(b, xs)
        xs = _scaled_down(b, xs, b(ops.FREXP_EXPONENT, largest))
        if not b.float_flags & NO_INF:
            # Infinite elements count as 1 and the others as 0.
            keep = b(ops.SELECT, b(ops.FEQ, largest, math.inf), 0.0, 1.0, type=largest.type)
            xs = [_unit_if_infinite(b, x, b(ops.FMUL, x, keep)) for x in xs]
    square = _dot(b, xs, xs)
    inverse = b(ops.RSQ, square) if square.type is B32 else maths_function("rsqrt")(b, square)
    scale = b(ops.SELECT, b(ops.FEQ, square, 0.0), 1.0, inverse)
    return [b(ops.FMUL, x, scale) for x in xs]


def _unit_if_infinite(b: Builder, x: Value, otherwise: Value) -> Value:
    unit = b(ops.FMIN, b(ops.FMAX, x, -1.0), 1.0)
    return b(ops.SELECT, b(ops.FEQ, b(ops.FABS, x), math.inf), unit, otherwise)


BUILTINS: dict[str, Builtin] = {
    "dot": lambda call: [_dot(call.b, *call.args)],
    "cross": _cross,
    **dict.fromkeys(("length", "fast_length", "distance", "fast_distance"), _length),
    **dict.fromkeys(("normalize", "fast_normalize"), _normalize),
}

"""The relational functions, and shuffles."""

from __future__ import annotations

from functools import partial

from lanewise.frontend.builtins.integers import combine
from lanewise.frontend.opencl.call import Builtin, Call, Scalar, as_scalar, elementwise
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Const, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B32

_INFINITE, _NORMAL, _FINITE = 0x204, 0x108, 0x1F8  # Masks for `fclass`.


def _test(function: Op | Scalar) -> Builtin:
    """True is 1 in a scalar, but all ones in a vector."""
    test = as_scalar(function)
    return lambda call: [
        call.b.resize(test(call.b, *row), call.result[0], signed=len(call.result) > 1)
        for row in call.rows()
    ]


def _signs(op: Op, call: Call) -> list[Value]:
    signs = [call.b(ops.SLT, x, 0) for x in call.args[0]]
    return [call.b.resize(combine(call.b, op, signs), B32)]


def _select(call: Call) -> list[Value]:
    b, test = call.b, ops.SLT if len(call.result) > 1 else ops.INE
    return [b(ops.SELECT, b(test, choice, 0), y, x) for x, y, choice in call.rows()]


def _pick(b: Builder, elements: list[Value], index: Value) -> Value:
    """Each bit of the index halves the candidates."""
    if isinstance(index, Const):
        return elements[index.bits % len(elements)]
    index, bit = b.resize(index, B32), 1
    while len(elements) > 1:
        is_even = b(ops.IEQ, b(ops.AND, index, bit), 0)
        pairs = zip(elements[::2], elements[1::2], strict=True)
        elements, bit = [b(ops.SELECT, is_even, even, odd) for even, odd in pairs], 2 * bit
    return elements[0]


def _shuffle(call: Call) -> list[Value]:
    elements = [element for vector in call.args[:-1] for element in vector]
    return [_pick(call.b, elements, index) for index in call.args[-1]]


BUILTINS: dict[str, Builtin] = {
    "isequal": _test(ops.FEQ),
    "isnotequal": _test(lambda b, x, y: b(ops.NOT, b(ops.FEQ, x, y))),
    "isless": _test(ops.FLT),
    "islessequal": _test(ops.FLE),
    "isgreater": _test(lambda b, x, y: b(ops.FLT, y, x)),
    "isgreaterequal": _test(lambda b, x, y: b(ops.FLE, y, x)),
    "islessgreater": _test(ops.FLG),
    "isordered": _test(ops.FORDERED),
    "isunordered": _test(lambda b, x, y: b(ops.NOT, b(ops.FORDERED, x, y))),
    "isnan": _test(lambda b, x: b(ops.NOT, b(ops.FORDERED, x, x))),
    "isinf": _test(lambda b, x: b(ops.FCLASS, x, _INFINITE)),
    "isfinite": _test(lambda b, x: b(ops.FCLASS, x, _FINITE)),
    "isnormal": _test(lambda b, x: b(ops.FCLASS, x, _NORMAL)),
    "signbit": _test(lambda b, x: b(ops.SLT, x, 0)),
    "any": partial(_signs, ops.OR),
    "all": partial(_signs, ops.AND),
    "bitselect": elementwise(lambda b, x, y, mask: b(ops.BIT_SELECT, mask, y, x)),
    "select": _select,
    "shuffle": _shuffle,
    "shuffle2": _shuffle,
}

"""Brook+'s operators and intrinsics. All but the geometric ones work on each component."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lanewise.errors import InputError
from lanewise.frontend.brook.types import BOOL, FLOAT, Scalar, Vector, common_scalar
from lanewise.frontend.brook.values import Data, convert, set_float_rules, vector_type
from lanewise.frontend.builtins import algebra, elementary
from lanewise.frontend.builtins.maths import FUNCTIONS
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value
from lanewise.ir.ops import Op

Emitter = Op | Callable[..., Any]


def _swapped(op: Op) -> Emitter:
    return lambda b, x, y: b(op, y, x)


def _clamp(low: Op, high: Op) -> Emitter:
    return lambda b, x, least, most: b(high, b(low, x, least), most)


def _is_finite(b: Builder, x: Value) -> Value:
    return b(ops.NOT, b(ops.OR, elementary.is_nan(b, x), elementary.is_infinite(b, x)))


# For each: how many operands, and its form for floats, for signed and for unsigned integers.
_Row = tuple[int, Emitter | None, Emitter | None, Emitter | None]
_OPERATORS: dict[str, _Row] = {
    "+": (2, ops.FADD, ops.IADD, ops.IADD),
    "-": (2, ops.FSUB, ops.ISUB, ops.ISUB),
    "*": (2, ops.FMUL, ops.IMUL, ops.IMUL),
    "/": (2, ops.FDIV, ops.SDIV, ops.UDIV),
    "%": (2, FUNCTIONS["fmod"], ops.SREM, ops.UREM),
    "&": (2, None, ops.AND, ops.AND),
    "|": (2, None, ops.OR, ops.OR),
    "^": (2, None, ops.XOR, ops.XOR),
    "<<": (2, None, ops.SHL, ops.SHL),
    ">>": (2, None, ops.ASHR, ops.LSHR),
    "==": (2, ops.FEQ, ops.IEQ, ops.IEQ),
    "!=": (2, lambda b, x, y: b(ops.NOT, b(ops.FEQ, x, y)), ops.INE, ops.INE),
    "<": (2, ops.FLT, ops.SLT, ops.ULT),
    "<=": (2, ops.FLE, ops.SLE, ops.ULE),
    ">": (2, _swapped(ops.FLT), _swapped(ops.SLT), _swapped(ops.ULT)),
    ">=": (2, _swapped(ops.FLE), _swapped(ops.SLE), _swapped(ops.ULE)),
    "unary -": (1, ops.FNEG, lambda b, x: b(ops.ISUB, 0, x), lambda b, x: b(ops.ISUB, 0, x)),
    "unary ~": (1, None, ops.NOT, ops.NOT),
    "abs": (1, ops.FABS, ops.IABS, lambda b, x: x),
    "min": (2, ops.FMIN, ops.SMIN, ops.UMIN),
    "max": (2, ops.FMAX, ops.SMAX, ops.UMAX),
    "clamp": (3, elementary.clamp, _clamp(ops.SMAX, ops.SMIN), _clamp(ops.UMAX, ops.UMIN)),
}
_ON_FLOATS: dict[str, tuple[int, Emitter]] = {
    **{
        name: (1, FUNCTIONS[name]) for name in ("acos", "asin", "cos", "exp", "log", "rsqrt", "sin")
    },
    **{name: (2, FUNCTIONS[name]) for name in ("fmod", "pow")},
    "floor": (1, ops.FLOOR),
    "frac": (1, ops.FRACT),
    "isfinite": (1, _is_finite),
    "isinf": (1, elementary.is_infinite),
    "isnan": (1, elementary.is_nan),
    "lerp": (3, elementary.mix),
    "round": (1, lambda b, x: b(ops.FLOOR, b(ops.FADD, x, 0.5))),
    "sign": (1, elementary.sign),
    "sqrt": (1, ops.SQRT),
}
_GEOMETRIC: dict[str, tuple[int, Callable[..., list[Value]]]] = {
    "dot": (2, lambda b, x, y: [algebra.dot(b, x, y)]),
    "cross": (2, algebra.cross),
    "normalize": (1, algebra.normalize),
}
INTRINSICS = frozenset({*_ON_FLOATS, *_GEOMETRIC, *filter(str.isalpha, _OPERATORS)})


def apply(b: Builder, name: str, operands: list[Data]) -> Data:
    types = [vector_type(b, operand) for operand in operands]
    arity = (_OPERATORS.get(name) or _ON_FLOATS.get(name) or _GEOMETRIC[name])[0]
    if len(operands) != arity:
        raise InputError(f"'{name}' takes {arity} arguments, not {len(operands)}", b.location)
    scalars = [type.scalar for type in (types[:1] if name in ("<<", ">>") else types)]
    scalar = common_scalar(*scalars, *[FLOAT] * (name not in _OPERATORS))
    common = Vector(scalar, 3 if name == "cross" else max(type.count for type in types))
    columns = [convert(b, operand, common).values for operand in operands]
    set_float_rules(b, scalar)
    if name in _GEOMETRIC:
        values = _GEOMETRIC[name][1](b, *columns)
    else:
        emit = _emitter(b, name, scalar)
        rows = zip(*columns, strict=True)
        values = [b(emit, *row) if isinstance(emit, Op) else emit(b, *row) for row in rows]
    return Data(Vector(BOOL if values[0].type.bits == 1 else scalar, len(values)), values)


def _emitter(b: Builder, name: str, scalar: Scalar) -> Emitter:
    if name in _ON_FLOATS:
        if name == "fmod":
            b.float_flags = 0  # Kernels compute indices with it, so it must be exact.
        return _ON_FLOATS[name][1]
    _, for_floats, for_signed, for_unsigned = _OPERATORS[name]
    emit = for_floats if scalar.is_float else for_signed if scalar.is_signed else for_unsigned
    if emit is None:
        raise InputError(f"'{name.split()[-1]}' needs integers", b.location)
    return emit

"""NumPy's operators and conversions on traced vectors, with its promotion and its results."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from lanewise.emulator import vector
from lanewise.emulator.native import floats
from lanewise.emulator.native.values import UntraceableError, Value, function_of, implements
from lanewise.emulator.vector import BOOL, F16, F32, F64, I32, U8, U32, U64, Type, Vector


def _kind(x: Vector) -> Any:
    """A Python number takes the type of the other operand."""
    return x.dtype if hasattr(x, "dtype") else BOOL if isinstance(x, bool) else _weak(x)


def _weak(x: Vector) -> type:
    return int if isinstance(x, int) else float


@cache
def _loop(ufunc: np.ufunc, *kinds: Any) -> tuple[Type, ...]:
    return ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout))[: ufunc.nin]


def alike(dtypes: tuple[Type, ...], *operands: Vector) -> list[Any]:
    """The operands as values of those types, all wide if any is."""
    f = function_of(*operands)
    values = [f.value(x, dtype) for x, dtype in zip(operands, dtypes, strict=True)]
    wide = any(value.wide for value in values)
    return [f.value(value, wide=wide) for value in values]


def _ufunc(*ufuncs: np.ufunc) -> Callable[[Callable[..., Any]], None]:
    """The operands come promoted, and halves are computed as floats."""

    def register(emit: Callable[..., Any]) -> None:
        def apply(ufunc: np.ufunc, *operands: Vector) -> Any:
            dtypes = _loop(ufunc, *map(_kind, operands))
            if len(set(dtypes)) > 1:
                raise UntraceableError(f"{ufunc.__name__} of mixed types")
            values = alike(dtypes, *operands)
            if dtypes[0] != F16:
                return emit(ufunc, *values)
            result = emit(ufunc, *(value.astype(F32) for value in values))
            return result.astype(F16) if result.dtype == F32 else result

        for ufunc in ufuncs:
            implements(ufunc)(partial(apply, ufunc))

    return register


def _binary(opcode: str, a: Value, b: Value, dtype: Type | None = None) -> Any:
    return a.f.emit(dtype or a.dtype, a.wide, f"{opcode} {a}, {b.name}")


_ARITHMETIC: dict[np.ufunc, str] = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "div",
}
_ONES = {F32: 0x3F800000, F64: 0x3FF0000000000000}


@_ufunc(*_ARITHMETIC)
def _arithmetic(ufunc: np.ufunc, a: Value, b: Value) -> Any:
    opcode = _ARITHMETIC[ufunc]
    if a.dtype == BOOL:
        return _binary("or" if opcode == "add" else "and", a, b)
    if a.dtype.kind != "f":
        return a if b.known == 0 and opcode != "mul" else _binary(opcode, a, b)
    for x, other in ((a, b), (b, a)):
        if opcode == "mul" and other.known == _ONES[a.dtype]:  # LLVM would leave a NaN signalling.
            return np.where(x != x, vector.quiet(x), x)
    return _binary(f"f{opcode}", a.as_operand(), b.as_operand())


@_ufunc(np.floor_divide, np.remainder)
def _divide_integers(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    """Hosts divide no vectors of integers. This is for positive divisors, and 50 bits."""
    if a.dtype.kind == "f":
        raise UntraceableError("the remainder of floats")
    if b.known and not b.known & b.known - 1:
        return a & b.known - 1 if ufunc is np.remainder else a >> b.known.bit_length() - 1
    quotient = np.floor(a.astype(F64) / b.astype(F64)).astype(a.dtype)
    return a - quotient * b if ufunc is np.remainder else quotient


_LOGIC: dict[np.ufunc, str] = {np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor"}


@_ufunc(*_LOGIC)
def _logic(ufunc: np.ufunc, a: Value, b: Value) -> Any:
    opcode, sign = _LOGIC[ufunc], 1 << 8 * a.itemsize - 1
    if a.known is not None and b.known is not None:
        return a.f.constant(int(ufunc(*np.array([a.known, b.known], U64))), a.dtype, a.wide)
    result = _binary(opcode, a, b)
    if opcode == "and":
        result.bound = min((x.bound for x in (a, b) if x.bound is not None), default=None)
    result.normal |= a.normal and b.known == (sign - 1 if opcode == "and" else sign)
    return result


@_ufunc(np.invert)
def _invert(_: np.ufunc, x: Value) -> Any:
    return x ^ (True if x.dtype == BOOL else x.f.value(-1, x.dtype))


@_ufunc(np.left_shift, np.right_shift)
def _shift(ufunc: np.ufunc, x: Value, amount: Value) -> Any:
    """All bits leave when the amount is the width or more."""
    size = 8 * x.itemsize
    opcode = "shl" if ufunc is np.left_shift else "ashr" if x.dtype.kind == "i" else "lshr"
    if amount.bound is not None and amount.bound < size:
        return _binary(opcode, x, amount)
    if opcode == "ashr":
        return _binary(opcode, x, np.minimum(vector.bits(amount), size - 1).view(x.dtype))
    return np.where(vector.bits(amount) < size, _binary(opcode, x, amount), 0)


_RELATIONS: dict[np.ufunc, str] = {
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
    np.equal: "eq",
    np.not_equal: "ne",
}


@_ufunc(*_RELATIONS)
def _compare(ufunc: np.ufunc, a: Value, b: Value) -> Any:
    relation = _RELATIONS[ufunc]
    if a.dtype.kind == "f":
        return _binary(f"fcmp {'u' if relation == 'ne' else 'o'}{relation}", a, b, BOOL)
    prefix = "" if relation in ("eq", "ne") else "s" if a.dtype.kind == "i" else "u"
    return _binary(f"icmp {prefix}{relation}", a, b, BOOL)


@_ufunc(np.minimum, np.maximum)
def _extreme(ufunc: np.ufunc, a: Value, b: Value) -> Any:
    if a.dtype.kind != "f":
        return a.f.intrinsic(("s" if a.dtype.kind == "i" else "u") + ufunc.__name__[:3], a, b)
    if b.known is not None:  # Asking whether `b` wins lets a NaN in `a` through in one test.
        return np.where(a >= b if ufunc is np.minimum else a <= b, b, a)
    return np.where((a < b if ufunc is np.minimum else a > b) | (a != a), a, b)


_ROUNDINGS: dict[np.ufunc, str] = {
    np.floor: "floor",
    np.ceil: "ceil",
    np.trunc: "trunc",
    np.rint: "rint",
}


@_ufunc(*_ROUNDINGS, np.sqrt)
def _float_function(ufunc: np.ufunc, x: Value) -> Any:
    if x.dtype.kind != "f":
        return x
    result = x.f.intrinsic(_ROUNDINGS.get(ufunc, "sqrt"), x)
    result.normal = True
    return result


@implements(np.negative)
def _negate(x: Value) -> Any:
    if x.dtype.kind != "f":
        return 0 - x
    return (vector.bits(x) ^ 1 << 8 * x.itemsize - 1).view(x.dtype)


@implements(np.absolute)
def _absolute(x: Value) -> Any:
    if x.dtype.kind == "f":
        return (vector.bits(x) & (1 << 8 * x.itemsize - 1) - 1).view(x.dtype)
    return x.f.intrinsic("abs", x, "i1 false") if x.dtype.kind == "i" else x


@implements(np.copysign)
def _copy_sign(size: Vector, sign: Vector) -> Any:
    size, sign = alike(_loop(np.copysign, _kind(size), _kind(sign)), size, sign)
    bit = 1 << 8 * size.itemsize - 1
    return (vector.bits(abs(size)) | vector.bits(sign) & bit).view(size.dtype)


@implements(np.where)
def _select(condition: Vector, yes: Vector, no: Vector) -> Any:
    f = function_of(condition, yes, no)
    dtype = np.result_type(*(getattr(x, "dtype", x) for x in (yes, no)))
    condition, yes, no = f.value(condition, BOOL), f.value(yes, dtype), f.value(no, dtype)
    if condition.known is not None:
        return yes if condition.known else no
    wide = condition.wide or yes.wide or no.wide
    yes, no = f.value(yes, wide=wide), f.value(no, wide=wide)
    result = f.emit(dtype, wide, f"select {condition}, {yes}, {no}")
    result.normal = floats.is_normal(yes) and floats.is_normal(no)
    return result


@implements(np.astype)
def _cast(x: Value, dtype: Type) -> Any:
    source = x.dtype
    if x.known is not None:
        array = np.array(x.known, vector.UNSIGNED[x.itemsize]).view(source)
        return x.f.value(array.astype(dtype), wide=x.wide)
    if dtype == BOOL:
        return x != 0
    if source == F16:
        return floats.widen_half(x, F64 if dtype == F64 else F32).astype(dtype)
    if dtype == F16:
        return floats.round_to_half(x if source.kind == "f" else x.astype(F32))
    if source.kind == dtype.kind == "f":
        opcode = "fpext" if dtype == F64 else "fptrunc"
    elif "f" in (source.kind, dtype.kind):
        letter = "s" if "i" in (source.kind, dtype.kind) else "u"
        opcode = f"fpto{letter}i" if source.kind == "f" else f"{letter}itofp"
    elif source.itemsize == dtype.itemsize and source != BOOL:
        opcode = ""
    elif source.itemsize > dtype.itemsize:
        opcode = "trunc"
    else:
        opcode = "sext" if source.kind == "i" else "zext"
    name = x.f.type_name(dtype, x.wide)
    result = x.f.emit(dtype, x.wide, f"{opcode} {x} to {name}") if opcode else x.view(dtype)
    if opcode.startswith("fpto"):  # Out of range it is poison, which no address check would stop.
        result = x.f.emit(dtype, x.wide, f"freeze {result}")
    if x.bound is not None and x.bound < 128 and dtype.kind != "f":
        result.bound = x.bound
    result.normal |= opcode.endswith("itofp") or opcode == "fpext"
    return result


@implements(vector.unless_none)
def _unless_none(needed: Vector, otherwise: Vector, compute: Callable[[], Vector]) -> Any:
    f = function_of(needed, otherwise)
    needed, otherwise = f.value(needed), f.value(otherwise)
    if not needed.wide and not otherwise.wide:
        return np.where(needed, compute(), otherwise)
    normal = []

    def rare() -> list[Vector]:
        value = np.where(needed, compute(), otherwise)
        normal.append(value.normal)  # type: ignore[attr-defined]
        return [value]

    (result,) = f.choose(f.any(needed), rare, lambda: [otherwise], rarely=True)
    result.normal = normal[0]
    return result


@implements(vector.unless_none_of)
def _unless_none_of(needed: Value, otherwise: list[Vector], compute: Callable[[], Any]) -> Any:
    def some() -> list[Vector]:
        return [np.where(needed, *pair) for pair in zip(compute(), otherwise, strict=True)]

    return needed.f.choose(needed.f.any(needed), some, lambda: otherwise)


@implements(vector.lookup)
def _lookup(table: Any, index: Value) -> Any:
    f, entries = index.f, np.asarray(table, getattr(table, "dtype", U64))
    if len(set(entries.tolist())) == 1:
        return entries[:1].copy()
    offsets = np.minimum(index.astype(U32), len(entries) - 1) * entries.itemsize
    if index.wide:
        return f.gather(f.table(entries), offsets, entries.dtype)
    return f.load(f.table(entries) + offsets, entries.dtype)


@implements(vector.bit_length)
def _bit_length(x: Value) -> Any:
    return (8 * x.itemsize - x.f.intrinsic("ctlz", x, "i1 false")).astype(I32)


@implements(np.nan_to_num)
def _without_nans(x: Value) -> Any:
    return np.where(x != x, 0, vector.clip(x, -vector.largest(x), vector.largest(x)))


implements(np.fmin)(lambda a, b: np.where((a < b) | (b != b), a, b))
implements(np.fmax)(lambda a, b: np.where((a > b) | (b != b), a, b))
implements(np.clip)(vector.clip)
implements(np.logical_not)(lambda x: ~x.astype(BOOL))
implements(np.zeros_like)(lambda x: np.zeros((), x.dtype))
implements(np.bitwise_count)(lambda x: x.f.intrinsic("ctpop", abs(x)).astype(U8))
implements(vector.reverse_bits)(lambda x: x.f.intrinsic("bitreverse", x))
implements(np.signbit)(lambda x: vector.signed(x) < 0)
implements(np.isnan)(lambda x: x != x)
implements(np.isinf)(lambda x: abs(x) == np.inf)
implements(np.isfinite)(lambda x: abs(x) < np.inf)

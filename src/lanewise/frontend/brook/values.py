"""What a Brook+ expression can stand for: a value, a place, or an array; and how they convert."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from lanewise.errors import InputError
from lanewise.frontend.brook.types import (
    BOOL,
    INT,
    Scalar,
    Type,
    Vector,
    alignment,
    components,
    size_of,
)
from lanewise.ir import ops
from lanewise.ir.attributes import Access, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.flags import APPROXIMATE, CONTRACT, FEW_ULP, INVARIANT, RECIPROCAL
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32, B64, BY_WIDTH


class Data(NamedTuple):
    """A narrow integer is held extended to 32 bits."""

    type: Type
    values: list[Value]


@dataclass(frozen=True, slots=True)
class Place:
    type: Type
    space: Space
    pointer: Value
    parts: list[tuple[int, Scalar]]
    is_read_only: bool = False


@dataclass(frozen=True, slots=True)
class Array:
    """A gather, a scatter or a local array, with some of its indices perhaps already given."""

    first: Place
    extents: list[Value]  # Of the dimensions that are left, the slowest first.
    index: Value  # So far, in units of all of those.


def place_at(type: Type, space: Space, pointer: Value, is_read_only: bool = False) -> Place:
    return Place(type, space, pointer, components(type), is_read_only)


def new_variable(b: Builder, name: str, type: Type, count: int = 1, shared: bool = False) -> Place:
    space = Space.SHARED if shared else Space.PRIVATE
    variable = Variable(name, space, size_of(type) * count, alignment(type), location=b.location)
    (b.module.variables if shared else b.function.variables).append(variable)
    return place_at(type, space, b.address(variable))


def element(b: Builder, first: Place, index: Value) -> Place:
    return replace(first, pointer=b.ptradd(first.pointer, b(ops.IMUL, index, size_of(first.type))))


def read(b: Builder, place: Place) -> Data:
    flags = INVARIANT if place.is_read_only and place.space is Space.BUFFER else 0
    values = []
    for offset, scalar in place.parts:
        access = Access(place.space, scalar.size, offset)
        [value] = b.load(place.pointer, access, BY_WIDTH[8 * scalar.size], flags=flags)
        values.append(b.resize(value, B32, scalar.is_signed) if scalar.size < 4 else value)
    return Data(place.type, values)


def write(b: Builder, place: Place, data: Data) -> Data:
    if place.is_read_only:
        raise InputError("this cannot be written to", b.location)
    data = convert(b, data, place.type)
    for (offset, scalar), value in zip(place.parts, data.values, strict=True):
        narrowed = b.resize(value, BY_WIDTH[8 * scalar.size])
        b.store(place.pointer, Access(place.space, scalar.size, offset), narrowed)
    return data


def zero_of(type: Type) -> Data:
    return Data(
        type, [const(B64 if scalar.size == 8 else B32, 0) for _, scalar in components(type)]
    )


def vector_type(b: Builder, data: Data) -> Vector:
    if not isinstance(data.type, Vector):
        raise InputError(f"expected a number or a vector, found {data.type}", b.location)
    return data.type


def set_float_rules(b: Builder, scalar: Scalar) -> None:
    """Floats are as exact as the hardware's own instructions; doubles are exact."""
    b.float_flags = CONTRACT | (APPROXIMATE | RECIPROCAL | FEW_ULP if scalar.size == 4 else 0)


def convert(b: Builder, data: Data, to: Type) -> Data:
    """A vector that is too long is cut, and one that is too short repeats its last component."""
    if data.type == to:
        return data
    if not isinstance(to, Vector) or not isinstance(data.type, Vector):
        raise InputError(f"cannot convert {data.type} to {to}", b.location)
    values = [_convert(b, value, data.type.scalar, to.scalar) for value in data.values[: to.count]]
    return Data(to, values + values[-1:] * (to.count - len(values)))


def _convert(b: Builder, value: Value, source: Scalar, to: Scalar) -> Value:
    if source == to:
        return value
    if source == BOOL:
        return _convert(b, b.resize(value, B32), INT, to)
    if to == BOOL:
        return b(ops.NOT, b(ops.FEQ if source.is_float else ops.IEQ, value, 0))
    type = BY_WIDTH[8 * to.size]
    if to.is_float and source.is_float:
        return value if value.type is type else b(ops.FCONVERT, value, type=type)
    if to.is_float:
        return b(ops.S2F if source.is_signed else ops.U2F, value, type=type)
    if source.is_float:
        value = b(ops.F2S if to.is_signed else ops.F2U, value, type=B32)
    return b.resize(b.resize(value, type), B32, to.is_signed)

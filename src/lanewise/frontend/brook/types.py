"""Brook+'s types, with their layout in memory."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from lanewise.interface import ArrayLayout, Layout, Member, ScalarLayout, StructLayout


class Scalar(NamedTuple):
    name: str
    dtype: str
    size: int

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def is_signed(self) -> bool:
        return self.dtype.startswith("int")


BOOL = Scalar("bool", "bool", 0)  # Only what a comparison gives.
INT, UINT = Scalar("int", "int32", 4), Scalar("uint", "uint32", 4)
FLOAT, DOUBLE = Scalar("float", "float32", 4), Scalar("double", "float64", 8)
# A literal with no suffix keeps its precision, but does not turn float arithmetic into double.
LITERAL = Scalar("float", "float64", 8)
_NARROW = (
    Scalar("char", "int8", 1),
    Scalar("uchar", "uint8", 1),
    Scalar("short", "int16", 2),
    Scalar("ushort", "uint16", 2),
)
_BY_NAME = {scalar.name: scalar for scalar in (*_NARROW, INT, UINT, FLOAT, DOUBLE)}
_PROMOTION_ORDER = (INT, UINT, LITERAL, FLOAT, DOUBLE)


def common_scalar(*scalars: Scalar) -> Scalar:
    return max((INT, *(s for s in scalars if s in _PROMOTION_ORDER)), key=_PROMOTION_ORDER.index)


@dataclass(frozen=True, slots=True)
class Vector:
    """A scalar is a vector of one."""

    scalar: Scalar
    count: int = 1

    def __str__(self) -> str:
        return self.scalar.name + (str(self.count) if self.count > 1 else "")


@dataclass(frozen=True, slots=True)
class Struct:
    name: str
    members: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return self.name


Type = Vector | Struct


def named_type(name: str) -> Vector | None:
    match = re.fullmatch(r"([a-z]+)([2-4]?)", name)
    if not match or match[1] not in _BY_NAME:
        return None
    return Vector(_BY_NAME[match[1]], int(match[2] or 1))


def alignment(type: Type) -> int:
    if isinstance(type, Vector):
        return type.scalar.size
    return max(alignment(member) for _, member in type.members)


def layout_of(type: Type) -> Layout:
    """As C lays it out, with a vector as a struct of its components."""
    if isinstance(type, Vector):
        scalar = ScalarLayout(type.scalar.dtype)
        return scalar if type.count == 1 else ArrayLayout(scalar, type.count, type.scalar.size)
    offsets, size = _place_members(type)
    placed = zip(type.members, offsets, strict=True)
    return StructLayout(tuple(Member(n, at, layout_of(t)) for (n, t), at in placed), size)


def size_of(type: Type) -> int:
    return type.scalar.size * type.count if isinstance(type, Vector) else _place_members(type)[1]


def components(type: Type) -> list[tuple[int, Scalar]]:
    """The offset and the type of each scalar in it."""
    if isinstance(type, Vector):
        return [(index * type.scalar.size, type.scalar) for index in range(type.count)]
    placed = zip(type.members, _place_members(type)[0], strict=True)
    return [(at + inner, scalar) for (_, t), at in placed for inner, scalar in components(t)]


def _place_members(struct: Struct) -> tuple[list[int], int]:
    offsets, size = [], 0
    for _, member in struct.members:
        offsets.append(size + -size % alignment(member))
        size = offsets[-1] + size_of(member)
    return offsets, size + -size % alignment(struct)

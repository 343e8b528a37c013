"""The names and layouts of resources, from the RDEF part, and the signatures' elements."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lanewise.frontend.dxbc.container import Part
from lanewise.frontend.spirv.layouts import size_of
from lanewise.frontend.spirv.types import round_up
from lanewise.interface import UNSIZED, ArrayLayout, Layout, Member, ScalarLayout, StructLayout

_CONSTANT_BUFFER, _STRUCTURED = 0, (5, 6, 9, 10, 11)
_FILES = {0: "cb", 1: "t", 2: "t", 3: "s", 5: "t", 7: "t"}  # Any other kind is a UAV.
_VECTOR, _ROW_MAJOR, _COLUMN_MAJOR, _STRUCT = 1, 2, 3, 5
# The types of minimum precision take 32 bits in memory. Those that are left out are floats.
_DTYPES = {1: "bool32", 39: "float64", 2: "int32", 19: "uint32"}
_DTYPES |= {55: "int32", 56: "int32", 57: "uint32"}
_USED = 2
_REGISTER_BYTES = 16
_MAX_NESTING = 32


class Description(NamedTuple):
    name: str
    layout: Layout | None = None


class Parameter(NamedTuple):
    """An element of a signature."""

    semantic: str
    number: int  # The semantic's index.
    system_value: int
    texel: str
    register: int
    mask: int


def read_signature(parts: dict[str, Part], letter: str) -> list[Parameter]:
    """`letter` is "I" for the inputs, or "O" for the outputs."""
    forms = (("SG1", 32, 4), ("SG5", 28, 4), ("SGN", 24, 0))  # With a row's size, and its start.
    for name, size, skipped in forms:
        if part := parts.get(letter + name):
            count, first = part.unpack("II")
            return [_parameter(part, first + size * row + skipped) for row in range(count)]
    return []


def _parameter(part: Part, offset: int) -> Parameter:
    name, index, system_value, type, register, mask = part.unpack("5IB", offset)
    texel = {1: "uint", 2: "int"}.get(type, "float")
    return Parameter(part.string(name).upper(), index, system_value, texel, register, mask & 15)


def read_descriptions(part: Part | None) -> dict[tuple[str, int, int], Description]:
    """By register file, space and first register."""
    return _Reflection(part).descriptions() if part else {}


class _Reflection:
    def __init__(self, part: Part) -> None:
        self._part = part
        minor, major = part.unpack("BB", 16)
        self._version = major, minor
        self._types: dict[tuple[int, bool], Layout] = {}

    def descriptions(self) -> dict[tuple[str, int, int], Description]:
        part, has_spaces = self._part, self._version >= (5, 1)
        block_count, first_block, count, first = part.unpack("4I")
        starts = (first_block + 24 * row for row in range(block_count))
        blocks = {part.string(part.unpack("I", at)[0]).partition("[")[0]: at for at in starts}
        found = {}
        for row in range(count):
            at = first + row * (40 if has_spaces else 32)
            name_at, kind, _, _, stride, register = part.unpack("6I", at)
            name, layout = part.string(name_at), None
            block = blocks.get(name.partition("[")[0])
            if block is not None and kind == _CONSTANT_BUFFER:
                layout = self._constants(name, block)
            elif block is not None and kind in _STRUCTURED and (members := self._members(block)):
                layout = ArrayLayout(members[0].layout, UNSIZED, stride)
            space = part.unpack("I", at + 32)[0] if has_spaces else 0
            found[_FILES.get(kind, "u"), space, register] = Description(name, layout)
        return found

    def _constants(self, name: str, block: int) -> Layout:
        members = self._members(block, in_registers=True)
        if [it.name for it in members] == [name] and isinstance(members[0].layout, StructLayout):
            return members[0].layout  # ConstantBuffer<T> wraps its T.
        return _struct(members)

    def _members(self, block: int, in_registers: bool = False) -> list[Member]:
        part, members = self._part, []
        count, first = part.unpack("II", block + 4)
        for row in range(count):
            at = first + row * (40 if self._version >= (5, 0) else 24)
            name, offset, _, flags, type = part.unpack("5I", at)
            layout = self._type(type, in_registers, 0)
            members.append(Member(part.string(name), offset, layout, bool(flags & _USED)))
        return members

    def _type(self, at: int, in_registers: bool, depth: int) -> Layout:
        if depth > _MAX_NESTING:
            raise self._part.damaged(at, "a type contains itself")
        if (at, in_registers) not in self._types:
            self._types[at, in_registers] = self._read_type(at, in_registers, depth)
        return self._types[at, in_registers]

    def _read_type(self, at: int, in_registers: bool, depth: int) -> Layout:
        """A constant buffer starts each array element and matrix vector in a new register."""
        part, granule = self._part, _REGISTER_BYTES if in_registers else 1
        form, base, rows, columns, elements, count, first = part.unpack("6HI", at)
        layout: Layout = ScalarLayout(_DTYPES.get(base, "float32"))
        size = size_of(layout)
        if form == _VECTOR:
            layout = ArrayLayout(layout, columns, size)
        elif form == _ROW_MAJOR:
            pitch = round_up(size * columns, granule)
            layout = ArrayLayout(ArrayLayout(layout, columns, size), rows, pitch)
        elif form == _COLUMN_MAJOR:
            pitch = round_up(size * rows, granule)
            layout = ArrayLayout(ArrayLayout(layout, columns, pitch), rows, size)
        elif form == _STRUCT:
            fields = [part.unpack("3I", first + 12 * row) for row in range(count)]
            members = [
                Member(part.string(name), offset, self._type(type, in_registers, depth + 1))
                for name, type, offset in fields
            ]
            layout = _struct(members)
            if not in_registers and _has_doubles(layout):
                layout = replace(layout, size=round_up(layout.size, 8))
        if not elements:
            return layout
        return ArrayLayout(layout, elements, round_up(size_of(layout), granule))


def _struct(members: list[Member]) -> StructLayout:
    ends = (member.offset + size_of(member.layout) for member in members)
    return StructLayout(tuple(members), max(ends, default=0))


def _has_doubles(layout: Layout) -> bool:
    if isinstance(layout, StructLayout):
        return any(_has_doubles(member.layout) for member in layout.members)
    return _has_doubles(layout.element) if isinstance(layout, ArrayLayout) else size_of(layout) == 8

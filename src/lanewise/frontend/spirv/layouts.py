"""Describes the explicit layout of a block, so that the runtime can fill it by member name."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.types import SEQUENCES, Form, MatrixLayout, Type, place_of
from lanewise.interface import UNSIZED, ArrayLayout, Layout, Member, ScalarLayout, StructLayout

# HLSL compilers wrap some types in a struct of one member that the source does not have.
_WRAPPERS = (
    "_Array_",
    "_MatrixStorage_",
    "type.StructuredBuffer",
    "type.RWStructuredBuffer",
    "type.AppendStructuredBuffer",
    "type.ConsumeStructuredBuffer",
    "type.ACSBuffer",
)
_NAMED_SIZES = {"bool32": 4, "address": 8}


def layout_of(type: Type, matrix: MatrixLayout | None = None) -> Layout:
    if type.form is Form.STRUCT:
        return _struct_layout(type)
    if type.form in SEQUENCES:
        stride = type.element_stride(True, matrix)
        return ArrayLayout(layout_of(type.element, matrix), type.count or UNSIZED, stride)
    if type.form in (Form.INT, Form.FLOAT):
        kind = "float" if type.form is Form.FLOAT else "int" if type.signed else "uint"
        return ScalarLayout(f"{kind}{type.number.bits}")
    if type.form in (Form.BOOL, Form.POINTER):
        return ScalarLayout("bool32" if type.form is Form.BOOL else "address")
    raise UnsupportedError(f"{type.name or 'a resource'} is not supported inside a buffer")


def size_of(layout: Layout) -> int:
    """The bytes up to the end of the last member; an unsized array has none."""
    if isinstance(layout, StructLayout):
        return layout.size
    if isinstance(layout, ArrayLayout):
        last = layout.count - 1
        return 0 if layout.count == UNSIZED else last * layout.stride + size_of(layout.element)
    return _NAMED_SIZES.get(layout.dtype) or int(layout.dtype.lstrip("floatuin")) // 8


def with_used_members(layout: Layout | None, used: Container[int]) -> Layout | None:
    if not isinstance(layout, StructLayout):
        return layout
    members = (replace(member, used=at in used) for at, member in enumerate(layout.members))
    return replace(layout, members=tuple(members))


def _struct_layout(type: Type) -> Layout:
    members = []
    for index, field in enumerate(type.fields):
        offset, matrix = place_of(field, True)
        members.append(
            Member(field.name or f"member{index}", offset, layout_of(field.type, matrix))
        )
    if len(members) == 1 and (type.name.startswith(_WRAPPERS) or members[0].name == "__member0"):
        return members[0].layout
    size = max((member.offset + size_of(member.layout) for member in members), default=0)
    return StructLayout(tuple(members), size)

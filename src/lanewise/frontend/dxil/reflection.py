"""The names and layouts of resources, which DXC keeps in a second module without code."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from lanewise.frontend.dxil.metadata import DTYPES, Resource, Shape, plain, tagged
from lanewise.frontend.llvm import model
from lanewise.frontend.llvm.bitcode.codes import TypeCode
from lanewise.frontend.llvm.bitcode.tables import TypeTable
from lanewise.frontend.llvm.types import HALF, Kind, Type, round_up
from lanewise.frontend.spirv.layouts import size_of
from lanewise.interface import UNSIZED, ArrayLayout, Layout, Member, ScalarLayout, StructLayout

_MATRIX, _OFFSET, _NAME, _COMPONENT_TYPE, _USED = 2, 3, 6, 7, 9
_STRUCT_ANNOTATIONS = 0
_ROW_MAJOR = 1
_REGISTER_BYTES = 16


class NominalTypes(TypeTable):
    """Annotations name their struct, so here alike structs differ, and pointers have a target."""

    def decode(self, code: int, fields: list[int]) -> Type:
        if code == TypeCode.NAMED_STRUCT:
            members = tuple(self[at] for at in fields[1:])
            return Type(Kind.STRUCT, "a struct", members=members, count=len(members))
        if code == TypeCode.ARRAY:
            return Type(Kind.ARRAY, "an array", members=(self[fields[1]],), count=fields[0])
        type = super().decode(code, fields)
        return replace(type, members=(self[fields[0]],)) if code == TypeCode.POINTER else type


class Layouts:
    def __init__(self, module: model.Module) -> None:
        self._half_bytes = module.layout.size(HALF)
        self._fields: dict[Type, list[dict[int, Any]]] = {}
        for kind, *pairs in plain(module.named_metadata["dx.typeAnnotations"]):
            if kind != _STRUCT_ANNOTATIONS:
                continue
            for symbol, (_, *fields) in zip(pairs[::2], pairs[1::2], strict=True):
                self._fields[symbol.type] = [tagged(it) for it in fields[: symbol.type.count]]

    def of(self, resource: Resource) -> Layout | None:
        """None where the blob does not say, and then any data fits."""
        type = resource.type
        while type is not None and type.kind is not Kind.STRUCT and type.members:
            type = type.members[0]
        if type is None or not self._fields.get(type):
            return None
        if resource.shape is Shape.StructuredBuffer:
            element = self._layout(type.members[0], self._fields[type][0], False)
            return ArrayLayout(element, UNSIZED, resource.stride)
        if resource.shape not in (Shape.ConstantBuffer, Shape.TextureBuffer):
            return None
        block = self._struct(type, True)
        first, notes = block.members[0], self._fields[type]
        if len(notes) == 1 and first.name == resource.name:
            return first.layout  # ConstantBuffer<T> wraps its T.
        flags = [bool(note.get(_USED)) for note in notes]
        members = zip(block.members, flags, strict=True)
        return replace(
            block, members=tuple(replace(m, used=it or not any(flags)) for m, it in members)
        )

    def _struct(self, type: Type, in_registers: bool) -> StructLayout:
        members, end = [], 0
        for member, note in zip(type.members, self._fields[type], strict=True):
            layout = self._layout(member, note, in_registers)
            offset = note[_OFFSET] if in_registers else round_up(end, _align(layout))
            members.append(Member(note.get(_NAME, ""), offset, layout))
            end = max(end, offset + size_of(layout))
        layout = StructLayout(tuple(members), end)
        return layout if in_registers else replace(layout, size=round_up(end, _align(layout)))

    def _layout(self, type: Type, note: dict[int, Any], in_registers: bool) -> Layout:
        """A constant buffer starts each element of an array in a new 16-byte register."""
        granule = _REGISTER_BYTES if in_registers else 1
        # A matrix is an array of vectors, or a struct around one; more arrays may lie outside it.
        if _MATRIX in note and (type.kind is Kind.STRUCT or type.member(0).kind is Kind.VECTOR):
            (rows, columns, order), scalar = note[_MATRIX], self._scalar(note)
            size = size_of(scalar)
            pitch = round_up(size * (columns if order == _ROW_MAJOR else rows), granule)
            along, down = (size, pitch) if order == _ROW_MAJOR else (pitch, size)
            return ArrayLayout(ArrayLayout(scalar, columns, along), rows, down)
        if type.kind is Kind.STRUCT:
            return self._struct(type, in_registers)
        if type.kind is Kind.ARRAY:
            element = self._layout(type.members[0], note, in_registers)
            return ArrayLayout(element, type.count, round_up(size_of(element), granule))
        scalar = self._scalar(note)
        return ArrayLayout(scalar, type.count, size_of(scalar)) if type.members else scalar

    def _scalar(self, note: dict[int, Any]) -> ScalarLayout:
        dtype = DTYPES.get(note.get(_COMPONENT_TYPE, 0), "float32")
        return ScalarLayout(dtype.replace("16", str(8 * self._half_bytes)))


def _align(layout: Layout) -> int:
    if isinstance(layout, StructLayout):
        return max((_align(member.layout) for member in layout.members), default=1)
    return _align(layout.element) if isinstance(layout, ArrayLayout) else size_of(layout)

"""Flattens a stage's input or output variable into scalars, each with its location."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.declarations import Declarations
from lanewise.frontend.spirv.enums import STAGE_BUILT_INS, Decoration
from lanewise.frontend.spirv.types import Decorations, Form, Type

MAX_LOCATIONS = 32


class Port(NamedTuple):
    """One scalar. `dword` is 4 * location + component, or its position in a built-in."""

    name: str  # Of the vector that it is in.
    type: Type
    offset: int  # In the private variable that stands in for the input or output.
    member: int  # Where its top-level member starts there.
    dword: int
    built_in: str
    decorations: Decorations

    @property
    def texel(self) -> str:
        """64-bit numbers travel as pairs of plain dwords."""
        if self.type.number.bits == 64:
            return "uint"
        return "float" if self.type.form is Form.FLOAT else "int" if self.type.signed else "uint"

    @property
    def dwords(self) -> range:
        return range(self.dword, self.dword + (2 if self.type.number.bits == 64 else 1))


def ports_of(declared: Declarations, id: int) -> list[Port]:
    variable, decorations = declared.variables[id], declared.decorations_of(id)
    block = variable.type
    while block.form is Form.ARRAY:
        block = block.element
    is_block = Decoration.BLOCK in block.qualifiers
    name = block.name if is_block else declared.names.get(id, "")
    variable.type.slots()  # Refuses one that is too large.
    return list(_Walk().ports(name, variable.type, 0, None, decorations, decorations))


class _Walk:
    def __init__(self) -> None:
        self.location = 0

    def ports(
        self,
        name: str,
        type: Type,
        offset: int,
        member: int | None,
        own: Decorations,
        every: Decorations,
    ) -> Iterator[Port]:
        """`own` are the decorations of this very part, and `every` has the inherited ones too."""
        if Decoration.LOCATION in own:
            # A second source for blending is exported as the next colour.
            self.location = own[Decoration.LOCATION][0] + own.get(Decoration.INDEX, [0])[0]
        if Decoration.BUILT_IN in own:
            yield from _built_in(name, type, offset, own)
        elif type.form is Form.STRUCT:
            # Slang wraps a matrix in a struct that the source does not have.
            wrapper = type.name.startswith(("_MatrixStorage_", "_Array_"))
            for field in type.fields:
                start, inner = offset + field.natural_offset, field.decorations
                path = name if wrapper else f"{name}.{field.name}"
                top = start if member is None else member
                yield from self.ports(path, field.type, start, top, inner, {**every, **inner})
        elif type.form in (Form.ARRAY, Form.MATRIX):
            stride = type.element_stride(False, None)
            for index in range(type.count):
                start = offset + index * stride
                yield from self.ports(
                    f"{name}[{index}]", type.element, start, member or 0, {}, every
                )
        else:
            yield from self._vector(name, type, offset, member or 0, every)

    def _vector(
        self, name: str, type: Type, offset: int, member: int, decorations: Decorations
    ) -> Iterator[Port]:
        dword = 4 * self.location + decorations.get(Decoration.COMPONENT, [0])[0]
        for slot in type.slots():
            label = name or f"location{self.location}"
            port = Port(label, type.scalar, offset + slot.offset, member, dword, "", decorations)
            dword = port.dwords.stop
            yield port
        self.location = -(-dword // 4)
        if self.location > MAX_LOCATIONS:
            raise UnsupportedError(f"'{name}' lies past the last of {MAX_LOCATIONS} locations")


def _built_in(name: str, type: Type, offset: int, decorations: Decorations) -> Iterator[Port]:
    number = decorations[Decoration.BUILT_IN][0]
    built_in = STAGE_BUILT_INS.get(number, f"BuiltIn {number}")
    scalar = (type.element if type.form is Form.ARRAY else type).scalar
    for index, slot in enumerate(type.slots()):
        yield Port(name, scalar, offset + slot.offset, offset, index, built_in, decorations)

"""SPIR-V's types: the scalars that a value falls into, and where these lie in memory.

Types in buffers have the explicit layout that their decorations give. Elsewhere the layout is
ours, called natural: C's, with vectors aligned so that one instruction can move them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from lanewise.errors import UnsupportedError
from lanewise.frontend.spirv.binary import invalid
from lanewise.frontend.spirv.enums import Decoration
from lanewise.interface import Dimension
from lanewise.ir import types as ir

Decorations = Mapping[int, list[int]]

MAX_SCALARS = 1 << 16  # In one value. Variables may be larger.
MAX_NESTING = 255
WIDEST_ALIGNMENT = 16


class Form(Enum):
    VOID = auto()
    BOOL = auto()
    INT = auto()
    FLOAT = auto()
    VECTOR = auto()
    MATRIX = auto()
    ARRAY = auto()
    STRUCT = auto()
    POINTER = auto()
    IMAGE = auto()
    SAMPLER = auto()
    SAMPLED_IMAGE = auto()
    UNSUPPORTED = auto()


class Image(NamedTuple):
    dimension: Dimension
    arrayed: bool
    multisampled: bool
    storage: bool
    format: str
    unnormalized: bool  # GLSL's rectangle textures.
    attachment: bool  # Coordinates count from the pixel that is being shaded.


class MatrixLayout(NamedTuple):
    """A struct member's decorations, which reach down to the matrices and columns within it."""

    stride: int
    row_major: bool


class Field(NamedTuple):
    name: str
    type: Type
    first_scalar: int
    natural_offset: int
    decorations: Decorations


class Slot(NamedTuple):
    offset: int
    type: ir.Type  # A bool is b1 here, though it takes 32 bits.


@dataclass(eq=False, slots=True)
class Type:
    form: Form
    name: str = ""
    parts: tuple[ir.Type, ...] = ()  # The IR values of a type that is no composite.
    inner: Type | None = None  # Element, pointee, an image's texel, or a sampled image's image.
    count: int = 0  # Zero for an array of unknown length.
    fields: tuple[Field, ...] = ()
    scalars: int = 0
    size: int = 0  # In the natural layout, as is `align`.
    align: int = 1
    depth: int = 0
    stride: int | None = None  # Explicit, of an array or a pointer.
    signed: bool = False
    opaque: bool = False  # It holds a handle or a logical pointer, so it has no layout.
    storage: int = 0
    image: Image | None = None
    qualifiers: frozenset[int] = frozenset()  # A struct's decorations, with those of its members.
    _slots: dict[object, list[Slot]] = field(default_factory=dict)

    @property
    def element(self) -> Type:
        if self.inner is None:
            raise invalid(f"a {self.form.name.lower()} is used as a composite or a pointer")
        return self.inner

    @property
    def scalar(self) -> Type:
        """The number type of a scalar, vector or matrix."""
        return self.element.scalar if self.form in (Form.VECTOR, Form.MATRIX) else self

    @property
    def number(self) -> ir.Type:
        return self.scalar.parts[0]

    @property
    def leaves(self) -> list[ir.Type]:
        """The type of each IR value that stands for a value of this type."""
        return [slot.type for slot in self.slots()]

    def member(self, index: int) -> tuple[Type, int]:
        """A member's type, and where its scalars start among ours."""
        if self.form is Form.STRUCT:
            return self.fields[index].type, self.fields[index].first_scalar
        if index >= self.count:
            raise invalid(f"index {index} is outside a composite of {self.count}")
        return self.element, index * self.element.scalars

    def element_stride(self, explicit: bool, matrix: MatrixLayout | None) -> int:
        if self.form is Form.VECTOR:
            return matrix.stride if matrix and matrix.row_major else self.element.size
        if not explicit:
            return round_up(self.element.size, self.element.align)
        if self.form is Form.MATRIX and matrix:
            return self.scalar.size if matrix.row_major else matrix.stride
        if self.stride is None:
            raise invalid("an array or a matrix in a buffer has no stride")
        return self.stride

    def slots(self, explicit: bool = False, matrix: MatrixLayout | None = None) -> list[Slot]:
        key = explicit, matrix
        if key not in self._slots:
            if self.scalars > MAX_SCALARS:
                raise UnsupportedError(f"a value has over {MAX_SCALARS} components")
            self._slots[key] = list(self._walk(explicit, matrix))
        return self._slots[key]

    def _walk(self, explicit: bool, matrix: MatrixLayout | None) -> Iterator[Slot]:
        if self.form is Form.UNSUPPORTED:
            raise UnsupportedError(f"{self.name} is not supported")
        if self.form is Form.STRUCT:
            for member in self.fields:
                start, inner_matrix = place_of(member, explicit)
                for offset, part in member.type.slots(explicit, inner_matrix):
                    yield Slot(start + offset, part)
        elif self.form in SEQUENCES and self.scalars:
            stride = self.element_stride(explicit, matrix)
            inner = self.element.slots(explicit, matrix)
            for index in range(self.count):
                yield from (Slot(index * stride + offset, part) for offset, part in inner)
        else:
            yield from (Slot(0, part) for part in self.parts)


SEQUENCES = (Form.VECTOR, Form.MATRIX, Form.ARRAY)


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def in_memory(part: ir.Type) -> ir.Type:
    return ir.B32 if part is ir.B1 else part


def place_of(member: Field, explicit: bool) -> tuple[int, MatrixLayout | None]:
    if not explicit:
        return member.natural_offset, None
    found = member.decorations
    if Decoration.OFFSET not in found:
        raise invalid(f"member '{member.name}' of a buffer has no offset")
    stride = found.get(Decoration.MATRIX_STRIDE)
    matrix = MatrixLayout(stride[0], Decoration.ROW_MAJOR in found) if stride else None
    return found[Decoration.OFFSET][0], matrix


def simple(form: Form, *parts: ir.Type, inner: Type | None = None) -> Type:
    size = sum(in_memory(part).size for part in parts)
    opaque = any(part in ir.HANDLES for part in parts)
    return Type(form, "", parts, inner, 0, (), len(parts), size, size or 1, opaque=opaque)


def sequence(form: Form, element: Type, count: int, stride: int | None = None) -> Type:
    size = count * round_up(element.size, element.align)
    align = element.align
    if form is Form.VECTOR:
        align = max(align, min(size & -size, WIDEST_ALIGNMENT))
    made = Type(form, "", (), element, count, (), count * element.scalars, size, align)
    made.stride, made.opaque, made.depth = stride, element.opaque, _deeper(element.depth)
    return made


def struct(name: str, members: list[tuple[str, Type, Decorations]]) -> Type:
    made = Type(Form.STRUCT, name)
    fields = []
    for member_name, type, decorations in members:
        start = round_up(made.size, type.align)
        fields.append(Field(member_name, type, made.scalars, start, decorations))
        made.size = start + type.size
        made.scalars += type.scalars
        made.align = max(made.align, type.align)
        made.opaque |= type.opaque
        made.depth = max(made.depth, _deeper(type.depth))
    made.fields = tuple(fields)
    return made


def _deeper(depth: int) -> int:
    if depth >= MAX_NESTING:
        raise UnsupportedError(f"types are nested more than {MAX_NESTING} deep")
    return depth + 1

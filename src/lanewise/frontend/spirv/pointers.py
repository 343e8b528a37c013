"""A pointer while it is being translated: a base in the IR, and all that is known statically."""

from __future__ import annotations

from collections.abc import Container
from enum import Enum, auto
from typing import NamedTuple

from lanewise.errors import UnsupportedError
from lanewise.frontend.builtins.integers import add
from lanewise.frontend.spirv.enums import Decoration, Storage
from lanewise.frontend.spirv.types import MatrixLayout, Type
from lanewise.ir.attributes import Scope, Space, Variable
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Value, const
from lanewise.ir.types import B32

ZERO = const(B32, 0)
BUFFER_ALIGNMENT = 16  # Of the start of every buffer, and of the push constants.


class Place(Enum):
    """What a pointer points into, which says what its base and offset mean."""

    MEMORY = auto()  # An address, and bytes.
    DESCRIPTOR = auto()  # Both count descriptors in a binding.
    SYSTEM = auto()  # Both count bytes in a built-in input.
    SEPARATE = auto()  # Each scalar has its own variable, and the offset counts these.
    TEXEL = auto()  # Only for atomics.


class Origin(NamedTuple):
    place: Place
    space: Space = Space.PRIVATE
    explicit: bool = False  # The layout comes from decorations.
    variable: int = 0  # The id of a resource or a built-in, where it is known.
    invariant: bool = False
    scope: Scope = Scope.LANE
    volatile: bool = False
    matrix: MatrixLayout | None = None
    cells: tuple[Variable, ...] = ()  # For SEPARATE.

    def qualified(self, decorations: Container[int]) -> Origin:
        volatile = Decoration.VOLATILE in decorations
        if not self.explicit or not (volatile or Decoration.COHERENT in decorations):
            return self
        return self._replace(invariant=False, scope=Scope.DEVICE, volatile=volatile)


class Pointer(NamedTuple):
    origin: Origin
    type: Type  # What it points to.
    base: Value
    offset: int = 0
    align: int = 1  # Of the base.
    texel: tuple[Value, ...] = ()  # The coordinates, then the sample. `type` is the image's.


_ORIGINS = {
    Storage.FUNCTION: Origin(Place.MEMORY, Space.PRIVATE),
    Storage.PRIVATE: Origin(Place.MEMORY, Space.PRIVATE),
    Storage.INPUT: Origin(Place.MEMORY, Space.PRIVATE),
    Storage.OUTPUT: Origin(Place.MEMORY, Space.PRIVATE),
    Storage.WORKGROUP: Origin(Place.MEMORY, Space.SHARED),
    Storage.UNIFORM: Origin(Place.MEMORY, Space.BUFFER, explicit=True),
    Storage.STORAGE_BUFFER: Origin(Place.MEMORY, Space.BUFFER, explicit=True),
    Storage.PHYSICAL: Origin(Place.MEMORY, Space.GLOBAL, explicit=True),
    Storage.PUSH_CONSTANT: Origin(Place.MEMORY, Space.ARGUMENT, explicit=True, invariant=True),
}


def origin_of(storage: int) -> Origin:
    if storage not in _ORIGINS:
        raise UnsupportedError(f"storage class {storage} is not supported")
    return _ORIGINS[Storage(storage)]


def pointer_from(value: Value, type: Type, origin: Origin | None = None) -> Pointer:
    """The pointer of this type that `value` holds, after a trip through memory, a phi or a call."""
    origin = origin or origin_of(type.storage)
    return Pointer(origin, type.element, value, align=1 if origin.explicit else type.element.align)


def flatten(b: Builder, pointer: Pointer) -> Value:
    """The base and the offset as one value."""
    if pointer.origin.place is Place.MEMORY:
        return b.ptradd(pointer.base, pointer.offset)
    return add(b, pointer.base, pointer.offset)


def common_alignment(align: int, offset: int) -> int:
    return min(align, offset & -offset) if offset else align

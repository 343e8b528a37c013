"""LLVM's types, and where a data layout puts them in memory.

Types are interned by structure and compared with `is`. A pointer keeps only its address space,
so typed and opaque pointers look alike and no type is recursive.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import TypeVarTuple
from weakref import WeakValueDictionary

MAX_INTEGER_BITS = 1 << 23
MAX_VECTOR_ELEMENTS = 1 << 16


class Kind(Enum):
    VOID = auto()
    INTEGER = auto()
    FLOAT = auto()
    POINTER = auto()
    VECTOR = auto()
    ARRAY = auto()
    STRUCT = auto()
    FUNCTION = auto()  # Its members are the result, then the parameters.
    TARGET = auto()  # An image, sampler or event of the SPIR target.
    OTHER = auto()  # Labels, metadata, opaque structs and floats that no GPU has.


@dataclass(eq=False, frozen=True, slots=True, weakref_slot=True, repr=False)
class Type:
    kind: Kind
    name: str
    bits: int = 0
    space: int = 0
    members: tuple[Type, ...] = ()  # A vector or an array has one, `count` times.
    count: int = 1
    packed: bool = False

    @property
    def scalar(self) -> Type:
        return self.members[0] if self.kind is Kind.VECTOR else self

    def member(self, index: int) -> Type:
        return self.members[index if self.kind is Kind.STRUCT else 0]

    def with_scalar(self, scalar: Type) -> Type:
        return vector(scalar, self.count) if self.kind is Kind.VECTOR else scalar

    def __repr__(self) -> str:
        return self.name


Parts = TypeVarTuple("Parts")


def _interned(make: Callable[[*Parts], Type]) -> Callable[[*Parts], Type]:
    """As `cache`, but a type goes with the last module that uses it."""
    known: WeakValueDictionary[tuple[*Parts], Type] = WeakValueDictionary()

    def interned(*parts: *Parts) -> Type:
        return known.get(parts) or known.setdefault(parts, make(*parts))

    return interned


@cache
def integer(bits: int) -> Type:
    if not 0 < bits <= MAX_INTEGER_BITS:
        raise ValueError("no integer has this width")
    return Type(Kind.INTEGER, f"i{bits}", bits)


@cache
def pointer(space: int) -> Type:
    return Type(Kind.POINTER, f"ptr addrspace({space})" if space else "ptr", space=space)


@cache
def vector(element: Type, count: int) -> Type:
    if not 0 < count <= MAX_VECTOR_ELEMENTS:
        raise ValueError("no vector has this length")
    return Type(Kind.VECTOR, f"<{count} x {element}>", members=(element,), count=count)


@_interned
def array(element: Type, count: int) -> Type:
    return Type(Kind.ARRAY, f"[{count} x {element}]", members=(element,), count=count)


@_interned
def struct(members: tuple[Type, ...], packed: bool) -> Type:
    return Type(Kind.STRUCT, "a struct", members=members, count=len(members), packed=packed)


@_interned
def function(result: Type, parameters: tuple[Type, ...]) -> Type:
    return Type(Kind.FUNCTION, "a function", members=(result, *parameters))


@_interned
def other(name: str) -> Type:
    return Type(Kind.OTHER, name)


VOID = Type(Kind.VOID, "void")
HALF = Type(Kind.FLOAT, "half", 16)
FLOAT = Type(Kind.FLOAT, "float", 32)
DOUBLE = Type(Kind.FLOAT, "double", 64)
TARGET = Type(Kind.TARGET, "a target type", 64)
I1, I8, I32, I64 = integer(1), integer(8), integer(32), integer(64)
LABEL, METADATA, OPAQUE = other("label"), other("metadata"), other("an opaque type")


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def _power_of_two(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()


class DataLayout:
    """The rules of a `target datalayout` string. Sizes and alignments are in bytes."""

    def __init__(self, description: str) -> None:
        self.description = description
        self.stack_space = 0
        self._pointer_bits = {0: 64}
        self._aligns: dict[str, int] = {}
        self._placed: dict[Type, tuple[int, int, tuple[int, ...]]] = {}
        for item in description.split("-"):
            head, *numbers = item.split(":")
            if head.startswith("A"):
                self.stack_space = int(head[1:])
            elif head.startswith("p") and numbers:
                self._pointer_bits[int(head[1:] or 0)] = int(numbers[0])
            elif head.startswith(("i", "f", "v")) and numbers:
                self._aligns[head] = max(int(numbers[0]) // 8, 1)

    def bits(self, scalar: Type) -> int:
        if scalar.kind is Kind.POINTER:
            return self._pointer_bits.get(scalar.space) or self._pointer_bits[0]
        return scalar.bits

    def size(self, type: Type) -> int:
        """With the padding that follows it in an array."""
        return self._place(type)[0]

    def align(self, type: Type) -> int:
        return self._place(type)[1]

    def offset(self, type: Type, index: int) -> int:
        """Of a member of a struct, an array or a vector."""
        if type.kind is Kind.STRUCT:
            return self._place(type)[2][index]
        return index * self.size(type.members[0])

    def _place(self, type: Type) -> tuple[int, int, tuple[int, ...]]:
        if type not in self._placed:
            self._placed[type] = self._measure(type)
        return self._placed[type]

    def _measure(self, type: Type) -> tuple[int, int, tuple[int, ...]]:
        if type.kind is Kind.ARRAY:
            return type.count * self.size(type.members[0]), self.align(type.members[0]), ()
        if type.kind is Kind.STRUCT:
            end, align, offsets = 0, 1, []
            for member in type.members:
                member_align = 1 if type.packed else self.align(member)
                offsets.append(round_up(end, member_align))
                end, align = offsets[-1] + self.size(member), max(align, member_align)
            return round_up(end, align), align, tuple(offsets)
        bits = type.count * self.bits(type.scalar)
        size = round_up(bits, 8) // 8
        letter = {Kind.VECTOR: "v", Kind.FLOAT: "f"}.get(type.kind, "i")
        natural = _power_of_two(size) if letter == "v" else min(_power_of_two(size), 8)
        align = self._aligns.get(f"{letter}{bits}", natural)
        return round_up(size, align), align, ()

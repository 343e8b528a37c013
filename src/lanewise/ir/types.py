"""The IR's types.

A number's type is only its width: the op says whether the bits are a float, a signed integer or
an address. So there are no bit casts, and unions and typeless registers need no special care.
Types are interned, and compared with `is`.
"""

from __future__ import annotations

from functools import cache


class Type:
    __slots__ = ("bits", "mask", "members", "name", "size")

    def __init__(self, name: str, bits: int = 0, members: tuple[Type, ...] = ()) -> None:
        self.name = name
        self.bits = bits
        self.mask = (1 << bits) - 1
        self.members = members
        # Bytes in memory. A tuple's members are packed.
        self.size: int = sum(member.size for member in members) or bits // 8

    def __repr__(self) -> str:
        return self.name


VOID = Type("void")
B1 = Type("b1", 1)
B8 = Type("b8", 8)
B16 = Type("b16", 16)
B32 = Type("b32", 32)
B64 = Type("b64", 64)
BUFFER = Type("buffer")  # A bounds-checked pointer: a descriptor and a byte offset.
IMAGE = Type("image")
SAMPLER = Type("sampler")

BY_WIDTH = {number.bits: number for number in (B1, B8, B16, B32, B64)}
HANDLES = (BUFFER, IMAGE, SAMPLER)


@cache
def tuple_of(*members: Type) -> Type:
    """The type of several results, which only `extract` can read. One result is just itself."""
    if len(members) < 2:
        return members[0] if members else VOID
    if len(set(members)) == 1:
        return Type(f"{members[0]}x{len(members)}", members=members)
    return Type(f"({','.join(member.name for member in members)})", members=members)


def vector_of(element: Type, count: int) -> Type:
    return tuple_of(*[element] * count)

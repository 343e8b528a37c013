"""The buffer in a slot, and accesses that stay inside it."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.emulator.vector import U64, Type, Vector, cast, maximum
from lanewise.emulator.vliw.machine import CF_INDEX, Machine, Space, Table
from lanewise.isa.targets import TARGETS

DESCRIPTOR_TARGET = TARGETS["gfx600"]  # Whose descriptors the slots hold.
BUFFER_WORDS, IMAGE_WORDS, SAMPLER_WORDS = 4, 8, 4


class Buffer(NamedTuple):
    base: Vector
    stride: Vector
    records: Vector

    def inside(self, offset: Vector, size: int) -> Vector:
        return cast(offset, U64) + size <= cast(self.records, U64) * self.stride

    def load(self, w: Machine, offset: Vector, dtype: Type, enabled: Vector) -> Vector:
        """Zero beyond its end."""
        inside = enabled & self.inside(offset, dtype.itemsize)
        return w.load(Space.GLOBAL, self.base + offset, dtype, 1, inside)[0]


def words(w: Machine, table: Table, slot: int, index_mode: int, count: int) -> list[Vector]:
    """An `index_mode` of 1 or 2 adds CF_IDX0 or CF_IDX1 to the slot."""
    return w.descriptor(
        table, slot, w.get(CF_INDEX + index_mode - 1) if index_mode else None, count
    )


def bound(w: Machine, table: Table, slot: int, index_mode: int) -> Buffer:
    """With a stride of zero, a descriptor counts bytes."""
    base, upper, records = words(w, table, slot, index_mode, 3)
    return Buffer(base, maximum(upper >> 16 & 0x3FFF, 1), records)


def check_alignment(w: Machine, address: Vector, size: int, enabled: Vector, what: str) -> None:
    """The hardware would ignore the low bits."""
    if size > 1:
        message = f"misaligned {what}: {size} bytes at {{:#x}}"
        w.refuse(enabled & (address & size - 1 != 0), message, address)

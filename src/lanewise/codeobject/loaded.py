"""A code object that has been read: what the emulator runs and the disassembler lists."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.codeobject.program import Kernel
from lanewise.errors import Location
from lanewise.isa.targets import Target


class Segment(NamedTuple):
    address: int
    size: int
    writable: bool
    executable: bool


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_code: bool


class Relocation(NamedTuple):
    """The `size` bytes at `address` hold `(base + value) >> shift`, once the base is known."""

    address: int
    value: int
    size: int = 8
    shift: int = 0


@dataclass(slots=True)
class LoadedKernel:
    kernel: Kernel
    entry: int
    code_bytes: int
    descriptor: int  # The address of its 64-byte kernel descriptor.
    argument_bytes: int  # The size of the argument segment, hidden arguments included.


@dataclass(slots=True)
class CodeObject:
    """Every address is an offset into `image`: add the base that it is loaded at."""

    name: str
    target: Target
    version: int  # Of the HSA code object format.
    image: bytes  # As loaded at address 0, before `relocations`.
    segments: list[Segment]
    symbols: list[Symbol]  # In order of address.
    kernels: list[LoadedKernel]
    relocations: list[Relocation] = field(default_factory=list)
    lines: list[tuple[int, Location | None]] = field(default_factory=list)  # From each address on.

    def load(self, base: int) -> bytearray:
        """The memory image for the address `base`, which must be a multiple of 4096."""
        image = bytearray(self.image)
        for address, value, size, shift in self.relocations:
            bits = ((base + value) >> shift) % (1 << 8 * size)
            image[address : address + size] = bits.to_bytes(size, "little")
        return image

    def location(self, address: int) -> Location | None:
        """The source position of the instruction at `address`."""
        index = bisect_right(self.lines, address, key=lambda row: row[0])
        return self.lines[index - 1][1] if index else None

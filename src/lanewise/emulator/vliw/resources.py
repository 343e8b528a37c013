"""What the driver has bound to a shader's slots."""

from __future__ import annotations

import numpy as np

from lanewise.emulator.memory import Array, Memory
from lanewise.emulator.vector import U32
from lanewise.emulator.vliw.buffers import IMAGE_WORDS
from lanewise.emulator.vliw.machine import Table, word

SLOTS = 256  # The last stands for every slot that does not exist.


class Resources:
    """A slot that is left empty holds a null descriptor."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.words = np.zeros((len(Table), SLOTS, IMAGE_WORDS), U32)
        self._constants: dict[tuple[int, int], Array] = {}

    def bind(self, table: Table, slot: int, descriptor: bytes) -> None:
        words = np.frombuffer(descriptor, "<u4")[:IMAGE_WORDS]
        self.words[table, slot, : len(words)] = words

    def image_rats(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.words[Table.RAT, :, 3] >> 31).tolist())

    def constant(self, buffer: int, dword: int) -> Array:
        """The constant cache does not see stores, so each dword is read once."""
        value = self._constants.get((buffer, dword))
        if value is None:
            base, _, size = self.words[Table.CONSTANT_BUFFER, buffer, :3].tolist()
            inside = 4 * dword + 4 <= size
            bits = int.from_bytes(self.memory.read(base + 4 * dword, 4), "little") if inside else 0
            value = self._constants[buffer, dword] = word(bits)
        return value

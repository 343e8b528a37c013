"""Translates accesses to scratch memory, which each lane has in rows of up to four dwords."""

from __future__ import annotations

from lanewise.emulator.vector import U32, Vector
from lanewise.emulator.vliw.fetches import writing
from lanewise.emulator.vliw.listing import Setup
from lanewise.emulator.vliw.machine import Machine, Run, Space, register, unsupported, word
from lanewise.isa.vliw.control import MemoryWrite
from lanewise.isa.vliw.fetch import MemoryRead
from lanewise.isa.vliw.traits import Encoding, Traits


def is_read(write: MemoryWrite, traits: Traits) -> bool:
    return write.acknowledge and traits.encoding is Encoding.R600


def _offset(w: Machine, access: MemoryRead | MemoryWrite, index: int, setup: Setup) -> Vector:
    """The hardware would clamp an index to the array."""
    row_bytes, row = 4 * (access.element_size + 1), word(access.array_base)
    if access.indexed:
        added = w.defined(w.read(index), w.active, "an address")
        rows = min(access.array_size + 1, setup.scratch_bytes // row_bytes - access.array_base)
        stray = f"stray scratch access: element {{}} of an array of {max(rows, 0)}"
        w.refuse(w.active & (added >= max(rows, 0)), stray, added)
        row = row + added
    return row * row_bytes


def bind_read(read: MemoryRead, setup: Setup) -> Run:
    if read.opcode != "READ_SCRATCH" or read.burst > 1:
        unsupported(read.opcode if read.burst == 1 else "a burst of reads")

    def fetch(w: Machine) -> list[Vector]:
        offset = _offset(w, read, register(read.source, read.source_channel), setup)
        return w.load(Space.SCRATCH, offset, U32, read.element_size + 1, w.active)

    return writing(read, fetch)


def bind_write(write: MemoryWrite, setup: Setup) -> Run:
    if write.opcode != "MEM_SCRATCH" or write.relative:
        unsupported("addressing by the loop index" if write.relative else write.opcode)
    dwords, reads = write.element_size + 1, is_read(write, setup.traits)
    places = [
        (register(write.register + row, channel), 4 * (dwords * row + channel))
        for row in range(write.burst)
        for channel in range(dwords)
        if write.mask >> channel & 1
    ]

    def run(w: Machine) -> None:
        first = _offset(w, write, register(write.index_register, 0), setup)
        for number, offset in places:
            if reads:
                w.write(number, w.load(Space.SCRATCH, first + offset, U32, 1, w.active)[0])
            else:
                w.store(Space.SCRATCH, first + offset, [w.read(number)], w.active)

    return run

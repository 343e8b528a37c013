"""The channels of GPRs that an instruction reads and writes, as masks of four bits a register."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.isa.vliw.alu import Alu, Kind
from lanewise.isa.vliw.control import Control, Export, MemoryWrite, RatWrite
from lanewise.isa.vliw.fetch import MASKED, Fetch, GlobalShare, MemoryRead, Swizzle, TextureFetch
from lanewise.isa.vliw.traits import CLAUSE_TEMPORARIES, GPRS, Encoding


class Access(NamedTuple):
    reads: int = 0
    writes: int = 0

    @property
    def gprs(self) -> int:
        """How many a shader must have for it, beside the clause temporaries."""
        lasting = (self.reads | self.writes) % (1 << 4 * (GPRS - CLAUSE_TEMPORARIES))
        return -(-lasting.bit_length() // 4)


def access(item: Alu | Fetch | Control, encoding: Encoding) -> Access:
    """An indexed operand counts as its first register. A clause itself has none."""
    if isinstance(item, Alu):
        reads = {1 << 4 * s.number + s.channel for s in item.sources if s.kind is Kind.GPR}
        return Access(sum(reads), item.write << 4 * item.register + item.channel)
    if isinstance(item, Fetch):
        written = sum((part != MASKED) << n for n, part in enumerate(item.swizzle))
        if isinstance(item, TextureFetch | GlobalShare):
            read = _channels(item.source_swizzle)
        else:
            read = (not isinstance(item, MemoryRead) or item.indexed) << item.source_channel
        return Access(read << 4 * item.source, written << 4 * item.register)
    if not isinstance(item, Export | MemoryWrite | RatWrite):
        return Access()
    mask = _channels(item.swizzle) if isinstance(item, Export) else item.mask
    data = sum(mask << 4 * (item.register + n) for n in range(item.burst))
    if isinstance(item, Export):
        return Access(data)
    is_typed = isinstance(item, RatWrite) and item.operation == "STORE_TYPED"
    index = item.indexed * (0b111 if is_typed else 1) << 4 * item.index_register
    is_read = encoding is Encoding.R600 and item.acknowledge
    return Access(index, data) if is_read else Access(index | data)


def _channels(swizzle: Swizzle) -> int:
    return sum({1 << part for part in swizzle if part < 4})

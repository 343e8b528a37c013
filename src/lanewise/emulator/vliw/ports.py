"""Checks that a packet's operands can be read in its three cycles, with its own bank swizzles.

In each cycle the register file gives one GPR's x, one's y, one's z and one's w. A bank swizzle says
in which cycle an instruction takes each source. The slot t reads its constants in the first cycles.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.isa.vliw.alu import SLOT_NAMES, TRANS, Alu, Kind, Packet
from lanewise.isa.vliw.traits import Traits

_VECTOR_CYCLES = ("012", "021", "120", "102", "201", "210")
_TRANS_CYCLES = ("210", "122", "212", "221")
_FROM_BUFFERS = (Kind.KCACHE, Kind.CONSTANT_FILE)
_CONSTANTS = (*_FROM_BUFFERS, Kind.LITERAL, Kind.INLINE)
_TRANS_CONSTANTS = 2


def port_problems(packet: Packet, traits: Traits) -> Iterator[str]:
    taken: dict[tuple[int, int], tuple[int, bool]] = {}  # The GPR, by cycle and channel.
    for alu in packet.instructions:
        orders = _TRANS_CYCLES if alu.slot == TRANS else _VECTOR_CYCLES
        if alu.bank_swizzle >= len(orders):
            yield f"read ports: slot {SLOT_NAMES[alu.slot]} has no bank swizzle {alu.bank_swizzle}"
            return
        cycles = [int(digit) for digit in orders[alu.bank_swizzle]]
        if alu.slot == TRANS:
            yield from _trans_problems(alu, cycles)
        for index, source in enumerate(alu.sources):
            if source.kind is not Kind.GPR or _shares_first_read(alu, index):
                continue
            wanted = (source.number, source.relative)
            other = taken.setdefault((cycles[index], source.channel), wanted)
            if other != wanted:
                channel = SLOT_NAMES[source.channel]
                yield (
                    f"read ports: R{other[0]}.{channel} and R{source.number}.{channel} are both"
                    f" read in cycle {cycles[index]}"
                )
    channels = 4 // traits.constant_ports
    constants = {
        (source.number, source.channel // channels)
        for alu in packet.instructions
        for source in alu.sources
        if source.kind in _FROM_BUFFERS
    }
    if len(constants) > traits.constant_ports:
        what = "channels" if channels == 1 else "halves"
        yield (
            f"constant ports: the packet reads {len(constants)} {what} of constant registers,"
            f" but can read {traits.constant_ports}"
        )


def _shares_first_read(alu: Alu, index: int) -> bool:
    first, this = alu.sources[0], alu.sources[index]
    same = first[:3] == this[:3] and first.relative == this.relative
    return index == 1 and alu.slot != TRANS and same


def _trans_problems(alu: Alu, cycles: list[int]) -> Iterator[str]:
    constants = sum(source.kind in _CONSTANTS for source in alu.sources)
    if constants > _TRANS_CONSTANTS:
        yield f"read ports: slot t can read {_TRANS_CONSTANTS} constants, and not {constants}"
    for source, cycle in zip(alu.sources, cycles, strict=False):
        if source.kind in (Kind.GPR, Kind.PV, Kind.PS) and cycle < constants:
            yield f"read ports: slot t reads a constant and a register in cycle {cycle}"

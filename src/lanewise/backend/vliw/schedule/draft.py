"""One packet in the making: it takes an operation only if every rule of the hardware still holds.

Registers are not allocated yet, so the read ports are checked as if each group had a GPR of its
own. Sharing GPRs later can only make that easier.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lanewise.backend.vliw.mir import Alu, Constant, Literal, Packet, Part, Slot, Source, Temp
from lanewise.backend.vliw.schedule.locks import Line, line_of, locks_for
from lanewise.backend.vliw.schedule.slots import Seat, Want, seat
from lanewise.isa.vliw import alu as machine
from lanewise.isa.vliw.alu import TRANS, Kind
from lanewise.isa.vliw.opcodes import Unit, alu_opcodes
from lanewise.isa.vliw.ports import find_swizzles
from lanewise.isa.vliw.traits import PACKET_LITERALS, Traits

_FIRST_SLOT_ONLY = ("LDS_", "MOVA")
_SUMS = ("DOT4", "MAX4")  # Their result is in PV.x, whichever slot writes it.
_REGISTERS_IN_A_BUFFER = 4096


class _Entry(NamedTuple):
    want: Want
    operation: Alu
    reads: tuple[machine.Source, ...]
    forwarded: tuple[int | None, ...]


class Draft:
    def __init__(
        self, traits: Traits, previous: Packet, lines: set[Line], preference: list[int]
    ) -> None:
        """`lines` are those that the clause has locked, and `preference` orders the channels."""
        self._traits = traits
        self._opcodes = alu_opcodes(traits)
        self._preference = preference
        self._results = _forwardable(previous)
        self._registers: dict[tuple[Temp, int], int] = {}
        self._entries: list[_Entry] = []
        self._literals: set[int] = set()
        self._seats: list[tuple[_Entry, Seat]] = []
        self._swizzles: list[int] = []
        self.lines = lines
        self.free_slots = traits.slots
        self.is_empty = True

    def add(self, operation: Alu) -> bool:
        alone = operation.parts[0].opcode == "GROUP_BARRIER"
        if len(operation.parts) > self.free_slots or (alone and not self.is_empty):
            return False
        literals, lines = self._literals, self.lines
        for part in operation.parts:
            for source in part.sources:
                value = source.value
                if isinstance(value, Literal) and value.bits not in machine.INLINE_CONSTANTS:
                    literals = literals | {value.bits}
                elif isinstance(value, Constant) and line_of(value) not in lines:
                    lines = lines | {line_of(value)}
        if len(literals) > PACKET_LITERALS:
            return False
        if lines is not self.lines and len(locks_for(lines)) > self._traits.kcache_locks:
            return False
        entries = self._entries + [self._entry(part, operation) for part in operation.parts]
        if not self._arrange(entries):
            return False
        self._entries, self._literals, self.lines, self.is_empty = entries, literals, lines, False
        if alone:
            self.free_slots = 0
        return True

    @property
    def literal_slots(self) -> int:
        return (len(self._literals) + 1) // 2

    def close(self, lifetimes: dict[Temp | None, int]) -> Packet:
        """Fixes the channels: the results that live longest get the emptiest."""
        self._entries.sort(key=lambda it: -lifetimes.get(it.want.part.result, 0))
        self._arrange(self._entries)  # If it fails, the last arrangement stands.
        packet = []
        for entry, place in self._seats:
            part = entry.want.part
            if part.result:
                part.result.channel = place.channel
            for slot in range(TRANS + 1):
                if place.covers >> slot & 1:
                    own = part if slot == place.slot else replace(part, result=None)
                    if not own.result and self._opcodes[own.opcode].is_op3:
                        own.result = Temp()  # It cannot leave its write out.
                        own.result.channel = slot if slot < TRANS else place.channel
                    swizzle = self._swizzles[slot]
                    packet.append(Slot(slot, own, entry.operation, entry.forwarded, swizzle))
        return sorted(packet, key=lambda it: it.number)

    def _arrange(self, entries: list[_Entry]) -> bool:
        wants = [entry.want for entry in entries]
        bound = [at for at, want in enumerate(wants) if want.unit is Unit.TRANS]
        choices: list[int | None] = [*bound] if bound else [None]
        if self._traits.has_trans_slot and not bound:
            choices += [at for at in range(len(wants))[::-1] if wants[at].unit is Unit.ANY]
        for in_trans in choices if len(bound) < 2 else ():
            if not (seats := seat(wants, in_trans)):
                continue
            reads: list[tuple[machine.Source, ...] | None] = [None] * self._traits.slots
            forced: list[int | None] = [None] * len(reads)
            for entry, place in zip(entries, seats, strict=True):
                forced[place.slot] = entry.want.part.fields.get("bank_swizzle")
                for slot in range(len(reads)):
                    if place.covers >> slot & 1:
                        reads[slot] = entry.reads
            if (swizzles := find_swizzles(self._traits, reads, forced)) is not None:
                self._swizzles, self.free_slots = list(swizzles), reads.count(None)
                self._seats = list(zip(entries, seats, strict=True))
                return True
        return False

    def _entry(self, part: Part, operation: Alu) -> _Entry:
        unit, result = self._opcodes[part.opcode].unit, part.result
        if part.slot is not None or part.opcode.startswith(_FIRST_SLOT_ONLY):
            unit, channels = unit if unit is Unit.TRANS else Unit.VECTOR, [part.slot or 0]
        else:
            channels = free_channels(result, self._preference) if result else self._preference[::-1]
            if unit is Unit.ANY and any(_is_special(it) for it in part.sources):
                unit = Unit.VECTOR
        results = {} if _is_double(part) else self._results
        forwarded = tuple(
            results.get(it.value) if isinstance(it.value, Temp) else None for it in part.sources
        )
        reads = tuple(
            self._read(source, slot, operation.index is not None)
            for source, slot in zip(part.sources, forwarded, strict=True)
        )
        return _Entry(Want(part, unit, channels), operation, reads, forwarded)

    def _read(self, source: Source, forwarded: int | None, indexed: bool) -> machine.Source:
        value = source.value
        if forwarded is not None:
            return previous_result(forwarded)
        if isinstance(value, Temp):
            assert value.channel >= 0
            key = value.group[0], 2 * source.element + (indexed and value.is_array)
            register = self._registers.setdefault(key, len(self._registers))
            return machine.Source(Kind.GPR, register, value.channel)
        if isinstance(value, Literal):
            return machine.constant(value.bits)
        if isinstance(value, Constant):
            register = value.buffer * _REGISTERS_IN_A_BUFFER + value.dword // 4
            return machine.Source(Kind.KCACHE, register, value.dword % 4)
        return value.operand


def previous_result(slot: int) -> machine.Source:
    return machine.Source(Kind.PS) if slot == TRANS else machine.Source(Kind.PV, 0, slot)


def free_channels(temp: Temp, preference: list[int]) -> list[int]:
    if temp.channel >= 0:
        return [temp.channel]
    if len(temp.group) == 1:
        return preference
    taken = [member.channel for member in temp.group]
    return [channel for channel in preference if channel not in taken]


def _forwardable(packet: Packet) -> dict[Temp, int]:
    return {
        it.part.result: 0 if it.part.opcode.startswith(_SUMS) else it.number
        for it in packet
        if it.part.result and not it.part.result.is_array and not _is_double(it.part)
    }


def _is_double(part: Part) -> bool:
    return "64" in part.opcode


def _is_special(source: Source) -> bool:
    return not isinstance(source.value, Temp | Literal | Constant)

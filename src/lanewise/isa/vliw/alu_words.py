"""An ALU instruction as 64 bits, and a packet as those and its literals."""

from __future__ import annotations

from functools import cache
from typing import Final

from lanewise.errors import InputError
from lanewise.isa.vliw.alu import (
    INLINE_CONSTANTS,
    SLOT_NAMES,
    TRANS,
    Alu,
    IndexMode,
    Kind,
    Packet,
    Predicate,
    Source,
    Special,
)
from lanewise.isa.vliw.layouts import fit
from lanewise.isa.vliw.opcodes import AluOpcode, Unit, alu_opcodes
from lanewise.isa.vliw.traits import PACKET_LITERALS, Encoding, Traits

LAST: Final = 1 << 31
_LITERAL: Final = 253
_LDS_OPCODE: Final = 0x11
_SOURCE_SHIFTS: Final = (0, 13, 32)
_LDS_OFFSET_BITS: Final = (59, 44, 60, 63, 12, 25)  # Where other instructions have modifiers.


@cache
def _sources_by_select(encoding: Encoding) -> dict[int, tuple[Kind, int]]:
    table = {number: (Kind.GPR, number) for number in range(128)}
    table |= {128 + number: (Kind.KCACHE, number) for number in range(64)}
    table |= {select: (Kind.INLINE, bits) for bits, select in INLINE_CONSTANTS.items()}
    table |= {_LITERAL: (Kind.LITERAL, 0), 254: (Kind.PV, 0), 255: (Kind.PS, 0)}
    if encoding < Encoding.EVERGREEN:
        table |= {256 + number: (Kind.CONSTANT_FILE, number) for number in range(256)}
        return table | {s.value: (Kind.SPECIAL, s) for s in Special if s >= Special.ONE_DBL_L}
    table |= {192 + number: (Kind.KCACHE, number) for number in range(64, 128)}
    table |= {448 + number: (Kind.PARAMETER, number) for number in range(64)}
    return table | {special.value: (Kind.SPECIAL, special) for special in Special}


def _spare_zeros(opcode: AluOpcode, select: int = INLINE_CONSTANTS[0]) -> int:
    return sum(select << shift for shift in _SOURCE_SHIFTS[opcode.sources : 2 + opcode.is_lds])


class AluCodec:
    """Raises InputError for what the fields cannot hold. The packet rules are in rules.py."""

    def __init__(self, traits: Traits) -> None:
        self.traits = traits
        self.opcodes = alu_opcodes(traits)
        self.numbered = {(op.is_lds, op.is_op3, op.number): op for op in self.opcodes.values()}
        self.sources = _sources_by_select(traits.encoding)
        self.selects = {source: select for select, source in self.sources.items()}
        self.omod_shift = 38 if traits.encoding is Encoding.R600 else 37

    def slot_of(self, opcode: AluOpcode, channel: int, taken: list[int]) -> int:
        """No field names the slot. An instruction goes to t only if it can go nowhere else."""
        if self.traits.has_trans_slot and (opcode.unit is Unit.TRANS or channel in taken):
            return TRANS
        return channel

    def encode(self, packet: Packet) -> list[int]:
        literals, words, taken = packet.literals, [], list[int]()
        for alu in packet.instructions:
            try:
                if len(literals) > PACKET_LITERALS:
                    raise InputError(f"a packet has room for four literals, not {len(literals)}")
                words.append(self._word(alu, literals, taken))
            except InputError as error:
                raise InputError(f"{alu.opcode}: {error.message}", alu.location) from None
            taken.append(alu.slot)
        words[-1] |= LAST
        pairs = zip(literals[::2], [*literals[1::2], 0], strict=False)
        return words + [low | high << 32 for low, high in pairs]

    def _word(self, alu: Alu, literals: list[int], taken: list[int]) -> int:
        opcode = self.opcodes.get(alu.opcode)
        if opcode is None:
            raise InputError("this chip has no such instruction")
        if len(alu.sources) != opcode.sources:
            raise InputError(f"it takes {opcode.sources} source(s), not {len(alu.sources)}")
        self._check_slot(alu, opcode, taken)
        word = alu.index_mode << 26 | alu.predicate << 29 | alu.channel << 61
        word |= fit("the bank swizzle", alu.bank_swizzle, 3) << 50
        word |= alu.spare_zeros and _spare_zeros(opcode)
        absolute = 0
        for position, source in enumerate(alu.sources):
            word |= self._source(source, position, literals) << _SOURCE_SHIFTS[position]
            absolute |= source.abs << position
        updates = alu.update_exec_mask << 2 | alu.update_predicate << 3
        if opcode.is_lds:
            if absolute or updates or alu.omod or alu.clamp or any(s.neg for s in alu.sources):
                raise InputError("an LDS instruction takes no modifiers")
            offset = fit("the offset", alu.lds_offset, 6)
            word |= sum((offset >> n & 1) << bit for n, bit in enumerate(_LDS_OFFSET_BITS))
            return word | _LDS_OPCODE << 45 | opcode.number << 53
        word |= fit("the register", alu.register, 7) << 53 | alu.relative << 60 | alu.clamp << 63
        if opcode.is_op3:
            if absolute or updates or alu.omod or not alu.write:
                raise InputError("with three sources it always writes, and has no |x| or scaling")
            return word | opcode.number << 45
        word |= (absolute | updates | alu.write << 4) << 32
        return word | (opcode.number << 2 | alu.omod) << self.omod_shift

    def _check_slot(self, alu: Alu, opcode: AluOpcode, taken: list[int]) -> None:
        slot = self.slot_of(opcode, alu.channel, taken)
        channel = SLOT_NAMES[alu.channel]
        if alu.slot >= self.traits.slots:
            raise InputError("this chip has no slot t")
        if alu.slot in taken:
            raise InputError(f"the packet has two instructions in slot {SLOT_NAMES[alu.slot]}")
        if slot != alu.slot and slot == TRANS and opcode.unit is Unit.TRANS:
            raise InputError("it runs only in slot t")
        if slot != alu.slot and alu.slot == TRANS:
            raise InputError(f"it writes channel {channel}, so it goes to that slot, which is free")
        if slot != alu.slot:
            raise InputError(f"slot {SLOT_NAMES[alu.slot]} cannot write channel {channel}")

    def _source(self, source: Source, position: int, literals: list[int]) -> int:
        channel = source.channel
        if source.kind is Kind.LITERAL:
            select = _LITERAL
            channel = literals.index(source.number) if channel < 0 else channel
            if literals[channel] != source.number:
                raise InputError(f"source {position + 1}: another literal is in its place")
        else:
            select = self.selects.get((source.kind, source.number), -1)
            if select < 0:
                raise InputError(f"source {position + 1} does not exist on this chip")
        return select | source.relative << 9 | channel << 10 | source.neg << 12

    def decode(self, words: list[int], start: int, end: int) -> tuple[Packet, int]:
        """The packet at `start`, and where the next one begins."""
        instructions: list[Alu] = []
        after = start
        while after == start or not words[after - 1] & LAST:
            if after == end or after - start == self.traits.slots:
                raise InputError("the packet has no last instruction")
            instructions.append(self._instruction(words[after], [a.slot for a in instructions]))
            after += 1
        pairs = 0
        for alu in instructions:
            sources = list(alu.sources)
            for position, source in enumerate(sources):
                if source.kind is Kind.LITERAL:
                    pairs = max(pairs, source.channel // 2 + 1)
                    if after + pairs > end:
                        raise InputError("the packet's literals are beyond its clause")
                    bits = words[after + source.channel // 2] >> 32 * (source.channel % 2)
                    sources[position] = source._replace(number=bits & 0xFFFFFFFF)
                    alu.sources = tuple(sources)
        return Packet(instructions), after + pairs

    def _instruction(self, word: int, taken: list[int]) -> Alu:
        if word >> 45 & 31 == _LDS_OPCODE and self.traits.has_compute:
            key = (True, False, word >> 53 & 63)
        elif word >> 47 & 7:
            key = (False, True, word >> 45 & 31)
        else:
            key = (False, False, (word & (1 << 47) - 1) >> self.omod_shift + 2)
        opcode = self.numbered.get(key)
        if opcode is None:
            raise InputError(f"this chip has no ALU opcode {key[2]:#x}")
        if word >> 26 & 7 == 7 or word >> 29 & 3 == 1:
            raise InputError(f"{opcode.name} has a reserved index mode or predicate")
        channel = word >> 61 & 3
        sources = tuple(self._read_source(word, opcode, n) for n in range(opcode.sources))
        alu = Alu(opcode.name, self.slot_of(opcode, channel, taken), sources, 0, channel)
        if alu.slot in taken:
            raise InputError(f"the packet has two instructions for slot {SLOT_NAMES[alu.slot]}")
        alu.index_mode, alu.predicate = IndexMode(word >> 26 & 7), Predicate(word >> 29 & 3)
        alu.bank_swizzle = word >> 50 & 7
        alu.spare_zeros = 0 < _spare_zeros(opcode) == word & _spare_zeros(opcode, 511)
        if opcode.is_lds:
            alu.write = False
            alu.lds_offset = sum((word >> bit & 1) << n for n, bit in enumerate(_LDS_OFFSET_BITS))
            return alu
        alu.register, alu.relative = word >> 53 & 127, bool(word >> 60 & 1)
        alu.clamp = bool(word >> 63)
        if not opcode.is_op3:
            alu.update_exec_mask, alu.update_predicate = bool(word >> 34 & 1), bool(word >> 35 & 1)
            alu.write, alu.omod = bool(word >> 36 & 1), word >> self.omod_shift & 3
        return alu

    def _read_source(self, word: int, opcode: AluOpcode, position: int) -> Source:
        bits = word >> _SOURCE_SHIFTS[position]
        if bits & 511 not in self.sources:
            raise InputError(f"{opcode.name} reads source {bits & 511}, which is reserved")
        kind, number = self.sources[bits & 511]
        negated = not opcode.is_lds and bool(bits >> 12 & 1)
        absolute = not opcode.is_lds and not opcode.is_op3 and bool(word >> 32 + position & 1)
        return Source(kind, number, bits >> 10 & 3, negated, absolute, bool(bits >> 9 & 1))


@cache
def alu_codec(traits: Traits) -> AluCodec:
    return AluCodec(traits)

"""A program as machine code: lays out the clauses after the control flow, and resolves labels."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Any

from lanewise.errors import InputError
from lanewise.isa.instruction import Label
from lanewise.isa.vliw.alu import Alu
from lanewise.isa.vliw.alu_words import alu_codec
from lanewise.isa.vliw.control import (
    AluClause,
    Control,
    Export,
    FetchClause,
    Flow,
    Lock,
    Program,
    RatWrite,
)
from lanewise.isa.vliw.fetch import Fetch, GlobalShare, MemoryRead
from lanewise.isa.vliw.layouts import (
    ALU_EXTENDED,
    GLOBAL_SHARE,
    MEMORY_INSTRUCTION,
    OPCODES,
    fit,
    opcode_shift,
    pack,
)
from lanewise.isa.vliw.opcodes import RAT_OPERATIONS
from lanewise.isa.vliw.traits import ALU_CLAUSE_SLOTS, Encoding, Traits


@dataclass(slots=True)
class Laid:
    """A program with its code. Addresses count 64-bit words from its start."""

    program: Program
    code: bytes = b""
    placed: list[tuple[int, Control | Alu | Fetch]] = field(default_factory=list)  # In order.

    def addresses(self) -> dict[int, int]:
        """By the `id` of each instruction."""
        return {id(item): address for address, item in self.placed}


def encode(program: Program, traits: Traits) -> Laid:
    """Raises InputError, at the instruction's location, for what the fields cannot hold."""
    return _Encoder(program, traits).run()


def mnemonic(item: Control | Fetch) -> str:
    if isinstance(item, Export):
        return "EXPORT_DONE" if item.done else "EXPORT"
    return item.opcode


def control_size(item: Control) -> int:
    return 2 if isinstance(item, AluClause) and item.is_extended else 1


class _Encoder:
    def __init__(self, program: Program, traits: Traits) -> None:
        self.laid = Laid(program)
        self.traits = traits
        self.encoding = traits.encoding
        self.words: list[int] = []
        self.labels: dict[str, int] = {}
        self.clauses: dict[int, tuple[int, int]] = {}  # Each one's address and length, by `id`.
        self.current: Control | Fetch = Flow("NOP")

    def run(self) -> Laid:
        program, controls = self.laid.program, []
        for item in program.items:
            if isinstance(item, Label):
                self.labels[item.name] = len(self.words)
            else:
                controls.append((len(self.words), item))
                self.words += [0] * control_size(item)
        self.laid.placed += controls
        clauses = [item for _, item in controls if isinstance(item, AluClause | FetchClause)]
        if program.fetches_first:
            clauses.sort(key=lambda clause: isinstance(clause, AluClause))
        try:
            for clause in clauses:
                self.current = clause
                self._place(clause)
            for address, self.current in controls:
                self.words[address : address + control_size(self.current)] = self._control()
        except InputError as error:
            if error.location is None:
                name = mnemonic(self.current)
                raise InputError(f"{name}: {error.message}", self.current.location) from None
            raise
        self.laid.code = struct.pack(f"<{len(self.words)}Q", *self.words)
        return self.laid

    def _place(self, clause: AluClause | FetchClause) -> None:
        words, placed = self.words, self.laid.placed
        if isinstance(clause, AluClause):
            start, most, codec = len(words), ALU_CLAUSE_SLOTS, alu_codec(self.traits)
            for packet in clause.packets:
                placed += enumerate(packet.instructions, len(words))
                words += codec.encode(packet)
            length = len(words) - start
        else:
            words += [0] * (len(words) % 2)
            start, length, most = len(words), len(clause.fetches), self.traits.fetch_clause_size
            for self.current in clause.fetches:
                placed.append((len(words), self.current))
                words += divmod(self._fetch(self.current), 1 << 64)[::-1]
            self.current = clause
        if not 1 <= length <= most:
            raise InputError(f"the clause must have from 1 to {most} slots, not {length}")
        self.clauses[id(clause)] = start, length

    def _number(self, item: Any) -> int:
        number = OPCODES[type(item)][self.encoding].get(mnemonic(item))
        if number is None:
            raise InputError("this chip has no such instruction")
        return number

    def _fetch(self, fetch: Fetch) -> int:
        number = self._number(fetch)
        if isinstance(fetch, MemoryRead):
            number = number << 8 | MEMORY_INSTRUCTION
        elif isinstance(fetch, GlobalShare):
            number = number << 41 | GLOBAL_SHARE << 8 | MEMORY_INSTRUCTION
        return number | pack(fetch, self.encoding)

    def _control(self) -> list[int]:
        item = self.current
        number, word = self._number(item), pack(item, self.encoding)
        if isinstance(item, AluClause):
            return self._alu_clause(item, word | number << 58)
        if isinstance(item, FetchClause):
            address, length = self.clauses[id(item)]
            count = length - 1
            if self.encoding is Encoding.R700:
                count = count & 7 | count >> 3 << 9  # The fourth bit came later, and lies apart.
            word |= address | count << 42
        elif isinstance(item, Flow) and item.target is not None:
            if item.target not in self.labels:
                raise InputError(f"the label {item.target} is not defined")
            word |= self.labels[item.target]
        elif isinstance(item, RatWrite):
            if item.operation not in RAT_OPERATIONS[self.encoding]:
                raise InputError(f"this chip has no operation {item.operation}")
            word |= RAT_OPERATIONS[self.encoding][item.operation] << 4
        return [word | number << opcode_shift(self.encoding)]

    def _alu_clause(self, clause: AluClause, word: int) -> list[int]:
        most = self.traits.kcache_locks
        if len(clause.locks) > most or (clause.is_extended and most == 2):
            raise InputError(
                f"this chip has {most} constant-cache locks" + ", unindexed" * (most == 2)
            )
        address, length = self.clauses[id(clause)]
        locks = [*clause.locks, Lock(), Lock(), Lock(), Lock()][:4]
        word |= fit("the address", address, 22) | _lock_pair(*locks[:2]) | length - 1 << 50
        if not clause.is_extended:
            return [word]
        indices = sum(fit("an index", k.buffer_index, 2) << 4 + 2 * n for n, k in enumerate(locks))
        return [indices | _lock_pair(*locks[2:]) | ALU_EXTENDED << 58 | 1 << 63, word]


def _lock_pair(*locks: Lock) -> int:
    return sum(
        fit("the constant buffer", lock.buffer, 4) << 22 + 4 * n
        | lock.mode << 30 + 2 * n
        | fit("the line of constants", lock.line, 8) << 34 + 8 * n
        for n, lock in enumerate(locks)
    )

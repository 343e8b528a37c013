"""Machine code as a program, with its clauses in place and labels for its jumps."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

from lanewise.errors import InputError, Location
from lanewise.isa.instruction import Label
from lanewise.isa.vliw.alu_words import alu_codec
from lanewise.isa.vliw.control import (
    AluClause,
    Control,
    Export,
    FetchClause,
    Flow,
    Lock,
    LockMode,
    MemoryWrite,
    Program,
    RatWrite,
)
from lanewise.isa.vliw.encode import Laid
from lanewise.isa.vliw.fetch import Fetch, GlobalShare, MemoryRead, TextureFetch, VertexFetch
from lanewise.isa.vliw.layouts import (
    ALU_EXTENDED,
    GLOBAL_SHARE,
    MEMORY_INSTRUCTION,
    OPCODES,
    opcode_shift,
    unpack,
)
from lanewise.isa.vliw.opcodes import RAT_OPERATIONS
from lanewise.isa.vliw.traits import Encoding, Traits

_BRANCHES = ("LOOP", "JUMP", "ELSE", "PUSH", "POP")


def decode(
    code: bytes, traits: Traits, locate: Callable[[int], Location | None] | None = None
) -> Laid:
    """One shader, from its first byte. `locate` gives the source position at a byte offset.

    Raises InputError, naming the offset, for what is no instruction of this chip.
    """
    if len(code) % 8:
        raise InputError(f"machine code comes in 8-byte words, but this has {len(code)} bytes")
    decoder = _Decoder(list(struct.unpack(f"<{len(code) // 8}Q", code)), traits)
    try:
        program = decoder.run()
    except InputError as error:
        raise InputError(f"cannot decode offset {8 * decoder.at:#x}: {error.message}") from None
    placed = sorted(decoder.placed, key=lambda pair: pair[0])
    if locate:
        for address, item in placed:
            item.location = locate(8 * address)
    return Laid(program, code, placed)


@cache
def _by_number(encoding: Encoding, *kinds: type) -> dict[int, tuple[type, str]]:
    return {n: (kind, name) for kind in kinds for name, n in OPCODES[kind][encoding].items()}


def _take(word: int, shift: int, width: int) -> tuple[int, int]:
    """A field, and the word without it."""
    bits = word >> shift & (1 << width) - 1
    return bits, word ^ bits << shift


class _Decoder:
    def __init__(self, words: list[int], traits: Traits) -> None:
        self.words = words
        self.traits = traits
        self.encoding = traits.encoding
        self.at = 0
        self.end = len(words)  # Of the control flow: the first clause's address.
        self.clauses: list[tuple[int, int, AluClause | FetchClause]] = []
        self.targets: dict[int, int] = {}  # Each with an instruction that goes there.
        self.placed: list[tuple[int, Any]] = []

    def run(self) -> Program:
        controls: dict[int, Control] = {}
        while self.at < self.end:
            address = self.at
            controls[address] = self._control()
            self.at += 1
        starts = [start for start, _, _ in self.clauses]
        if self._is_padding(self.end - 1):
            del controls[self.end - 1]
        self.placed += controls.items()
        program = Program(fetches_first=starts != sorted(starts))
        for address in [*controls, self.end - self._is_padding(self.end - 1)]:
            if self.targets.pop(address, None) is not None:
                program.items.append(Label(f"L{address}"))
            if address in controls:
                program.items.append(controls[address])
        if self.targets:
            target, self.at = self.targets.popitem()
            raise InputError(f"it goes to address {target}, where no instruction starts")
        free = self.end
        for start, end, clause in sorted(self.clauses, key=lambda clause: clause[0]):
            self.at = start
            if start < free:
                raise InputError("two clauses overlap")
            free = end
            self._fill(clause, end)
        return program

    def _is_padding(self, address: int) -> bool:
        """Whether the word only aligns the fetch clause after it."""
        aligns = any(s == address + 1 and isinstance(c, FetchClause) for s, _, c in self.clauses)
        return aligns and not self.words[address] and address + 1 not in self.targets

    def _named(self, number: int, *kinds: type) -> tuple[type, str]:
        found = _by_number(self.encoding, *kinds).get(number)
        if found is None:
            raise InputError(f"this chip has no opcode {number:#x} of that kind")
        return found

    def _build(self, kind: type, word: int, **known: Any) -> Any:
        values, rest = unpack(kind, word, self.encoding)
        if rest:
            raise InputError(f"{known.get('opcode', 'EXPORT')} has reserved bits set: {rest:#x}")
        return kind(**values, **known)

    def _control(self) -> Control:
        word = self.words[self.at]
        if word >> 61 & 1:
            return self._alu_clause(word)
        shift = opcode_shift(self.encoding)
        number, word = _take(word, shift, 62 - shift)
        kind, name = self._named(number, FetchClause, Flow, Export, MemoryWrite, RatWrite)
        if kind is FetchClause:
            return self._fetch_clause(name, word)
        known: dict[str, Any] = {"opcode": name}
        if kind is Export:
            known = {"done": name == "EXPORT_DONE"}
        elif kind is Flow:
            target, word = _take(word, 0, 24)
            if target or (name.startswith(_BRANCHES) and not name.startswith(("POP", "PUSH"))):
                self.targets[target] = self.at
                known["target"] = f"L{target}"
        elif kind is RatWrite:
            number, word = _take(word, 4, 6)
            names = [name for name, n in RAT_OPERATIONS[self.encoding].items() if n == number]
            if not names:
                raise InputError(f"this chip has no RAT operation {number:#x}")
            known["operation"] = names[0]
        item: Control = self._build(kind, word, **known)
        return item

    def _fetch_clause(self, name: str, word: int) -> FetchClause:
        address, word = _take(word, 0, 24)
        count, word = _take(word, 42, 6 if self.encoding >= Encoding.EVERGREEN else 3)
        if self.encoding is Encoding.R700:
            high, word = _take(word, 51, 1)
            count |= high << 3
        if address % 2:
            raise InputError("a fetch clause must start at a multiple of 16 bytes")
        clause: FetchClause = self._build(FetchClause, word, opcode=name)
        self._expect(clause, address, 2 * (count + 1))
        return clause

    def _alu_clause(self, word: int) -> AluClause:
        extension = 0
        if word >> 58 & 15 == ALU_EXTENDED and self.traits.kcache_locks > 2:
            self.at += 1
            if self.at == self.end or not self.words[self.at] >> 61 & 1:
                raise InputError("ALU_EXTENDED must come before an ALU clause")
            extension, word = word, self.words[self.at]
        locks = [
            Lock(
                pair >> 22 + 4 * half & 15,
                pair >> 34 + 8 * half & 255,
                LockMode(pair >> 30 + 2 * half & 3),
                extension >> 4 + 2 * index & 3,
            )
            for index, (pair, half) in enumerate((p, h) for p in (word, extension) for h in (0, 1))
        ]
        while locks and locks[-1] == Lock():
            locks.pop()
        _, name = self._named(word >> 58 & 15, AluClause)
        flags = word & (1 << 57 | 3 << 62)
        clause: AluClause = self._build(AluClause, flags, opcode=name, locks=tuple(locks))
        self._expect(clause, word & (1 << 22) - 1, (word >> 50 & 127) + 1)
        return clause

    def _expect(self, clause: AluClause | FetchClause, start: int, size: int) -> None:
        if not self.at < start <= len(self.words) - size:
            raise InputError(f"the clause at address {start} is not within the code after it")
        self.end = min(self.end, start)
        self.clauses.append((start, start + size, clause))

    def _fill(self, clause: AluClause | FetchClause, end: int) -> None:
        codec = alu_codec(self.traits)
        while self.at < end:
            if isinstance(clause, AluClause):
                packet, after = codec.decode(self.words, self.at, end)
                clause.packets.append(packet)
                self.placed += enumerate(packet.instructions, self.at)
            else:
                after = self.at + 2
                clause.fetches.append(
                    self._fetch(self.words[self.at] | self.words[after - 1] << 64)
                )
                self.placed.append((self.at, clause.fetches[-1]))
            self.at = after

    def _fetch(self, word: int) -> Fetch:
        number, word = _take(word, 0, 5)
        if number == MEMORY_INSTRUCTION:
            number, word = _take(word, 8, 3)
            is_shared = number == GLOBAL_SHARE
            if is_shared:
                number, word = _take(word, 41, 6)
            kind, name = self._named(number, GlobalShare if is_shared else MemoryRead)
        else:
            kind, name = self._named(number, TextureFetch, VertexFetch)
        fetch: Fetch = self._build(kind, word, opcode=name)
        return fetch

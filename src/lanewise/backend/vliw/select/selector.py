"""The state of instruction selection: where each IR value lives, and what is known of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from lanewise.analysis.known_bits import KnownBits
from lanewise.backend.vliw.memory_ops import Column
from lanewise.backend.vliw.mir import Alu, Atom, Literal, Operation, Part, Source, Temp
from lanewise.backend.vliw.state import Compilation
from lanewise.errors import Location
from lanewise.ir.nodes import Const, Inst, Value
from lanewise.ir.ops import Op
from lanewise.ir.types import B1, Type
from lanewise.isa.vliw.opcodes import alu_opcodes

Pieces = tuple[Atom, ...]  # A value's dwords, low first. A boolean is one: 0, or all ones.


def dwords_of(type: Type) -> int:
    return sum(map(dwords_of, type.members)) or (type.bits + 31) // 32


class Selector:
    """Handlers may look through to an argument's own arguments: what goes unused is dropped."""

    def __init__(self, whole: Compilation) -> None:
        self.whole = whole
        self.module = whole.module
        self.target = whole.options.target
        assert self.target.vliw is not None
        self.chip = self.target.vliw
        self.opcodes = alu_opcodes(self.chip)
        self.values: dict[Value, Pieces] = {}
        self.arrays: dict[Column, Temp] = {}
        self.operations: list[Operation] = []  # Of the run that is being filled.
        self.location: Location | None = None
        self._inputs: dict[tuple[int, int], Temp] = {}

    @cached_property
    def known(self) -> KnownBits:
        return KnownBits(self.module.entry, self.module.interface, self.whole.options.wave_size)

    def pieces(self, value: Value) -> Pieces:
        if isinstance(value, Inst):
            return self.values[value]
        bits = value.bits if isinstance(value, Const) else 0
        bits = -bits if value.type is B1 else bits
        return tuple(Literal(bits >> 32 * i & 0xFFFFFFFF) for i in range(dwords_of(value.type)))

    def atom(self, value: Value) -> Atom:
        """The low dword, which is mostly the only one."""
        return self.pieces(value)[0]

    def in_register(self, atom: Atom) -> Temp:
        return atom if isinstance(atom, Temp) else self.alu("MOV", atom)

    def input(self, register: int, channel: int) -> Temp:
        """What the launch puts there."""
        home = register, channel
        if home not in self._inputs:
            self._inputs[home] = Temp(home=home)
        return self._inputs[home]

    def emit(self, operation: Operation) -> None:
        operation.location = operation.location or self.location
        self.operations.append(operation)

    def alu(
        self, opcode: str, *sources: Source | Atom | int, clamp: bool = False, omod: int = 0
    ) -> Temp:
        """One instruction, in any slot that can take it. An int is a literal."""
        result = Temp()
        self.emit(Alu([Part(opcode, result, as_sources(sources), clamp, omod)]))
        return result


def as_sources(sources: Sequence[Source | Atom | int]) -> list[Source]:
    return [
        it
        if isinstance(it, Source)
        else Source(Literal(it & 0xFFFFFFFF) if isinstance(it, int) else it)
        for it in sources
    ]


Handler = Callable[[Selector, Inst], Pieces | None]
Handlers = dict[Op, Handler]

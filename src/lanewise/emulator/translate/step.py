"""One translated instruction, and the closures that read and write its operands."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from lanewise.emulator.memory import Array, Fault
from lanewise.emulator.mode import Mode
from lanewise.emulator.vector import BOOL, U32, U64, UNSIGNED
from lanewise.emulator.waves import (
    OTHER_LANES,
    PRIVATE_APERTURE,
    SHARED_APERTURE,
    Waves,
    pack_mask,
    unpack_mask,
)
from lanewise.isa.instruction import (
    EXEC,
    EXECZ,
    NULL,
    PRIVATE_BASE,
    SHARED_BASE,
    VCC,
    VCCZ,
    VGPR0,
    Imm,
    Instruction,
    Operand,
    Reg,
)
from lanewise.isa.opcodes import Opcode
from lanewise.isa.targets import Target

Run = Callable[[Waves], None]
Reader = Callable[[Waves], Array]
Writer = Callable[[Waves, Array], None]
Binder = Callable[["Step"], Run]

_CONSTANT_REGISTERS = {
    NULL: 0,
    SHARED_BASE: SHARED_APERTURE,
    SHARED_BASE + 1: SHARED_APERTURE + 0xFFFFFFFF,
    PRIVATE_BASE: PRIVATE_APERTURE,
    PRIVATE_BASE + 1: PRIVATE_APERTURE + 0xFFFFFFFF,
}
_ZERO_TESTS = {VCCZ: VCC, EXECZ: EXEC}
_THIRTY_TWO = np.array(32, U64)
_SHARED: dict[Hashable, tuple[Any, int, int, int, int]] = {}
_MOST_SHARED = 20_000
_Closure = TypeVar("_Closure")


def nothing(waves: Waves) -> None:
    pass


def span(first: int, count: int) -> int:
    """The set of `count` consecutive registers."""
    return (1 << count) - 1 << first


class Movement(NamedTuple):
    """What a memory instruction moves, for an executor that finds the addresses its own way."""

    operation: str  # "load", "store", or an atomic one.
    size: int
    data: Sequence[Reader]
    results: Sequence[Writer]


class Step:
    """Asking for a reader or a writer records its registers, so the checks see what really runs."""

    __slots__ = (
        "address",
        "decides",
        "ends_block",
        "failure",
        "instruction",
        "jump",
        "keeps",
        "lanes",
        "mode",
        "modifiers",
        "movement",
        "name",
        "opcode",
        "places",
        "reads",
        "repeatable",
        "run",
        "selected",
        "selector",
        "size",
        "target",
        "touched",
        "writes",
    )

    def __init__(
        self,
        instruction: Instruction,
        opcode: Opcode,
        address: int,
        size: int,
        target: Target,
        lanes: int,
        mode: Mode,
        selected: int | None = None,
    ) -> None:
        self.instruction = instruction
        self.name = instruction.name
        self.modifiers = instruction.modifiers
        self.opcode = opcode
        self.address = address
        self.size = size
        self.target = target
        self.lanes = lanes
        self.mode = mode
        self.run: Run = nothing
        self.reads = self.writes = self.touched = 0
        self.keeps = 0  # Destinations of which a part survives.
        self.decides = 0  # Sources that must be defined, such as addresses.
        self.repeatable = True  # It changes nothing but registers.
        self.ends_block = False
        self.failure = ""  # Why it cannot run, if it cannot.
        self.movement: Movement | None = None
        self.places: tuple[Reader, list[int]] | None = None  # In LDS: an address, and offsets.
        self.jump: int | None = None  # The target of a direct branch or call.
        # An SGPR whose value changes what the instruction is. Each value gets a step of its own.
        self.selector: int | None = None
        self.selected = selected

    def shared(self, make: Callable[..., _Closure], *arguments: Hashable) -> _Closure:
        """`make(self, *arguments)`, reused by steps with the same modifiers, mode and wave size.

        Making closures is most of what it costs to run code once.
        """
        key = (make, self.lanes, self.mode, *arguments, *self.modifiers.items())
        entry = _SHARED.get(key)
        if entry is None:
            if len(_SHARED) >= _MOST_SHARED:
                _SHARED.clear()
            blank = Step(self.instruction, self.opcode, 0, 0, self.target, self.lanes, self.mode)
            made = make(blank, *arguments)
            entry = _SHARED[key] = (made, blank.reads, blank.keeps, blank.writes, blank.touched)
        closure: _Closure = entry[0]
        self.reads |= entry[1]
        self.keeps |= entry[2]
        self.writes |= entry[3]
        self.touched |= entry[4]
        return closure

    @property
    def is_coherent(self) -> bool:
        """Whether a load passes by the nearest cache."""
        return bool(self.modifiers.get("glc") or self.modifiers.get("scope"))

    @property
    def is_barrier(self) -> bool:
        return self.name.startswith("s_barrier")

    @property
    def access(self) -> str:
        """A coherent load counts as atomic: that is how a wave waits for a flag."""
        if "atomic" in self.opcode.flags or self.is_coherent:
            return "updates"
        return "writes" if "store" in self.opcode.flags else "reads"

    def unsupported(self, what: str = "this instruction") -> NoReturn:
        raise Fault(f"the emulator does not implement {what}")

    def crosses_lanes(self) -> None:
        self.touched |= OTHER_LANES

    def register(self, operand: Operand) -> Reg:
        if not isinstance(operand, Reg):
            self.unsupported("this kind of operand")
        return operand

    def immediate(self, operand: Operand) -> int:
        if not isinstance(operand, Imm):
            self.unsupported("this kind of operand")
        return operand.bits

    def select_on(self, operand: Operand) -> int | None:
        """The operand's value in this variant of the step. None before it is known."""
        if isinstance(operand, Imm):
            return operand.bits
        self.selector, self.ends_block = self.register(operand).first, True
        self.deciding(operand)
        return self.selected

    def read(self, operand: Operand, size: int = 4) -> Reader:
        """The operand's bits: 64 of them if `size` is 8, and else a whole dword."""
        if not isinstance(operand, Reg):
            return _constant(0 if operand is None else self.immediate(operand), size)
        first = operand.first
        if first in _CONSTANT_REGISTERS:
            return _constant(_CONSTANT_REGISTERS[first], size)
        if first in _ZERO_TESTS:
            mask = self.read(Reg(_ZERO_TESTS[first]), self.lanes // 8)
            return lambda w: (mask(w) == 0).astype(UNSIGNED[max(size, 4)])
        if size == 8:
            self.reads |= 3 << first
            return lambda w: w.registers[first + 1].astype(U64) << _THIRTY_TWO | w.registers[first]
        self.reads |= 1 << first
        return lambda w: w.registers[first]

    def deciding(self, operand: Operand, size: int = 4) -> Reader:
        """As `read`, for a value that must not be undefined."""
        others, self.reads = self.reads, 0
        read = self.read(operand, size)
        self.decides |= self.reads
        self.reads |= others
        return read

    def read_mask(self, operand: Operand) -> Reader:
        read = self.read(operand, self.lanes // 8)
        return lambda w: unpack_mask(read(w))

    def kept(self, number: int) -> Reader:
        """The old value of a destination that is written in part."""
        self.keeps |= 1 << number
        return lambda w: w.registers[number]

    def write(self, operand: Operand, size: int = 4) -> Writer:
        """Takes unsigned bits, as `read` gives them. A VGPR is written in the active lanes."""
        first = self.register(operand).first
        if first == NULL:
            return lambda w, value: None
        if size != 8:
            self.writes |= 1 << first
            if first >= VGPR0:
                return lambda w, value: w.write_active(first, value)
            return lambda w, value: w.write_scalar(first, value)
        low, high = self.write(Reg(first)), self.write(Reg(first + 1))

        def write_pair(w: Waves, value: Array) -> None:
            low(w, value.astype(U32))
            high(w, (value >> _THIRTY_TWO).astype(U32))

        return write_pair

    def write_mask(self, operand: Operand) -> Writer:
        """Inactive lanes get a zero."""
        if self.register(operand).first == NULL:
            return lambda w, value: None
        write, dtype = self.write(operand, self.lanes // 8), UNSIGNED[self.lanes // 8]
        return lambda w, value: write(
            w, pack_mask(value.astype(BOOL, copy=False) & w.active).view(dtype)
        )

    def dwords(self, operand: Operand) -> list[Reg]:
        first, size = self.register(operand)
        return [Reg(first + index) for index in range(size)]


def _constant(bits: int, size: int) -> Reader:
    value = np.array(bits, U64, ndmin=2) if size == 8 else np.array(bits & 0xFFFFFFFF, U32, ndmin=2)
    return lambda w: value

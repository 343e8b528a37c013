"""What translated instructions ask of a wave. NumPy's waves do it, and traced ones emit code.

A register is a channel of a GPR, and a write changes only its active lanes. A latch is any other
state, such as PV or an entry of the stack, and is replaced whole.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NoReturn, Protocol

import numpy as np

from lanewise.emulator.memory import Fault
from lanewise.emulator.vector import U32, Type, Vector
from lanewise.isa.vliw.alu import Packet
from lanewise.isa.vliw.control import Control
from lanewise.isa.vliw.fetch import MASKED, Fetch, MemoryRead, TextureFetch, VertexFetch
from lanewise.isa.vliw.traits import GPRS

# Two registers that no instruction names: what a lane's last atomic found, and where it went.
RETURNED, RETURNED_AT = 4 * GPRS, 4 * GPRS + 1

# Latches. Those from VALID on are masks.
PREVIOUS = 0  # PV.x to PV.w, then PS.
ADDRESS = 5  # AR.x to AR.w.
GRADIENTS = 9  # Three horizontal, then three vertical.
TEXEL_OFFSETS = 15
QUEUES = 18  # The values that enter A and B in one clause, in turn.
CF_INDEX = QUEUES + 256  # This one and the next outlive a clause.
VALID = CF_INDEX + 2  # The pixels that are covered, and have not been killed.
PREDICATE = VALID + 1
NEXT_ACTIVE = VALID + 2  # The execute mask, once the clause has ended.
OUTSIDE_QUADS = VALID + 3  # The execute mask before a clause in whole-quad mode.
STACK = VALID + 4  # Two for each frame: its saved lanes, and a loop's that have continued.


class Space(StrEnum):
    GLOBAL = "global"
    LDS = "LDS"
    SCRATCH = "scratch"


class Table(IntEnum):
    """A kind of slot."""

    CONSTANT_BUFFER = 0
    RESOURCE = 1
    SAMPLER = 2
    RAT = 3


@dataclass(frozen=True, slots=True)
class Texturing:
    """A job for the texture unit. Those that are equal share their native code."""

    function: Callable[..., Sequence[Vector]]
    settings: tuple[Hashable, ...] = ()

    def __call__(self, view: Any, words: list[int], operands: list[Vector]) -> Sequence[Vector]:
        """`words` are a descriptor's, and `operands` those of the lanes that use it."""
        return self.function(*self.settings, view, words, operands)


class Machine(Protocol):
    """`enabled` is always some of the active lanes. Values are U32 unless they are masks."""

    @property
    def active(self) -> Vector: ...

    @property
    def lane(self) -> Vector: ...

    @property
    def wave(self) -> Vector:
        """A number below 1024."""

    def of_first_active(self, value: Vector) -> Vector:
        """For the whole wave."""

    def in_quad(self, value: Vector, sources: tuple[int, ...]) -> Vector:
        """Each of the four lanes of a quad gets the value of the one that `sources` names."""

    def activate(self, lanes: Vector) -> None: ...

    def read(self, register: int) -> Vector:
        """Right only in the active lanes."""

    def read_all_lanes(self, register: int) -> Vector: ...

    def write(self, register: int, value: Vector) -> None: ...

    def forget(self, register: int) -> None:
        """Make it as if it had never been written."""

    def read_indexed(self, channel: int, gpr: Vector, enabled: Vector) -> Vector:
        """Undefined in the other lanes."""

    def write_indexed(self, channel: int, gpr: Vector, value: Vector, enabled: Vector) -> None: ...

    def get(self, latch: int) -> Vector: ...

    def put(self, latch: int, value: Vector) -> None: ...

    def defined(self, value: Vector, enabled: Vector, use: str, bits: int = -1) -> Vector:
        """`value`, once it is sure that no unwritten register decides those of its `bits`."""

    def refuse(self, lanes: Vector, message: str, detail: Vector = 0) -> None:
        """Stop if any lane is set. The first one's `detail` fills the message's braces."""

    def constant(self, buffer: int, dword: int) -> Vector: ...

    def descriptor(self, table: Table, slot: int, index: Vector, count: int) -> list[Vector]:
        """The first words in a slot. `index` is None, or is added and is one for each wave."""

    def load(
        self, space: Space, address: Vector, dtype: Type, count: int, enabled: Vector
    ) -> list[Vector]:
        """`count` items in a row, of that type. The other lanes get zeros."""

    def store(self, space: Space, address: Vector, values: list[Vector], enabled: Vector) -> None:
        """Items in a row, as wide as their type."""

    def update(
        self, space: Space, address: Vector, operation: str, data: list[Vector], enabled: Vector
    ) -> Vector:
        """One of `atomics.OPERATIONS`, with one operand or two. Gives what each lane found."""

    def by_descriptor(
        self, words: list[Vector], operands: list[Vector], lanes: Vector, execute: Texturing
    ) -> list[Vector]:
        """Four results, of which those that `execute` does not give are zero."""

    def parameter(self, slot: int, channel: int, which: int) -> Vector:
        """P0, P10 or P20."""

    def export(self, target: int, channels: dict[int, Vector], done: bool) -> None: ...


Run = Callable[[Machine], None]


@dataclass(eq=False, slots=True)
class Step:
    """A packet, a fetch, or a control-flow instruction's own work."""

    name: str
    address: int
    unit: str  # What it is counted as. Empty for the end of a clause, which is not counted.
    instruction: Packet | Fetch | Control
    run: Run
    access: str = "reads"  # Or "writes" or "updates": what it does to any memory that it touches.
    is_barrier: bool = False

    def registers_written(self) -> list[int]:
        """Those that it names outright."""
        match self.instruction:
            case Packet(slots):
                writing = (alu for alu in slots if alu.write and not alu.relative)
                return [register(alu.register, alu.channel) for alu in writing]
            case TextureFetch() | VertexFetch() | MemoryRead() as fetch:
                channels = (at for at, source in enumerate(fetch.swizzle) if source != MASKED)
                return [register(fetch.register, channel) for channel in channels]
        return []


def register(gpr: int, channel: int) -> int:
    return 4 * gpr + channel


def register_name(number: int) -> str:
    return f"R{number // 4}.{'xyzw'[number % 4]}"


def whole_quads(w: Machine, lanes: Vector) -> Vector:
    in_rows = lanes | w.in_quad(lanes, (1, 0, 3, 2))
    return in_rows | w.in_quad(in_rows, (2, 3, 0, 1))


def word(bits: int) -> Vector:
    """The same in every lane of every wave."""
    return np.full((1, 1), bits & 0xFFFFFFFF, U32)


def unsupported(what: str) -> NoReturn:
    raise Fault(f"the emulator does not implement {what}")

"""The control-flow program: it starts the clauses, steers the wave, and writes the results out."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from lanewise.errors import Location
from lanewise.isa.instruction import Label
from lanewise.isa.vliw.alu import Packet
from lanewise.isa.vliw.fetch import XYZW, Fetch, Swizzle


class LockMode(IntEnum):
    NONE = 0
    ONE_LINE = 1
    TWO_LINES = 2
    LOOP_INDEX = 3  # Two lines, further on by a sixteenth of the loop index.


class Lock(NamedTuple):
    """Lines of a constant buffer, of 16 four-dword registers each, that a clause can read."""

    buffer: int = 0
    line: int = 0
    mode: LockMode = LockMode.NONE
    buffer_index: int = 0  # 1 adds CF_IDX0 to `buffer`, and 2 adds CF_IDX1.


class Condition(IntEnum):
    ACTIVE = 0
    FALSE = 1
    BOOL = 2
    NOT_BOOL = 3


class ExportKind(IntEnum):
    PIXEL = 0  # Colours are 0 to 7, and depth is 61.
    POSITION = 1  # From 60 on.
    PARAMETER = 2


@dataclass(slots=True)
class AluClause:
    opcode: str = "ALU"  # Or ALU_PUSH_BEFORE, ALU_POP_AFTER, ALU_ELSE_AFTER...
    packets: list[Packet] = field(default_factory=list)
    locks: tuple[Lock, ...] = ()
    alt_const: bool = False  # On R600 the bit is USES_WATERFALL.
    whole_quad_mode: bool = False
    barrier: bool = True
    location: Location | None = field(default=None, compare=False)

    @property
    def is_extended(self) -> bool:
        """Whether an ALU_EXTENDED comes before it, so that it takes two addresses."""
        return len(self.locks) > 2 or any(lock.buffer_index for lock in self.locks)


@dataclass(slots=True)
class FetchClause:
    opcode: str = "TEX"  # Or VTX, VTX_TC, TEX_ACK...
    fetches: list[Fetch] = field(default_factory=list)
    valid_pixel_mode: bool = False
    whole_quad_mode: bool = False
    end_of_program: bool = False
    barrier: bool = True
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class Flow:
    """JUMP, ELSE, POP, the loops, WAIT_ACK, NOP, END and whatever else has no data."""

    opcode: str
    target: str | None = None  # A label. None is encoded as 0.
    pop_count: int = 0
    condition: Condition = Condition.ACTIVE
    constant: int = 0  # The boolean or the loop constant.
    count: int = 0  # The stream of an EMIT_VERTEX.
    call_count: int = 0  # Before Evergreen.
    valid_pixel_mode: bool = False
    whole_quad_mode: bool = False
    end_of_program: bool = False
    barrier: bool = True
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class Export:
    kind: ExportKind
    base: int
    register: int = 0
    swizzle: Swizzle = XYZW
    done: bool = False  # The last of its kind: EXPORT_DONE.
    burst: int = 1  # As many registers, to as many places.
    element_size: int = 3
    index_register: int = 0
    relative: bool = False
    valid_pixel_mode: bool = False
    mark: bool = False  # Before Evergreen the bit is WHOLE_QUAD_MODE.
    end_of_program: bool = False
    barrier: bool = True
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class MemoryWrite:
    """MEM_SCRATCH, or a stream or a ring: element `array_base`, plus the index's x if `indexed`."""

    opcode: str = "MEM_SCRATCH"
    register: int = 0
    mask: int = 0b1111
    array_base: int = 0
    array_size: int = 0  # The last element.
    indexed: bool = False
    index_register: int = 0
    acknowledge: bool = False  # On R600 this makes it a read into `register` instead.
    element_size: int = 3  # Dwords, less one.
    burst: int = 1
    relative: bool = False
    valid_pixel_mode: bool = False
    mark: bool = False  # WAIT_ACK waits for it. Before Evergreen the bit is WHOLE_QUAD_MODE.
    end_of_program: bool = False
    barrier: bool = True
    location: Location | None = field(default=None, compare=False)


@dataclass(slots=True)
class RatWrite:
    """A store or an atomic on a random access target."""

    opcode: str = "MEM_RAT"  # Or MEM_RAT_CACHELESS.
    operation: str = "STORE_RAW"  # One of `opcodes.RAT_OPERATIONS`.
    rat: int = 0
    register: int = 0
    mask: int = 0b1111
    indexed: bool = True
    index_register: int = 0
    acknowledge: bool = False
    rat_index: int = 0  # 1 adds CF_IDX0 to `rat`, and 2 adds CF_IDX1.
    array_size: int = 0
    element_size: int = 0
    burst: int = 1
    relative: bool = False
    valid_pixel_mode: bool = False
    mark: bool = False
    end_of_program: bool = False
    barrier: bool = True
    location: Location | None = field(default=None, compare=False)


Control = AluClause | FetchClause | Flow | Export | MemoryWrite | RatWrite


@dataclass(slots=True)
class Program:
    """One shader. Its clauses follow the control-flow instructions in memory, in their order."""

    items: list[Control | Label] = field(default_factory=list)
    fetches_first: bool = False  # All fetch clauses lie before all ALU clauses, as LLVM has them.

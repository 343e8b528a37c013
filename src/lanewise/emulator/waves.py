"""Waves that step together, and the memory that a batch of workgroups has to itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from lanewise.emulator.memory import Array, Memory, Storage
from lanewise.emulator.mode import Mode
from lanewise.emulator.vector import BOOL, U8, U32, overridable
from lanewise.isa.instruction import EXEC, NULL, VGPR0

if TYPE_CHECKING:
    from lanewise.emulator.checks.timing import Timing
    from lanewise.emulator.graphics.stage import Stage
    from lanewise.emulator.observers import Observer
    from lanewise.emulator.translate.step import Step

# Sets of registers are integers with a bit for each. Two spare numbers serve as flags in them.
SCRATCH_CONTENTS = 1 << 254
OTHER_LANES = 1 << 255
VGPRS = -1 << VGPR0
REGISTERS = (1 << VGPR0 + 256) - 1 & ~(SCRATCH_CONTENTS | OTHER_LANES | 1 << NULL)

POISON = 0xBAADF00D  # What a register holds before it is written.
# In two imagined runs it holds every other bit, and zero. See `checks.undefined`.
FRESH_DOUBT = np.array([0xFFFFFFFF, POISON], U32).reshape(2, 1, 1)

# These lie above all that `Memory` hands out.
SCRATCH_ADDRESS = (1 << 47) + (1 << 32) - 1024
SHARED_APERTURE = 1 << 48
PRIVATE_APERTURE = 2 << 48


def members(registers: int) -> list[int]:
    numbers = []
    while registers:
        lowest = registers & -registers
        numbers.append(lowest.bit_length() - 1)
        registers ^= lowest
    return numbers


@overridable
def unpack_mask(words: Array) -> Array:
    """From one or two dwords for each wave to a Boolean for each lane."""
    return np.unpackbits(np.ascontiguousarray(words).view(U8), 1, bitorder="little").view(BOOL)


@overridable
def pack_mask(lanes: Array) -> Array:
    return np.ascontiguousarray(np.packbits(lanes, 1, bitorder="little")).view(U32)


@overridable
def whole_quads(lanes: Array) -> Array:
    """All four lanes of each quad that has any."""
    return np.repeat(np.ascontiguousarray(lanes).view(U32) != 0, 4, 1)


@overridable
def first_lane(lanes: Array) -> Array:
    """For each wave, the lowest that is set, or 0."""
    return lanes.argmax(1)[:, None]


@overridable
def from_lanes(values: Array, sources: Array) -> Array:
    """For each wave, the elements that its row of `sources` names."""
    if len(sources) == 1:
        return values.take(sources[0], 1)
    return values.reshape(-1).take(sources + np.arange(0, values.size, values.shape[1])[:, None])


@overridable
def to_lanes(values: Array, targets: Array, chosen: Array) -> Array:
    """The chosen lanes send their dwords, in order. A lane that is sent none gets zero."""
    received = np.zeros(values.shape, U32)
    received[chosen.nonzero()[0], targets[chosen]] = values[chosen]
    return received


@lru_cache(maxsize=16)
def _poison(waves: int, lanes: int) -> Array:
    return np.full((waves, lanes), POISON, U32)


class Registers(dict[int, Array]):
    """Dwords, shaped (waves, 1) for an SGPR and (waves, lanes) for a VGPR.

    A write replaces an array and never changes one, so arrays are shared freely.
    """

    __slots__ = ("shape",)
    shape: tuple[int, int]

    def __missing__(self, number: int) -> Array:
        return _poison(self.shape[0], self.shape[1] if number >= VGPR0 else 1)


@dataclass
class Batch:
    """Whole workgroups that run at once. Their waves are numbered from 0, a group at a time."""

    memory: Memory
    code_base: int
    checks: bool
    lanes: int
    first_workgroup: int
    workgroups: int
    waves_per_workgroup: int
    lds_bytes: int  # For each workgroup.
    scratch_bytes: int  # For each lane.
    workgroup_processor: bool
    observers: Sequence[Observer]
    stage: Stage | None = None  # Of vertex and pixel waves.
    stores: int = 0
    scratch_doubts: list[Storage] = field(default_factory=list)
    unfinished_lds_stores: Array | None = None  # For each dword, the wave that stores it, or -1.

    @cached_property
    def lds(self) -> Storage:
        return _poisoned(self.workgroups * self.lds_stride)

    @cached_property
    def scratch(self) -> Storage:
        return _poisoned(self.waves * self.lanes * self.scratch_bytes)

    @cached_property
    def last_lds_stores(self) -> Array:
        """Each lane's offset in `lds`, or -1."""
        return np.full((self.waves, self.lanes), -1)

    @property
    def waves(self) -> int:
        return self.workgroups * self.waves_per_workgroup

    @property
    def lds_stride(self) -> int:
        return -(-self.lds_bytes // 16) * 16


def _poisoned(size: int) -> Storage:
    return Storage(np.full(size // 4 + 4, POISON, U32).view(U8))


class Status(Enum):
    RUNNING = auto()
    AT_BARRIER = auto()
    ENDED = auto()


class Waves:
    """Waves of one batch that are at the same instruction, in the same mode."""

    __slots__ = (
        "active",
        "active_bits",
        "active_count",
        "active_lanes",
        "batch",
        "doubts",
        "full",
        "ids",
        "mode",
        "pc",
        "registers",
        "shape",
        "status",
        "steps",
        "suspect",
        "tainted",
        "targets",
        "timing",
        "world",
    )
    active: Array
    active_bits: Array  # A dword of ones or zeros for each lane. None if all are active.
    active_count: int
    active_lanes: Array | slice  # Into a flattened VGPR.
    full: bool
    suspect: int  # Those of `tainted` whose doubts may lie in active lanes.

    def __init__(self, batch: Batch, ids: Array, pc: int, mode: Mode, timing: Timing) -> None:
        self.batch = batch
        self.ids = ids
        self.shape = (len(ids), batch.lanes)
        self.pc = pc
        self.targets: Array | None = None  # Each wave's next pc, just after they have disagreed.
        self.mode = mode
        self.timing = timing
        self.status = Status.RUNNING
        self.steps = 0
        self.registers = Registers()
        self.registers.shape = self.shape
        self.tainted = REGISTERS if batch.checks else 0  # Registers with any undefined bit.
        self.doubts: dict[int, Array] = {}  # A tainted register that is not here is fresh.
        self.world: int | None = None  # Which imagined run is being evaluated, if one is.

    def set(self, number: int, value: Array | int) -> None:
        """Give a register its value at launch."""
        self.registers[number] = np.empty_like(self.registers[number])
        self.registers[number][...] = value
        self.tainted &= ~(1 << number)

    def write_active(self, number: int, value: Array) -> None:
        if not self.full:
            old = self.registers[number]
            value = (value ^ old) & self.active_bits ^ old  # Several times as fast as `where`.
        elif value.shape != self.shape:
            value = self.spread(value)
        self.registers[number] = value

    def write_scalar(self, number: int, value: Array) -> None:
        shape = (self.shape[0], 1)
        self.registers[number] = value if value.shape == shape else np.full(shape, value)

    def branch(self, condition: Array, when_set: int, when_clear: int) -> None:
        count = np.count_nonzero(condition)
        if count == 0:
            self.pc = when_clear
        elif count == len(condition):
            self.pc = when_set
        else:
            self.targets = np.where(condition, when_set, when_clear)

    def exec_changed(self) -> None:
        words = self.registers[EXEC]
        if self.shape[1] == 64:
            words = np.concatenate([words, self.registers[EXEC + 1]], 1)
        self.suspect = self.tainted | OTHER_LANES if self.batch.checks else 0
        self.active = lanes = unpack_mask(words)
        self.active_count = int(np.count_nonzero(lanes))
        self.full = self.active_count == lanes.size
        self.active_lanes = slice(None) if self.full else lanes.ravel().nonzero()[0]
        self.active_bits = None if self.full else -lanes.astype(U32)

    def spread(self, value: Array) -> Array:
        """`value` with an element for each lane."""
        if value.shape == self.shape:
            return value
        spread = np.empty(self.shape, value.dtype)
        spread[...] = value
        return spread

    def of_active(self, value: Array) -> Array:
        """The elements of the active lanes, in one dimension."""
        return self.spread(value).reshape(-1)[self.active_lanes]

    def results(self, step: Step, row: int, lane: int) -> dict[str, int]:
        from lanewise.emulator.checks.undefined import register_name

        return {
            register_name(n): int(self.registers[n][row, lane if n >= VGPR0 else 0])
            for n in members(step.writes)
            if self.active[row, lane] or n < VGPR0
        }

    def doubt(self, number: int) -> Array:
        """How the register differs in each imagined run."""
        shape = (len(FRESH_DOUBT), *self.registers[number].shape)
        if number in self.doubts:
            return self.doubts[number]
        return np.broadcast_to(FRESH_DOUBT * (self.tainted >> number & 1), shape)

    def part(self, rows: Array) -> Waves:
        """Some of the waves, as a group of their own."""
        part = self._like(self.ids[rows])
        part.registers.update((n, value.take(rows, 0)) for n, value in self.registers.items())
        part.doubts = {number: doubt.take(rows, 1) for number, doubt in self.doubts.items()}
        part.exec_changed()
        return part

    def split(self, keys: Array) -> list[tuple[int, Waves]]:
        """A group for each distinct key. `keys` has one for each wave."""
        keys = keys.reshape(-1)
        distinct = sorted(set(keys.tolist()))
        if len(distinct) == 1:
            return [(distinct[0], self)]
        return [(key, self.part((keys == key).nonzero()[0])) for key in distinct]

    @property
    def place(self) -> tuple[int, Mode]:
        return self.pc, self.mode

    def state(self) -> object:
        return [value.tobytes() for value in self.registers.values()]

    def merged_with(self, others: list[Waves]) -> Waves:
        groups = [self, *others]
        whole = self._like(np.concatenate([group.ids for group in groups]))
        for group in others:
            whole.timing = whole.timing.join(group.timing)
            whole.steps = max(whole.steps, group.steps)
            whole.tainted |= group.tainted
        for number in sorted({number for group in groups for number in group.registers}):
            whole.registers[number] = np.concatenate([group.registers[number] for group in groups])
            if whole.tainted >> number & 1:
                whole.doubts[number] = np.concatenate([group.doubt(number) for group in groups], 1)
        whole.exec_changed()
        return whole

    def _like(self, ids: Array) -> Waves:
        other = Waves(self.batch, ids, self.pc, self.mode, self.timing)
        other.steps, other.tainted = self.steps, self.tainted
        return other

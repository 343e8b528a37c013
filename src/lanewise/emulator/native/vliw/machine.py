"""The `Machine` that emits code: running a step on it translates the step."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from lanewise.emulator.choice import UnsuitedError
from lanewise.emulator.graphics.stage import PARAMETER
from lanewise.emulator.memory import Fault
from lanewise.emulator.native import access, local, stages, texture_unit
from lanewise.emulator.native.access import Transfer
from lanewise.emulator.native.builder import Function
from lanewise.emulator.native.layout import SCALAR_REGISTERS
from lanewise.emulator.native.routine import Routine
from lanewise.emulator.native.values import Value
from lanewise.emulator.vector import BOOL, U32, U64, UNSIGNED, Type, Vector, bits, join, select
from lanewise.emulator.vliw.buffers import IMAGE_WORDS
from lanewise.emulator.vliw.machine import CF_INDEX, VALID, Space, Table, Texturing
from lanewise.emulator.vliw.resources import SLOTS
from lanewise.emulator.vliw.waves import missing_parameter, unwanted_export
from lanewise.emulator.waves import POISON, first_lane, unpack_mask

# The routine's scalar registers: the execute mask, CF_IDX0 and CF_IDX1, and then the other masks.
_ACTIVE, _CF_INDEX, _MASKS = 0, 2, 4
_WAVE_NUMBERS = 1024


class TracedMachine:
    """One for a whole translation. `begin` starts each of the routine's blocks."""

    def __init__(self, routine: Routine, gprs: int, stage: stages.Setup | None) -> None:
        self.constants: dict[tuple[int, int], int] = {}  # Places in the table of that name.
        self.exported: list[tuple[int, list[int]]] = []  # By the current block.
        self._routine, self._f, self._stage = routine, routine.f, stage
        self._gprs = range(SCALAR_REGISTERS, SCALAR_REGISTERS + 4 * gprs)
        self._others: dict[tuple[bool, int], int] = {}
        self._masks: dict[int, Vector] = {}
        self._rows: dict[str, Vector] = {}
        self._written: set[int] = set()

    def begin(self) -> None:
        self._masks, self._rows, self._written, self.exported = {}, {}, set(), []

    # Masks are kept as bits, and unpacked once in a block.

    def _mask(self, number: int) -> Vector:
        if number not in self._masks:
            f, read = self._f, self._routine.read
            packed = f.value(read(number))
            if f.lanes == 64:
                packed = join(f.value(read(number + 1)), packed)
            self._masks[number] = unpack_mask(packed.astype(UNSIGNED[f.lanes // 8]))
        return self._masks[number]

    def _set_mask(self, number: int, lanes: Vector) -> None:
        if number + 1 >= SCALAR_REGISTERS:
            raise UnsuitedError
        self._masks[number] = lanes = self._f.value(lanes, BOOL, wide=True)
        packed = self._f.pack(lanes)
        self._routine.write(number, packed)
        if self._f.lanes == 64:
            self._routine.write(number + 1, packed >> 32)

    @property
    def active(self) -> Vector:
        return self._mask(_ACTIVE)

    def activate(self, lanes: Vector) -> None:
        self._set_mask(_ACTIVE, lanes)

    @property
    def has_new_mask(self) -> bool:
        return self._routine.active is not self.active

    @property
    def lane(self) -> Vector:
        return self._f.value(access.lane_numbers(self._f))

    @property
    def wave(self) -> Vector:
        f = self._f
        number = f.field("group") * f.field("waves_per_group") + f.field("index")
        return number.astype(U32) % _WAVE_NUMBERS

    def of_first_active(self, value: Vector) -> Vector:
        return self._f.element(value, first_lane(self.active))

    def in_quad(self, value: Vector, sources: tuple[int, ...]) -> Vector:
        lanes = np.arange(self._f.lanes)
        return self._f.value(value).take(lanes & ~3 | np.array(sources)[lanes & 3], 1)

    # Registers and latches.

    def _other(self, is_latch: bool, number: int) -> int:
        return self._others.setdefault((is_latch, number), self._gprs.stop + len(self._others))

    def _place(self, register: int) -> int:
        """The routine merges writes under its own mask, so that must first catch up."""
        if self.has_new_mask:
            for number in sorted(self._written):
                self._routine.settle(number)
            self._routine.active = self.active
        return self._gprs[register] if register < len(self._gprs) else self._other(False, register)

    def read(self, register: int) -> Vector:
        return self._routine.read(self._place(register))

    def read_all_lanes(self, register: int) -> Vector:
        self._routine.settle(self._place(register))
        return self.read(register)

    def write(self, register: int, value: Vector) -> None:
        self._routine.write_active(number := self._place(register), value)
        self._written.add(number)

    def set(self, register: int, value: Vector) -> None:
        """All lanes."""
        self._routine.write(self._place(register), value)

    def forget(self, register: int) -> None:
        self.set(register, POISON)

    def _indexed(self, channel: int, gpr: Vector) -> tuple[Vector, Vector]:
        """The address of the first GPR's channel, and each lane's offset from there."""
        f, row_bytes = self._f, 4 * self._f.lanes
        self._place(channel)
        first = self._routine.indexed(self._gprs) + channel * row_bytes
        gpr = np.minimum(f.value(gpr, U32), len(self._gprs) // 4 - 1)
        return first, gpr * (4 * row_bytes) + self.lane * 4

    def read_indexed(self, channel: int, gpr: Vector, enabled: Vector) -> Vector:
        (value,) = self._f.call(access.on_host, _LOAD, *self._indexed(channel, gpr), enabled)
        return select(enabled, value, POISON)

    def write_indexed(self, channel: int, gpr: Vector, value: Vector, enabled: Vector) -> None:
        value = self._f.value(value, U32, wide=True)
        self._f.call(access.on_host, _STORE, *self._indexed(channel, gpr), enabled, value)

    def _latch(self, latch: int) -> int:
        return _CF_INDEX + latch - CF_INDEX if latch >= CF_INDEX else self._other(True, latch)

    def get(self, latch: int) -> Vector:
        if latch >= VALID:
            return self._mask(_MASKS + 2 * (latch - VALID))
        return self._routine.read(self._latch(latch))

    def put(self, latch: int, value: Vector) -> None:
        if latch >= VALID:
            self._set_mask(_MASKS + 2 * (latch - VALID), value)
        else:
            self._routine.write(self._latch(latch), value)

    # Checks.

    def defined(self, value: Vector, enabled: Vector, use: str, bits: int = -1) -> Vector:
        return value

    def refuse(self, lanes: Vector, message: str, detail: Vector = 0) -> None:
        if isinstance(lanes, Value) or lanes.any():
            detail = self._f.value(detail, U32)
            self._f.fail_if(lanes, lambda lane, value: Fault(message.format(value), lane), detail)

    # Slots.

    def _row(self, name: str) -> Vector:
        if name not in self._rows:
            self._rows[name] = self._routine.row(name)
        return self._rows[name]

    def constant(self, buffer: int, dword: int) -> Vector:
        place = self.constants.setdefault((buffer, dword), len(self.constants))
        return self._f.load(self._row("constants") + 4 * place, U32)

    def descriptor(self, table: Table, slot: int, index: Vector, count: int) -> list[Vector]:
        f = self._f
        number = np.minimum(f.value(0 if index is None else index, U64) + slot, SLOTS - 1)
        first = self._row("slots") + (number + table * SLOTS) * (4 * IMAGE_WORDS)
        return [f.load(first + 4 * n, U32) for n in range(count)]

    # Memory.

    def _move(
        self, space: Space, transfer: Transfer, address: Vector, enabled: Vector, data: list[Vector]
    ) -> list[Vector]:
        f = self._f
        address = f.value(address, U32, wide=True)
        rest = [f.value(enabled, wide=True), *(f.value(value, U32, wide=True) for value in data)]
        if space is Space.LDS:
            return f.call(local.in_lds, transfer, True, address, *rest)
        if space is Space.SCRATCH:
            return f.call(local.in_scratch, transfer, 0, address, *rest)
        return f.call(_in_global, transfer, address, *rest)

    def load(
        self, space: Space, address: Vector, dtype: Type, count: int, enabled: Vector
    ) -> list[Vector]:
        size = dtype.itemsize
        load: Callable[..., list[Vector]] = partial(self._move, space, enabled=enabled, data=[])
        if size == 4:
            dwords = load(Transfer("load", size * count), address)
        else:
            dwords = [load(Transfer("load", size), address + size * n)[0] for n in range(count)]
        return [dword.astype(UNSIGNED[size]).view(dtype) for dword in dwords]

    def store(self, space: Space, address: Vector, values: list[Vector], enabled: Vector) -> None:
        transfer = Transfer("store", len(values) * values[0].itemsize)
        self._move(space, transfer, address, enabled, [bits(value) for value in values])

    def update(
        self, space: Space, address: Vector, operation: str, data: list[Vector], enabled: Vector
    ) -> Vector:
        return self._move(space, Transfer(operation, 4), address, enabled, [data[0], data[-1]])[0]

    def by_descriptor(
        self, words: list[Vector], operands: list[Vector], lanes: Vector, execute: Texturing
    ) -> list[Vector]:
        return texture_unit.run(self._f, texture_unit.Access(execute, 4), words, lanes, operands)

    # Stages.

    def parameter(self, slot: int, channel: int, which: int) -> Vector:
        if self._stage is None or slot >= self._stage.slots:
            raise missing_parameter(slot)
        return stages.parameter(self._routine, slot, channel, which)

    def export(self, target: int, channels: dict[int, Vector], done: bool) -> None:
        if self._stage is None or (channels and target not in self._stage.targets):
            raise unwanted_export()
        if target < PARAMETER:
            stages.require_unfinished(self._routine)
        stages.export(self._routine, target, channels, self.active)
        self.exported.append((target, list(channels)))
        if done:
            stages.finish(self._routine, self.active & self.get(VALID))


_LOAD, _STORE = Transfer("load", 4), Transfer("store", 4)


def _in_global(f: Function, transfer: Transfer, address: Vector, *rest: Vector) -> list[Vector]:
    return access.at_addresses(f, transfer, address, f.value(0, U32), f.value(0, U64), *rest)
